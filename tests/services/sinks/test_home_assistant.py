import json
import os
import subprocess
from pathlib import Path

import pytest

import driveprint

PYTHON = Path(__file__).parents[3] / ".tools/home-assistant/bin/python"


@pytest.fixture
def home_assistant(mosquitto, tmp_path):
    if not PYTHON.exists():
        pytest.skip("Home Assistant is not installed; see .ci/install-home-assistant")
    (tmp_path / "configuration.yaml").touch()
    probe = Path(__file__).with_name("home_assistant_probe.py")
    words = [PYTHON, "-P", probe, tmp_path, str(mosquitto.port)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(words, env={"PATH": os.environ["PATH"]}, **pipes) as process:

        def entities(*call):
            print(json.dumps(call or None), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield entities
        process.kill()


@pytest.mark.slow
def test_home_assistant_shows_the_entities_and_its_switch_disarms(
    armed, up, run, mosquitto, home_assistant, wait_for
):
    def shows(entity, state):
        wait_for(lambda: home_assistant().get(entity, {}).get("state") == state)

    driveprint.rename_driver("Anna", name := "{{ 7 * 7 }} Zoë")
    home_assistant()
    system = up(armed[1], "--speed", "max", "--mqtt", mosquitto.url, "--mqtt-commands").ended()
    shows("sensor.car_driver", name)
    shows("binary_sensor.car_alarm", "off")
    run("replay", armed[0], "--speed", "max")
    shows("binary_sensor.car_alarm", "on")
    shows("binary_sensor.car_driving", "off")
    entities = home_assistant()
    assert entities["sensor.car_driver"]["state"] == "unknown"
    assert entities["sensor.car_driving_state"]["state"] == "unknown"
    assert entities["sensor.car_last_trip"]["duration_s"] == pytest.approx(1200, abs=2)
    assert entities["sensor.car_last_trip"]["state"].startswith("20")
    assert float(entities["sensor.car_last_trip_distance"]["state"]) == pytest.approx(16.7, abs=0.3)
    assert entities["select.car_confirm_the_driver"]["options"] == [name]
    shows("binary_sensor.car_armed", "on")
    home_assistant("switch", "turn_off", {"entity_id": "switch.car_arm_the_alarm"})
    shows("binary_sensor.car_armed", "off")
    assert not driveprint.alarm().armed
    system.stop()
    shows("sensor.car_driver", "unavailable")
