"""Speed computed from GPS positions. The positions themselves are never kept."""

import numpy as np
from numpy.typing import NDArray

from driveprint.codec import Floats
from driveprint.recordings.recording import MICROSECONDS

_EARTH_RADIUS_M = 6_371_008.8
_LONGEST_LEG_US = 120 * MICROSECONDS


def speeds_along(
    times_us: NDArray[np.int64], latitudes: Floats, longitudes: Floats
) -> tuple[NDArray[np.int64], Floats]:
    """The speed, at least once a second. Positions are in degrees."""
    # Importing this takes longer than reading most tables, which never get here.
    from scipy.interpolate import PchipInterpolator

    fixed = ~np.isnan(latitudes + longitudes) & ((latitudes != 0) | (longitudes != 0))
    times_us, north, east = times_us[fixed], *np.radians((latitudes[fixed], longitudes[fixed]))
    # Many loggers repeat a fix until the next one comes, a second later.
    moved = (np.diff(north, prepend=np.inf) != 0) | (np.diff(east, prepend=np.inf) != 0)
    arrived_us = np.maximum.accumulate(np.where(moved, times_us, times_us[:1]))
    is_new = moved | (times_us - arrived_us > 1.5 * MICROSECONDS)
    is_new &= np.diff(times_us, prepend=times_us[:1] - 1) > 0
    times_us, north, east = times_us[is_new], north[is_new], east[is_new]
    across = np.cos(north[:-1]) * np.cos(north[1:]) * np.sin(np.diff(east) / 2) ** 2
    haversines = (np.sin(np.diff(north) / 2) ** 2 + across).clip(0, 1)
    legs_m, legs_us = 2 * _EARTH_RADIUS_M * np.arcsin(np.sqrt(haversines)), np.diff(times_us)
    counts = np.where(legs_us <= _LONGEST_LEG_US, -(-legs_us // MICROSECONDS), 0)
    if not counts.any():
        return times_us[:0], np.empty(0)
    leg = np.repeat(np.arange(len(counts)), counts)
    into_us = (np.arange(len(leg)) - (counts.cumsum() - counts)[leg]) * MICROSECONDS
    starts_us = times_us[leg] + into_us
    ends_us = np.minimum(starts_us + MICROSECONDS, times_us[leg + 1])
    # Each leg's own mean would change by a jump at its end, which looks like harsh braking.
    travelled_m = PchipInterpolator(times_us - times_us[0], np.append(0, legs_m.cumsum()))
    metres = travelled_m(ends_us - times_us[0]) - travelled_m(starts_us - times_us[0])
    speeds = np.maximum(metres, 0) / (ends_us - starts_us) * MICROSECONDS
    return np.append(starts_us, ends_us[-1]), np.append(speeds, speeds[-1])
