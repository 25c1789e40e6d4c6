"""Events through a real system, to Mosquitto and to a webhook."""

import json
import os
import signal
import subprocess
import sys
import urllib.request
from pathlib import Path

import psutil
import pytest

import driveprint
from driveprint.apps.identity.app import STRANGER
from driveprint.events import trip_event
from driveprint.recordings.trip import TripInfo
from driveprint.store.outbox import Outbox
from driveprint.store.store import Store
from driveprint_proto.messages import KeepEvents

ONCE = ("--backend", "model", "--speed", "max", "--once")


def test_a_strangers_trip_is_one_alarm_at_each_sink_however_often_it_is_sent(
    armed, run, mosquitto, subscribe, webhook
):
    listener, sinks = subscribe(mosquitto.url), ("--notify", webhook.url, "--mqtt", mosquitto.url)
    run("up", *armed[::-1], *ONCE, *sinks)
    run("up", armed[0], *ONCE, *sinks)
    (message,), (alarm,) = webhook.taken, listener.events("alarm")
    assert "stranger" in message["message"]
    assert "stranger" in alarm["text"]
    for fact in ("default", alarm["id"], alarm["time"][:10]):
        assert fact in message["message"]
    assert [len(listener.events(kind)) for kind in ("trip_started", "trip_ended")] == [2, 2]
    assert [event["value"] for event in listener.events("driver")] == ["Anna"]
    state = subscribe(mosquitto.url)
    state.client.publish("flush", qos=1).wait_for_publish(60)
    assert state.state().items() >= {"alarm": True, "armed": True, "driving": False}.items()
    assert state.state()["last_trip"]["distance_km"] == pytest.approx(16.7, abs=0.3)
    assert state.payloads("driveprint/status") == ["offline"]


@pytest.mark.slow
def test_nothing_is_lost_when_the_broker_the_sink_and_the_webhook_fail_in_mid_trip(
    armed, up, mosquitto, subscribe, webhook, wait_for, run, drives
):
    listener, webhook.status = subscribe(mosquitto.url), 503
    sinks = ("--notify", webhook.url, "--mqtt", mosquitto.url)
    system = up(drives["short"], "--speed", "max", "--vehicle", "warm-up", *sinks).ended()
    wait_for(lambda: listener.events("trip_ended", "driveprint/warm-up/event"))
    mosquitto.stop()
    os.kill(pid := system.healthy()["sinks"].pid, signal.SIGSTOP)
    run("replay", armed[0], "--speed", "max")
    if psutil.pid_exists(pid):  # Unless the supervisor has ended it as hung.
        os.kill(pid, signal.SIGKILL)
    wait_for(lambda: webhook.refused and len(system.healthy()["sinks"].details["failing"]) == 2)
    assert system.metric("sinks", "driveprint_deliveries_total", outcome="failed") > 0
    assert system.metric("sinks", "driveprint_sink_failing") == 2
    assert system.metric("trainer", "driveprint_events_total", kind="alarm") == 1
    system.stop()

    mosquitto.start()
    webhook.status = 200
    run("up", drives["short"], *ONCE, *sinks)
    wait_for(lambda: len(listener.events("trip_ended")) == 2)
    assert len(listener.events("alarm")) == len(webhook.taken) == 1


def test_commands_secrets_and_forgetting(
    armed, up, mosquitto, subscribe, webhook, wait_for, run, tmp_path, home
):
    name, vehicle = '{{ 7 * 7 }} "A"/#', "default"
    driveprint.rename_driver("Anna", name)
    url = mosquitto.url.replace("//", "//user:pa%2Fss-s3cret@")
    config = tmp_path / "car.toml"
    config.write_text(f'notify = ["{webhook.url}"]\nMQTT = "{url}"\nmqtt_commands = true\n')
    listener, webhook.status = subscribe(mosquitto.url), 401
    listener.client.publish(f"driveprint/{vehicle}/driver/set", name, qos=1, retain=True)
    system = up(armed[0], "--speed", "max", "--config", config)

    def command(subject, text):
        before = len(listener.payloads(replies := f"driveprint/{vehicle}/reply"))
        listener.client.publish(f"driveprint/{vehicle}/{subject}/set", text, qos=1)
        return wait_for(lambda: listener.payloads(replies)[before:])[0]

    wait_for(lambda: listener.events("trip_ended") and webhook.refused)
    (refusal,) = wait_for(lambda: listener.payloads(f"driveprint/{vehicle}/reply"))
    assert "retained command is not obeyed" in refusal
    assert "nobody of that name" in command("driver", "unavailable")
    assert "send ON" in command("armed", "perhaps")
    assert "disarmed" in command("armed", "OFF")
    assert not listener.state()["armed"]
    assert not driveprint.alarm().armed
    assert "within 120 s" in command("driver", name.lower())
    run("replay", armed[1], "--speed", 300)
    wait_for(lambda: len(listener.events("trip_ended")) == 2)
    assert listener.state()["last_trip"]["driver"] == name
    assert [trip.driver for trip in driveprint.trips()].count(name) == 5

    shown = [system.output.read_text(), run("status").stdout, run("status", "--json").stdout]
    shown += [" ".join(each.cmdline()) for each in system.launcher.children(recursive=True)]
    with urllib.request.urlopen(system.healthy()["sinks"].metrics_url, timeout=60) as page:
        shown.append(page.read().decode())
    assert "notify-1" in shown[1]
    assert "s3cret" not in "".join(shown)
    assert b"s3cret" not in (home / "profiles.sqlite").read_bytes()

    def retained_names():
        latest = {each.topic: each.payload for each in list(listener.messages)}
        kept = (topic for topic in latest if topic.endswith(("/state", "/config")))
        return [topic for topic in kept if b"7 * 7" in latest[topic]]

    assert len(retained_names()) == 2
    driveprint.forget_driver(name)
    wait_for(lambda: not retained_names())
    assert b"7 * 7" not in (home / "profiles.sqlite").read_bytes()


