"""A logger's rate can pass for a habit: a slow one makes a foot look steady, then abrupt."""

from collections.abc import Mapping, Sequence

from driveprint.apps.identity.features import RATE_HZ
from driveprint.apps.identity.model import IdentityModel
from driveprint.recordings.trip import TripInfo

_ALIKE_WITHIN = 1.25
_NEVER_STALE_HZ = 8
"""From here on, each second's sample is as good as fresh."""


def rate_doubts(trip: TripInfo, model: IdentityModel) -> tuple[str | None, str | None]:
    """Why the trip's rates rule out a name, and why they rule out an alarm.

    Above `RATE_HZ` the features are much the same, but another rate means another logger, which
    may filter or round in its own way. That is enough to withhold an alarm.
    """
    taught = model.rates_hz
    return unlike_rates(trip, taught, RATE_HZ), unlike_rates(trip, taught, _NEVER_STALE_HZ)


def unlike_rates(
    trip: TripInfo, taught_hz: Mapping[str, Sequence[float]], fastest_seen_hz: float
) -> str | None:
    """Names the signals whose rate is not the same in `trip` and in every enrolled trip."""
    unlike = []
    for name, span_hz in taught_hz.items():
        rates_hz = [min(hz, fastest_seen_hz) for hz in (*span_hz, trip.signals[name].rate_hz)]
        if max(rates_hz) > _ALIKE_WITHIN * min(rates_hz):
            unlike.append(name)
    if not unlike:
        return None
    return f"this trip and the enrolled ones record {', '.join(unlike)} at different rates"
