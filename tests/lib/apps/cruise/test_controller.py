from math import nan

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from driveprint.apps.cruise import envelope
from driveprint.apps.cruise.controller import LEAST_STYLE, MOST_STYLE, Controller, Style
from driveprint.apps.cruise.features import situation
from driveprint.apps.cruise.tracker import Tracker

styles = st.builds(Style, *map(st.floats, LEAST_STYLE, MOST_STYLE))
# Far outside what any model can give: the envelope must hold by itself.
FLAT_OUT = Style(0, 100, 0)


def drive(style, gap, speed, lead_speeds):
    tracker, controller, rows = Tracker(), Controller(0.8), []
    for lead_speed in lead_speeds:
        tracker.step(speed, gap, speed - lead_speed)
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
    assert accelerations.max() <= envelope.MOST_ACCELERATION
    assert accelerations.min() >= -envelope.MOST_DECELERATION
    assert np.abs(np.diff(accelerations)).max() * 10 <= envelope.MOST_JERK + 1e-9


@given(styles)
def test_any_style_settles_at_its_time_gap(style):
    gaps, _, _ = drive(style, 40, 20, [20] * 12_000)
    assert gaps[-1] / 20 == pytest.approx(max(style.time_gap_s, 0.83), abs=0.05)


@pytest.mark.parametrize("speed", [10, 20, 28])
def test_it_stops_gently_behind_a_standing_car_and_pulls_away_with_it(speed):
    leader = [0] * 600 + [*np.linspace(0, 10, 100)]
    gaps, speeds, accelerations = drive(Style(1.5, 0.02, 0.35), 150, speed, leader)
    assert accelerations.min() >= -envelope.MOST_DECELERATION
    assert gaps.min() > 1.5
    assert gaps[599] < 8
    assert speeds[-1] > 6
