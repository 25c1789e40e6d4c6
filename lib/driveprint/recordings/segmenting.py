"""Cutting streams of signals into trips, in the same way for files and for live data."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import msgspec
import numpy as np

from driveprint.recordings.clock import later_by
from driveprint.recordings.recording import LONG_GAP_US, MICROSECONDS, Recording, Samples
from driveprint.recordings.transport_mode import withhold_other_travel
from driveprint.recordings.trip import (
    DEFAULT_VEHICLE,
    SignalBlock,
    Trip,
    TripInfo,
    digest,
    join_blocks,
)
from driveprint.signals import CATALOGUE, STANDSTILL_SPEED

LONG_STOP_US = 600 * MICROSECONDS
# A file's start may be known only to the second, so it may seem to overlap the file before.
_OVERLAP_US = MICROSECONDS
_CONTROLS = {
    *("pedal", "pedal_pressure", "throttle", "brake", "brake_pressure"),
    *("engine_speed", "steering_angle"),
}
_CONTROLS_CHANGE_WITHIN_S = 120
_NEVER = np.iinfo(np.int64).min
_NO_SAMPLES = Samples(np.empty(0, np.int64), np.empty(0, np.float32))


@dataclass(frozen=True)
class TripPart:
    """The next stretch of a trip. It may be empty, when it only says that the trip has ended."""

    offset_us: int
    """Where the trip starts in the source's time."""
    signals: SignalBlock
    """Counted from the trip's start."""
    is_first: bool
    is_last: bool


class Segmenter:
    """Cuts one source's blocks into trips. It takes them in order, and never looks ahead.

    A trip starts with the first sample. It ends where every signal falls silent for a long gap,
    or once the car, having moved, has stood for a long stop; the next then starts when it moves
    off. Parts reach only as far as the latest sample, so block lengths never show in a trip.
    """

    def __init__(self) -> None:
        self._offset_us: int | None = None
        self._sent_until_us = 0
        self._heard_us: int | None = None
        self._moved_us: int | None = None
        self._is_parked = False

    def push(self, block: SignalBlock) -> list[TripPart]:
        parts: list[TripPart] = []
        now_us = block.until_us
        if spans := unbroken_spans(block, LONG_GAP_US):
            # Narrowed to its samples, a live block falls whole into one part and needs no cutting.
            block = SignalBlock(spans[0][0], spans[-1][1] + 1, block.samples)
        for first_us, last_us in spans:
            parts += self._end_if_silent(first_us)
            parts += self._follow(block, first_us, last_us + 1)
            self._heard_us = last_us
        return parts + self._end_if_silent(now_us)

    def finish(self) -> list[TripPart]:
        """End the trip under way, because its source has ended."""
        nothing = SignalBlock(0, 0, {})
        under_way = self._offset_us is not None
        parts = [self._part(nothing, self._sent_until_us, is_last=True)] if under_way else []
        self._heard_us, self._is_parked = None, False
        return parts

    def _end_if_silent(self, now_us: int) -> list[TripPart]:
        is_silent = self._heard_us is not None and now_us - self._heard_us > LONG_GAP_US
        return self.finish() if is_silent else []

    def _follow(self, block: SignalBlock, start_us: int, until_us: int) -> Iterator[TripPart]:
        while start_us < until_us:
            speed = block.samples.get("speed", _NO_SAMPLES).between(start_us, until_us)
            if self._is_parked:
                moving_us = speed.times_us[speed.values > STANDSTILL_SPEED]
                if not len(moving_us):
                    return
                start_us, self._is_parked = int(moving_us[0]), False
                continue
            if self._offset_us is None:
                self._offset_us = self._sent_until_us = start_us
                self._moved_us = None
            parked_us = self._find_long_stop(speed)
            self._is_parked = parked_us is not None
            start_us = until_us if parked_us is None else parked_us
            yield self._part(block, start_us, is_last=self._is_parked)

    def _find_long_stop(self, speed: Samples) -> int | None:
        if not len(speed.values):
            return None
        before = _NEVER if self._moved_us is None else self._moved_us
        moving = speed.values > STANDSTILL_SPEED
        if np.count_nonzero(moving) == len(moving):
            self._moved_us = speed.times_us.item(-1)
            return None
        moved_us = np.maximum.accumulate(np.where(moving, speed.times_us, before))
        if moved_us[-1] == _NEVER:
            return None
        self._moved_us = int(moved_us[-1])
        stood_long = (moved_us != _NEVER) & (moved_us <= speed.times_us - LONG_STOP_US)
        parked_us = speed.times_us[stood_long & (speed.values <= STANDSTILL_SPEED)]
        return int(parked_us[0]) if len(parked_us) else None

    def _part(self, block: SignalBlock, until_us: int, *, is_last: bool) -> TripPart:
        offset_us, start_us = self._offset_us, self._sent_until_us
        assert offset_us is not None
        self._sent_until_us = until_us
        if is_last:
            self._offset_us = None
        signals = _shifted(block.between(start_us, until_us), -offset_us)
        return TripPart(offset_us, signals, start_us == offset_us, is_last)


