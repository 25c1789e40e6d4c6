"""Puts a controller in charge of a car behind a given leader."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from math import nan

import numpy as np

from driveprint.apps.cruise import Cruise
from driveprint.apps.cruise.controller import Controller, Style
from driveprint.apps.cruise.features import situation
from driveprint.apps.cruise.model import TOP_SPEED, DriverModel, speed_code
from driveprint.apps.cruise.safety_limits import STEP_S
from driveprint.apps.cruise.tracker import Tracker
from driveprint.evaluation.cruise.following import Episode, Run
from driveprint.learning.normal_equations import Matrix

Law = Callable[[Matrix, Matrix, Matrix], Matrix]
"""From the gaps, speeds and leaders' speeds of many cars to their accelerations."""


def style_table(model: DriverModel) -> list[Style]:
    """The core's answer to every input that it can be given."""
    codes = np.arange(speed_code(TOP_SPEED) + 1, dtype=np.int16)
    return model.styles(model.network.evaluate(codes[:, None]))


class Pilot:
    """The cruise app's own tracker and controller, with the core's answers from a table."""

    def __init__(self, styles: Sequence[Style]) -> None:
        self._styles = styles
        self._tracker = Tracker()
        self._controller = Controller(Cruise.Settings().min_time_gap_s)

    def take_over(self, run_up: Run) -> None:
        for speed, gap, lead in np.column_stack(
            (run_up.speed, run_up.gap, run_up.lead_speed)
        ).tolist():
            self._tracker.step(speed, gap, speed - lead)
        self._controller.take_over(self._tracker.own_acceleration)

    def step(self, gap: float | None, speed: float, closing_speed: float) -> float:
        self._tracker.step(speed, gap, closing_speed)
        style = self._styles[speed_code(speed)]
        return self._controller.step(style, nan, situation(speed, self._tracker))


def gaps_with_pilot(styles: Sequence[Style], episode: Episode) -> Matrix:
    pilot, (run, run_up) = Pilot(styles), episode
    pilot.take_over(run_up)
    gaps, speed, leads = [float(run.gap[0])], float(run.speed[0]), run.lead_speed.tolist()
    for lead, next_lead in pairwise(leads):
        next_speed = max(0.0, speed + pilot.step(gaps[-1], speed, speed - lead) * STEP_S)
        gaps.append(gaps[-1] + (lead + next_lead - speed - next_speed) * (STEP_S / 2))
        speed = next_speed
    return np.array(gaps)


class Convoy:
    """Many episodes, driven at once by a law that has no memory."""

    def __init__(self, episodes: Sequence[Episode]) -> None:
        runs = [episode.run for episode in episodes]
        self._lengths = [len(run) for run in runs]
        longest = max(self._lengths)
        padded = [np.pad(run.lead_speed, (0, longest - len(run)), "edge") for run in runs]
        self._leads = np.column_stack(padded)
        self._gaps, self._speeds = np.array([(run.gap[0], run.speed[0]) for run in runs]).T

    def gaps(self, law: Law) -> list[Matrix]:
        gaps, speed = np.empty_like(self._leads), self._speeds
        gaps[0] = self._gaps
        for tick in range(1, len(gaps)):
            lead, next_lead = self._leads[tick - 1 : tick + 1]
            next_speed = np.maximum(0, speed + law(gaps[tick - 1], speed, lead) * STEP_S)
            gaps[tick] = gaps[tick - 1] + (lead + next_lead - speed - next_speed) * (STEP_S / 2)
            speed = next_speed
        return [own[:length] for own, length in zip(gaps.T, self._lengths, strict=True)]
