import shutil
from datetime import UTC, datetime
from itertools import pairwise

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from driveprint.recordings.phones.axes import CarAxes, Motion
from driveprint.recordings.reading import read_recording

T = np.arange(0, 120, 0.05)
SPEED = 12 + 5 * np.sin(T / 4)
FORWARD, YAW_RATE = 1.25 * np.cos(T / 4), 0.1 * np.sin(T / 3)
LINEAR = np.column_stack((FORWARD, SPEED * YAW_RATE, 0.3 * np.sin(9 * T)))
GRAVITY = np.tile([0, 0, 9.81], (len(T), 1))
SPIN = np.outer(YAW_RATE, [0, 0, 1])
SENSORS = ("accelerometer {} (m/s2)", "gyroscope {} (rad/s)")
UNIX = 1_716_249_600


def table(header, *columns):
    rows = (",".join(f"{cell:.5f}" for cell in row) for row in np.column_stack(columns))
    return "\n".join((header, *rows, ""))


def sensor_logger(
    write, turn, platform="android", sensors=("Accelerometer", "Gravity", "Gyroscope")
):
    sign = -1 if platform == "ios" else 1
    vectors = {"Accelerometer": sign * LINEAR, "Gravity": sign * GRAVITY, "Gyroscope": SPIN}
    for name in sensors:
        rows = turn(vectors[name])[:, ::-1]
        write(f"trip/{name}.csv", table("time,seconds_elapsed,z,y,x", (UNIX + T) * 1e9, T, rows))
    write("trip/Metadata.csv", f"version,platform,standardisation\n3,{platform},false\n")
    write("trip/Annotation.csv", "")
    # A fix tells the speed of a second ago.
    fixes = (UNIX + T[20::20]) * 1e9, T[20::20], T[20::20] * 0 + 5, SPEED[:-20:20]
    return write(
        "trip/Location.csv", table("time,seconds_elapsed,horizontalAccuracy,speed", *fixes)
    ).parent


def error(recording, name, truth):
    """The greatest, once half a minute has shown the axes."""
    return np.abs(recording.samples[name].values - truth)[T > 30].max()


@pytest.mark.parametrize("platform", ["android", "ios"])
@pytest.mark.parametrize("seed", range(3))
def test_any_mounting_gives_the_cars_axes(write, platform, seed):
    recording = read_recording(sensor_logger(write, Rotation.random(rng=seed).apply, platform))
    assert (recording.format, recording.warnings) == ("sensor_logger", [])
    assert recording.started_at == datetime(2024, 5, 21, tzinfo=UTC)
    for name, truth in zip(("x", "y", "z"), LINEAR.T, strict=True):
        assert error(recording, f"acceleration_{name}", truth) < 0.15
    assert error(recording, "yaw_rate", YAW_RATE) < 1e-3


def test_a_phone_that_is_moved_is_aligned_anew(write):
    before, after = Rotation.random(2, rng=5)

    def turn(vectors):
        return np.vstack((before.apply(vectors[:1200]), after.apply(vectors[1200:])))

    recording = read_recording(sensor_logger(write, turn, sensors=("Accelerometer", "Gravity")))
    forward = recording.samples["acceleration_x"].values
    assert np.isnan(forward[(T > 61) & (T < 80)]).all()
    assert np.abs(forward - FORWARD)[(T % 60 > 30)].max() < 0.7


def test_a_phone_in_the_hand_gives_no_harsh_braking(write):
    folder = sensor_logger(write, np.asarray)
    is_held = ((T >= 60) & (T < 64))[:, None]
    for name, vectors in (
        ("Accelerometer", LINEAR - 8 * is_held),
        ("Gyroscope", SPIN + 2 * is_held),
    ):
        rows = vectors[:, ::-1]
        write(f"trip/{name}.csv", table("time,seconds_elapsed,z,y,x", (UNIX + T) * 1e9, T, rows))
    forward = read_recording(folder).samples["acceleration_x"].values
    assert np.isnan(forward[is_held[:, 0]]).all()
    assert np.nanmax(np.abs(forward - FORWARD)) < 0.4


