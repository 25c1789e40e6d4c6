from datetime import datetime

import numpy as np
import pytest

from driveprint.recordings.reading import read_recording, read_trips
from driveprint.recordings.resampling import Resampler

FOLDER = "20200102030405-1km-D9-NORMAL-MOTORWAY"


def gps(*seconds):
    return "".join(f"{second} 72.0 1.0 2.0 3 4 5 90 \n" for second in seconds)


def test_channels_come_on_the_cars_axes(write):
    files = {
        "RAW_GPS": gps(0, 1),
        "RAW_ACCELEROMETERS": "0 1 0.1 0.2 0.3 0 0 0 0 0 3.13\n0.1 1 0.1 0.2 0.3 0 0 0 0 0 -3.13\n",
        "PROC_LANE_DETECTION": "0 -9 -9 -9 -1\r\n0.5 0.25 0.02 3.5 2\r\n",
        "PROC_VEHICLE_DETECTION": "0 30 1.5 1 72\n1 28 1.4 1 72\n2 -1 -1 0 72\n",
        "PROC_OPENSTREETMAP_DATA": "0 -1.0 -1 - 0\n1 90.0 1 motorway_link 2\n",
    }
    paths = [write(f"{FOLDER}/{name}.txt", text) for name, text in files.items()]
    recording = read_recording(paths[0].parent)
    expected = {
        "speed": [20, 20],
        "gps_speed": [20, 20],
        "acceleration_x": [2.942, 2.942],
        "acceleration_y": [-1.961, -1.961],
        "acceleration_z": [-0.981, -0.981],
        "yaw_rate": [np.nan, 0.232],
        "lane_offset": [np.nan, -0.25],
        "lane_heading": [np.nan, -0.02],
        "lane_width": [np.nan, 3.5],
        "gap": [30, 28, np.nan],
        "speed_limit": [np.nan, 25],
        "road_type": [np.nan, 2],
    }
    assert recording.samples.keys() == expected.keys()
    for name, values in expected.items():
        np.testing.assert_allclose(recording.samples[name].values, values, atol=1e-3, err_msg=name)
    assert (recording.started_at, recording.warnings) == (datetime(2020, 1, 2, 3, 4, 5), [])


def test_a_missing_sensor_and_a_clock_that_jumps_back_only_warn(write):
    folder = write(f"{FOLDER}/RAW_GPS.txt", gps(200, 201, 202, 5, 6, 7) + "8 7").parent
    recording = read_recording(folder)
    assert any("jumps back in RAW_GPS" in warning for warning in recording.warnings)
    assert any("RAW_ACCELEROMETERS.txt is missing" in warning for warning in recording.warnings)
    assert recording.skipped == {"unreadable line": 1}
    assert [round(trip.duration_s) for trip in read_trips([folder])] == [5]


@pytest.mark.slow
def test_signs_agree_with_the_motion_in_real_trips(real_data):
    names = ["speed", "acceleration_x", "yaw_rate", "acceleration_y", "lane_offset", "lane_heading"]
    trips = read_trips(real_data.glob("uah/D*/*"))
    rows = np.concatenate([Resampler(names, 1).push(trip.signals) for trip in trips])
    speed, forward, turning, sideways, offset, heading = rows[np.isfinite(rows).all(axis=1)].T
    # The phone reports a GPS speed about two seconds after its accelerometer feels the change.
    speeding_up = np.roll(np.gradient(speed), -2)
    pairs = [(speeding_up, forward), (turning, sideways), (np.gradient(offset), heading)]
    for first, second in pairs:
        assert np.corrcoef(np.sign(first), np.sign(second))[0, 1] > 0.05
