"""How far a driver's own trips stray, and so how far is too far."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from driveprint.apps.identity.model import Driver
from driveprint.codec import Floats

LEAST_UNKNOWN_S = 180
"""Nobody is called unknown on less driving."""
LEAST_TRIP_S = 240
"""A shorter trip teaches, but sets no limit."""

_USUAL_PEAK, _USUAL_SPREAD = 0.35, 0.5
_USUAL_TRIPS = 8
"""A few trips give a poor estimate, so what is usual counts as this many more."""
_SPREADS = 1.6
USUAL_LIMIT = _USUAL_PEAK + _SPREADS * _USUAL_SPREAD
_ALLOWANCE_S = 300


def allowance(seconds: NDArray[np.int64]) -> Floats:
    """How much further a short stretch may stray, since one jam or car park can fill it."""
    return _ALLOWANCE_S / np.maximum(seconds, LEAST_UNKNOWN_S)


def peak(seconds: NDArray[np.int64], straying: Floats) -> float:
    """The furthest that a trip strayed once it could have been called unknown."""
    judged = (straying - allowance(seconds))[seconds >= LEAST_UNKNOWN_S]
    return float(judged.max()) if len(judged) else _USUAL_PEAK


def calibrated(driver: Driver, peaks: Sequence[float]) -> Driver:
    """Given the `peak` of each held-out trip."""
    alarms = (own >= _limit([*peaks[:i], *peaks[i + 1 :]]) for i, own in enumerate(peaks))
    return replace(driver, limit=_limit(peaks), held_out_trips=len(peaks), false_alarms=sum(alarms))


def _limit(peaks: Sequence[float]) -> float:
    count = len(peaks) + _USUAL_TRIPS
    mean = (sum(peaks) + _USUAL_TRIPS * _USUAL_PEAK) / count
    squares = sum((own - mean) ** 2 for own in peaks) + _USUAL_TRIPS * _USUAL_SPREAD**2
    return round(mean + _SPREADS * math.sqrt(squares / count), 3)
