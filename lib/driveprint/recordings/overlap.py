"""Finds the same driving in two trips, however either was cut, rounded or resampled.

It works like audio fingerprinting. Short windows of the speed are hashed into landmarks, and
shared landmarks vote for a trip and a time shift. A candidate is then compared sample by sample:
a copy differs only by what rounding and resampling explain, and another drive of the same route
differs by far more. The constants were set on copies of KIA, UAH and OBD-II trips.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from driveprint.codec import Floats
from driveprint.recordings.recording import MICROSECONDS, Samples
from driveprint.recordings.trip import Trip
from driveprint.signals import CATALOGUE

Signals = Mapping[str, Samples]
Hit = tuple[int, int, int]
"""A stored landmark: its hash, its trip's number, and its second in that trip."""

MOST_HITS_OF_A_LANDMARK = 32
"""A landmark that many trips share tells little, and reading all would grow with their number."""

_SPEEDS = ("speed", "gps_speed")
_GRID_HZ = 2
_BLOCK_S, _BLOCKS = 8, 8
_LANDMARK_EVERY_S = 15
_MOST_HASHED_S = 48 * 3600
_FINEST_CELL, _COARSEST_CELL = 1 / 32, 2.0
_HASH_MODULUS = 2**31 - 1
_HASH_POWERS = np.array([pow(1_000_003, n, _HASH_MODULUS) for n in range(_BLOCKS, -1, -1)])
_VOTE_RADIUS_S = 2.5
_MOST_MISSES = 6
_ROUGHLY_EQUAL_MPS = 1.0

_CHUNK_S = 20
_LEAST_CHUNKS = 3
_AGREEING_SHARE = 0.8
_JITTER_S = 0.4
_LONGEST_GAP_S = 12
_COARSEST_ROUNDING_MPS = 1.5
_LEAST_CORRELATION = 0.45
_ALIGNMENT_CHANGES = 200
_PERIODS_SOUGHT_IN_S = 600


class _Series(NamedTuple):
    """A signal without its missing values, in seconds."""

    times: Floats
    values: Floats

    @classmethod
    def of(cls, samples: Samples) -> "_Series":
        known = ~np.isnan(samples.values)
        times = samples.times_us[known] / MICROSECONDS
        if 2 * (np.count_nonzero(times[1:] != times[:-1]) + 1) <= len(times):
            # The clock was rounded, so spread its samples again.
            firsts = np.flatnonzero(np.diff(times, prepend=-1))
            times = np.interp(np.arange(len(times)), firsts, times[firsts])
        return cls(times, samples.values[known].astype(float))

    @property
    def period(self) -> float:
        return max(float(self.times[-1] - self.times[0]) / len(self.times), 1e-3)

    @property
    def quantum(self) -> float:
        """The step to which its values were rounded."""
        steps = np.diff(np.unique(self.values))
        return float(steps.min()) if len(steps) else 0.0

    def at(self, times: Floats) -> Floats:
        return np.interp(times, self.times, self.values)

    def covers(self, times: Floats) -> NDArray[np.bool_]:
        edges = np.concatenate(([-np.inf], self.times, [np.inf]))
        after = edges.searchsorted(times)
        return np.asarray(edges[after] - edges[after - 1] <= _LONGEST_GAP_S)

    def each_second(self) -> "_Series":
        """Resampled to 1 Hz, but for its gaps."""
        seconds = np.arange(self.times[0], self.times[-1])
        seconds = seconds[self.covers(seconds)]
        return _Series(seconds, self.at(seconds))

    def averaged(self, count: int) -> "_Series":
        box = np.full(count, 1 / count)
        return _Series(*(np.convolve(part, box, "valid") for part in self))


class _Alignment(NamedTuple):
    """One series' samples, beside what the other predicts for them."""

    shift_s: float
    target: _Series
    predicted: Floats


def landmarks(signals: Signals) -> list[tuple[int, int]]:
    """What an index keeps of a trip: pairs of a hash and the second at which it occurs."""
    pairs = enumerate(_window_hashes(_speed(signals), _LANDMARK_EVERY_S * _GRID_HZ).tolist())
    return [(code, place * _LANDMARK_EVERY_S) for place, code in pairs if code]


