"""Many independent trials, run at once."""

from collections.abc import Mapping, Sequence
from operator import methodcaller
from typing import Protocol, TypeVar

from driveprint.parallel import in_parallel

KeyT = TypeVar("KeyT")
ResultT_co = TypeVar("ResultT_co", covariant=True)


class Trial(Protocol[ResultT_co]):
    def run(self) -> ResultT_co: ...


def run_all(
    trials: Mapping[KeyT, Sequence[Trial[ResultT_co]]], title: str
) -> dict[KeyT, list[ResultT_co]]:
    """Each key's results, in the order of its trials."""
    every = [trial for own in trials.values() for trial in own]
    results = iter(list(in_parallel(methodcaller("run"), every, title)))
    return {key: [next(results) for _ in own] for key, own in trials.items()}
