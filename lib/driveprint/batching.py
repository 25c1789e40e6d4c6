"""Many trips in one array operation. A single trip is the case of one row.

A live block has only a tick or two, so its cost lies in the number of NumPy calls. The work is
therefore written as a *kernel*: an object that many trips share, and that remembers nothing. Its
arrays have the trip as their first axis. What it must remember of a trip, and any parameter that
differs between trips, is in that trip's state, a NumPy record which the kernel updates in place.

>>> class Odometer:
...     start = record(metres=0.0)
...
...     def push(self, state, speeds):
...         state["metres"] += speeds.sum(axis=1)
...         return state["metres"]
>>> kernel = Odometer()
>>> cars = [Batched(kernel, kernel.start) for _ in range(2)]
>>> with Stacked(cars) as state:
...     kernel.push(state, np.array([[1.0, 2], [10, 20]])).tolist()
[3.0, 30.0]
>>> cars[1].state["metres"].item()
30.0
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

KernelT = TypeVar("KernelT", covariant=True)

State = NDArray[np.void]
"""A structured array: one trip's record, or a row of records for the trips of a batch."""


def record(**fields: ArrayLike) -> State:
    """One trip's state, with the types and shapes of these values. They may be records too."""
    values = {name: np.asarray(value) for name, value in fields.items()}
    layout = tuple((name, value.dtype, value.shape) for name, value in values.items())
    state = np.zeros((), _shared_dtype(layout))
    for name, value in values.items():
        state[name] = value
    return state


@lru_cache(maxsize=1024)
def _shared_dtype(layout: tuple[tuple[str, Any, tuple[int, ...]], ...]) -> np.dtype[np.void]:
    return np.dtype(list(layout), align=True)


class Batched(Generic[KernelT]):
    """One trip's state, and the kernel that advances it."""

    def __init__(self, kernel: KernelT, start: State) -> None:
        self.kernel = kernel
        self.dtype = start.dtype
        # Bytes are joined and split many times quicker than arrays are.
        self.packed = start.tobytes()

    @property
    def state(self) -> State:
        """Read-only."""
        return np.frombuffer(self.packed, self.dtype).reshape(())


class Stacked:
    """A context with the states of trips that share a kernel, as one array with a row for each.

    The trips get their new states on leaving it. After an exception they keep their old ones, so
    that each can be tried again alone.
    """

    def __init__(self, trips: Sequence[Batched[Any]]) -> None:
        self._trips = trips
        self._packed = bytearray().join([trip.packed for trip in trips])

    def __enter__(self) -> State:
        return np.frombuffer(self._packed, self._trips[0].dtype)

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure is None:
            rows = np.frombuffer(self._packed, _opaque(len(self._trips[0].packed))).tolist()
            for trip, packed in zip(self._trips, rows, strict=True):
                trip.packed = packed


@lru_cache(maxsize=1024)
def _opaque(size: int) -> np.dtype[np.void]:
    return np.dtype((np.void, size))


def alike(keys: Iterable[Hashable]) -> Iterable[list[int]]:
    """The places of equal keys. Trips make a batch if their kernel and number of ticks are equal.

    >>> list(alike("abab"))
    [[0, 2], [1, 3]]
    """
    places: dict[Hashable, list[int]] = defaultdict(list)
    for place, key in enumerate(keys):
        places[key].append(place)
    return places.values()
