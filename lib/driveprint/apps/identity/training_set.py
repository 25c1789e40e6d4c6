"""Which confirmed trips and signals an identity model is fitted on.

A trip teaches only the models whose signals it has. So a poor trip, such as a GPS track in a car
with a dongle, is left out of the models of better trips instead of reducing them to its signals.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from operator import attrgetter
from statistics import fmean, median_low
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from driveprint.apps.base import ConfirmedTrip
from driveprint.apps.identity.features import ALIKE_PERIODS, trip_controls
from driveprint.features.controls import ACCELERATORS, CONTROLS
from driveprint.recordings.trip import TripInfo

T = TypeVar("T")

LONG_TRIP_S = 240
"""A trip with less driving teaches, but is not held out to measure false alarms."""
LEAST_LONG_TRIPS = 2

_MOST_SUMMARY_S = 2700
_MOST_TRIPS = 32
_TRIPS_A_PERSON = range(4, 16 + 1)
"""These three bound the time of a fit to about half a second."""
_SLOWEST_TEACHING = 1.5
_HALF_WORTH_TRIPS = 1.5
"""So many trips teach half of what could be learned of a driver."""
_SECOND_ACCELERATOR_SHARE = 0.75
_LEAST_INFORMATION_KEPT = 0.6
"""A model gives up signals to include a driver, as long as it keeps this share of their worth."""


def driving_rows(features: NDArray[Any], moving: NDArray[np.bool_]) -> NDArray[Any]:
    """A trip's summary: its features, up to the end of its first 45 minutes on the move."""
    return features[: np.flatnonzero(moving)[:_MOST_SUMMARY_S].max(initial=-1) + 1]


class Offer(NamedTuple):
    """The signals that one confirmed trip of a driver has."""

    driver: str
    signals: frozenset[str]
    is_long: bool


def offers_of(
    trips: Iterable[ConfirmedTrip[Any]], signals_of: Callable[[TripInfo], Collection[str]]
) -> list[Offer]:
    return [
        Offer(trip.info.driver, frozenset(signals_of(trip.info)), trip.driving_s >= LONG_TRIP_S)
        for trip in trips
        if trip.info.driver
    ]


def best_signals(
    wanted: Collection[str],
    offers: Iterable[Offer],
    narrow: Callable[[Collection[str]], Sequence[str]],
) -> tuple[str, ...]:
    """The subset of `wanted` that gives the best model, when trips that lack any are left out.

    More signals tell drivers apart better, but fewer trips have them all. A subset with which the
    alarm can work is preferred, and then one that includes the most drivers. `narrow` gives the
    signals that a model would use out of some, or none if they do not suffice.
    """
    counts = Counter(offer._replace(signals=offer.signals & set(wanted)) for offer in offers)
    subsets: set[frozenset[str]] = set()
    for signals in {offer.signals for offer in counts}:
        subsets |= {signals, *(signals & other for other in subsets)}
    usable = sorted({tuple(narrow(subset)) for subset in subsets} - {()})
    if not (choices := [_choice(signals, counts) for signals in usable]):
        return ()
    choices = [choice for choice in choices if choice.can_alarm] or choices
    least = _LEAST_INFORMATION_KEPT * max(choices, key=attrgetter("worth")).information
    informative = (choice for choice in choices if choice.information >= least)
    return max(informative, key=attrgetter("drivers", "worth")).signals


class _Choice(NamedTuple):
    signals: tuple[str, ...]
    information: float
    worth: float
    """The information, reduced by how much is lost of each driver's trips."""
    drivers: int
    can_alarm: bool


def _choice(signals: tuple[str, ...], counts: Counter[Offer]) -> _Choice:
    every, kept, long = Counter[str](), Counter[str](), Counter[str]()
    for offer, count in counts.items():
        every[offer.driver] += count
        if offer.signals.issuperset(signals):
            kept[offer.driver] += count
            long[offer.driver] += count * offer.is_long
    shares = [CONTROLS[name].share if name in CONTROLS else 1 for name in signals]
    if set(ACCELERATORS) <= set(signals):
        shares[signals.index(ACCELERATORS[1])] = _SECOND_ACCELERATOR_SHARE
    coverage = fmean(_worth(kept[name]) / _worth(trips) for name, trips in every.items())
    can_alarm = max(long.values()) >= LEAST_LONG_TRIPS
    return _Choice(signals, sum(shares), sum(shares) * coverage, len(kept), can_alarm)


def _worth(trips: int) -> float:
    return trips / (trips + _HALF_WORTH_TRIPS)


def best_periods(
    trip: TripInfo, signals: Sequence[str], confirmed: Iterable[ConfirmedTrip[Any]]
) -> dict[str, float]:
    """The sampling period of each signal in the model for `trip`, in steps of half a second.

    A faster log can be made to look like a slower one, but not the reverse. So the period is that
    of the trip, or the usual one of the driver with the slowest logger, whichever is longer.
    """
    drivers: dict[str, list[dict[str, float]]] = {}
    for each in confirmed:
        if each.info.driver and (own := trip_controls(each.info)).keys() >= set(signals):
            drivers.setdefault(each.info.driver, []).append(own)
    counted = [own for own in drivers.values() if len(own) >= LEAST_LONG_TRIPS] or drivers.values()
    periods_s = {}
    for name in signals:
        usual = max((median_low(own[name] for own in trips) for trips in counted), default=1)
        now = trip_controls(trip)[name]
        periods_s[name] = round(2 * (now if now > ALIKE_PERIODS * usual else usual)) / 2
    return periods_s


def can_teach(trip: TripInfo, periods_s: Mapping[str, float]) -> bool:
    """Whether a trip has a model's signals, and not much more slowly than the model expects."""
    own = trip_controls(trip)
    return all(own.get(name, np.inf) <= _SLOWEST_TEACHING * s for name, s in periods_s.items())


def sample(trips: Iterable[ConfirmedTrip[T]]) -> list[ConfirmedTrip[T]]:
    """A bounded number of each person's trips, in a fixed order.

    Half are the latest, so that a newly confirmed trip counts and slow changes are followed. The
    others are spread evenly over the earlier history. No summary is read.
    """
    people: dict[tuple[str, str], list[ConfirmedTrip[T]]] = {}
    for trip in sorted(trips, key=_time_order):
        people.setdefault((trip.info.driver or "", trip.reference or ""), []).append(trip)
    most = int(np.clip(_MOST_TRIPS // (len(people) or 1), _TRIPS_A_PERSON[0], _TRIPS_A_PERSON[-1]))
    return [trip for _, own in sorted(people.items()) for trip in _spread(own, most)]


def _time_order(trip: ConfirmedTrip[Any]) -> tuple[str, str, int, str]:
    """Where a log has no calendar, its name usually holds a date or a number."""
    return trip.info.started_at or "", trip.info.recording, trip.info.offset_us, trip.info.id


def _spread(trips: list[ConfirmedTrip[T]], most: int) -> list[ConfirmedTrip[T]]:
    if len(trips) <= most:
        return trips
    long = [trip for trip in trips if trip.driving_s >= LONG_TRIP_S]
    if len(long) <= most:
        short = [trip for trip in reversed(trips) if trip.driving_s < LONG_TRIP_S]
        return [*long, *short][:most]
    latest = most // 2
    earlier = np.linspace(0, len(long) - latest, most - latest, endpoint=False).astype(int)
    return [*(long[place] for place in earlier), *long[-latest:]]
