import can
import numpy as np

from driveprint import read_recording
from driveprint.virtual_car.can_bus import DBC_PATH, MAPPING_PATH
from driveprint.virtual_car.offline import play
from driveprint.virtual_car.scenario import load_scenario
from driveprint_cli.main import main

SCENARIO = '[drivers.Ada]\n[[drives]]\ndriver = "Ada"\nduration_s = 60\nenroll = true\n'


def test_the_log_reads_back_as_the_drive_and_a_seed_fixes_it(tmp_path):
    (scenario := tmp_path / "one.toml").write_text(SCENARIO)
    logs = [tmp_path / f"{name}.log" for name in "abc"]
    for log, seed in zip(logs, "001", strict=True):
        assert main(["simulate", str(log), "--scenario", str(scenario), "--seed", seed]) == 0
    assert logs[0].read_bytes() == logs[1].read_bytes() != logs[2].read_bytes()
    read = read_recording(logs[0], dbc=DBC_PATH, mapping=MAPPING_PATH).samples
    driven = play(load_scenario(scenario).drive(0)).trip.signals.samples
    for signal in ("speed", "gap", "steering_angle", "humidity"):
        np.testing.assert_array_equal(read[signal].values, driven[signal].values)
    with can.LogReader(logs[0]) as reader:
        assert sum(frame.arbitration_id == 0x100 for frame in reader) == 600


def test_a_drive_that_is_not_there_is_refused(tmp_path, capsys):
    assert main(["simulate", str(tmp_path / "a.log"), "--drive", "99"]) == 2
    assert "--drive 99: choose from 1 to" in capsys.readouterr().err
    assert not (tmp_path / "a.log").exists()
