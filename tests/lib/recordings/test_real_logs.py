"""Files as people recorded them. The reference values were computed without Driveprint."""

import numpy as np
import pytest

from driveprint.api.convert import convert
from driveprint.errors import RecordingError
from driveprint.recordings.reading import read_recording, read_trips
from driveprint.reports.inspection import inspect

# Duration in s, and mean and greatest speed in m/s.
REFERENCES = {
    "can/toyota_rav4/drive.log": (59.99, 16.733, 19.841),
    "can/toyota_rav4/rav4_60s.blf": (59.99, 16.733, 19.841),
    "can/toyota_rav4/two_buses_20s.log": (20, 16.891, 19.841),
    "can/toyota_rav4/rav4_20s.asc": (20, 16.891, 19.841),
    "can/toyota_rav4/rav4_20s.trc": (20, 16.891, 19.841),
    "can/hyundai_ioniq/savvycan.csv": (25.25, 0.391, 2.587),
    "can/vw_passat_idle/*.trc": (5.79, 0, 0),
    "obd_on_can/canedge_11bit_a.MF4": (1175, 7.533, 18.889),
    "obd_on_can/obd2_responses.log": (1175, 7.533, 18.889),
    "obd_on_can/canedge_29bit_wwh.MF4": (682.2, 6.886, 21.944),
    "torque/a_*": (2661, 14.574, 29.167),
    "torque/b_*": (2539, 8.444, 24.770),
    "torque/c_*": (2477, 4.760, 41.667),
    "carscanner/*": (1105, 12.033, 38.889),
    "obdfusion/*143529.csv": (1313, 8.073, 25.556),
    "kit/*": (731.3, 11.765, 27.778),
    "sensorlogger/a_car": (203, 5.024, 10.438),
    "phyphox/a_car_gps_only": (873.2, 12.067, 28.593),
    "racechrono/*": (84.28, 27.682, 45.078),
    "gpx/*": (514, 5.318, None),
}


@pytest.fixture
def log(real_data):
    def log(pattern):
        (path,) = (real_data / "logs").glob(pattern)
        return path, next(path.parent.glob("*.dbc"), None)

    return log


@pytest.mark.parametrize("pattern", REFERENCES)
def test_each_file_gives_its_reference_values(log, pattern):
    (path, dbc), (duration_s, mean, greatest) = log(pattern), REFERENCES[pattern]
    found = inspect(path, dbc=dbc)
    assert found.duration_s == pytest.approx(duration_s, rel=0.002)
    assert found.signals["speed"].mean == pytest.approx(mean, rel=0.005)
    assert greatest is None or found.signals["speed"].max == pytest.approx(greatest, rel=0.005)
    assert not any(trip.not_a_car for trip in found.trips)


@pytest.mark.parametrize(
    ("name", "frames"),
    [("gvret*", 12_974), ("jaguar*", 22_292), ("issue*", 1457), ("logfile.asc", 20), ("*.blf", 2)],
)
def test_a_log_without_a_dbc_is_still_counted(log, name, frames):
    assert inspect(log(f"can/no_dbc/{name}")[0]).can.frames == frames


def test_canhackers_format_is_named(log):
    with pytest.raises(RecordingError, match="CANHacker"):
        inspect(log("can/no_dbc/*.trc")[0])


@pytest.mark.parametrize(
    "name", ["rav4_60s.blf", "rav4_20s.asc", "rav4_20s.trc", "two_buses_20s.log"]
)
def test_the_rav4_drive_is_the_same_in_each_format(log, name):
    (path, dbc), (whole, _) = log(f"can/toyota_rav4/{name}"), log("can/toyota_rav4/drive.log")
    samples, expected = (read_recording(file, dbc=dbc).samples for file in (path, whole))
    assert samples.keys() == expected.keys()
    for signal, part in samples.items():
        np.testing.assert_array_equal(part.values, expected[signal].values[: len(part.values)])
        np.testing.assert_allclose(
            part.times_us, expected[signal].times_us[: len(part.values)], atol=1
        )


@pytest.mark.parametrize(
    ("pattern", "kind"), [("sensorlogger/b_*", "a walk"), ("phyphox/b_*", "a train ride")]
)
def test_the_walk_and_the_train_are_told(log, pattern, kind):
    assert [trip.not_a_car for trip in inspect(log(pattern)[0]).trips] == [kind]


def test_a_real_phones_axes_follow_the_car(log):
    samples = read_recording(log("sensorlogger/a_car")[0]).samples
    speed = samples["speed"].held_at(np.arange(1, 203) * 10**6, 8)
    forward, sideways, turning = (
        samples[name].values[:20_200].reshape(-1, 100).mean(axis=1)
        for name in ("acceleration_x", "acceleration_y", "yaw_rate")
    )
    known = ~np.isnan(speed + forward)
    assert np.corrcoef(np.gradient(speed[known])[1:], forward[known][:-1])[0, 1] > 0.7
    assert np.corrcoef((speed * turning)[known], sideways[known])[0, 1] > 0.7


@pytest.mark.slow
@pytest.mark.parametrize(
    "pattern", [*REFERENCES, "sensorlogger/b_*", "phyphox/b_*", "../uah/D1/*DROWSY-MOTORWAY"]
)
@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_each_file_converts_to_the_same_trips(log, tmp_path, pattern, suffix):
    path, dbc = log(pattern)
    convert(path, out := tmp_path / f"out{suffix}", dbc=dbc)

    def described(trips):
        rates = [{name: o.rate_hz for name, o in trip.info.signals.items()} for trip in trips]
        return rates, [
            (t.info.id, t.info.offset_us, t.info.started_at, t.info.not_a_car) for t in trips
        ]

    assert described(read_trips([out])) == described(read_trips([path], dbc=dbc))
