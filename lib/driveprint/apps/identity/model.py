"""The identity model in integers: a network for the core, and an envelope for the host."""

import msgspec
import numpy as np
from numpy.typing import NDArray

from driveprint.apps.identity.novelty import Envelope
from driveprint.learning.network import Network


class Driver(msgspec.Struct, frozen=True):
    name: str
    trips: int
    long_trips: int
    """Those that are long enough to hold out."""
    driving_s: int
    limit: float
    """How far this driver's own trips may stray."""
    held_out_trips: int = 0
    """How many trips set `limit`, each under a model that had not learned from it."""
    false_alarms: int = 0
    """How many of them passed the limit that the others set."""


class IdentityModel(msgspec.Struct, frozen=True, eq=False):
    drivers: tuple[Driver, ...]
    """The first outputs, in alphabetical order. The rest are the reference population's."""
    signals: tuple[str, ...]
    rates_hz: dict[str, tuple[float, float]]
    """Each signal's slowest and fastest rate over the trips that taught it."""
    top_speed: int
    """The highest speed level at which it knows how every driver drives."""
    network: Network
    intercepts: NDArray[np.int64]
    shift: int
    """An output of 2**`shift`, kept up for a window, stands for log odds of 1."""
    envelope: Envelope

    @property
    def names(self) -> list[str]:
        return [driver.name for driver in self.drivers]
