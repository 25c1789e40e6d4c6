"""Runs the trips of a burst side by side, so that their array work is done in one operation."""

from collections.abc import Hashable, Sequence
from typing import Any, Protocol

from driveprint.apps.batched_decider import Call


class Resumable(Protocol):
    def advance(self, result: Any) -> Call | None:
        """Go on until the next call, or until it must wait. An exception as `result` is raised."""


class Scheduler:
    def __init__(self) -> None:
        self.ready: list[tuple[Resumable, Any]] = []
        """Each trip that can go on, with the result that it has waited for."""

    def run(self) -> None:
        """Return when every trip waits for a block, a core or the trainer."""
        batches: dict[Hashable, tuple[list[Resumable], list[Call]]] = {}
        while self.ready:
            ready, self.ready = self.ready, []
            for trip, result in ready:
                if call := trip.advance(result):
                    if (batch := batches.get(key := (call.function, call.shared))) is None:
                        batch = batches[key] = [], []
                    batch[0].append(trip)
                    batch[1].append(call)
            # One at a time, since its trips may then join a batch of trips that skipped this call.
            if batches:
                trips, calls = batches.pop(next(iter(batches)))
                self.ready += zip(trips, results_of(calls), strict=True)


def results_of(calls: Sequence[Call]) -> Sequence[Any]:
    """Of calls that are alike. One that fails has its exception, and spoils no other's result."""
    try:
        return calls[0].function(calls[0].shared, [call.argument for call in calls])
    except Exception as fault:
        return [fault] if len(calls) == 1 else [results_of([call])[0] for call in calls]
