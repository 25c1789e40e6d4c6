"""Deciders whose array work is done for many trips at once.

Such a decider follows one trip, in a generator. Where it needs NumPy it yields a `Call`, and where
it needs the core it yields its queries. Whoever runs many trips gathers the calls that are alike,
and makes each of them once. A single trip is a batch of one.
"""

from abc import abstractmethod
from collections.abc import Callable, Generator, Hashable, Sequence
from itertools import accumulate, pairwise
from typing import Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from driveprint.apps.base import Answer, Decider, Decision, Frame, Query

T = TypeVar("T")


class Call(msgspec.Struct, frozen=True):
    """One trip's part in `function(shared, arguments)`, which returns a result for each argument.

    A function that raises must have changed nothing, so that each trip can be tried again alone.
    """

    function: Callable[[Any, list[Any]], Sequence[Any]]
    shared: Hashable
    """Calls make a batch if this and their function are equal."""
    argument: Any

    def alone(self) -> Any:
        return self.function(self.shared, [self.argument])[0]


Task = Generator[Call | list[Query], Any, T]
"""Yields a call and is sent its result, or yields queries and is sent their answers."""


def run_alone(task: Task[T], evaluate: Callable[[Query], Answer]) -> T:
    try:
        need = next(task)
        while True:
            need = task.send(need.alone() if isinstance(need, Call) else [*map(evaluate, need)])
    except StopIteration as finished:
        result: T = finished.value
        return result


class BatchedDecider(Decider):
    """Its `frame.latest` may lack the keys that the pipeline adds, since that is much quicker."""

    @abstractmethod
    def task(self, frame: Frame) -> Task[Sequence[Decision]]:
        """A decision for each row. It yields queries once at most, and rows may share a dict."""

    def ask(self, frame: Frame) -> Sequence[Query]:
        self._task = self.task(frame)
        return self._run_until_queries(None)

    def decide(self, frame: Frame, answers: Sequence[Answer]) -> Sequence[Decision]:
        if answers:
            self._run_until_queries(answers)
        return self._decisions

    def _run_until_queries(self, answers: Sequence[Answer] | None) -> Sequence[Query]:
        try:
            need = self._task.send(answers)
            while isinstance(need, Call):
                need = self._task.send(need.alone())
        except StopIteration as finished:
            self._decisions: Sequence[Decision] = finished.value
            return ()
        return need


def joined(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """The arrays' rows, end to end. Mixed types are refused, so one trip cannot alter another's."""
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays, casting="no")


def parted(rows: Any, counts: Sequence[int]) -> list[Any]:
    """A list, array or string of bytes, cut into parts of these lengths.

    >>> parted([1, 2, 3], [2, 0, 1])
    [[1, 2], [], [3]]
    """
    return [rows[start:end] for start, end in pairwise(accumulate(counts, initial=0))]


def runs_of_equal(
    columns: NDArray[Any], counts: Sequence[int]
) -> list[list[tuple[int, list[Any]]]]:
    """For each trip, the length and the values of each run of equal columns.

    The trips' columns lie end to end, and `counts` says how many each has: at least one.

    >>> runs_of_equal(np.array([[5, 5, 6, 6]]), [3, 1])
    [[(2, [5]), (1, [6])], [(1, [6])]]
    """
    ends = np.add.accumulate(counts)
    is_edge = np.ones(ends[-1] + 1, bool)
    np.logical_or.reduce(columns[:, 1:] != columns[:, :-1], out=is_edge[1:-1])
    is_edge[ends] = True
    (edges,) = is_edge.nonzero()
    starts = edges[:-1]
    runs = list(zip((edges[1:] - starts).tolist(), columns.T[starts].tolist(), strict=True))
    return [runs[start:end] for start, end in pairwise([0, *edges.searchsorted(ends).tolist()])]


def for_each_row(values: Sequence[Any], counts: Sequence[int]) -> NDArray[Any]:
    """Each trip's value, repeated for each of its rows. A lone trip's is left to broadcast."""
    stacked = np.array(values)
    return stacked if len(values) == 1 else stacked.repeat(counts, axis=0)