def unbroken_spans(block: SignalBlock, gap_us: int) -> list[tuple[int, int]]:
    """The first and last sample time of each stretch without a longer gap."""
    heard = [part.times_us for part in block.samples.values() if len(part.times_us)]
    firsts, lasts = [times.item(0) for times in heard], [times.item(-1) for times in heard]
    if heard and (last_us := max(lasts)) - (first_us := min(firsts)) <= gap_us:
        return [(first_us, last_us)]
    spans: list[tuple[int, int]] = []
    for times, first_us, last_us in zip(heard, firsts, lasts, strict=True):
        gaps = np.flatnonzero(np.diff(times) > gap_us)
        starts, ends = [first_us, *times[gaps + 1].tolist()], [*times[gaps].tolist(), last_us]
        spans += zip(starts, ends, strict=True)
    merged: list[tuple[int, int]] = []
    for first_us, last_us in sorted(spans):
        if merged and first_us - merged[-1][1] <= gap_us:
            merged[-1] = (merged[-1][0], max(merged[-1][1], last_us))
        else:
            merged.append((first_us, last_us))
    return merged


def _shifted(block: SignalBlock, shift_us: int) -> SignalBlock:
    samples = {name: part for name, part in block.samples.items() if len(part.values)}
    if shift_us:
        samples = {name: part.shifted(shift_us) for name, part in samples.items()}
    return SignalBlock(block.start_us + shift_us, block.until_us + shift_us, samples)


def driving_seconds(signals: SignalBlock) -> float:
    """The seconds for which the car moves; 0 if there is no speed."""
    speed = signals.samples.get("speed", _NO_SAMPLES)
    held_us = np.diff(speed.times_us, append=signals.until_us)
    fresh_us = np.minimum(held_us, CATALOGUE["speed"].stale_after_s * MICROSECONDS)
    return float(fresh_us[speed.values > STANDSTILL_SPEED].sum()) / MICROSECONDS


Chain = list[tuple[int, Recording]]
"""Recordings that continue each other, each with its start in the time of the first."""


def trips_of(recordings: Iterable[Recording], vehicle: str = DEFAULT_VEHICLE) -> list[Trip]:
    """The trips, in the order of their first files. A recording given twice counts once."""
    listed = trips_by_recording(list(recordings), vehicle)
    return list({id(trip): trip for trips in listed for trip in trips}.values())