def test_without_a_speed_no_forward_direction_is_made_up(write):
    folder = sensor_logger(write, Rotation.random(rng=1).apply)
    (folder / "Location.csv").unlink()
    recording = read_recording(folder)
    assert recording.samples.keys() == {"acceleration_z", "yaw_rate"}
    assert "forward direction cannot be told" in recording.warnings[1]


@pytest.mark.parametrize(
    "names", [("Accelerometer", "X", "Y", "Z"), ("Raw Data", *(f"Acceleration {a}" for a in "xyz"))]
)
def test_phyphox_reads_from_a_zip_with_its_pauses(write, tmp_path, names):
    file, *axes = names
    header = ",".join(['"Time (s)"', *(f'"{axis} (m/s^2)"' for axis in axes)])
    write(f"trip/{file}.csv", table(header, T, Rotation.random(rng=2).apply(LINEAR + GRAVITY)))
    header = '"Time (s)","Velocity (m/s)","Horizontal Accuracy (m)"'
    write("trip/Location.csv", table(header, T[::20], SPEED[::20], T[::20] * 0 + 5))
    events = f"START,0,{UNIX}\nPAUSE,100,{UNIX + 100}\nSTART,100,{UNIX + 150}\n"
    write("trip/meta/time.csv", "event,experiment time,system time\n" + events)
    recording = read_recording(shutil.make_archive(tmp_path / "export", "zip", tmp_path, "trip"))
    assert (recording.format, round(recording.duration_s)) == ("phyphox", 170)
    assert recording.started_at == datetime(2024, 5, 21, tzinfo=UTC)
    assert error(recording, "acceleration_x", FORWARD) < 0.35


def test_anyones_table_of_accelerations_with_gravity_is_turned_too(read):
    force = Rotation.random(rng=3).apply(LINEAR + GRAVITY) / 9.80665
    recording = read(table("t,speed (m/s),ax (g),ay (g),az (g)", T, SPEED, force))
    assert error(recording, "acceleration_x", FORWARD) < 0.35
    assert error(recording, "acceleration_y", LINEAR[:, 1]) < 0.35


def test_a_gyroscope_in_a_plain_table_is_turned_with_the_accelerometer(read):
    turn = Rotation.random(rng=4).apply
    headers = [sensor.format(axis) for sensor in SENSORS for axis in "xyz"]
    text = table(
        ",".join(["t", "speed (m/s)", *headers]), T, SPEED, turn(LINEAR + GRAVITY), turn(SPIN)
    )
    assert error(read(text), "yaw_rate", YAW_RATE) < 1e-3
    assert error(read(text), "acceleration_y", LINEAR[:, 1]) < 0.15


@pytest.mark.parametrize("seed", range(3))
def test_a_live_phones_blocks_give_the_values_of_the_whole_file(samples, seed):
    random = np.random.default_rng(seed)
    before, after = Rotation.random(2, rng=seed)
    force, spin = (
        np.vstack((before.apply(rows[:1200]), after.apply(rows[1200:])))
        for rows in (LINEAR + GRAVITY, SPIN + 2 * ((T > 57) & (T < 62))[:, None])
    )
    speed, times_us = samples(T[::20], SPEED[::20]), samples(T, 0).times_us
    whole, live = CarAxes().push(Motion(times_us, force, spin), speed), CarAxes()
    edges = [0, *np.unique(random.integers(1, len(T), 150)), len(T)]
    blocks = [
        live.push(
            Motion(times_us[a:b], force[a:b], spin[a:b]),
            speed.between(times_us[a], times_us[b - 1] + 1),
        )
        for a, b in pairwise(edges)
    ]
    assert np.isfinite(whole["acceleration_x"].values).mean() > 0.5
    for name, part in whole.items():
        np.testing.assert_array_equal(np.concatenate([b[name].values for b in blocks]), part.values)
