"""A bounded cache."""

from collections import OrderedDict
from collections.abc import Callable
from typing import Generic, TypeVar

ValueT = TypeVar("ValueT")


class Recent(Generic[ValueT]):
    """Keeps the values that were used last, until their sizes add up to `room`."""

    def __init__(self, room: int, size_of: Callable[[ValueT], int] = lambda _: 1) -> None:
        self._room, self._size_of, self._used = room, size_of, 0
        self._values: OrderedDict[str, ValueT] = OrderedDict()

    def get(self, key: str) -> ValueT | None:
        if key in self._values:
            self._values.move_to_end(key)
        return self._values.get(key)

    def take(self, key: str) -> ValueT | None:
        if key in self._values:
            self._used -= self._size_of(self._values[key])
        return self._values.pop(key, None)

    def put(self, key: str, value: ValueT) -> None:
        self.take(key)
        self._values[key] = value
        self._used += self._size_of(value)
        while self._used > self._room:
            self.take(next(iter(self._values)))

    def clear(self) -> None:
        self._values.clear()
        self._used = 0
