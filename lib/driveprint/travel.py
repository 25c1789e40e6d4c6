"""What a trip's speed says by itself: distance, night driving, idling, speeding and economy."""

from datetime import datetime

import numpy as np

from driveprint.apps.base import Column
from driveprint.codec import Floats
from driveprint.recordings.recording import MICROSECONDS, Samples
from driveprint.recordings.trip import Trip
from driveprint.signals import CATALOGUE, STANDSTILL_SPEED

COLUMNS = (
    Column("night_s", "Night driving", "s"),
    Column("standing_s", "Standing", "s"),
    Column("idle_s", "Idling", "s"),
    Column("limit_known_s", "Speed limit known", "s"),
    Column("speeding_s", "Speeding", "s"),
    Column("pke_mps2", "Positive kinetic energy", "m/s²", "mean"),
)

_NIGHT_FROM_H, _NIGHT_UNTIL_H = 22, 6
_RUNNING_ENGINE = 300 * 2 * np.pi / 60
_SPEEDING_MARGIN = 5 / 3.6
# Every logger is read at this step, so that a fast one's noise does not count as speeding up.
_PKE_STEP_S = 2
_LEAST_PKE_DISTANCE_M = 200


def travel(trip: Trip) -> dict[str, float | None]:
    """`distance_km`, `max_speed_mps` and a value for each of `COLUMNS`; None if not measurable.

    Each sample of the speed holds until the next, or until it is stale.
    """
    values: dict[str, float | None] = dict.fromkeys(
        ("distance_km", "max_speed_mps", *(column.key for column in COLUMNS))
    )
    signals = trip.signals.samples
    speed = signals.get("speed")
    if speed is None or np.isnan(speed.values).all():
        return values
    gaps_s = np.diff(speed.times_us, append=speed.times_us[-1]) / MICROSECONDS
    held_s = np.minimum(gaps_s, CATALOGUE["speed"].stale_after_s)
    moving, standing = speed.values > STANDSTILL_SPEED, speed.values <= STANDSTILL_SPEED

    def beside_speed(name: str) -> Floats | None:
        if name not in signals or not len(signals[name].values):
            return None
        held = signals[name].held_at(speed.times_us, CATALOGUE[name].stale_after_s)
        return None if np.isnan(held).all() else held

    seconds = {"standing_s": standing}
    if start := trip.info.local_start:
        seconds["night_s"] = moving & _is_night(start, speed)
    if (engine := beside_speed("engine_speed")) is not None:
        seconds["idle_s"] = standing & (engine > _RUNNING_ENGINE)
    if (limit := beside_speed("speed_limit")) is not None:
        seconds["limit_known_s"] = moving & (limit > 0)
        seconds["speeding_s"] = (limit > 0) & (speed.values > limit + _SPEEDING_MARGIN)
    return values | {
        "distance_km": round(float(np.nansum(speed.values * held_s)) / 1000, 3),
        "max_speed_mps": round(float(np.nanmax(speed.values)), 2),
        "pke_mps2": _positive_kinetic_energy(speed, float(np.median(gaps_s))),
        **{key: round(float(held_s[chosen].sum()), 1) for key, chosen in seconds.items()},
    }


def _is_night(start: datetime, speed: Samples) -> np.typing.NDArray[np.bool_]:
    start_s = 3600 * start.hour + 60 * start.minute + start.second
    hours = (start_s + speed.times_us / MICROSECONDS) / 3600 % 24
    return (hours >= _NIGHT_FROM_H) | (hours < _NIGHT_UNTIL_H)


def _positive_kinetic_energy(speed: Samples, period_s: float) -> float | None:
    """The sum of the rises in speed squared, over the distance. Lower is thriftier."""
    if period_s > 1.5 * _PKE_STEP_S:
        return None
    ticks_us = np.arange(0, speed.times_us[-1] + 1, _PKE_STEP_S * MICROSECONDS)
    speeds = speed.held_at(ticks_us, 2 * _PKE_STEP_S).astype(float)
    distance_m = np.nansum(speeds[1:] + speeds[:-1]) / 2 * _PKE_STEP_S
    if distance_m < _LEAST_PKE_DISTANCE_M:
        return None
    return round(float(np.nansum(np.diff(speeds**2).clip(0)) / distance_m), 4)