def trips_by_recording(recordings: Sequence[Recording], vehicle: str) -> list[list[Trip]]:
    """Each recording's trips. One that runs on through several files is listed with each."""
    contents = [digest(r.samples) if len(recordings) > 1 else "" for r in recordings]
    distinct = dict(reversed(list(zip(contents, recordings, strict=True))))
    trips: dict[int, list[Trip]] = {id(recording): [] for recording in distinct.values()}
    for chain in _chains(list(distinct.values())):
        for offset_us, trip in _trips_in(chain, vehicle):
            for start_us, member in chain:
                if -trip.signals.until_us < offset_us - start_us < _length_us(member):
                    trips[id(member)].append(trip)
    return [trips[id(distinct[content])] for content in contents]


def _length_us(recording: Recording) -> int:
    return round(recording.duration_s * MICROSECONDS) + 1


def _chains(recordings: list[Recording]) -> list[Chain]:
    alone: list[Chain] = []
    dated: list[tuple[int, Recording]] = []
    for recording in recordings:
        if recording.started_at and not recording.stands_alone and not recording.restarts_us:
            dated.append((round(recording.started_at.timestamp() * MICROSECONDS), recording))
        else:
            alone.append([(0, recording)])
    chains: list[tuple[int, Chain]] = []
    for calendar_us, recording in sorted(dated, key=lambda entry: entry[0]):
        for zero_us, chain in reversed(chains):
            start_us, (last_start_us, last) = calendar_us - zero_us, chain[-1]
            end_us = last_start_us + _length_us(last)
            if start_us > last_start_us and -_OVERLAP_US <= start_us - end_us < LONG_GAP_US:
                chain.append((max(start_us, end_us), recording))
                break
        else:
            chains.append((calendar_us, [(0, recording)]))
    return alone + [chain for _, chain in chains]


def _parts_in(chain: Chain) -> Iterator[TripPart]:
    segmenter = Segmenter()
    for start_us, recording in chain:
        whole = SignalBlock(0, _length_us(recording), recording.samples)
        for run, edges in enumerate(pairwise((0, *recording.restarts_us, whole.until_us))):
            if run:
                yield from segmenter.finish()
            yield from segmenter.push(_shifted(whole.between(*edges), start_us))
    yield from segmenter.finish()


def _trips_in(chain: Chain, vehicle: str) -> Iterator[tuple[int, Trip]]:
    """The chain's trips, each with its start in the chain's time."""
    blocks: list[SignalBlock] = []
    for part in _parts_in(chain):
        blocks.append(part.signals)
        if part.is_last:
            signals, blocks = join_blocks(blocks), []
            signals, not_a_car = withhold_other_travel(_without_dead_signals(signals))
            info = _describe(signals, part.offset_us, chain, vehicle)
            yield part.offset_us, Trip(msgspec.structs.replace(info, not_a_car=not_a_car), signals)


def _without_dead_signals(signals: SignalBlock) -> SignalBlock:
    """Drop each control that is constant through minutes of driving: the car does not report it."""
    dead = [
        name
        for name, part in signals.samples.items()
        if name in _CONTROLS and not np.fmin.reduce(part.values) < np.fmax.reduce(part.values)
    ]
    if not dead or driving_seconds(signals) < _CONTROLS_CHANGE_WITHIN_S:
        return signals
    alive = {name: part for name, part in signals.samples.items() if name not in dead}
    return msgspec.structs.replace(signals, samples=alive)


def _describe(signals: SignalBlock, offset_us: int, chain: Chain, vehicle: str) -> TripInfo:
    place = max(place for place, (start_us, _) in enumerate(chain) if start_us <= offset_us)
    start_us, first = chain[place]
    offset_us -= start_us
    origins = {
        name: next(member.origins[name] for _, member in chain[place:] if name in member.origins)
        for name in signals.samples
    }
    started_at = None
    # Once the clock has started again, the calendar is no longer known.
    resets_us = set(first.restarts_us) - first.handovers_us
    if first.started_at and all(offset_us < reset_us for reset_us in resets_us):
        moment = later_by(first.started_at, offset_us)
        started_at = moment.isoformat() if moment else None
    return TripInfo(digest(signals.samples), vehicle, origins, first.name, offset_us, started_at)
