"""The features of all blocks of a burst, computed in batches of alike trips."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from numpy.typing import NDArray

from driveprint.apps.base import App, Extractor
from driveprint.apps.registry import load_apps
from driveprint.extraction import FeatureBlock
from driveprint.recordings.block_batch import BatchedExtractor, BlockBatch, push_together
from driveprint.recordings.trip import TripInfo, ticks_between
from driveprint_proto.blocks import PackedBlock, unpacked_as_one
from driveprint_proto.bus import Bus
from driveprint_proto.messages import Features, Signals
from driveprint_proto.per_trip import PerTrip

_TICKS_IN_A_BATCH = 256
"""Of all its trips together. More would leave the processor's cache, and save nothing."""


class _AtOneRate:
    """A trip's extractors of one rate. Its blocks are held until one has a tick."""

    def __init__(self, trip: TripInfo, apps: Sequence[App[Any]], rate_hz: int) -> None:
        self.rate_hz = rate_hz
        self.batched: dict[str, BatchedExtractor[Any]] = {}
        self.unbatched: dict[str, Extractor] = {}
        for app in (app for app in apps if app.rate_hz == rate_hz):
            extractor = app.extractor(trip)
            # Somebody's subclass of `Resampler` may have a `push` of its own.
            if isinstance(extractor, BatchedExtractor) and _has_plain_push(extractor):
                self.batched[app.name] = extractor
            else:
                self.unbatched[app.name] = extractor
        self.held: list[PackedBlock] = []
        self.turn = 0
        """How many of its blocks in this burst have had a tick."""


def _has_plain_push(extractor: BatchedExtractor[Any]) -> bool:
    return type(extractor).push is BatchedExtractor.push


class _Trip:
    def __init__(self, first: Signals, take: Callable[["_Trip", Signals], None]) -> None:
        info = first.setup.info
        apps = [app for app in load_apps(first.setup.plan.settings) if not app.lacks(info.signals)]
        self.rates = [_AtOneRate(info, apps, hz) for hz in {app.rate_hz for app in apps}]
        self._take = take

    def push(self, signals: Signals) -> None:
        self._take(self, signals)


@dataclass(slots=True)
class _Arrival:
    """A block of the burst, and what has come of it."""

    trip: _Trip
    signals: Signals
    features: dict[str, NDArray[Any]]
    fault: Exception | None = None


@dataclass(slots=True)
class _Job:
    """The blocks that give an arrival its features at one rate."""

    arrival: _Arrival
    extractors: _AtOneRate
    blocks: list[PackedBlock]
    ticks: range


@dataclass(slots=True)
class _AppJob:
    """One app's part of the job at `place` in a batch."""

    arrival: _Arrival
    app: str
    extractor: BatchedExtractor[Any]
    place: int


JobT = TypeVar("JobT", _Job, _AppJob)


class Extraction:
    """Answers each `Signals` with its `Features` at the end of the burst, in the same order."""

    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._arrivals: list[_Arrival] = []
        # By turn, rate and number of ticks, so that no trip is twice in one list.
        self._jobs = defaultdict[tuple[int, int, int], list[_Job]](list)
        self.trips = PerTrip(bus, Signals, partial(_Trip, take=self._take), sharded="features")
        bus.after_burst.append(self._finish_burst)

    def _take(self, trip: _Trip, signals: Signals) -> None:
        self._arrivals.append(arrival := _Arrival(trip, signals, {}))
        block = signals.block
        for rate in trip.rates:
            rate.held.append(block)
            if ticks := ticks_between(block.start_us, block.until_us, rate.rate_hz):
                job = _Job(arrival, rate, rate.held, ticks)
                self._jobs[rate.turn, rate.rate_hz, len(ticks)].append(job)
                rate.held, rate.turn = [], rate.turn + 1

    def _finish_burst(self) -> None:
        for key in sorted(self._jobs):
            jobs, size = self._jobs.pop(key), max(_TICKS_IN_A_BATCH // key[-1], 1)
            for job in jobs:
                job.extractors.turn = 0
            for first in range(0, len(jobs), size):
                _isolating_faults(_extract, jobs[first : first + size])
        arrivals, self._arrivals = self._arrivals, []
        failed: set[_Trip] = set()
        for arrival in arrivals:
            try:
                if arrival.trip not in failed:
                    self._publish(arrival)
            except Exception as error:
                failed.add(arrival.trip)
                self.trips.report_fault(arrival.signals, error)
                self._bus.on_failure()

    def _publish(self, arrival: _Arrival) -> None:
        if arrival.fault:
            raise arrival.fault
        signals = arrival.signals
        self._bus.publish(
            Features(
                **signals.header(),
                packed_setup=signals.packed_setup,
                last=signals.last,
                sent_at=signals.sent_at,
                block=FeatureBlock(
                    signals.block.start_us, signals.block.until_us, arrival.features
                ),
            )
        )


def _isolating_faults(work: Callable[[list[JobT]], None], jobs: list[JobT]) -> None:
    """`work` advances no trip if it raises, so each can then be tried alone."""
    try:
        work(jobs)
    except Exception as error:
        if len(jobs) == 1:
            jobs[0].arrival.fault = error
            return
        for job in jobs:
            _isolating_faults(work, [job])


def _extract(jobs: list[_Job]) -> None:
    blocks = BlockBatch([job.blocks for job in jobs], [job.ticks for job in jobs])
    by_kernel: dict[tuple[str, object], list[_AppJob]] = defaultdict(list)
    for place, job in enumerate(jobs):
        try:
            for app, batched in job.extractors.batched.items():
                batched.prepare(job.blocks)
                by_kernel[app, batched.kernel].append(_AppJob(job.arrival, app, batched, place))
            if job.extractors.unbatched:
                block = unpacked_as_one(job.blocks)
                for app, extractor in job.extractors.unbatched.items():
                    if len(rows := extractor.push(block)):
                        job.arrival.features[app] = rows
        except Exception as error:
            job.arrival.fault = error
    for alike in by_kernel.values():
        _isolating_faults(partial(_run_kernel, blocks), alike)


def _run_kernel(blocks: BlockBatch, jobs: list[_AppJob]) -> None:
    result = push_together([job.extractor for job in jobs], blocks.only([j.place for j in jobs]))
    for job, rows in zip(jobs, result, strict=True):
        try:
            job.arrival.features[job.app] = job.extractor.finish(rows)
        except Exception as error:
            job.arrival.fault = error
