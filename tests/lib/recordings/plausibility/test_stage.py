import numpy as np
import pytest
from scipy.spatial.transform import Rotation

T = np.arange(300)
SPEED, FORWARD = 15 + 8 * np.sin(T / 8), np.cos(T / 8)
SIDEWAYS = 1.5 * np.sin(T / 3)
TRACK = {"t": T, "lat": 10 + (15 * T - 64 * np.cos(T / 8)) / 111_195, "lon": 20}
DRIVE = {"t": T, "speed (m/s)": SPEED}


@pytest.mark.parametrize(
    ("header", "factor"), [("m/s", 3.6), ("km/h", 1), ("mph", 3.6), ("km/h", 1 / 0.44704)]
)
def test_the_positions_correct_a_wrong_unit(read, columns, header, factor):
    recording = read(columns(TRACK | {f"speed ({header})": SPEED * factor}))
    np.testing.assert_allclose(recording.samples["speed"].values, SPEED, rtol=1e-5)
    assert f"not {header}" in recording.warnings[0]


def test_a_mapped_unit_is_used_and_the_conflict_is_told(read, columns):
    recording = read(columns(TRACK | {"v": SPEED}), 'speed = { source = "v", unit = "km/h" }')
    np.testing.assert_allclose(recording.samples["speed"].values, SPEED / 3.6, rtol=1e-5)
    assert "times the speed that the positions show" in recording.warnings[0]


def test_two_speeds_a_unit_apart_are_refused_if_nothing_shows_which_is_right(refusal, columns):
    text = columns(DRIVE | {"gps speed (m/s)": SPEED * 3.6})
    assert "one has the wrong unit" in refusal(text)


def test_a_speed_that_is_always_zero_gives_way_to_the_positions(read, columns):
    recording = read(columns(TRACK | {"speed (km/h)": 0}))
    assert recording.samples["speed"].values.mean() == pytest.approx(SPEED.mean(), rel=0.01)


@pytest.mark.parametrize("place", [0, 1, 150, 298, 299])
@pytest.mark.parametrize("column", ["lat", "speed (m/s)"])
def test_one_wild_value_never_gets_into_the_speed(read, columns, place, column):
    table = TRACK if column == "lat" else DRIVE
    wild = table[column] + (place == T) * (0.001 if column == "lat" else 30)
    speed = read(columns(table | {column: wild})).samples["speed"].values
    assert np.nanmax(speed) < 24
    assert np.isnan(speed).sum() <= 1


@pytest.mark.parametrize("seed", range(4))
def test_accelerations_without_gravity_are_turned_to_follow_the_speed(read, columns, seed):
    turn = Rotation.from_euler("z", 70 + 80 * seed, degrees=True) if seed < 3 else UPRIGHT
    felt = turn.apply(np.column_stack((FORWARD, SIDEWAYS, 0 * T))).T
    named = {f"accel {axis} (m/s2)": values for axis, values in zip("xyz", felt, strict=True)}
    samples = read(columns(DRIVE | named)).samples
    np.testing.assert_allclose(samples["acceleration_x"].values, FORWARD, atol=0.15)
    np.testing.assert_allclose(samples["acceleration_y"].values, SIDEWAYS, atol=0.15)


UPRIGHT = Rotation.from_matrix([[0, -1, 0], [0, 0, 1], [-1, 0, 0]])


@pytest.mark.parametrize("factor", [-1, 1 / 9.80665])
def test_a_wrong_sign_or_unit_of_acceleration_is_corrected(read, columns, factor):
    recording = read(columns(DRIVE | {"longitudinal acceleration (m/s2)": FORWARD * factor}))
    np.testing.assert_allclose(recording.samples["acceleration_x"].values, FORWARD, atol=1e-5)
    assert len(recording.warnings) == 1


def test_a_loose_sensor_that_follows_nothing_is_left_out(read, columns):
    noise = np.random.default_rng(3).normal(size=(3, len(T))) * np.sin(T * 1.5)
    named = {f"a{axis} (m/s2)": values for axis, values in zip("xyz", noise, strict=True)}
    assert read(columns(DRIVE | named)).samples.keys() == {"speed", "acceleration_z"}


@pytest.mark.parametrize(
    ("changed", "warning"),
    [
        ({"pedal (%)": np.where(T < 90, 255, 20)}, "30% of the values of pedal (%) are impossible"),
        (
            {"pedal (%)": np.where(T < 90, "?", "20")},
            "30% of the cells of pedal (%) hold no number",
        ),
        ({"t": np.where(T < 90, "", T)}, "30% of the file could not be used"),
        ({"t": [f"{60 * t}s" for t in T]}, "comes only every 60 s"),
        ({"t": [f"{t * 10}ms" for t in T]}, "changes faster than a car's"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_large_loss_or_an_odd_pace_is_a_warning(read, columns, changed, warning):
    (found,) = read(columns(DRIVE | changed)).warnings
    assert warning in found


def test_a_can_log_whose_clock_stands_still_is_refused(refusal):
    log = "".join(f"(0.000000) can0 7E8#03410D{20 + n:02X}00000000\n" for n in range(9))
    assert "clock stands still" in refusal(log)


def test_a_mapped_speed_that_is_all_impossible_is_not_replaced_by_gps(refusal, columns):
    text = columns({"t": T, "v": 999, "gps speed (m/s)": SPEED})
    assert "no possible value" in refusal(text, 'speed = { source = "v", unit = "m/s" }')


def test_a_speed_that_has_nothing_to_do_with_the_positions_is_a_warning(read, columns):
    recording = read(columns(TRACK | {"speed (m/s)": 15 + 13 * np.sin(T / 21)}))
    assert "does not follow" in recording.warnings[0]


def test_a_signal_that_stops_early_is_a_warning(read, columns):
    (warning,) = read(columns(DRIVE | {"pedal (%)": np.where(T < 60, T, "")})).warnings
    assert warning == "pedal (%) has values for only 20% of the recording"
