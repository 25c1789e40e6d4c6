"""A logger's rate can pass for a habit: a slow one makes a foot look steady, then abrupt."""

from collections.abc import Mapping, Sequence

from driveprint.apps.identity.features import RATE_HZ
from driveprint.recordings.trip import TripInfo

RateSpans = Mapping[str, Sequence[float]]
"""Each signal's slowest and fastest rate over the trips that taught a model."""

_ALIKE_WITHIN = 1.25
_SAME_LOGGER_WITHIN = 2
"""An OBD-II logger's rate varies from day to day."""
_NEVER_STALE_HZ = 8
"""From here on, each second's sample is as good as fresh."""


def rate_doubts(trip: TripInfo, taught_hz: RateSpans) -> tuple[str | None, str | None]:
    """Why the trip's rates rule out a name, and why they rule out an alarm.

    Above `RATE_HZ` the features are much the same, but another logger may filter or round in its
    own way. That is enough to withhold an alarm.
    """
    no_alarm = _doubt(from_other_loggers(_with(trip, taught_hz)))
    return unlike_rates(trip, taught_hz, RATE_HZ), no_alarm


def unlike_rates(trip: TripInfo, taught_hz: RateSpans, fastest_seen_hz: float) -> str | None:
    """Names the signals whose rate is not the same in `trip` and in every enrolled trip."""
    return _doubt(_unlike(_with(trip, taught_hz), fastest_seen_hz, _ALIKE_WITHIN))


def from_other_loggers(rates_hz: RateSpans) -> list[str]:
    """The signals whose rates lie too far apart for an alarm."""
    slow = _unlike(rates_hz, RATE_HZ, _ALIKE_WITHIN)
    return slow or _unlike(rates_hz, _NEVER_STALE_HZ, _SAME_LOGGER_WITHIN)


def _with(trip: TripInfo, taught_hz: RateSpans) -> RateSpans:
    return {name: (*span, trip.signals[name].rate_hz) for name, span in taught_hz.items()}


def _unlike(rates_hz: RateSpans, fastest_seen_hz: float, within: float) -> list[str]:
    return [
        name for name, hz in rates_hz.items() if min(max(hz), fastest_seen_hz) > within * min(hz)
    ]


def _doubt(signals: Sequence[str]) -> str | None:
    if not signals:
        return None
    return f"this trip and the enrolled ones record {', '.join(signals)} at different rates"
