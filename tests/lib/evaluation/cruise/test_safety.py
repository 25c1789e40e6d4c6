from math import nan
from random import Random

import pytest

from driveprint.apps.cruise import envelope
from driveprint.apps.cruise.controller import LEAST_STYLE
from driveprint.evaluation.cruise.closed_loop import Pilot
from driveprint.evaluation.cruise.datasets import load_followers
from driveprint.evaluation.cruise.safety import (
    KINDS,
    WEIGHTS,
    face_emergencies,
    follow_leaders,
    hostile_styles,
)


@pytest.mark.parametrize("cases", [40, pytest.param(1000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("kind", KINDS)
def test_no_collision_that_full_braking_could_have_avoided(kind, weights, cases):
    assert face_emergencies(kind, weights, cases, seed=cases)[:2] == (cases, 0)


@pytest.mark.parametrize("kind", KINDS)
def test_the_same_cases_end_in_collisions_without_emergency_braking(monkeypatch, kind):
    monkeypatch.setattr(envelope, "stopping_within", lambda speed, room: 9)
    assert face_emergencies(kind, "worst_case", 20).collisions


@pytest.mark.parametrize("kind", KINDS)
def test_a_clean_gap_is_enough_without_a_closing_speed(monkeypatch, kind):
    step = Pilot.step
    monkeypatch.setattr(Pilot, "step", lambda pilot, gap, speed, _: step(pilot, gap, speed, nan))
    assert not face_emergencies(kind, "worst_case", 50).collisions


def test_the_worst_case_asks_for_the_shortest_gap_at_every_speed():
    styles = hostile_styles("worst_case", Random(0))
    assert {style.time_gap_s for style in styles} == {LEAST_STYLE.time_gap_s}


@pytest.mark.slow
@pytest.mark.parametrize("weights", WEIGHTS)
def test_no_collision_behind_the_ngsim_leaders(real_data, weights):
    folds = load_followers(real_data / "ngsim").followers
    episodes = [episode for fold in folds for episode in fold.episodes]
    assert follow_leaders(episodes, weights)[:2] == (403, 0)
