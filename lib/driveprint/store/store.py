"""The source records: trips, who drove them, their labels, groups and each app's settings."""

import json
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import msgspec
from msgspec.structs import replace

from driveprint.apps.base import Label
from driveprint.apps.identity import Identity
from driveprint.codec import decode
from driveprint.errors import ProfileError
from driveprint.home import home_folder
from driveprint.names import name_key
from driveprint.recordings import overlap
from driveprint.recordings.recording import MICROSECONDS
from driveprint.recordings.segmenting import driving_seconds
from driveprint.recordings.trip import SignalBlock, Trip, TripInfo, digest
from driveprint.store import migration, signals
from driveprint.store.database import DAMAGED, Database, in_memory
from driveprint.store.schema import SHORT_TRIP, description_columns

STORE_FILE = "profiles.sqlite"
_SHORTEST_ID = 4
_LONGEST_TRIP_S = 24 * 3600

Role = Literal["driver", "reference"]
"""A driver is named in decisions. The reference population only shows how other people drive."""

AMONG = "IN (SELECT value FROM json_each(?))"
CONFIRMED_IN = f"""key IN (SELECT key FROM trips INDEXED BY trips_by_vehicle_and_confirmation
WHERE vehicle {AMONG} AND confirmed = 1)"""
_GROUP = """SELECT vehicle FROM groups
WHERE first_member = (SELECT first_member FROM groups WHERE vehicle = ?) ORDER BY vehicle"""


@dataclass(frozen=True)
class StoredTrip:
    key: int
    info: TripInfo
    """Its `driver` is the person, unless they belong to the reference population."""
    digest: str
    person: str | None
    role: Role | None
    duration_us: int
    driving_s: float
    added_at: float
    under_way_until: float | None
    is_kept: bool
    """A user added it, so it stays whole even if nobody confirms it."""
    has_signals: bool
    """False once only its result is left."""
    labels: tuple[Label, ...]
    overlaps: frozenset[int]
    """The keys of the other stored trips that hold some of its driving."""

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
        return self.person if self.role == "reference" else None

    @property
    def is_confirmed(self) -> bool:
        return bool(self.person or self.labels)

    @property
    def under_way(self) -> bool:
        return (self.under_way_until or 0) > time.time()

    @property
    def teaches(self) -> bool:
        """A name on a trip that is too short, or has lost its signals, serves only the journal."""
        is_long = self.driving_s >= Identity.MIN_DRIVING_S
        return self.has_signals and bool(self.labels or (self.person and is_long))


class Copy(NamedTuple):
    """A stored trip that holds the same driving as a given one."""

    trip: StoredTrip
    start_us: int
    """Where the stored trip starts, in the time of the given one."""


def distinct(
    trips: Sequence[StoredTrip], prefer: Callable[[StoredTrip], bool] = lambda t: bool(t.person)
) -> list[StoredTrip]:
    """Each driving once. Of overlapping trips a preferred one stays, and else the longest."""
    left_out: set[int] = set()
    for trip in sorted(
        (trip for trip in trips if trip.overlaps),
        key=lambda t: (not prefer(t), -round(t.duration_s), -len(t.info.signals), t.key),
    ):
        if trip.key not in left_out:
            left_out |= trip.overlaps
    return [trip for trip in trips if trip.key not in left_out]


