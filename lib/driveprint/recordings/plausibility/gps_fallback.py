"""Speed from GPS, where the car's own is absent or has stuck."""

import numpy as np
from numpy.typing import NDArray

from driveprint.recordings.recording import MICROSECONDS, Samples
from driveprint.signals import STANDSTILL_SPEED

# Longer than a slow OBD-II adapter takes to ask again, and more than GPS errs by.
_FROZEN_AFTER_US = 30 * MICROSECONDS
_DISAGREEMENT = 4.0
_TOLERABLE_SHARE = 0.25
_ASKED_WITH_SPEED = ("pedal", "throttle", "engine_speed")


def fall_back_on_gps(samples: dict[str, Samples], *, may_replace: bool) -> list[str]:
    """Replace a frozen or absent speed in `samples` with their GPS speed, and return warnings.

    GPS takes over from the moment that the fault shows, until the car's speed next changes.
    If that is much of the drive, it serves throughout: two sources would not be alike in their lag.
    Unless it `may_replace` the speed, that is missing where GPS would have taken over.
    """
    gps = samples["gps_speed"]
    own = samples.setdefault("speed", gps)
    known = ~np.isnan(own.values)
    if own is gps or not known.any():
        return []
    changes_us = _changes_us(Samples(own.times_us[known], own.values[known]))
    run = changes_us.searchsorted(gps.times_us, "right")
    held = own.held_at(gps.times_us, _FROZEN_AFTER_US / MICROSECONDS)
    began_us = np.concatenate((gps.times_us[:1], changes_us))[run]
    is_old = gps.times_us - began_us > _FROZEN_AFTER_US
    faults = np.flatnonzero(is_old & (np.isnan(held) | _disagrees(gps, run, held)))
    if not len(faults):
        return []
    runs, firsts = np.unique(run[faults], return_index=True)
    ends_us = np.append(changes_us, max(gps.times_us[-1], own.times_us[-1]) + 1)[runs]
    edges_us = np.column_stack((gps.times_us[faults[firsts]], ends_us)).ravel()
    if not (gps.values[_within(edges_us, gps)] > _DISAGREEMENT).any():
        return []
    moving = gps.values > STANDSTILL_SPEED
    is_lost = _within(edges_us, gps)[moving].mean() > _TOLERABLE_SHARE
    stand_in = gps if may_replace else Samples(gps.times_us, np.full_like(gps.values, np.nan))
    samples["speed"] = gps if is_lost and may_replace else _spliced(own, stand_in, edges_us)
    outcome = f"so speed comes from GPS {'throughout' if is_lost else 'there'}"
    stuck = [name for name in _ASKED_WITH_SPEED if _blank_stuck(samples, name, edges_us)]
    seconds = np.diff(edges_us)[::2].sum() / MICROSECONDS
    return [
        f"the car's speed is frozen or absent for {seconds:.0f} s, "
        + (outcome if may_replace else "and is missing there, since the mapping names its source"),
        *(f"{name} is frozen along with the car's speed, and missing there" for name in stuck),
    ]


def _changes_us(samples: Samples) -> NDArray[np.int64]:
    """When the value differs from the one before, or comes after a silence."""
    changed = (np.diff(samples.values) != 0) | (np.diff(samples.times_us) > _FROZEN_AFTER_US)
    return samples.times_us[np.concatenate(([True], changed))]


def _disagrees(gps: Samples, run: NDArray[np.intp], held: NDArray[np.float32]) -> NDArray[np.bool_]:
    """For each fix, whether GPS has differed from the held speed eight times, while changing."""
    differs = (np.abs(gps.values - held) > _DISAGREEMENT) & (np.diff(gps.values, prepend=0) != 0)
    count = np.concatenate(([0], differs.cumsum()))
    return np.asarray(differs & (count[1:] - count[run.searchsorted(run)] >= 8))


def _within(edges_us: NDArray[np.int64], samples: Samples) -> NDArray[np.bool_]:
    return np.asarray(edges_us.searchsorted(samples.times_us, "right") % 2 == 1)


def _spliced(own: Samples, gps: Samples, edges_us: NDArray[np.int64]) -> Samples:
    from_own, from_gps = ~_within(edges_us, own), _within(edges_us, gps)
    times_us = np.concatenate((own.times_us[from_own], gps.times_us[from_gps]))
    order = times_us.argsort(kind="stable")
    return Samples(times_us[order], np.append(own.values[from_own], gps.values[from_gps])[order])


def _blank_stuck(samples: dict[str, Samples], name: str, edges_us: NDArray[np.int64]) -> bool:
    """Blank a signal where it froze with the speed, as when an adapter repeats its last answers."""
    if name not in samples:
        return False
    values, times_us = samples[name].values.copy(), samples[name].times_us
    stuck = False
    for first, last in times_us.searchsorted(edges_us).reshape(-1, 2):
        if last - first > 1 and np.ptp(values[first:last]) == 0:
            values[first:last], stuck = np.nan, True
    samples[name] = Samples(times_us, values)
    return stuck
