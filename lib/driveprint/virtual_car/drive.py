"""One trip of the virtual car, played block by block through its CAN bus."""

from collections.abc import Sequence

import numpy as np

from driveprint.apps.base import Decision
from driveprint.recordings.recording import MICROSECONDS
from driveprint.recordings.trip import SignalBlock, TripInfo
from driveprint.virtual_car.can_bus import can_bus
from driveprint.virtual_car.motion import RATE_HZ
from driveprint.virtual_car.simulation import Simulation


class Drive:
    closed_loop = False
    """Whether the next step needs the decisions on all earlier blocks."""

    def __init__(
        self, info: TripInfo, simulation: Simulation, duration_s: float, pace: float | None
    ) -> None:
        self.info = info
        self.duration_s = duration_s
        self.pace = pace
        """How many times faster than real time the demo plays it; None is as fast as it can."""
        self.heard: dict[str, Decision] = {}
        """Each app's latest decision."""
        self._simulation = simulation
        self._decoder = can_bus().decoder()
        self._now_us = 0

    def advance(self, seconds: float) -> SignalBlock:
        """The next block, cut short at the end. How a drive is cut changes no sample."""
        if not seconds >= 0:
            raise ValueError(f"a drive cannot advance by {seconds} s")
        until_us = min(self._now_us + seconds * MICROSECONDS, self.duration_s * MICROSECONDS)
        start_us, self._now_us = self._now_us, round(until_us)
        steps = SignalBlock(start_us, self._now_us, {}).ticks(RATE_HZ)
        times_us = np.arange(steps.start, steps.stop) * (MICROSECONDS // RATE_HZ)
        frames = can_bus().pack(times_us, self._simulation.run(len(steps)))
        return SignalBlock(start_us, self._now_us, self._decoder.decode(frames))

    def hear(self, decisions: Sequence[Decision]) -> None:
        self.heard.update((decision["app"], decision) for decision in decisions)