class Store:
    """One home's records. Only the modules of this package may use its `database`."""

    def __init__(self, home: Path) -> None:
        self.path = home / STORE_FILE
        self.database = Database(self.path, migration.convert)
        self._confirmed: tuple[int, list[StoredTrip]] = 0, []

    @classmethod
    def in_memory(cls) -> Self:
        """An empty store that writes nothing to disk."""
        store = cls(Path())
        store.database = Database(store.path, migration.convert, in_memory())
        return store

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.database.close()

    def transaction(self) -> AbstractContextManager[None]:
        """All of the changes inside, or none."""
        return self.database.transaction()

    def revision(self) -> int:
        """Differs from an earlier value if any process has changed a confirmed trip or a group."""
        return sum(revision for (revision,) in self.database.read("SELECT revision FROM counters"))

    def erasures(self) -> int:
        """How often something was erased or renamed."""
        return sum(count for (count,) in self.database.read("SELECT erasures FROM counters"))

    def check_writable(self) -> None:
        """Raise `UnwritableError` now, before work is done whose result could not be stored."""
        self.database.write("UPDATE counters SET writes = writes + 1")

    def trips(
        self, vehicle: str | None = None, *, confirmed: bool | None = None
    ) -> list[StoredTrip]:
        """In the order of their arrival; of every vehicle unless one is named."""
        given = {"vehicle = ?": vehicle, "confirmed = ?": confirmed}
        chosen = {condition: value for condition, value in given.items() if value is not None}
        return self.select(" AND ".join(chosen) or "1", *chosen.values())

    def confirmed(self) -> list[StoredTrip]:
        """Every trip that has a person or labels, copies included."""
        if self._confirmed[0] != (revision := self.revision()):
            self._confirmed = revision, self.select("confirmed = 1")
        return self._confirmed[1]

    def confirmed_in(self, vehicles: Sequence[str]) -> list[StoredTrip]:
        """Those of `confirmed` that were driven in some vehicles."""
        return self.select(CONFIRMED_IN, json.dumps(vehicles))

    def confirmed_in_group(self, vehicle: str) -> list[StoredTrip]:
        """What a vehicle's models learn from: each driving of its group once."""
        return distinct([trip for trip in self.confirmed_in(self.group(vehicle)) if trip.teaches])

    def by_keys(self, keys: Iterable[int]) -> list[StoredTrip]:
        return self.select(f"key {AMONG}", json.dumps(list(keys)))

    def refreshed(self, trip: StoredTrip) -> StoredTrip:
        return self.select("key = ?", trip.key)[0]

    def with_id(self, trip_id: str) -> list[Copy]:
        """The trips that have this id or digest, and those into which such a trip was merged."""
        aliases = self.database.read("SELECT trip, start_us FROM aliases WHERE id = ?", trip_id)
        starts = {key: -start_us for key, start_us in aliases}
        own = self.select("id = ?1 OR digest = ?1", trip_id)
        merged = self.by_keys(starts.keys() - {trip.key for trip in own}) if starts else []
        return [*(Copy(t, 0) for t in own), *(Copy(t, starts[t.key]) for t in merged)]

    def find(self, vehicle: str, trip_id: str) -> StoredTrip | None:
        return next((t for t, _ in self.with_id(trip_id) if t.info.vehicle == vehicle), None)

    def find_all(self, ids: Sequence[str], vehicle: str | None) -> list[StoredTrip]:
        """The trips that a user means by ids or their beginnings, in one vehicle or in any."""
        found = {}
        for given in ids:
            start = given.strip().casefold()
            matches = [trip for trip, _ in self.with_id(start)]
            if not matches and len(start) >= _SHORTEST_ID:
                matches = self.select("id BETWEEN ? AND ?", start, start + "\U0010ffff")
            matches = [trip for trip in matches if vehicle in (None, trip.info.vehicle)]
            if not matches:
                raise ProfileError(
                    f"no stored trip has the id {given!r}; see `driveprint trips list`"
                )
            if len(vehicles := {trip.info.vehicle: trip for trip in matches}) < len(matches):
                raise ProfileError(f"several trips' ids begin with {given!r}; give the whole id")
            if len(matches) > 1:
                places = " and ".join(vehicles)
                raise ProfileError(f"trip {given} is stored in {places}; say which with --vehicle")
            found[matches[0].key] = matches[0]
        return list(found.values())

    def copies(self, trip: Trip) -> list[Copy]:
        """The stored trips that hold some of the same driving, in whichever vehicles."""
        same = self.with_id(digest(trip.signals.samples))
        known = {copy.trip.key for copy in same if copy.trip.has_signals}
        starts = signals.find_copies(self.database, trip.signals.samples, but=known)
        found = {each.key: Copy(each, starts[each.key]) for each in self.by_keys(starts)}
        if not (found or known) and (start := trip.info.local_start):
            found = {copy.trip.key: copy for copy in self._results_at(trip, start.timestamp())}
        found |= {stored.key: Copy(stored, 0) for stored in self._beginnings_of(trip)}
        found |= {copy.trip.key: copy for copy in same}
        return list(found.values())

    def load(self, stored: StoredTrip) -> Trip:
        try:
            samples = signals.read_signals(self.database, stored.key)
        except ValueError:
            raise ProfileError(
                f"{self.path}: trip {stored.info.id} is damaged; restore a backup, or "
                f"run `driveprint trips remove {stored.info.id}`"
            ) from None
        if not stored.has_signals:
            raise ProfileError(f"trip {stored.info.id} has only its result left, and no signals")
        if samples is None:
            raise ProfileError(f"trip {stored.info.id} was removed meanwhile; try again")
        whole = SignalBlock(0, 2**62, dict(samples))  # A trip under way may have grown since.
        return Trip(stored.info, whole.between(0, stored.duration_us))

    def put(self, trip: Trip, instead_of: StoredTrip | None = None) -> StoredTrip:
        """Write a trip as it is; `merging.add_trip` looks for copies first.

        In the place of another, it keeps that one's key, person and labels.
        """
        now = time.time()
        columns = description_columns(trip.info, now) | {
            "digest": digest(trip.signals.samples),
            "duration_us": trip.signals.until_us,
            "driving_s": driving_seconds(trip.signals),
            "added_at": now,
            "under_way_until": None,
        }
        with self.transaction():
            if instead_of:
                key = instead_of.key
                if not columns["day"]:
                    del columns["began_at"]  # It keeps its place in the list.
                changes = ", ".join(f"{name} = ?" for name in columns)
                update = f"UPDATE trips SET {changes} WHERE key = ?"
                self.database.write(update, *columns.values(), key)
            else:
                key = self.database.insert("trips", columns)
            signals.write_signals(self.database, key, trip.signals.samples)
            return self.by_keys([key])[0]

    def set_person(self, trip: StoredTrip, name: str | None, role: Role = "driver") -> None:
        """A trip whose person is taken away waits its full time for another."""
        with self.transaction():
            self.database.write(
                "UPDATE trips SET person = ?, person_key = ?, role = ?, added_at = ? WHERE key = ?",
                *((name, name_key(name), role) if name else (None, None, None)),
                *(trip.added_at if name else time.time(), trip.key),
            )
            self._note_confirmation(trip)

    def set_labels(self, trip: StoredTrip, app: str, labels: Sequence[Label]) -> None:
        with self.transaction():
            self.database.write("DELETE FROM labels WHERE trip = ? AND app = ?", trip.key, app)
            rows = ((trip.key, app, label.start_s, label.end_s, label.value) for label in labels)
            self.database.write_many("REPLACE INTO labels VALUES (?, ?, ?, ?, ?)", rows)
            self._note_confirmation(trip)

    def group(self, vehicle: str) -> list[str]:
        """The vehicle and those declared to be like it, in alphabetical order."""
        return [member for (member,) in self.database.read(_GROUP, vehicle)] or [vehicle]

    def with_groups(self, vehicles: Collection[str]) -> set[str]:
        return {member for vehicle in set(vehicles) for member in self.group(vehicle)}

    def settings(self, vehicle: str) -> dict[str, dict[str, Any]]:
        rows = self.database.read("SELECT app, settings FROM settings WHERE vehicle = ?", vehicle)
        return {app: json.loads(settings) for app, settings in rows}

    def set_settings(self, vehicle: str, app: str, settings: Mapping[str, Any]) -> None:
        if settings:
            text = json.dumps(settings)
            self.database.write("REPLACE INTO settings VALUES (?, ?, ?)", vehicle, app, text)
        else:
            self.database.write("DELETE FROM settings WHERE vehicle = ? AND app = ?", vehicle, app)

    def select(self, condition: str, *values: object) -> list[StoredTrip]:
        """The trips that meet an SQL condition. For this package only."""
        rows = self.database.read(f"SELECT * FROM trips WHERE {condition} ORDER BY key", *values)
        if not rows:
            return []
        keys = json.dumps([row["key"] for row in rows])
        labels: dict[int, list[Label]] = {}
        for key, *label in self.database.read(
            f"SELECT * FROM labels WHERE trip {AMONG} ORDER BY trip, app, start_s", keys
        ):
            labels.setdefault(key, []).append(Label(*label))
        overlaps: dict[int, set[int]] = {}
        for key, other in self.database.read(f"SELECT * FROM overlaps WHERE trip {AMONG}", keys):
            overlaps.setdefault(key, set()).add(other)
        return [
            StoredTrip(
                row["key"],
                self._info(row["info"], row["person"] if row["role"] == "driver" else None),
                *(row["digest"], row["person"], row["role"], row["duration_us"]),
                *(row["driving_s"], row["added_at"], row["under_way_until"]),
                *(bool(row["kept"]), bool(row["has_signals"])),
                tuple(labels.get(row["key"], ())),
                frozenset(overlaps.get(row["key"], ())),
            )
            for row in rows
        ]

    def _beginnings_of(self, trip: Trip) -> Iterator[StoredTrip]:
        """What was stored of the same file before it grew, if that was too short for landmarks."""
        info = trip.info
        for stored in self.select(f"{SHORT_TRIP} AND vehicle = ? AND has_signals", info.vehicle):
            is_same_file = info.recording and info.recording == stored.info.recording
            if is_same_file and info.offset_us == stored.info.offset_us:
                with suppress(ProfileError):
                    if overlap.begins_with(trip, self.load(stored)):
                        yield stored

    def _results_at(self, trip: Trip, start: float) -> Iterator[Copy]:
        """Trips without signals can only be matched by their vehicle and time."""
        end = start + trip.duration_s
        for stored in self.select(
            "vehicle = ? AND began_at BETWEEN ? AND ? AND day NOTNULL AND NOT has_signals",
            *(trip.info.vehicle, start - _LONGEST_TRIP_S, end),
        ):
            lead_s = (stored.info.local_start or datetime.min).timestamp() - start
            shared_s = min(trip.duration_s, lead_s + stored.duration_s) - max(0, lead_s)
            if shared_s > min(trip.duration_s, stored.duration_s) / 2:
                yield Copy(stored, round(lead_s * MICROSECONDS))

    def _note_confirmation(self, trip: StoredTrip) -> None:
        self.database.write(
            "UPDATE trips SET confirmed = person NOTNULL"
            " OR EXISTS (SELECT 1 FROM labels WHERE trip = key) WHERE key = ?",
            trip.key,
        )

    def _info(self, packed: bytes, driver: str | None) -> TripInfo:
        try:
            return replace(decode(packed, TripInfo), driver=driver)
        except (ValueError, TypeError, msgspec.DecodeError):
            raise ProfileError(f"{self.path}: {DAMAGED}") from None


def open_store(home: str | Path | None = None) -> Store:
    """The store of a home; by default, of the user's."""
    return Store(home_folder(home))