def test_a_name_that_was_forgotten_while_nothing_ran_is_cleared_at_the_next_start(
    made_up_log, run, up, mosquitto, subscribe, wait_for, drives
):
    vehicle, topic = "Zoe/+ #1", "Zoe%2F%2B%20%231"
    log, listener = made_up_log("a.csv"), subscribe(mosquitto.url)
    run("up", log, "--vehicle", vehicle, "--enroll", "Zoe", *ONCE, "--mqtt", mosquitto.url)
    assert wait_for(lambda: listener.state(topic).get("last_trip"))["driver"] == "Zoe"
    driveprint.forget_driver("Zoe")
    up(drives["short"], "--mqtt", mosquitto.url)
    wait_for(lambda: not listener.state(topic))
    late = subscribe(mosquitto.url)
    wait_for(late.state)
    assert not [each.topic for each in late.messages if b"Zoe" in each.payload]


def test_a_dead_endpoint_delays_no_decision_and_is_named(armed, run, tmp_path, free_ports):
    online, offline = tmp_path / "online.jsonl", tmp_path / "offline.jsonl"
    run("analyze", armed[0], "--decisions", offline)
    dead = f"json://127.0.0.1:{free_ports(1)}/s3cret"
    done = run("up", armed[0], *ONCE, "--notify", dead, "--decisions", online)
    assert online.read_bytes() == offline.read_bytes()
    assert "notify-1 has not had every event" in done.stderr
    assert "s3cret" not in done.stderr


def test_tail_prints_only_the_changes(armed, idle, run):
    words = [sys.executable, "-m", "driveprint_cli", "tail", "--changes"]
    with subprocess.Popen(words, stdout=subprocess.PIPE) as tail:
        run("replay", armed[0], "--speed", 300)
        idle.stop()
        lines = [json.loads(line) for line in tail.communicate(timeout=60)[0].splitlines()]
    assert [line["alarm"] for line in lines if line["app"] == "identity"] in ([False, True], [True])
    assert len(lines) < 8


def test_one_command_tests_every_sink(run, webhook, mosquitto, subscribe, wait_for, tmp_path, home):
    listener, config = subscribe(mosquitto.url), tmp_path / "car.toml"
    config.write_text(f'obd = "/dev/ttyUSB0"\nnotify = "{webhook.url}"\nmqtt = "{mosquitto.url}"\n')
    assert run("notify", "--config", config).stderr.count("was delivered") == 2
    assert "This is a test" in webhook.taken[0]["message"]
    wait_for(lambda: listener.events("test", "driveprint/event"))
    webhook.status = 500
    refusal = run("notify", webhook.url, status=2).stderr
    assert "did not take the message" in refusal
    assert "s3cret" not in refusal
    assert not Path(home).exists()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits another process's files")
def test_an_alarm_that_the_disk_cannot_take_is_delivered_from_memory(
    up, drives, webhook, wait_for, home
):
    system = up(drives["short"], "--speed", "max", "--notify", webhook.url).ended()
    # No file of the trainer's can grow now, and so SQLite cannot write its journal.
    psutil.Process(system.healthy()["trainer"].pid).rlimit(psutil.RLIMIT_FSIZE, (0, 0))
    system.bus().call(KeepEvents(events=[trip_event(TripInfo("1", "van", {}), 5.0, STRANGER)]))
    (message,) = wait_for(lambda: webhook.taken)
    assert "stranger" in message["message"]
    with Store(home) as store:
        assert not Outbox(store).latest("van")
