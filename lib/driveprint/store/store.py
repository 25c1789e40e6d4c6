"""The source records: trips, who drove them, their labels, and each app's settings."""

import json
import time
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import msgspec

from driveprint.apps.base import Label
from driveprint.codec import decode, encode
from driveprint.errors import ProfileError
from driveprint.home import home_folder
from driveprint.recordings.recording import MICROSECONDS, Samples
from driveprint.recordings.segmenting import driving_seconds
from driveprint.recordings.trip import SignalBlock, Trip, TripInfo, digest
from driveprint.store.database import DAMAGED, Database

STORE_FILE = "profiles.sqlite"
UNCONFIRMED_KEPT_S = 7 * 24 * 3600

_CONFIRMED = "(driver IS NOT NULL OR key IN (SELECT trip FROM labels))"
_GROUP = (
    "SELECT vehicle FROM groups"
    " WHERE first_member = (SELECT first_member FROM groups WHERE vehicle = ?)"
)


@dataclass(frozen=True)
class StoredTrip:
    key: int
    info: TripInfo
    digest: str
    duration_us: int
    driving_s: float
    added_at: float
    labels: tuple[Label, ...]

    @property
    def duration_s(self) -> float:
        return self.duration_us / MICROSECONDS

    @property
    def source(self) -> str:
        """For messages: its file, or its id if it has none."""
        return self.info.recording or f"trip {self.info.id}"

    @property
    def reference(self) -> str | None:
        """Who drove it, if it belongs to the reference population."""
        return next((str(label.value) for label in self.labels if label.app == "identity"), None)

    @property
    def person(self) -> str | None:
        return self.info.driver or self.reference

    @property
    def expires_at(self) -> float | None:
        return None if self.info.driver or self.labels else self.added_at + UNCONFIRMED_KEPT_S


