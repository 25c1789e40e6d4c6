"""Puts a controller in charge of a car behind a given leader."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from math import nan

import numpy as np

from driveprint.apps.cruise import Cruise
from driveprint.apps.cruise.controller import CARRIED_DECAY, Controller, Style
from driveprint.apps.cruise.features import situation
from driveprint.apps.cruise.model import TOP_SPEED, speed_code, styles
from driveprint.apps.cruise.safety_limits import STEP_S
from driveprint.apps.cruise.tracker import Tracker
from driveprint.evaluation.cruise.following import Episode, Run
from driveprint.learning.fixed_point import CoreModel
from driveprint.learning.normal_equations import Matrix

Law = Callable[[Matrix, Matrix, Matrix], Matrix]
"""From the gaps, speeds and leaders' speeds of many cars to their accelerations."""

_CARRIED_SHARE = 0.5
"""Tuned on OpenACC and Naples, where it serves the fitted IDM better than a lag does."""


def style_table(model: CoreModel) -> list[Style]:
    """The core's answer to every input that it can be given."""
    codes = np.arange(speed_code(TOP_SPEED) + 1, dtype=np.int16)
    return styles(model, model.network.evaluate(codes[:, None]))


class Pilot:
    """The cruise app's own tracker and controller, with the core's answers from a table."""

    def __init__(self, styles: Sequence[Style]) -> None:
        self._styles = styles
        self._tracker = Tracker()
        self._takes_over = False
        self._controller = Controller(Cruise.Settings().min_time_gap_s)

    def take_over(self, run_up: Run) -> None:
        """Watch the run-up. The next step is the one at which cruise control is switched on."""
        for speed, gap, lead in np.column_stack(
            (run_up.speed, run_up.gap, run_up.lead_speed)
        ).tolist():
            self._tracker.step(speed, gap, speed - lead)
        self._takes_over = True

    def step(self, gap: float | None, speed: float, closing_speed: float) -> float:
        self._tracker.step(speed, gap, closing_speed)
        if self._takes_over:
            self._takes_over = False
            self._controller.take_over(self._tracker.own_acceleration)
        style = self._styles[speed_code(speed)]
        return self._controller.step(style, nan, situation(speed, self._tracker))


def gaps_with_pilot(styles: Sequence[Style], episode: Episode) -> Matrix:
    pilot, run = Pilot(styles), episode.run
    pilot.take_over(episode.run_up)
    gaps, speed, leads = [float(run.gap[0])], float(run.speed[0]), run.lead_speed.tolist()
    for lead, next_lead in pairwise(leads):
        next_speed = max(0.0, speed + pilot.step(gaps[-1], speed, speed - lead) * STEP_S)
        gaps.append(gaps[-1] + (lead + next_lead - speed - next_speed) * (STEP_S / 2))
        speed = next_speed
    return np.array(gaps)


def _starting_acceleration(episode: Episode) -> float:
    """The car's own at the takeover, as the cruise app measures it."""
    tracker = Tracker()
    for speed in (*episode.run_up.speed.tolist(), float(episode.run.speed[0])):
        tracker.step(speed, None, nan)
    return tracker.own_acceleration


class Convoy:
    """Many episodes, driven at once by a baseline's law.

    Like the cruise app, it goes on from the car's own acceleration at the takeover.
    """

    def __init__(self, episodes: Sequence[Episode]) -> None:
        runs = [episode.run for episode in episodes]
        self._lengths = [len(run) for run in runs]
        longest = max(self._lengths)
        padded = [np.pad(run.lead_speed, (0, longest - len(run)), "edge") for run in runs]
        self._leads = np.column_stack(padded)
        self._gaps, self._speeds = np.array([(run.gap[0], run.speed[0]) for run in runs]).T
        self._accelerations = np.array(list(map(_starting_acceleration, episodes)))

    def gaps(self, law: Law) -> list[Matrix]:
        gaps, speed = np.empty_like(self._leads), self._speeds
        gaps[0] = self._gaps
        carried = _CARRIED_SHARE * (self._accelerations - law(self._gaps, speed, self._leads[0]))
        for tick in range(1, len(gaps)):
            lead, next_lead = self._leads[tick - 1 : tick + 1]
            next_speed = np.maximum(
                0, speed + (law(gaps[tick - 1], speed, lead) + carried) * STEP_S
            )
            carried *= CARRIED_DECAY
            gaps[tick] = gaps[tick - 1] + (lead + next_lead - speed - next_speed) * (STEP_S / 2)
            speed = next_speed
        return [own[:length] for own, length in zip(gaps.T, self._lengths, strict=True)]
