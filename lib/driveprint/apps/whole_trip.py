"""A lesson for learners that look at a trip only once it is over."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from driveprint.apps.base import Decision, Frame


class WholeTrip(NamedTuple):
    """A trip's frames end to end. A live trip's ticks may have holes."""

    ticks: NDArray[np.int64]
    features: NDArray[Any]
    latest: dict[str, list[Decision | None]]


class WholeTripLesson:
    def __init__(self, learn: Callable[[WholeTrip], None]) -> None:
        self._learn = learn
        self._frames: list[Frame] = []

    def push(self, frame: Frame) -> None:
        self._frames.append(frame)

    def finish(self) -> None:
        if not (frames := self._frames):
            return
        ticks = np.concatenate([np.arange(f.ticks.start, f.ticks.stop) for f in frames])
        latest = {app: [d for f in frames for d in f.latest[app]] for app in frames[0].latest}
        self._learn(WholeTrip(ticks, np.concatenate([f.features for f in frames]), latest))