def find_copies(
    signals: Signals,
    look_up: Callable[[list[int]], Sequence[Hit]],
    load: Callable[[int], Signals],
) -> dict[int, int]:
    """The indexed trips that share driving with `signals`, and where in it each starts, in µs.

    `look_up` gives the stored landmarks that have some hashes, and `load` a trip's signals.
    """
    speed = _speed(signals)
    hashes = _window_hashes(speed)
    starts = np.flatnonzero(np.diff(hashes, prepend=-1))
    middles_s = (starts + np.append(starts[1:], len(hashes)) - 1) / 2 / _GRID_HZ
    codes = hashes[starts]
    ordered = np.sort(codes)
    if not (hits := look_up(ordered[np.diff(ordered, prepend=-1) > 0].tolist())):
        return {}
    seconds: dict[int, list[float]] = {code: [] for code, _, _ in hits}
    for code, second in zip(codes.tolist(), middles_s.tolist(), strict=True):
        if code in seconds:
            seconds[code].append(second)
    votes = [(trip, own - at) for code, trip, at in hits for own in seconds[code]]
    each_second = speed.each_second()
    copies: dict[int, int] = {}
    misses = 0
    for trip, guess_s in _by_votes(votes):
        if trip in copies:
            continue
        shift_s = _verified_shift(signals, speed, each_second, load(trip), guess_s)
        if shift_s is not None:
            copies[trip], misses = round(shift_s * MICROSECONDS), 0
        elif (misses := misses + 1) == _MOST_MISSES:
            break
    return copies


def originals(trips: Sequence[Trip]) -> list[Trip]:
    """For each trip, the one that stands for its driving: itself, or a longer copy among `trips`.

    Of copies that are as long, the one with more signals stands, and else the first.
    """
    index: dict[int, list[Hit]] = {}
    by_id: dict[str, int] = {}
    chosen = list(trips)

    def look_up(hashes: Iterable[int]) -> list[Hit]:
        known = filter(index.__contains__, hashes)
        return [hit for code in known for hit in index[code][-MOST_HITS_OF_A_LANDMARK:]]

    worth = [(round(trip.duration_s), len(trip.info.signals)) for trip in trips]
    for number in sorted(range(len(trips)), key=worth.__getitem__, reverse=True):
        trip, signals = trips[number], trips[number].signals.samples
        if trip.info.id in by_id:
            chosen[number] = chosen[by_id[trip.info.id]]
        elif copies := find_copies(signals, look_up, lambda n: trips[n].signals.samples):
            chosen[number] = trips[next(iter(copies))]
        else:
            for code, second in landmarks(signals):
                index.setdefault(code, []).append((code, number, second))
        by_id.setdefault(trip.info.id, number)
    return chosen


def begins_with(trip: Trip, part: Trip) -> bool:
    """Whether a trip's speed begins with that of `part`, whose last row may have been cut short."""
    whole, start = _speed(trip.signals.samples), _speed(part.signals.samples)
    count = len(start.times) - 1
    pairs = zip(whole, start, strict=True)
    return 0 <= count < len(whole.times) and all(
        np.allclose(a[:count], b[:count]) for a, b in pairs
    )


def _speed(signals: Signals) -> _Series:
    name = next((name for name in _SPEEDS if name in signals), None)
    return _Series.of(signals[name]) if name else _Series(np.empty(0), np.empty(0))


def _window_hashes(speed: _Series, hop: int = 1) -> NDArray[np.int64]:
    """For a window every `hop` grid points, a hash of its blocks' mean speeds; 0 if they are equal.

    The means are rounded to about a fifth of their range, so gentle driving is told apart too.
    """
    block = _BLOCK_S * _GRID_HZ
    if not len(speed.times) or speed.times[-1] <= _BLOCK_S * _BLOCKS:
        return np.empty(0, np.int64)
    grid = speed.at(np.arange(0, min(speed.times[-1], _MOST_HASHED_S), 1 / _GRID_HZ))
    means = np.convolve(grid, np.full(block, 1 / block), "valid")
    windows = sliding_window_view(means, (_BLOCKS - 1) * block + 1)[::hop, ::block].T.copy()
    spread = np.ptp(windows, axis=0)
    scale = np.floor(np.log2(np.clip(spread / 3.5, _FINEST_CELL, _COARSEST_CELL)))
    # The offset keeps standstill and round speeds away from the cells' edges.
    digits = np.vstack((scale, np.floor(windows / np.exp2(scale) + 0.43))).astype(np.int64)
    hashes = np.einsum("d,dw->w", _HASH_POWERS, digits) % _HASH_MODULUS
    return np.where(spread > _FINEST_CELL / 4, hashes + 1, 0)


