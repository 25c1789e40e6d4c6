import json
import signal
import socket
import subprocess
import sys

import msgpack
import psutil
import pytest

import driveprint
from driveprint_proto import control
from driveprint_proto.messages import Decisions, Signals

SERVICES = {"broker", "ingest", "features", "trainer", "accelerator", "apps", "supervisor"}


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(("backend", "accelerators"), [("model", 1), ("rtl", 2)])
def test_the_bus_gives_the_offline_decisions(
    enrolled, drives, run, tmp_path, decisions_in, backend, accelerators
):
    offline, online = tmp_path / "offline.jsonl", tmp_path / "online.jsonl"
    run("analyze", drives["next"], drives["short"], "--decisions", offline)
    options = ("--backend", backend, "--accelerators", accelerators, "--speed", "max", "--once")
    done = run("up", drives["next"], drives["short"], *options, "--decisions", online)
    assert online.read_bytes() == offline.read_bytes()
    assert f"{backend} back end" in done.stderr.lower()
    assert "Ada" in {d["best_match"] for d in decisions_in(online) if d["app"] == "identity"}


@pytest.mark.slow
def test_the_rtl_core_names_most_real_drivers_on_a_new_trip(real_data, run, tmp_path, decisions_in):
    folders = sorted(folder for folder in (real_data / "kia").iterdir() if folder.is_dir())
    for folder in folders:
        driveprint.enroll(folder.name, folder / "trip1.csv", folder / "trip2.csv")
    trips, offline, online = [f / "trip3.csv" for f in folders], tmp_path / "a", tmp_path / "b"
    run("analyze", *trips, "--decisions", offline)
    options = ("--backend", "rtl", "--accelerators", 2, "--speed", "max", "--once")
    run("up", *trips, *options, "--decisions", online)
    assert online.read_bytes() == offline.read_bytes()
    last = {d["trip"]: d["best_match"] for d in decisions_in(online) if d["app"] == "identity"}
    assert sum(name == f.name for name, f in zip(last.values(), folders, strict=True)) >= 7


def test_every_service_is_a_healthy_process_with_metrics(idle, run):
    services = json.loads(run("status", "--json").stdout)["services"]
    assert {service["name"] for service in services} >= SERVICES
    assert all(service["healthy"] for service in services)
    assert len({service["pid"] for service in services}) == len(services)
    for service in services:
        assert idle.metric(service["instance"], "driveprint_messages_received_total") > 0
    assert idle.metric("apps", "driveprint_decision_latency_seconds_count") > 0
    assert "already running" in run("up", "--once", status=2).stderr


def test_an_enrolment_beside_a_running_system_counts_from_the_next_trip(
    idle, drives, run, tmp_path, decisions_in
):
    pids, log = {i.pid for i in idle.healthy().values()}, tmp_path / "decisions.jsonl"
    run("enroll", "Ada", drives["first"])
    told = run("replay", drives["second"], "--enroll", "Ben", "--speed", "max").stdout
    assert "minutes of Ben's driving" in told
    run("replay", drives["next"], "--speed", "500", "--decisions", log)
    assert idle.metric("accelerator-1", "driveprint_core_inferences_total") > 0
    assert {instance.pid for instance in idle.healthy().values()} == pids

    # Learning chunk by chunk from the bus gives the very models that learning from files does.
    other = tmp_path / "other"
    driveprint.enroll("Ben", drives["second"], home=other)
    driveprint.enroll("Ada", drives["first"], home=other)
    assert decisions_in(log) == driveprint.analyze(drives["next"], home=other).decisions


@pytest.mark.parametrize(
    ("backend", "how"), [("model", signal.SIGINT), ("rtl", signal.SIGINT), ("rtl", signal.SIGKILL)]
)
def test_no_process_outlives_the_launcher(up, drives, wait_for, backend, how):
    system = up(drives["next"], "--backend", backend)
    system.healthy()
    children = system.launcher.children(recursive=True)
    assert len(children) >= len(SERVICES)
    system.launcher.send_signal(how)
    assert system.launcher.wait() == (0 if how == signal.SIGINT else -how)
    wait_for(lambda: all(map(has_ended, children)))
    assert "Traceback" not in system.output.read_text()


