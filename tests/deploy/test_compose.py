import json
import re
import shutil

import pytest

from driveprint.virtual_car.scenario import load_scenario

from .stack import ROOT, docker, fetch, inspect, wait_for
from .vehicle import Vehicle

pytestmark = pytest.mark.docker


def test_the_stack_tells_the_demos_story_on_the_rtl_core(stack):
    drives = load_scenario(None).drives()
    places = [stack.story.find(drive.info.recording) for drive in drives]
    assert -1 not in places
    told = stack.story[places[-5] :]
    for words in ("Ben", "Ada", "Cleo"):
        assert re.search(f"identity .*{words}", told)
    assert re.search("state .*drowsy", told)
    assert re.search("identity .*(unknown|stranger)", stack.story[places[-2] : places[-1]])
    assert re.search("cruise .*follows as this driver does", stack.story[places[-1] :])
    (core,) = stack.status("accelerator")
    assert core["details"]["backend"] == "rtl"
    assert core["details"]["cycles"] > 0


def test_the_link_in_the_log_opens_the_dashboard(stack):
    link = wait_for(lambda: re.findall(r"http://\S+", stack.compose("logs", "dashboard")))[-1]
    assert "Driveprint" in fetch(link)


def test_every_container_is_confined(stack):
    containers = [inspect(container) for container in stack.containers()]
    assert len(containers) == len(stack.compose("config", "--services").split())
    for container in containers:
        host = container["HostConfig"]
        assert container["Config"]["User"].split(":")[0] not in ("", "0", "root")
        assert host["ReadonlyRootfs"]
        assert host["Memory"] > 0
        assert container["State"]["Health"]["Status"] == "healthy"
        assert container["RestartCount"] == 0
        assert all(b["HostIp"] == "127.0.0.1" for bs in host["PortBindings"].values() for b in bs)
        assert not any("docker.sock" in mount["Source"] for mount in container["Mounts"])


def test_a_kia_trip_replayed_from_the_host_gives_the_offline_decisions(real_data, stack):
    enrolments = {driver: real_data / f"kia/{driver}/trip1.csv" for driver in "AB"}
    kia = Vehicle(stack, "kia", enrolments, real_data / "kia/A/trip3.csv")
    shutil.copy(kia.recording, kia.folder / "trip.csv")
    stack.cli(
        *("replay", "trip.csv", "--vehicle", "kia", "--speed", "max", "--decisions", "out.jsonl"),
        options=("--user", 1000, "--volume", f"{kia.folder}:/data"),
    )
    assert (kia.folder / "out.jsonl").read_text().splitlines() == kia.expected


def test_every_target_is_up(stack):
    services = set(stack.compose("config", "--services").split()) - {"prometheus"}

    def targets():
        active = stack.prometheus("targets")["activeTargets"]
        return sorted((target["labels"]["service"], target["health"]) for target in active)

    wait_for(lambda: targets() == sorted((service, "up") for service in services))


def test_every_query_of_the_grafana_dashboard_finds_data(stack):
    panels = json.loads((ROOT / "deploy/grafana/driveprint.json").read_text())["panels"]
    queries = [target["expr"] for panel in panels for target in panel["targets"]]
    assert queries
    for query in queries:
        assert stack.values(query.replace("$__rate_interval", "1m")), query


def test_the_alerts_fire_when_they_should_and_on_metrics_that_exist(stack):
    image = stack.environment["DRIVEPRINT_PROMETHEUS_IMAGE"]
    mounts = (f"--volume={ROOT / folder}:/{folder}:ro" for folder in ("deploy", "tests/deploy"))
    promtool = ("run", "--rm", "--network=none", *mounts, "--entrypoint=promtool", image)
    assert "SUCCESS" in docker(*promtool, "test", "rules", "/tests/deploy/alerts_test.yml")

    (group,) = stack.prometheus("rules")["groups"]
    cases = (ROOT / "tests/deploy/alerts_test.yml").read_text()
    for rule in group["rules"]:
        assert f"alertname: {rule['name']}\n" in cases
        for selector in re.findall(r"driveprint_\w+(?:{.*?})?", rule["query"]):
            # This stack has no sink. The sinks' own tests read that metric.
            assert stack.values(selector) or selector == "driveprint_sink_failing", selector


def test_metrics_are_documented_and_name_no_driver_or_vehicle(stack, van):
    van.replay()
    series = stack.prometheus("series", **{"match[]": '{__name__=~"driveprint_.*"}'})
    labels = {(name, value) for one in series for name, value in one.items()}
    assert {name for name, _ in labels} == {
        *("__name__", "job", "instance", "service"),
        *("topic", "reason", "action", "watched", "health", "cause", "kind", "le"),
    }
    assert not [value for _, value in labels if re.search("Ada|Ben|Cleo|van|virtual", value)]
    manual = (ROOT / "docs/metrics.md").read_text()
    for name in {one["__name__"] for one in series}:
        assert re.sub("_(total|created|bucket|sum|count)$", "", name) in manual
