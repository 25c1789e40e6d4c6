import cantools
import numpy as np
import pytest
from numpy.testing import assert_allclose

from driveprint.recordings.can.decoding import CanDecoder
from driveprint.virtual_car.can_bus import DBC_PATH, MAPPING_PATH, can_bus
from driveprint.virtual_car.drive_plan import DrivePlan
from driveprint.virtual_car.habits import Habits
from driveprint.virtual_car.sensors import SIGNALS, SILENT
from driveprint.virtual_car.simulation import Simulation

ROWS = Simulation("0", Habits(), DrivePlan("Ada", roads=("town",))).run(2001)
TIMES_US = np.arange(len(ROWS)) * 100_000


def test_frames_decode_to_what_the_sensors_read():
    decoder = CanDecoder.load(DBC_PATH, MAPPING_PATH)
    decoded = decoder.decode(can_bus().pack(TIMES_US, ROWS))
    assert not decoder.skipped.total()
    for name, read in zip(SIGNALS, ROWS.T, strict=True):
        # Noise can take a pressure below zero, which its frame cannot say.
        sent = read[read != SILENT].clip(0 if name == "pedal_pressure" else None, SILENT)
        assert_allclose(
            decoded[name].values, sent, atol=np.nanmax(np.abs(sent)) / 100, err_msg=name
        )


def test_cantools_reads_the_same_frames():
    frames = can_bus().pack(TIMES_US[-1:], ROWS[-1:])
    database, values = cantools.database.load_file(DBC_PATH), {}
    for frame_id, data in zip(frames.ids.tolist(), frames.data, strict=True):
        values |= database.decode_message(frame_id, data.tobytes())
    read = dict(zip(SIGNALS, ROWS[-1], strict=True))
    assert values["SPEED"] == pytest.approx(read["speed"] * 3.6, abs=0.01)
    assert values["STEERING_ANGLE"] == pytest.approx(np.degrees(read["steering_angle"]), abs=0.05)
    assert values["ROAD_TYPE"] == "town"