def test_services_outlive_the_process_that_forked_them_and_are_still_restarted(idle, wait_for):
    before = {name: instance.pid for name, instance in idle.healthy().items()}
    (fork_server,) = idle.launcher.children()
    if sys.platform == "linux":
        assert psutil.Process(before["apps"]).cmdline()[0].split() == ["driveprint", "apps"]
    fork_server.kill()
    psutil.Process(before.pop("features")).kill()
    wait_for(lambda: idle.healthy()["features"].restarts)
    after = {name: instance.pid for name, instance in idle.healthy().items()}
    assert after.items() > before.items()
    processes = list(map(psutil.Process, after.values()))
    idle.stop()
    wait_for(lambda: all(map(has_ended, processes)))


def test_a_bad_recording_stops_the_launch_with_one_line(run, tmp_path, home):
    (tmp_path / "empty.csv").touch()
    done = run("up", tmp_path / "empty.csv", "--backend", "model", status=2)
    (line,) = done.stderr.splitlines()
    assert "empty.csv: the file is empty" in line
    assert not (home / "profiles.sqlite").exists()


@pytest.mark.parametrize("command", [("status",), ("tail",), ("scale", "2"), ("replay", "a.csv")])
def test_commands_say_so_when_nothing_runs(run, command):
    assert "start it with `driveprint up`" in run(*command, status=2).stderr


def test_accelerators_come_and_go_without_changing_a_decision(
    enrolled, up, drives, run, wait_for, tmp_path, decisions_in
):
    system = up(drives["next"], "--speed", 60, "--decisions", tmp_path / "log")
    line = json.loads(wait_for(system.instances) and run("tail", "--count", 1).stdout)
    assert line.keys() >= {"vehicle", "trip", "app", "t", "model"}
    run("scale", 3)
    wait_for(lambda: "accelerator-3" in system.healthy())
    control.scale(1)
    assert "accelerator-2" not in system.ended().healthy()
    assert decisions_in(tmp_path / "log") == driveprint.analyze(drives["next"]).decisions
    assert "choose 1 to" in run("scale", 0, status=2).stderr


def test_a_recorded_bus_plays_back_to_the_same_decisions(enrolled, idle, drives, run, tmp_path):
    log, first, second = tmp_path / "bus.msgpack", tmp_path / "first", tmp_path / "second"
    words = [sys.executable, "-m", "driveprint_cli", "record", log]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as recorder:
        assert "Recording" in recorder.stderr.readline()
        run("replay", drives["next"], "--speed", "1000", "--decisions", first)
        idle.stop()
        assert "missed 0" in recorder.stderr.read()
    assert "exists already" in run("record", log, status=2).stderr
    with log.open("rb") as file:
        topics = [topic for topic, _ in msgpack.Unpacker(file)]
    assert topics.count("signals") == topics.count("decisions") > 1

    log.write_bytes(log.read_bytes()[:-7])
    run("up", log, "--backend", "model", "--speed", "max", "--once", "--decisions", second)
    assert second.read_bytes() == first.read_bytes()


def test_signals_and_decisions_name_their_vss_paths(up, drives, run):
    up(drives["next"]).healthy()
    heard = {}
    for message in control.listen(Signals, Decisions):
        heard[type(message)] = message
        if len(heard) == 2:
            break
    assert heard[Signals].setup.vss["speed"] == "Vehicle.Speed"
    shown = json.loads(run("tail", "signals", "--count", 1).stdout)
    assert shown["setup"]["vss"] == heard[Signals].setup.vss
    paths = [path for app in heard[Decisions].vss.values() for path in app.values()]
    assert paths
    assert all(path.startswith("Vehicle.") for path in paths)


def test_a_single_run_ends_with_the_cause_when_a_service_can_never_start(run, drives):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        options = ("--backend", "model", "--once", "--listen", address)
        told = run("up", drives["short"], *options, status=2).stderr
    assert "the broker service cannot run: Address already in use" in told.splitlines()[-1]
    assert "Traceback" not in told


def test_a_long_tmpdir_does_no_harm(run, drives, tmp_path, monkeypatch):
    (folder := tmp_path / ("long" * 30)).mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    run("up", drives["short"], "--backend", "model", "--speed", "max", "--once")
