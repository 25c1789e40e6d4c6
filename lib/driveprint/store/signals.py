"""The stored samples of each trip: compressed without loss, and indexed to find copies.

Times and values go through pcodec, which models differences between numbers. Loggers round their
values, so most signals take few distinct ones, and are coded as ranks in a sorted table of them.
"""

import zlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray
from pcodec import ChunkConfig, DeltaSpec, ModeSpec, standalone

from driveprint.codec import decode, encode
from driveprint.recordings import overlap
from driveprint.recordings.recording import MICROSECONDS, Samples
from driveprint.recordings.trip import SignalBlock, join_blocks
from driveprint.store.database import Database

# Most hashes are not stored, which EXISTS finds in one search of the index instead of two.
_HITS = f"""
SELECT hash, trip, second FROM json_each(?) AS wanted CROSS JOIN landmarks
WHERE EXISTS (SELECT 1 FROM landmarks WHERE hash = wanted.value)
AND hash = wanted.value AND trip >= coalesce((
    SELECT trip FROM landmarks WHERE hash = wanted.value
    ORDER BY trip DESC LIMIT 1 OFFSET {overlap.MOST_HITS_OF_A_LANDMARK}), 0)
"""
_FEW_DISTINCT = 0.1
"""With a smaller share of distinct values, also trying the plain coding saved 1% on real logs."""
_SMALLEST = ChunkConfig()
# Twenty times as fast as the search for the smallest coding, and about half as large again.
_QUICK = ChunkConfig(2, mode_spec=ModeSpec.classic(), delta_spec=DeltaSpec.try_consecutive(1))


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


def pack(samples: Mapping[str, Samples], *, quick: bool = False) -> bytes:
    clocks: dict[bytes, int] = {}
    column = _quick_column if quick else _column
    columns = {
        name: column(clocks.setdefault(part.times_us.tobytes(), len(clocks)), part.values)
        for name, part in samples.items()
    }
    config = _QUICK if quick else _SMALLEST
    times = [_compressed(np.frombuffer(clock, np.int64), config) for clock in clocks]
    body = encode(_Packed(times, columns))
    return _checksum(body) + body


def write_signals(database: Database, key: int, samples: Mapping[str, Samples]) -> None:
    """Replace a trip's samples. Its summaries go with the old ones."""
    database.write("DELETE FROM signals WHERE trip = ?", key)
    database.write("INSERT INTO signals VALUES (?, ?)", key, pack(samples))
    rows = ((code, key, second) for code, second in overlap.landmarks(samples))
    database.write_many("INSERT INTO landmarks VALUES (?, ?, ?)", rows)


def append_signals(database: Database, key: int, block: SignalBlock, from_us: int) -> bytes:
    """Add a block's samples from `from_us` on to those of a trip, and return them packed.

    The earlier ones serve the landmarks that span the joint.
    """
    packed = pack(block.between(from_us, block.until_us).samples, quick=True)
    database.write("INSERT INTO appended_signals VALUES (?, ?)", key, packed)
    start_s = block.start_us // MICROSECONDS
    moved = {name: part.shifted(-start_s * MICROSECONDS) for name, part in block.samples.items()}
    rows = ((code, key, start_s + second) for code, second in overlap.landmarks(moved))
    database.write_many("INSERT OR IGNORE INTO landmarks VALUES (?, ?, ?)", rows)
    return packed


def read_signals(database: Database, key: int) -> Mapping[str, Samples] | None:
    rows = database.read(
        "SELECT data, 0 AS place FROM signals WHERE trip = ?1"
        " UNION ALL SELECT data, rowid FROM appended_signals WHERE trip = ?1 ORDER BY place",
        key,
    )
    parts = [PackedSignals(row["data"]) for row in rows]
    if len(parts) > 1:
        return join_blocks(SignalBlock(0, 0, part) for part in parts).samples
    return parts[0] if parts else None


def find_copies(
    database: Database, samples: Mapping[str, Samples], but: Collection[int] = ()
) -> dict[int, int]:
    """The keys of the trips that share driving with `samples`, and where in them each starts.

    The trips in `but` are not compared.
    """

    def look_up(hashes: list[int]) -> list[overlap.Hit]:
        rows = database.read(_HITS, msgspec.json.encode(hashes).decode())
        return [(code, trip, second) for code, trip, second in rows if trip not in but]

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
    if len(bits) < _FEW_DISTINCT * len(values):
        return ranked
    plain = _compressed(values)
    return ranked if len(ranked.values) + len(table) < len(plain) else _Column(clock, plain)


def _quick_column(clock: int, values: NDArray[np.float32]) -> _Column:
    return _Column(clock, _compressed(values, _QUICK))


def _in_order(bits: NDArray[np.int32]) -> NDArray[np.int32]:
    """Floats' bits as integers that sort as the floats do, and back. NaN and -0 survive."""
    return bits ^ ((bits >> 31) & 0x7FFFFFFF)


def _compressed(numbers: NDArray[Any], config: ChunkConfig = _SMALLEST) -> bytes:
    return bytes(standalone.simple_compress(np.ascontiguousarray(numbers), config))


def _decompressed(data: bytes, dtype: type) -> NDArray[Any]:
    numbers = standalone.simple_decompress(data)
    return np.empty(0, dtype) if numbers is None else np.asarray(numbers, dtype)


def _checksum(body: bytes | memoryview) -> bytes:
    """Finds damage inside a value, which SQLite cannot see."""
    return zlib.crc32(body).to_bytes(4)
