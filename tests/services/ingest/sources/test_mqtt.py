import json
import math

import numpy as np
import pytest
from paho.mqtt.publish import multiple

from driveprint.errors import DriveprintError
from driveprint_ingest.sources.mqtt import MqttSource


class Source(MqttSource):
    """On the test's clock."""

    clock_s = 0.0

    def now_s(self):
        return self.clock_s


@pytest.fixture
def heard(mosquitto, options, wait_for, joined):
    """The samples from some messages, a second apart, and from the seconds after them."""

    def play(path, messages, then_s=1, **given):
        with Source(options(MqttSource, mqtt_source=f"{mosquitto.url}/{path}", **given)) as source:
            wait_for(lambda: source.status().get("connected"))
            blocks = []
            for count, message in enumerate(messages, 1):
                multiple([message], "127.0.0.1", mosquitto.port)
                wait_for(lambda: sum(map(source.status().get, ("messages", "unreadable"))) == count)  # noqa: B023
                source.clock_s += 0.5
                blocks += source.read()
            for _ in range(then_s):
                source.clock_s += 1
                blocks += source.read()
        return {name: own.values for name, own in joined(blocks).items()}

    return play


def test_teslamate_gives_its_speed_which_is_held_between_changes_but_never_an_old_one(
    heard, mosquitto
):
    speed = "teslamate/cars/1/speed"
    multiple([(speed, "99", 1, True)], "127.0.0.1", mosquitto.port)
    found = heard("teslamate/cars/1", [(speed, "36"), (speed, "72")], then_s=100)
    np.testing.assert_allclose(found["speed"], [10] + [20] * 60)
    parked = heard("teslamate/cars/1", [(speed, "36"), (speed, ""), (speed, "fast")], then_s=9)
    np.testing.assert_allclose(parked["speed"], [10, np.nan])


def test_wican_gives_its_standard_readings(heard):
    fields = {"0D-VehicleSpeed": 54, "0C-EngineRPM": 1800, "45-RelThrottlePos": 12.5, "SOC": 3}
    found = heard("wican/a1/pids", [("wican/a1/pids", json.dumps(fields)), ("wican/a1/pids", "[")])
    expected = {"speed": 15, "engine_speed": 60 * math.pi, "throttle": 0.125}
    assert {name: own.item() for name, own in found.items()} == pytest.approx(expected)


def test_a_mapping_names_topics_and_nested_fields(heard, tmp_path):
    (mapping := tmp_path / "car.toml").write_text(
        'speed = { mean = ["wheels:front.0", "wheels:front.1"], unit = "mph" }\n'
        'brake = "body/brake"\n'
    )
    messages = [("car/wheels", '{"front": [10, "30"]}'), ("car/body/brake", "ON")]
    found = heard("car", messages, mapping=str(mapping))
    assert (found["speed"].item(), found["brake"].item()) == pytest.approx((8.9408, 1))


@pytest.mark.parametrize(
    ("rule", "cause"),
    [(None, "needs --mqtt-preset"), ('speed = "v"', "unit of 'v'"), ('brake = "a/#"', "no single")],
)
def test_what_cannot_work_is_refused_at_once(options, tmp_path, rule, cause):
    (mapping := tmp_path / "car.toml").write_text(rule or "")
    with pytest.raises(DriveprintError, match=cause):
        MqttSource(
            options(MqttSource, mqtt_source="mqtt://127.0.0.1/car", mapping=rule and mapping)
        )


def test_up_says_that_the_broker_refuses_and_never_shows_the_password(
    up, start_mosquitto, wait_for
):
    port = start_mosquitto("allow_anonymous false").port
    system = up("--mqtt-source", f"mqtt://ada:hunter2@127.0.0.1:{port}/teslamate/cars/1")
    wait_for(lambda: "the broker refuses" in system.output.read_text())
    commands = [child.cmdline() for child in system.launcher.children(recursive=True)]
    assert "hunter2" not in f"{system.output.read_text()}{system.healthy()}{commands}"
