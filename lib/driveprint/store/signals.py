"""The stored samples of each trip: compressed without loss, and indexed to find copies.

Times and values go through pcodec, which models differences between numbers. Loggers round their
values, so most signals take few distinct ones, and are coded as ranks in a sorted table of them.
"""

import json
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray
from pcodec import ChunkConfig, standalone

from driveprint.codec import decode, encode
from driveprint.recordings import overlap
from driveprint.recordings.recording import Samples
from driveprint.store.database import Database

# A landmark that many trips share tells little, and reading all would grow with the history.
_MOST_TRIPS_OF_A_LANDMARK = 32
_HITS = f"""
SELECT hash, trip, second FROM json_each(?) AS wanted CROSS JOIN landmarks
WHERE hash = wanted.value AND trip >= coalesce((
    SELECT trip FROM landmarks WHERE hash = wanted.value
    ORDER BY trip DESC LIMIT 1 OFFSET {_MOST_TRIPS_OF_A_LANDMARK}), 0)
"""


class _Column(msgspec.Struct, array_like=True):
    clock: int
    """Which of the trip's arrays of times it has. Signals of one sensor share theirs."""
    values: bytes
    table: bytes | None = None
    """If given, `values` are ranks in it."""


class _Packed(msgspec.Struct, array_like=True):
    clocks: list[bytes]
    columns: dict[str, _Column]


class PackedSignals(Mapping[str, Samples]):
    """Unpacks a signal when it is asked for. Raises `ValueError` if the bytes are damaged."""

    def __init__(self, data: bytes) -> None:
        if data[:4] != _checksum(body := memoryview(data)[4:]) or not body:
            raise ValueError("the checksum does not match")
        self._packed = decode(body, _Packed)

    def __getitem__(self, name: str) -> Samples:
        column = self._packed.columns[name]
        if column.table is None:
            values = _decompressed(column.values, np.float32)
        else:
            ranks = _decompressed(column.values, np.int32)
            values = _decompressed(column.table, np.float32)[ranks]
        return Samples(_decompressed(self._packed.clocks[column.clock], np.int64), values)

    def __contains__(self, name: object) -> bool:
        return name in self._packed.columns

    def __iter__(self) -> Iterator[str]:
        return iter(self._packed.columns)

    def __len__(self) -> int:
        return len(self._packed.columns)


def pack(samples: Mapping[str, Samples]) -> bytes:
    clocks: dict[bytes, int] = {}
    columns = {
        name: _column(clocks.setdefault(part.times_us.tobytes(), len(clocks)), part.values)
        for name, part in samples.items()
    }
    times = [_compressed(np.frombuffer(clock, np.int64)) for clock in clocks]
    body = encode(_Packed(times, columns))
    return _checksum(body) + body


def write_signals(database: Database, key: int, samples: Mapping[str, Samples]) -> None:
    """Replace a trip's samples. Its summaries go with the old ones."""
    database.write("DELETE FROM signals WHERE trip = ?", key)
    database.write("INSERT INTO signals VALUES (?, ?)", key, pack(samples))
    rows = ((code, key, second) for code, second in overlap.landmarks(samples))
    database.write_many("INSERT INTO landmarks VALUES (?, ?, ?)", rows)


def read_signals(database: Database, key: int) -> PackedSignals | None:
    rows = database.read("SELECT data FROM signals WHERE trip = ?", key)
    return PackedSignals(rows[0]["data"]) if rows else None


def find_copies(database: Database, samples: Mapping[str, Samples]) -> dict[int, int]:
    """The keys of the trips that share driving with `samples`, and where in them each starts."""

    def look_up(hashes: list[int]) -> list[overlap.Hit]:
        return [tuple(row) for row in database.read(_HITS, json.dumps(hashes))]

    def load(key: int) -> Mapping[str, Samples]:
        with suppress(ValueError):  # One damaged trip must not block all others.
            return read_signals(database, key) or {}
        return {}

    if not database.read("SELECT 1 FROM landmarks LIMIT 1"):
        return {}
    return overlap.find_copies(samples, look_up, load)


def link_copies(database: Database, key: int, others: list[int]) -> None:
    pairs = [pair for other in others if other != key for pair in ((key, other), (other, key))]
    database.write_many("INSERT OR IGNORE INTO overlaps VALUES (?, ?)", pairs)


def _column(clock: int, values: NDArray[np.float32]) -> _Column:
    bits, ranks = np.unique(_in_order(values.view(np.int32)), return_inverse=True)
    table = _compressed(_in_order(bits).view(np.float32))
    ranked = _Column(clock, _compressed(ranks.astype(np.int32)), table)
    plain = _compressed(values)
    return ranked if len(ranked.values) + len(table) < len(plain) else _Column(clock, plain)


def _in_order(bits: NDArray[np.int32]) -> NDArray[np.int32]:
    """Floats' bits as integers that sort as the floats do, and back. NaN and -0 survive."""
    return bits ^ ((bits >> 31) & 0x7FFFFFFF)


def _compressed(numbers: NDArray[Any]) -> bytes:
    return bytes(standalone.simple_compress(np.ascontiguousarray(numbers), ChunkConfig()))


def _decompressed(data: bytes, dtype: type) -> NDArray[Any]:
    numbers = standalone.simple_decompress(data)
    return np.empty(0, dtype) if numbers is None else np.asarray(numbers, dtype)


def _checksum(body: bytes | memoryview) -> bytes:
    """Finds damage inside a value, which SQLite cannot see."""
    return zlib.crc32(body).to_bytes(4)
