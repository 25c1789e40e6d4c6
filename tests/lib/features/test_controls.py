import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from driveprint.features.controls import CONTROLS, LARGEST, UNIT, ControlInputs
from driveprint.features.stuck_controls import StuckControls
from driveprint.signals import CATALOGUE


def inputs_of(signals, rows):
    controls = ControlInputs(signals)
    return controls.push(controls.start.repeat(1), rows[None])[0]


def is_blanked(signals, rows):
    stuck = StuckControls(signals)
    return np.isnan(stuck.blank(stuck.start.repeat(1), rows[None])[0])


def test_inputs_are_two_levels_and_the_changes_that_led_to_them():
    inputs = inputs_of(["speed"], np.array([[39.0], [35], [0]]))
    assert np.isnan(inputs[1, 0]).tolist() == [False, False, False, True]
    assert inputs[2, 0].tolist() == [-2 * UNIT, 2 * UNIT, round(-(35**0.5) * UNIT), -2 * UNIT]


def test_every_value_that_the_catalogue_allows_fits_the_core():
    ends = np.array([(CATALOGUE[name].low, CATALOGUE[name].high) for name in CONTROLS]).T
    assert np.abs(inputs_of(list(CONTROLS), np.tile(ends, (3, 1)))[2:]).max() <= LARGEST


def test_a_pedal_is_measured_from_where_it_rests():
    travel = np.tile([0, 0.125, 0.25, 0.375], 20)

    def inputs(rest):
        rows = np.column_stack((np.full(80, 10), travel + rest))
        rows[50, 1] = 0  # The sensor's power fails.
        return np.delete(inputs_of(["speed", "pedal"], rows), (50, 51, 52), axis=0)

    np.testing.assert_array_equal(inputs(0), inputs(0.14))


@pytest.mark.parametrize(("signal", "first_blank"), [("pedal", 21), ("brake", 26)])
def test_a_control_that_ignores_the_cars_motion_is_blanked_until_it_moves(signal, first_blank):
    rows = np.column_stack((10 + 2.0 * (np.arange(60) % 2), np.arange(60) >= 50))
    blanked = is_blanked(["speed", signal], rows)
    assert np.flatnonzero(blanked[:, 1]).tolist() == list(range(first_blank, 50))
    assert not blanked[:, 0].any()


def test_a_brake_may_rest_along_a_motorway_and_everything_in_a_queue():
    motorway = np.column_stack((30 + 3 * np.sin(np.arange(3600) / 4), np.zeros(3600)))
    for rows in (motorway, np.zeros((3600, 2))):
        assert not is_blanked(["speed", "brake"], rows).any()


@given(cut=st.integers(1, 199))
def test_cutting_changes_nothing(cut):
    rows = np.random.default_rng(0).uniform(0, 1, (200, 2)) * (20, 1)
    rows[60:150, 1], rows[170] = 0.3, np.nan

    def inputs(*parts):
        stuck, controls = StuckControls(["speed", "pedal"]), ControlInputs(["speed", "pedal"])
        of_stuck, of_controls = stuck.start.repeat(1), controls.start.repeat(1)
        blanked = [stuck.blank(of_stuck, part[None]) for part in parts]
        return np.concatenate([controls.push(of_controls, part)[0] for part in blanked])

    np.testing.assert_array_equal(inputs(rows), inputs(rows[:cut], rows[cut:]))
