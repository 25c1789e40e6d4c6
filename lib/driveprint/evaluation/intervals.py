"""How far a figure can be trusted. Windows of one trip are near copies, so trips are the sample."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from driveprint.codec import Floats

_RESAMPLINGS = 1000
_NORMAL_95 = 1.96


class Estimate(NamedTuple):
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float

    def percent(self) -> str:
        """Such as "68.4% (61–75)". The ends are rounded outwards, so they enclose the figure."""
        low, high = (round(100 * end, 6) for end in (self.low, self.high))
        return f"{self.value:.1%} ({math.floor(low)}–{math.ceil(high)})"


def bootstrap(
    figures: Callable[[Floats], ArrayLike], trips: int, resamplings: int = _RESAMPLINGS
) -> Estimate:
    """`figures` gives one for each row of how many times each trip counts. Some may be NaN."""
    found = np.asarray(figures(_resampled_counts(trips, resamplings)))
    value, (low, high) = float(found[0]), np.nanpercentile(found[1:], (2.5, 97.5))
    # The percentiles of a skewed figure may both lie on one side of it.
    return Estimate(value, min(float(low), value), max(float(high), value))


@lru_cache(maxsize=4)
def _resampled_counts(trips: int, resamplings: int) -> Floats:
    """The first row is the sample itself. Drawing takes far longer than most figures do."""
    drawn = np.random.default_rng(0).multinomial(trips, np.full(trips, 1 / trips), resamplings)
    return np.vstack((np.ones(trips), drawn))


def share(hits: ArrayLike, totals: ArrayLike) -> Estimate:
    """All hits over all totals, given each trip's. At least one total is above 0."""
    counted = np.asarray(totals) > 0
    own_hits, own_totals = np.asarray(hits)[counted], np.asarray(totals)[counted]
    return bootstrap(lambda counts: counts @ own_hits / (counts @ own_totals), len(own_totals))


def rate_interval(hits: ArrayLike, totals: ArrayLike) -> Estimate:
    """`share`, widened to Wilson's interval: resampling would call 0 of 30 trips certain."""
    value, low, high = share(hits, totals)
    pull = _NORMAL_95**2 / np.count_nonzero(totals)
    reach = float(np.sqrt(pull * value * (1 - value) + pull**2 / 4))
    ends = [float((value + pull / 2 + side) / (1 + pull)) for side in (-reach, reach)]
    return Estimate(value, max(min(low, ends[0]), 0), min(max(high, ends[1]), 1))