def _by_votes(votes: Sequence[tuple[int, float]]) -> Iterator[tuple[int, float]]:
    """Each cluster of votes for one trip and about one shift, by its median; the largest first."""
    trips, shifts = np.array(sorted(votes)).reshape(-1, 2).T
    places = trips * 1e7 + shifts
    firsts = places.searchsorted(places - _VOTE_RADIUS_S)
    ends = places.searchsorted(places + _VOTE_RADIUS_S, "right")
    is_counted = np.zeros(len(places), bool)
    for vote in np.argsort(firsts - ends, kind="stable"):
        cluster = slice(firsts[vote], ends[vote])
        if not is_counted[cluster].any():
            is_counted[cluster] = True
            ordered = shifts[cluster].tolist()
            yield int(trips[vote]), (ordered[len(ordered) // 2] + ordered[~(len(ordered) // 2)]) / 2


def _verified_shift(
    own: Signals, first: _Series, each_second: _Series, other: Signals, guess_s: float
) -> float | None:
    """Where `other` starts in the time of `own`, if they are copies wherever both have samples.

    `first` is the speed of `own`, and `each_second` the same at 1 Hz.
    """
    second = _speed(other)
    shared = second.covers(each_second.times - guess_s)
    seconds, speeds = (part[shared] for part in each_second)
    if len(seconds) < _LEAST_CHUNKS * _CHUNK_S:
        return None
    differences = np.abs(speeds - second.at(seconds - guess_s))
    if 2 * np.count_nonzero(differences > _ROUGHLY_EQUAL_MPS) > len(differences):
        return None
    quanta = np.minimum([first.quantum, second.quantum], _COARSEST_ROUNDING_MPS)
    rounding = float(quanta @ quanta) / 12
    for aligned in _alignments(first, second, guess_s):
        if _speeds_agree(aligned, rounding):
            if abs(aligned.shift_s) > _JITTER_S and _is_periodic(speeds):
                return None
            return aligned.shift_s if _other_signals_agree(own, other, aligned.shift_s) else None
    return None


def _alignments(first: _Series, second: _Series, guess_s: float) -> Iterator[_Alignment]:
    """The best fit for each way in which one may have been resampled from the other."""
    for target, source, sign in ((first, second, 1), (second, first, -1)):
        shared = source.covers(target.times - sign * guess_s)
        if shared.sum() < 2 * _LEAST_CHUNKS or target.period < source.period / 2:
            continue
        part = _Series(target.times[shared], target.values[shared])
        # Only the samples on either side of a change tell the shift.
        changes = np.append(np.flatnonzero(np.diff(part.values)), 0)
        few = (changes[:: len(changes) // _ALIGNMENT_CHANGES + 1, None] + [0, 1]).ravel()
        for count in sorted({1, max(1, round(target.period / source.period))}):
            smooth, shift_s = source.averaged(count), sign * guess_s
            for step_s in (0.1, 0.004):
                shifts = shift_s + step_s * np.arange(-30, 31)
                errors = smooth.at(part.times[few] - shifts[:, None]) - part.values[few]
                shift_s = float(shifts[(errors**2).mean(axis=1).argmin()])
            yield _Alignment(sign * shift_s, part, smooth.at(part.times - shift_s))


def _speeds_agree(aligned: _Alignment, rounding: float) -> bool:
    """Whether most chunks differ no more than rounding, interpolation and uneven clocks explain.

    A chunk is evidence only if the speed varies in it, so steady cruising proves nothing.
    """
    times, speeds = aligned.target
    _, chunks, sizes = np.unique(times // _CHUNK_S, return_inverse=True, return_counts=True)

    def mean(values: Floats) -> Floats:
        return np.asarray(np.bincount(chunks, values) / sizes)

    steps = np.diff(speeds, prepend=speeds[0])
    bends = np.diff(steps, append=steps[-1]) / 2
    slopes = steps / max(aligned.target.period, 1.0)
    explained = 2 * rounding + mean((bends / 2) ** 2 + (_JITTER_S * slopes) ** 2)
    error = mean((speeds - aligned.predicted) ** 2)
    variance = mean((speeds - mean(speeds)[chunks]) ** 2)
    agrees = error <= 1.3 * explained + 1e-6
    varies = variance > 6 * np.minimum(rounding, error) + 1e-6
    needed = max(_LEAST_CHUNKS, _AGREEING_SHARE * varies.sum())
    return bool((agrees & varies).sum() >= needed and agrees.mean() >= _AGREEING_SHARE)


def _is_periodic(speeds: Floats) -> bool:
    """Whether it repeats, as a test cycle does. It then fits at many shifts by chance."""
    speeds = speeds[:_PERIODS_SOUGHT_IN_S]
    half = len(speeds) // 2
    errors = ((sliding_window_view(speeds, half) - speeds[:half]) ** 2).mean(axis=1)
    has_strayed = np.maximum.accumulate(errors) > speeds.var()
    return bool((has_strayed & (errors < 1e-3 * speeds[:half].var())).any())


def _other_signals_agree(own: Signals, other: Signals, shift_s: float) -> bool:
    """Whether most of them change in step. Two drivers may keep one speed profile, as on a rig."""
    verdicts = []
    for name in own.keys() & other.keys() - set(_SPEEDS):
        pair = _Series.of(own[name]), _Series.of(other[name])
        if CATALOGUE[name].discrete or not all(len(each.times) for each in pair):
            continue
        noise = max(each.quantum for each in pair) / 2 + 1e-9
        alignments = _alignments(*pair, shift_s)
        steps = (np.diff([each.target.values, each.predicted]) for each in alignments)
        correlations = [np.corrcoef(both)[0, 1] for both in steps if both.std(1).min() > noise]
        if correlations:
            verdicts.append(max(correlations) >= _LEAST_CORRELATION)
    return not verdicts or 2 * sum(verdicts) > len(verdicts)
