"""Allocates rows of the core's memories to networks, and evicts the least recently used."""

from collections.abc import Hashable


class RowAllocator:
    def __init__(self, rows: int) -> None:
        self._capacity = rows
        self._residents: dict[Hashable, range] = {}  # least recently used first

    def __contains__(self, key: Hashable) -> bool:
        return key in self._residents

    def add(self, key: Hashable, rows: range) -> None:
        self._residents[key] = rows

    def use(self, key: Hashable) -> range:
        rows = self._residents[key] = self._residents.pop(key)
        return rows

    def allocate(self, count: int) -> range:
        """Free rows, after evicting the least recently used networks that are in the way."""
        kept = list(self._residents.values())
        while (free := _first_gap(kept, count)).stop > self._capacity:
            del kept[0]
        self._residents = {
            k: rows for k, rows in self._residents.items() if not overlap(rows, free)
        }
        return free


def overlap(one: range, other: range) -> bool:
    return one.start < other.stop and other.start < one.stop


def _first_gap(taken: list[range], count: int) -> range:
    start = 0
    for rows in sorted(taken, key=lambda rows: rows.start):
        if rows.start - start >= count:
            break
        start = rows.stop
    return range(start, start + count)