class Store:
    def __init__(self, home: Path) -> None:
        self.database = Database(home / STORE_FILE)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()

    def trips(self, vehicle: str | None = None, *, confirmed: bool = False) -> list[StoredTrip]:
        """In the order of their arrival; of every vehicle unless one is named."""
        wanted = _CONFIRMED if confirmed else "1"
        if vehicle is None:
            return self._select(wanted)
        return self._select(f"vehicle = ? AND {wanted}", vehicle)

    def group(self, vehicle: str) -> list[str]:
        """The vehicle and those declared to be like it, in alphabetical order."""
        return sorted(member for (member,) in self.database.read(_GROUP, vehicle)) or [vehicle]

    def first_in_group(self, vehicle: str) -> str:
        rows = self.database.read("SELECT first_member FROM groups WHERE vehicle = ?", vehicle)
        return str(rows[0]["first_member"]) if rows else vehicle

    def confirmed_in_group(self, vehicle: str) -> list[StoredTrip]:
        """What a vehicle's models learn from. A trip stored in two of its group counts once."""
        own = self._select(f"vehicle IN (SELECT ? UNION {_GROUP}) AND {_CONFIRMED}", *[vehicle] * 2)
        by_worth = sorted(own, key=lambda t: (bool(t.info.driver), len(t.labels), t.info.vehicle))
        return sorted({trip.digest: trip for trip in by_worth}.values(), key=lambda trip: trip.key)

    def copies(self, content_digest: str) -> list[StoredTrip]:
        """The same trip, in whichever vehicles it is stored."""
        return self._select("digest = ?", content_digest)

    def load(self, stored: StoredTrip) -> Trip:
        rows = self.database.read("SELECT signal, samples FROM samples WHERE trip = ?", stored.key)
        if not rows:
            raise ProfileError(f"trip {stored.info.id} was removed meanwhile; try again")
        try:
            samples = {name: decode(zlib.decompress(data), Samples) for name, data in rows}
        except zlib.error:
            raise ProfileError(
                f"{self.database.path}: trip {stored.info.id} is damaged; restore a backup, or "
                f"run `driveprint trips remove {stored.info.id}`"
            ) from None
        return Trip(stored.info, SignalBlock(0, stored.duration_us, samples))

    def add(self, trip: Trip) -> StoredTrip:
        """Keep a trip, unconfirmed. If its vehicle has it already, that one is returned."""
        content, info = (
            digest(trip.signals.samples),
            msgspec.structs.replace(trip.info, driver=None),
        )
        with self.database.transaction():
            held = self._select("digest = ? AND vehicle = ?", content, info.vehicle)
            if held:
                return held[0]
            key = self.database.write(
                "INSERT INTO trips VALUES (NULL, ?, ?, ?, NULL, ?, ?, ?, ?)",
                *(info.vehicle, info.id, content, encode(info), trip.signals.until_us),
                *(driving_seconds(trip.signals), time.time()),
            ).lastrowid
            for name, samples in trip.signals.samples.items():
                # zlib's checksum finds damage that SQLite cannot see.
                packed = zlib.compress(encode(samples), level=1)
                self.database.write("INSERT INTO samples VALUES (?, ?, ?)", key, name, packed)
            return self._select("key = ?", key)[0]

    def set_driver(self, trip: StoredTrip, driver: str | None) -> None:
        """A trip whose driver is taken away waits its full time for another."""
        self.database.write("UPDATE trips SET driver = ? WHERE key = ?", driver, trip.key)
        if driver is None:
            self.database.write(
                "UPDATE trips SET added_at = ? WHERE key = ?", time.time(), trip.key
            )

    def set_info(self, trip: StoredTrip, info: TripInfo) -> None:
        packed = encode(msgspec.structs.replace(info, driver=None))
        self.database.write("UPDATE trips SET info = ? WHERE key = ?", packed, trip.key)

    def set_labels(self, trip: StoredTrip, app: str, labels: Sequence[Label]) -> None:
        with self.database.transaction():
            self.database.write("DELETE FROM labels WHERE trip = ? AND app = ?", trip.key, app)
            for label in labels:
                self.database.write(
                    "INSERT OR REPLACE INTO labels VALUES (?, ?, ?, ?, ?)",
                    *(trip.key, app, label.start_s, label.end_s, label.value),
                )

    def erase(self, trips: Sequence[StoredTrip] = ()) -> None:
        """Remove trips, and every model, since any may have learned from them."""
        with self.database.transaction():
            for trip in trips:
                self.database.write("DELETE FROM trips WHERE key = ?", trip.key)
            self.database.write("DELETE FROM models")
            self.database.write("UPDATE erasures SET count = count + 1")

    def sweep(self) -> None:
        """Write the file anew if anything was erased since it last was. Not in a transaction.

        SQLite zeroes what it deletes, but not the copies that it left when it moved a row earlier.
        """
        for (count,) in self.database.read("SELECT count FROM erasures WHERE swept < count"):
            self.database.write("VACUUM")
            self.database.write("UPDATE erasures SET swept = ?", count)

    def erasures(self) -> int:
        return sum(row["count"] for row in self.database.read("SELECT count FROM erasures"))

    def expire(self, now: float) -> None:
        """Drop the trips whose driver nobody confirmed in time."""
        overdue = f"FROM trips WHERE added_at < ? AND NOT {_CONFIRMED}"
        if self.database.read(f"SELECT 1 {overdue} LIMIT 1", now - UNCONFIRMED_KEPT_S):
            self.database.write(f"DELETE {overdue}", now - UNCONFIRMED_KEPT_S)

    def settings(self, vehicle: str) -> dict[str, dict[str, Any]]:
        rows = self.database.read("SELECT app, settings FROM settings WHERE vehicle = ?", vehicle)
        return {app: json.loads(settings) for app, settings in rows}

    def set_settings(self, vehicle: str, app: str, settings: Mapping[str, Any]) -> None:
        if settings:
            text = json.dumps(settings)
            self.database.write("REPLACE INTO settings VALUES (?, ?, ?)", vehicle, app, text)
        else:
            self.database.write("DELETE FROM settings WHERE vehicle = ? AND app = ?", vehicle, app)

    def _select(self, condition: str, *values: object) -> list[StoredTrip]:
        labels: dict[int, list[Label]] = {}
        for key, *label in self.database.read(
            f"SELECT * FROM labels WHERE trip IN (SELECT key FROM trips WHERE {condition})"
            " ORDER BY trip, app, start_s",
            *values,
        ):
            labels.setdefault(key, []).append(Label(*label))
        rows = self.database.read(f"SELECT * FROM trips WHERE {condition} ORDER BY key", *values)
        return [
            StoredTrip(
                row["key"],
                msgspec.structs.replace(self._info(row["info"]), driver=row["driver"]),
                row["digest"],
                row["duration_us"],
                row["driving_s"],
                row["added_at"],
                tuple(labels.get(row["key"], ())),
            )
            for row in rows
        ]

    def _info(self, packed: bytes) -> TripInfo:
        try:
            return decode(packed, TripInfo)
        except (ValueError, TypeError, msgspec.DecodeError):
            raise ProfileError(f"{self.database.path}: {DAMAGED}") from None


@contextmanager
def checked_store(home: str | Path | None) -> Iterator[Store]:
    """For a command that writes."""
    with Store(home_folder(home)) as store:
        store.database.check()
        yield store
