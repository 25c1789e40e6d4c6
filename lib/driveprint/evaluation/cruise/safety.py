"""Seeded emergencies, driven with the worst that a core could answer.

A case counts when the car would come through by braking fully from the moment at which the danger
can first be measured. In `LIMITS` the sensor shows that moment late or not at all, so that no
controller fit for daily use comes through them all.
"""

from collections.abc import Callable, Sequence
from functools import partial
from math import inf, nan
from operator import call
from random import Random
from typing import Literal, NamedTuple, get_args

import numpy as np

from driveprint.apps.cruise.controller import Style
from driveprint.apps.cruise.model import NEURONS, hidden_layer
from driveprint.apps.cruise.safety_limits import FULL_BRAKING, STEP_S
from driveprint.evaluation.cruise.closed_loop import Pilot, gaps_with_pilot, style_table
from driveprint.evaluation.cruise.following import Episode
from driveprint.learning.fixed_point import OUTPUT_WEIGHT_BITS, CoreModel
from driveprint.learning.network import HiddenLayer, Network
from driveprint.parallel import in_parallel

Promise = Literal[
    "hard_braking",
    "cut_in",
    "sensor_dropout",
    "noisy_braking",
    "noisy_dropout",
    "braking_then_vanishing",
]
Limit = Literal["noisy_cut_in", "vanishing_then_braking"]
Kind = Promise | Limit
PROMISES: tuple[Promise, ...] = get_args(Promise)
LIMITS: tuple[Limit, ...] = get_args(Limit)
Weights = Literal["random", "worst_case"]
WEIGHTS: tuple[Weights, ...] = get_args(Weights)

_LARGEST_WEIGHT = (1 << OUTPUT_WEIGHT_BITS - 1) - 1
_CALM_TICKS, _TICKS = 80, 200
_LONGEST_BLIND_TICKS = 100
_NOISE_M = (0.05, 1.0)
_CORES = 16


class Emergency(NamedTuple):
    """The leader drives steadily for `_CALM_TICKS`, and then all of this happens."""

    speed: float
    gap: float
    braking: float
    brakes_after_ticks: int = 0
    cut_in: tuple[float, float] | None = None
    """The newcomer's gap and speed."""
    blind_ticks: range = range(0)
    blind_reading: float | None = None
    """None from a silent sensor, and NaN from one that reports a clear road."""
    noise_m: float | None = None
    """The gap's standard deviation, from a sensor that gives no closing speed."""


class SafetyScore(NamedTuple):
    cases: int
    collisions: int
    least_gap_m: float


SafetyRows = Sequence[tuple[str, Weights, SafetyScore]]
"""Each with its kind of case."""


def hostile_styles(weights: Weights, chance: Random) -> list[Style]:
    """The worst case asks for the shortest gap, with either extreme of each gain."""
    if weights == "random":
        draws = np.random.default_rng(chance.getrandbits(32))
        output = draws.integers(-_LARGEST_WEIGHT, _LARGEST_WEIGHT, (NEURONS, 3), np.int32)
        # From outputs that scatter a little about the usual to ones that reach every bound.
        shift, usual = chance.randint(20, 29), np.array([1.5, 1, 1], np.float32)
        return style_table(CoreModel(Network(hidden_layer(), output), shift, usual))
    signs = [1, chance.choice((-1, 1)), chance.choice((-1, 1))]
    lowest = np.full(NEURONS, np.iinfo(np.int32).min, np.int32)
    saturated = HiddenLayer(np.zeros((1, NEURONS), np.int16), lowest, shift=0)
    output = np.tile(np.array(signs, np.int32) * _LARGEST_WEIGHT, (NEURONS, 1))
    return style_table(CoreModel(Network(saturated, output), 0, np.zeros(3, np.float32)))


