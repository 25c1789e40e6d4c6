from math import nan
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from driveprint.apps.cruise import safety_limits
from driveprint.apps.cruise.controller import LEAST_STYLE, MOST_STYLE, Controller, Style
from driveprint.apps.cruise.features import situation
from driveprint.apps.cruise.tracker import Tracker

styles = st.builds(Style, *map(st.floats, LEAST_STYLE, MOST_STYLE))
# Far outside what any model can give: the safety limits must hold by themselves.
FLAT_OUT = Style(0, 100, 0)


def drive(style, gap, speed, lead_speeds, sense=lambda tick, gap, closing: (gap, closing)):
    tracker, controller, rows = Tracker(), Controller(0.8), []
    for tick, lead_speed in enumerate(lead_speeds):
        tracker.step(speed, *sense(tick, gap, speed - lead_speed))
        acceleration = controller.step(style, nan, situation(speed, tracker))
        speed += acceleration / 10
        gap += (lead_speed - speed) / 10
        rows.append((gap, speed, acceleration))
    return np.array(rows).T


@given(styles | st.just(FLAT_OUT), st.floats(8, 35))
def test_ordinary_following_keeps_the_time_gap_and_the_limits(style, speed):
    leader = speed + 3 * np.sin(np.arange(1200) / 40)
    gaps, speeds, accelerations = drive(style, 2.5 * speed, speed, leader)
    assert (gaps / speeds).min() >= 0.8
    assert accelerations.max() <= safety_limits.MOST_ACCELERATION
    assert accelerations.min() >= -safety_limits.MOST_DECELERATION
    assert np.abs(np.diff(accelerations)).max() * 10 <= safety_limits.MOST_JERK + 1e-9


@given(styles)
def test_any_style_settles_at_its_time_gap(style):
    gaps, _, _ = drive(style, 40, 20, [20] * 12_000)
    assert gaps[-1] / 20 == pytest.approx(max(style.time_gap_s, 0.83), abs=0.05)


@pytest.mark.parametrize("speed", [10, 20, 28])
def test_it_stops_gently_behind_a_standing_car_and_pulls_away_with_it(speed):
    leader = [0] * 600 + [*np.linspace(0, 10, 100)]
    gaps, speeds, accelerations = drive(Style(1.5, 0.02, 0.35), 150, speed, leader)
    assert accelerations.min() >= -safety_limits.MOST_DECELERATION
    assert gaps.min() > 1.5
    assert gaps[599] < 8
    assert speeds[-1] > 6


def vanishing(at):
    return lambda tick, gap, closing: (gap, closing) if tick < at else (nan, nan)


@pytest.mark.parametrize("noise_m", [0.05, 0.15, 0.6])
@pytest.mark.parametrize("speed", [3, 10, 30])
def test_noise_in_the_gap_sets_off_no_braking(speed, noise_m):
    chance = Random(0)
    _, _, accelerations = drive(
        Style(0.3, 0.15, 0.5),
        3 + 2 * speed,
        speed,
        [speed] * 2000,
        lambda tick, gap, closing: (chance.gauss(gap, noise_m), nan),
    )
    assert accelerations[100:].min() > -1


@pytest.mark.parametrize("speed", [6, 15, 35])
def test_when_a_leader_turns_off_it_eases_off_and_then_regains_its_speed(speed):
    style = Style(1.0, 0.05, 0.45)
    _, speeds, accelerations = drive(style, max(speed, 5.5), speed, [speed] * 300, vanishing(10))
    assert -1.5 <= accelerations.min() < -0.5
    assert speeds.min() > max(0.55 * speed, speed - 5.5)
    assert speeds[-1] == pytest.approx(speed, abs=1)


def test_it_does_not_slow_for_a_leader_that_leaves_the_sensors_range():
    _, _, accelerations = drive(Style(1.5, 0.05, 0.45), 140, 25, [30] * 100, vanishing(1))
    assert accelerations.min() >= 0


def test_it_waits_behind_a_standing_car_that_vanishes():
    gaps, _, _ = drive(Style(1.5, 0.05, 0.45), 6, 2, [0] * 100, vanishing(5))
    assert gaps.min() > 1
