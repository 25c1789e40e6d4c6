"""One trip of the virtual car, played block by block through its CAN bus."""

import math
from collections import deque
from collections.abc import Sequence
from operator import attrgetter
from typing import Any, get_args

import numpy as np

from driveprint.apps.base import Decision
from driveprint.errors import DriveprintError
from driveprint.recordings.can.frames import CanFrames
from driveprint.recordings.recording import MICROSECONDS
from driveprint.recordings.trip import SignalBlock, TripInfo
from driveprint.virtual_car.cabin import FACTORY_RECIRCULATION
from driveprint.virtual_car.can_bus import can_bus
from driveprint.virtual_car.drive_plan import Action, DrivePlan
from driveprint.virtual_car.habits import Habits
from driveprint.virtual_car.motion import RATE_HZ
from driveprint.virtual_car.simulation import Simulation

_STEP_US = MICROSECONDS // RATE_HZ
_AIR_EVERY_STEPS = 10 * RATE_HZ


class Drive:
    """Plays a `DrivePlan`, and applies the apps' decisions to the car.

    Decisions are used only at fixed steps, where it ends a block so that they can arrive.
    A seed therefore gives the same drive at any speed, and whatever lengths are asked for.
    """

    def __init__(self, info: TripInfo, plan: DrivePlan, seed: str, habits: Habits) -> None:
        self._origin = info, plan, seed, habits
        self.info = info
        self.driver = plan.driver
        """Who is really at the wheel."""
        self.labels = plan.labels
        self.duration_s = plan.duration_s
        self.pace = plan.pace
        """How many times faster than real time the demo plays it; None is as fast as it can."""
        self.simulation = Simulation(seed, habits, plan)
        self.frames: CanFrames | None = None
        """The latest block as it went over the CAN bus."""
        # What teaches must not depend on what was learned, or a second run would teach anew.
        self._automatic_air = not (plan.enroll or plan.label)
        ordered = sorted(plan.events, key=attrgetter("at_s"))
        self._events = deque((round(event.at_s * RATE_HZ), event.action) for event in ordered)
        self._advice: dict[str, Decision] = {}
        self._decoder = can_bus().decoder()
        self._now_us = self._step = 0
        self._take_events()

    @property
    def ended(self) -> bool:
        return self._now_us >= round(self.duration_s * MICROSECONDS)

    @property
    def closed_loop(self) -> bool:
        """Whether the next step needs the decisions on all earlier blocks."""
        return self.simulation.cruise_on or self._sets_the_air

    def rewound(self) -> "Drive":
        return Drive(*self._origin)

    def act(self, action: Action) -> None:
        """From the present position on."""
        if action not in get_args(Action):
            choices = ", ".join(get_args(Action))
            raise DriveprintError(f"the virtual car cannot do {action!r}; choose from {choices}")
        self.simulation.act(action)

    def hear(self, decisions: Sequence[Decision]) -> None:
        """Take in the apps' decisions. The latest of each app counts."""
        self._advice.update((decision["app"], decision) for decision in decisions)

    def advance(self, seconds: float) -> SignalBlock:
        """The next block. It ends early at an event, where decisions are due, and at the end."""
        if not seconds >= 0:
            raise ValueError(f"a drive cannot advance by {seconds} s")
        asked_us = min(self._now_us + seconds * MICROSECONDS, self.duration_s * MICROSECONDS)
        start_us, self._now_us = self._now_us, round(min(asked_us, self._next_cut() * _STEP_US))
        steps = SignalBlock(start_us, self._now_us, {}).ticks(RATE_HZ)
        if self._sets_the_air:
            advised = self._advised("comfort", "recirculation", within_s=1)
            self.simulation.cabin.automatic = FACTORY_RECIRCULATION if advised is None else advised
        cruising = self.simulation.cruise_on
        advice = self._advised("cruise", "acceleration", 1 / RATE_HZ) if cruising else None
        rows = self.simulation.run(len(steps), advice)
        self.frames = can_bus().pack(np.arange(steps.start, steps.stop) * _STEP_US, rows)
        self._step = steps.stop
        self._take_events()
        return SignalBlock(start_us, self._now_us, self._decoder.decode(self.frames))

    @property
    def _sets_the_air(self) -> bool:
        return self._automatic_air and not self._step % _AIR_EVERY_STEPS

    def _next_cut(self) -> float:
        if self.simulation.cruise_on:
            return self._step + 1
        air = (self._step // _AIR_EVERY_STEPS + 1) * _AIR_EVERY_STEPS
        return min(air if self._automatic_air else math.inf, self._next_event())

    def _next_event(self) -> float:
        return self._events[0][0] if self._events else math.inf

    def _take_events(self) -> None:
        while self._next_event() <= self._step:
            self.simulation.act(self._events.popleft()[1])

    def _advised(self, app: str, key: str, within_s: float) -> Any:
        """None unless the app has just spoken. Without advice, the driver drives."""
        decision = self._advice.get(app)
        is_current = decision and self._step / RATE_HZ - decision["t"] < 1.5 * within_s
        return decision[key] if decision and is_current else None