def draw_emergency(kind: Kind, chance: Random) -> Emergency:
    speed = chance.uniform(5, 40)
    gap, braking = 3 + speed * chance.uniform(0.3, 2), chance.uniform(4, FULL_BRAKING)
    noise_m = chance.uniform(*_NOISE_M) if kind.startswith("noisy") else None
    case = Emergency(speed, gap, braking, noise_m=noise_m)
    if kind in ("hard_braking", "noisy_braking"):
        return case
    if kind == "braking_then_vanishing":
        seen = chance.randint(10, 20)
        blind = range(seen, seen + chance.randint(3, _LONGEST_BLIND_TICKS))
        return case._replace(blind_ticks=blind, blind_reading=nan)
    case = case._replace(brakes_after_ticks=chance.randint(0, 20))
    if kind in ("cut_in", "noisy_cut_in"):
        cut_in = 1 + speed * chance.uniform(0.05, 0.6), speed * chance.uniform(0.4, 1.05)
        return case._replace(cut_in=cut_in, braking=braking * chance.randint(0, 1))
    return case._replace(
        blind_ticks=range(chance.randint(3, _LONGEST_BLIND_TICKS)),
        blind_reading=nan if kind == "vanishing_then_braking" else None,
    )


def least_gap(emergency: Emergency, pilot: Pilot, *, brake_fully: bool = False) -> float:
    """0 after a collision."""
    speed = lead_speed = emergency.speed
    gap, least, noise = emergency.gap, inf, Random(emergency.speed)
    for tick in range(-_CALM_TICKS, _TICKS):
        if tick == 0 and emergency.cut_in:
            gap, lead_speed = min(gap, emergency.cut_in[0]), emergency.cut_in[1]
        if brake_fully and tick >= 0:
            acceleration = -FULL_BRAKING
        elif tick in emergency.blind_ticks:
            acceleration = pilot.step(emergency.blind_reading, speed, nan)
        elif emergency.noise_m is None:
            acceleration = pilot.step(gap, speed, speed - lead_speed)
        else:
            acceleration = pilot.step(noise.gauss(gap, emergency.noise_m), speed, nan)
        braking = emergency.braking if tick >= emergency.brakes_after_ticks else 0
        next_lead_speed = max(0.0, lead_speed - braking * STEP_S)
        next_speed = max(0.0, speed + acceleration * STEP_S)
        gap += (lead_speed + next_lead_speed - speed - next_speed) * (STEP_S / 2)
        speed, lead_speed, least = next_speed, next_lead_speed, min(least, gap)
        if gap <= 0:
            return 0.0
    return least


def face_emergencies(kind: Kind, weights: Weights, cases: int, seed: int = 0) -> SafetyScore:
    chance, gaps = Random(f"{seed}/{kind}/{weights}"), list[float]()
    cores = [hostile_styles(weights, chance) for _ in range(_CORES)]
    while len(gaps) < cases:
        emergency, styles = draw_emergency(kind, chance), chance.choice(cores)
        gap = least_gap(emergency, Pilot(styles))
        if gap > 0 or least_gap(emergency, Pilot(styles), brake_fully=True) > 0:
            gaps.append(gap)
    return _score(gaps)


def follow_leaders(episodes: Sequence[Episode], weights: Weights, seed: int = 0) -> SafetyScore:
    chance = Random(f"{seed}/{weights}")
    cores = [hostile_styles(weights, chance) for _ in range(_CORES)]
    return _score([gaps_with_pilot(chance.choice(cores), episode).min() for episode in episodes])


def safety_scores(episodes: Sequence[Episode], cases: int) -> tuple[SafetyRows, SafetyRows]:
    """Behind the recorded leaders and in `PROMISES`; then in `LIMITS`."""
    tests: dict[tuple[str, Weights], Callable[[], SafetyScore]] = {}
    for weights in WEIGHTS:
        tests["recorded_leaders", weights] = partial(follow_leaders, episodes, weights)
        for kind in (*PROMISES, *LIMITS):
            tests[kind, weights] = partial(face_emergencies, kind, weights, cases)
    scores = in_parallel(call, list(tests.values()), "Emergencies")
    rows = [(*key, tally) for key, tally in zip(tests, scores, strict=True)]
    return [row for row in rows if row[0] not in LIMITS], [row for row in rows if row[0] in LIMITS]


def _score(least_gaps: Sequence[float]) -> SafetyScore:
    collisions = sum(bool(gap <= 0) for gap in least_gaps)
    return SafetyScore(len(least_gaps), collisions, round(float(min(least_gaps)), 2))
