"""Speed computed from GPS positions. The positions themselves are never kept."""

from collections import Counter
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from driveprint.codec import Floats
from driveprint.recordings.recording import MICROSECONDS, Samples

_EARTH_RADIUS_M = 6_371_008.8
_LONGEST_LEG_US = 120 * MICROSECONDS
_ROUGH_LEG_US = 5 * MICROSECONDS


class Track:
    """A recording's fixes, from positions in degrees. Missing and repeated ones are left out."""

    def __init__(self, times_us: NDArray[np.int64], latitudes: Floats, longitudes: Floats) -> None:
        fixed = (np.abs(latitudes) <= 90) & (np.abs(longitudes) <= 360)
        fixed &= (latitudes != 0) | (longitudes != 0)
        times_us, north, east = times_us[fixed], latitudes[fixed], longitudes[fixed]
        # Many loggers repeat a fix until the next one comes, a second later.
        moved = (np.diff(north, prepend=np.inf) != 0) | (np.diff(east, prepend=np.inf) != 0)
        arrived_us = np.maximum.accumulate(np.where(moved, times_us, times_us[:1]))
        is_new = moved | (times_us - arrived_us > 1.5 * MICROSECONDS)
        is_new &= np.diff(times_us, prepend=times_us[:1] - 1) > 0
        self._times_us, self._has_moved = times_us[is_new], moved[is_new]
        self._places: Floats = np.radians((north[is_new], east[is_new]))

    @cached_property
    def rough_speeds(self) -> Samples:
        """The mean speed in the middle of each leg of 5 s or more, to compare other speeds with."""
        fixes = np.flatnonzero(self._has_moved)
        fixes = fixes[np.diff(self._times_us[fixes] // _ROUGH_LEG_US, prepend=-(2**60)) > 0]
        times_us = self._times_us[fixes]
        legs_us = np.diff(times_us)
        speeds = _distances_m(self._places[:, fixes]) / legs_us * MICROSECONDS
        short = legs_us <= _LONGEST_LEG_US
        return Samples((times_us[:-1] + legs_us // 2)[short], speeds[short].astype(np.float32))

    def speeds(self, skipped: Counter[str]) -> tuple[NDArray[np.int64], Floats]:
        """The times and values of the speed, at least once a second."""
        # Importing this takes longer than reading most tables, which never get here.
        from scipy.interpolate import PchipInterpolator

        times_us, legs_us = self._times_us, np.diff(self._times_us)
        counts = np.where(legs_us <= _LONGEST_LEG_US, -(-legs_us // MICROSECONDS), 0)
        if not counts.any():
            return times_us[:0], np.empty(0)
        legs_m = _without_wild_legs(_distances_m(self._places), legs_us / MICROSECONDS, skipped)
        leg = np.repeat(np.arange(len(counts)), counts)
        into_us = (np.arange(len(leg)) - (counts.cumsum() - counts)[leg]) * MICROSECONDS
        starts_us = times_us[leg] + into_us
        ends_us = np.minimum(starts_us + MICROSECONDS, times_us[leg + 1])
        # Each leg's own mean would change by a jump at its end, which looks like harsh braking.
        # Long gaps are shortened, so that the times stay distinct as floating-point numbers.
        along_us = np.append(0, np.minimum(legs_us, 1000 * _LONGEST_LEG_US).cumsum())
        travelled_m = PchipInterpolator(along_us, np.append(0, legs_m.cumsum()))
        from_us = along_us[leg] + into_us
        metres = travelled_m(from_us + ends_us - starts_us) - travelled_m(from_us)
        speeds = np.maximum(metres, 0) / (ends_us - starts_us) * MICROSECONDS
        return np.append(starts_us, ends_us[-1]), np.append(speeds, speeds[-1])


def _distances_m(places: Floats) -> Floats:
    """From each place to the next, by the haversine formula."""
    north, east = places
    across = np.cos(north[:-1]) * np.cos(north[1:]) * np.sin(np.diff(east) / 2) ** 2
    haversines = (np.sin(np.diff(north) / 2) ** 2 + across).clip(0, 1)
    return np.asarray(2 * _EARTH_RADIUS_M * np.arcsin(np.sqrt(haversines)))


def _without_wild_legs(legs_m: Floats, legs_s: Floats, skipped: Counter[str]) -> Floats:
    """A wild fix spoils the legs to and from it. They get the median speed of the legs around."""
    if len(legs_m) < 5:
        return legs_m
    speeds = legs_m / legs_s
    windows = sliding_window_view(speeds, min(len(speeds), 7) - 1 | 1)
    usual = np.pad(np.median(windows, axis=1), windows.shape[1] // 2, "edge")
    spans_s = sliding_window_view(np.pad(legs_s, 1), 3).max(axis=1)
    # Towards the track's ends the median is that of legs further in, so a car may differ more.
    inward = np.arange(len(speeds))
    off_centre = np.maximum(windows.shape[1] // 2 - np.minimum(inward, inward[::-1]), 0)
    is_wild = np.abs(speeds - usual) > 5 + 2 * spans_s * (1 + off_centre)
    skipped["leg to or from a wild position"] += int(is_wild.sum())
    return np.where(is_wild, usual * legs_s, legs_m)
