from math import nan
from random import Random

import pytest

from driveprint.apps.cruise import safety_limits
from driveprint.apps.cruise.controller import LEAST_STYLE, Style
from driveprint.evaluation.cruise.closed_loop import Pilot
from driveprint.evaluation.cruise.datasets import load_followers
from driveprint.evaluation.cruise.safety import (
    PROMISES,
    WEIGHTS,
    Emergency,
    face_emergencies,
    follow_leaders,
    hostile_styles,
    least_gap,
)


@pytest.mark.parametrize("cases", [40, pytest.param(1000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("kind", PROMISES)
def test_no_collision_that_full_braking_could_have_avoided(kind, weights, cases):
    assert face_emergencies(kind, weights, cases, seed=cases)[:2] == (cases, 0)


@pytest.mark.parametrize("kind", PROMISES)
def test_the_same_cases_end_in_collisions_without_emergency_braking(monkeypatch, kind):
    monkeypatch.setattr(safety_limits, "stopping_within", lambda speed, room: 9)
    assert face_emergencies(kind, "worst_case", 20).collisions


@pytest.mark.parametrize("kind", ["hard_braking", "cut_in", "sensor_dropout"])
def test_a_clean_gap_is_enough_without_a_closing_speed(monkeypatch, kind):
    step = Pilot.step
    monkeypatch.setattr(Pilot, "step", lambda pilot, gap, speed, _: step(pilot, gap, speed, nan))
    assert not face_emergencies(kind, "worst_case", 50).collisions


def test_a_close_cut_in_is_braked_for_before_noisy_gaps_can_tell_its_speed():
    assert not face_emergencies("noisy_cut_in", "random", 300).collisions


@pytest.mark.parametrize(("time_gap_s", "blind_ticks"), [(0.83, 8), (2.0, 22)])
@pytest.mark.parametrize("speed", [5, 10, 20, 30, 40])
def test_a_short_false_clear_road_is_survived_while_the_leader_brakes_fully(
    speed, time_gap_s, blind_ticks
):
    gap = max(time_gap_s * speed, 5)
    emergency = Emergency(speed, gap, 9, blind_ticks=range(blind_ticks), blind_reading=nan)
    assert least_gap(emergency, Pilot([Style(time_gap_s, 0.05, 0.45)] * 800)) > 0


def test_the_worst_case_asks_for_the_shortest_gap_at_every_speed():
    styles = hostile_styles("worst_case", Random(0))
    assert {style.time_gap_s for style in styles} == {LEAST_STYLE.time_gap_s}


@pytest.mark.slow
@pytest.mark.parametrize("weights", WEIGHTS)
def test_no_collision_behind_the_ngsim_leaders(real_data, weights):
    folds = load_followers(real_data / "ngsim").followers
    episodes = [episode for fold in folds for episode in fold.episodes]
    assert follow_leaders(episodes, weights)[:2] == (403, 0)
