"""How sinks are set and refused, and what they say."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

from driveprint.apps.base import Notable
from driveprint.errors import DriveprintError
from driveprint.events import system_event
from driveprint_cli.main import parse
from driveprint_proto.messages import Heartbeat
from driveprint_sinks.outages import Outages
from driveprint_sinks.sink import DeliveryError, configured_sinks

HOOK = "json://127.0.0.1:9/s3cret"


def event(kind, urgent=False):
    return system_event(Notable(kind, True, kind, "Text.", urgent))


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"notify": [HOOK, "nonsense://s3cret"]}, "URL 2 is not one"),
        ({"notify": [HOOK], "notify_on": "alarms"}, "no event is called 'alarms'"),
        ({"notify_on": "all"}, "is for --notify"),
        ({"mqtt_commands": True}, "is for --mqtt"),
        ({"mqtt": "http://u:s3cret@127.0.0.1"}, "write the MQTT broker as"),
        ({"mqtt": "mqtt://u:s3cret/x@127.0.0.1"}, "%2F"),
        ({"mqtt": "mqtt://u:12#s3cret@127.0.0.1"}, "%23"),
        ({"mqtt": "mqtt://u:s3cret@127.0.0.1/a/+"}, "prefix cannot"),
        ({"mqtt": "mqtt://u:s3cret@127.0.0.1?ca=a.pem"}, "only with mqtts"),
        ({"mqtt": "mqtts://u:s3cret@127.0.0.1?ca=absent.pem"}, "absent.pem: cannot be used"),
    ],
)
def test_a_bad_sink_is_refused_without_its_secret(given, cause, caplog):
    with pytest.raises(DriveprintError, match=re.escape(cause)) as refusal:
        configured_sinks(given)
    assert "s3cret" not in str(refusal.value) + caplog.text


def test_only_urgent_events_notify_unless_others_are_chosen(monkeypatch):
    monkeypatch.setenv("DRIVEPRINT_NOTIFY", f"{HOOK} {HOOK}2")
    events = [event("alarm", urgent=True), event("trip_ended"), event("thrifty")]
    for chosen, wanted in {None: "100", "Trip_Ended, eco:thrifty": "011", "all": "111"}.items():
        sinks = configured_sinks({"notify_on": chosen})
        assert list(sinks) == ["notify-1", "notify-2"]
        assert "".join(str(int(sinks["notify-2"].wants(each))) for each in events) == wanted


def test_mqtt_takes_a_password_over_verified_tls(start_mosquitto, tmp_path, subscribe, wait_for):
    key, certificate, passwords = (tmp_path / name for name in ("key", "certificate", "passwords"))
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    files = ("-keyout", key, "-out", certificate, "-addext", "subjectAltName=IP:127.0.0.1")
    subprocess.run([*request.split(), *files], check=True, capture_output=True)
    subprocess.run(["mosquitto_passwd", "-b", "-c", passwords, "car", "p/ss"], check=True)
    port = start_mosquitto(f"certfile {certificate}\nkeyfile {key}\npassword_file {passwords}").port
    url = f"mqtts://car:p%2Fss@127.0.0.1:{port}/garage?ca={certificate}"
    listener = subscribe(url)

    def send(url):
        sink = configured_sinks({"mqtt": url})["mqtt-1"]
        sink.deliver(event("test"))
        sink.close()

    send(url)
    wait_for(lambda: listener.events("test", "garage/event"))
    with pytest.raises(DeliveryError, match="refused the connection"):
        send(url.replace("p%2Fss", "wrong"))
    with pytest.raises(DeliveryError, match="certificate verify failed"):
        send(url.partition("?")[0])


def test_a_service_is_down_once_and_a_silent_broker_accuses_no_other():
    outages, told = Outages(0), []
    for now in range(200):
        beating = {"broker", "apps", "trainer"} - ({"apps"} if 10 <= now < 50 else set())
        for service in () if 100 <= now < 150 else sorted(beating):
            beat = Heartbeat(service=service, instance=service, boot="", pid=1, metrics_url="")
            outages.hear(beat, now)
        told += [(now, each.kind, each.value) for each in outages.changes(now)]
    assert told == [
        (25, "service_down", "apps"),
        (50, "service_up", "apps"),
        (115, "service_down", "broker"),
        (150, "service_up", "broker"),
    ]


def test_a_file_gives_the_options_that_were_not_typed(tmp_path):
    lines = [
        'Vehicle = "van"',
        f'notify = ["{HOOK}", "{HOOK}2"]',
        'notify_on = ["alarm", "driver"]',
    ]
    lines += ['dbc = "car.dbc"', "accelerators = 2", "once = true", "mqtt-commands = false"]
    (file := tmp_path / "car.toml").write_text("\r\n".join(lines), encoding="utf-16")
    args = parse(["up", "a.csv", "--config", str(file), "--accelerators", "3", "b.csv"])
    assert (args.vehicle, args.accelerators, args.dbc) == ("van", 3, tmp_path / "car.dbc")
    assert (args.notify, args.notify_on) == ([HOOK, f"{HOOK}2"], "alarm,driver")
    assert (args.recordings, args.once, args.mqtt_commands) == (["a.csv", "b.csv"], True, False)
    assert parse(["up", "--config", str(file), "--notify", "x://y"]).notify == ["x://y"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('notfy = "s3cret"', "did you mean notify?"),
        ('[sinks]\nnotify = "s3cret"', "without the section [sinks]"),
        ("notify = s3cret", "line 1"),
        ('once = "s3cret"', "true or false"),
        ('mqtt = {url = "s3cret"}', "takes a text or a number"),
        ("a = " + "[" * 5000, "write an option a line"),
    ],
    ids=range(6),
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, text, cause):
    (tmp_path / "car.toml").write_text(text)
    with pytest.raises(DriveprintError, match=re.escape(cause)) as refusal:
        parse(["up", "--config", str(tmp_path / "car.toml")])
    assert "s3cret" not in str(refusal.value)


def test_the_systemd_unit_runs_the_manuals_file(tmp_path):
    root = Path(__file__).parents[3]
    page = (root / "docs/always-on.md").read_text()
    (tmp_path / "car.toml").write_text(re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1])
    unit = (root / "deploy/systemd/driveprint.service").read_text()
    command = re.search("ExecStart=(.*)", unit)[1].replace("/etc/driveprint", str(tmp_path))
    args = parse(shlex.split(command)[1:])
    assert args.obd
    assert list(configured_sinks(vars(args))) == ["mqtt-1", "notify-1"]
