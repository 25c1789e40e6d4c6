"""Erasing trips and people, so that nothing in the store tells that they were ever there."""

import json
import re
import time
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec.structs import replace

from driveprint.apps.registry import app_classes
from driveprint.codec import content_id, encode
from driveprint.errors import ProfileError
from driveprint.events import Event
from driveprint.names import FORGOTTEN, name_key
from driveprint.recordings.trip import TripInfo
from driveprint.store import results
from driveprint.store.enrolment import known_spelling, not_enrolled, trips_of_person
from driveprint.store.journal import enrolment_stamp
from driveprint.store.outbox import Outbox
from driveprint.store.store import Store, StoredTrip

_LONGEST_TRIP_S = 24 * 3600
_SHORTEST_INSIDE_WORDS = 3
"""In bytes, so that one character is enough in a script that has no spaces."""
_MARK = "\0"
"""No name can be this, so it marks where one stood."""


@dataclass(frozen=True)
class Forgotten:
    driver: str
    trips: int
    unconfirmed_trips: int
    """Those that went too, since they may have been this person's."""
    vehicles_named: list[str]
    """Vehicles that seem to be named after the person, and stay since they are still in use."""
    emptied_settings: list[str]
    """The lists in which this was the only name, and which now admit nobody."""


def forget_driver(store: Store, name: str) -> Forgotten:
    """Erase a driver, or a person of the reference population, from every vehicle."""
    sweep(store)  # In case the last attempt got no further than this.
    with store.database.amendment():
        own, name = trips_of_person(store, name), known_spelling(store, name)
        if not own:
            raise not_enrolled(name)
        doubtful = _perhaps_theirs(store, name, own)
        erase_trips(store, [*own, *doubtful])
        _blank_sources(store, name)
        emptied = replace_mentions(store, name, None)
        vehicles = _vehicles_named(store, name, own)
    try:
        sweep(store)
    except ProfileError:
        raise ProfileError(
            f"{name} is forgotten, but {store.path} could not be written anew and may "
            "hold remnants; free as much space as it takes, and run this command again"
        ) from None
    return Forgotten(name, len(own), len(doubtful), vehicles, emptied)


def erase_trips(store: Store, trips: Sequence[StoredTrip]) -> None:
    """Delete trips, their summaries and the models that learned from them. `sweep` must follow."""
    with store.transaction():
        unlearn(store, trips)
        for trip in trips:
            Outbox(store).erase_trip(trip.info.vehicle, trip.info.id)
            if trip.under_way:
                discard_under_way(store, trip.info)
        store.database.write_many("DELETE FROM trips WHERE key = ?", ([t.key] for t in trips))
        drop_unused_names(store, trips)


def drop_unused_names(store: Store, trips: Sequence[StoredTrip]) -> None:
    """Take the former people of these trips out of the journal, if they have no trip left."""
    for name in {trip.person for trip in trips if trip.person}:
        if not store.database.read("SELECT 1 FROM trips WHERE person_key = ?", name_key(name)):
            results.replace_name(store.database, name, None)
            _replace_in_events(store, name, None)


def discard_under_way(store: Store, trip: TripInfo) -> None:
    """See to it that the rest of a trip under way is never stored."""
    until = time.time() + _LONGEST_TRIP_S
    store.database.write("REPLACE INTO erased_under_way VALUES (?, ?)", _hash(trip), until)


def unlearn(store: Store, trips: Sequence[StoredTrip]) -> None:
    """Delete the models that learned from these trips' vehicles. Summaries name nobody."""
    store.database.check()
    store.database.write(
        "DELETE FROM models WHERE EXISTS (SELECT 1 FROM json_each(vehicles)"
        " WHERE value IN (SELECT value FROM json_each(?)))",
        json.dumps([trip.info.vehicle for trip in trips if trip.is_confirmed]),
    )
    store.database.write("UPDATE counters SET erasures = erasures + 1")


def sweep(store: Store) -> None:
    """Write the file anew if anything was erased since it last was. Not in a transaction.

    SQLite zeroes what it deletes, but not the copies that it left when it moved a row earlier.
    """
    for (count,) in store.database.read("SELECT erasures FROM counters WHERE swept < erasures"):
        store.database.write("VACUUM")
        store.database.write("UPDATE counters SET swept = ?", count)


def was_erased_under_way(store: Store, trip: TripInfo, *, ended: bool) -> bool:
    """Whether an earlier part of a trip was erased. Once it has `ended`, that is not remembered."""
    found = bool(store.database.read("SELECT 1 FROM erased_under_way WHERE hash = ?", _hash(trip)))
    if found and ended:
        store.database.write("DELETE FROM erased_under_way WHERE hash = ?", _hash(trip))
    return found


def replace_mentions(store: Store, old: str, new: str | None) -> list[str]:
    """Change a name in the apps' settings, or with None remove each entry that holds it.

    An empty list often means "everybody", so one that loses its last name gets a placeholder.
    Returns those settings.
    """
    _replace_in_events(store, old, new)
    emptied = []
    for vehicle, app, text in store.database.read("SELECT * FROM settings"):
        settings = json.loads(text)
        for key, value in list(settings.items()):
            marked = with_name_replaced(value, old, _MARK)
            # A driver may be called "paper", which is also a preset and no mention of them.
            if marked != value and _accepts(app, {**settings, key: marked}):
                settings[key] = with_name_replaced(marked, _MARK, new)
                if settings[key] is None:
                    del settings[key]
                elif settings[key] == []:
                    settings[key] = [FORGOTTEN]
                    emptied.append(f"{app} {key} of vehicle {vehicle}")
        store.set_settings(vehicle, app, settings)
    return emptied


def with_name_replaced(value: Any, old: str, new: str | None) -> Any:
    """A JSON value with `new` wherever a string is the name `old`. None drops such entries."""
    key = name_key(old)

    def is_name(part: Any) -> bool:
        return isinstance(part, str) and name_key(part) == key

    def replaced(part: Any) -> Any:
        if isinstance(part, dict):
            pairs = (pair for pair in part.items() if new or not any(map(is_name, pair)))
            return {replaced(name): replaced(inner) for name, inner in pairs}
        if isinstance(part, list):
            return [replaced(inner) for inner in part if new or not is_name(inner)]
        return new if is_name(part) else part

    return replaced(value)


def name_finder(name: str, *, inside_words: bool = True) -> Callable[[str], bool]:
    """Finds any word of a name as paths spell it: Zoë Smith in `logs/zoe2.csv` or `SMITH_1`."""
    words = re.findall(r"[^\W_]+", _plain(name)) or [_plain(name)]
    telling = [re.escape(word) for word in words if len(word.encode()) >= _SHORTEST_INSIDE_WORDS]
    spellings = "|".join([*telling, r"[\W_]*".join(map(re.escape, words))])
    alone = rf"(?<![^\W\d_])(?:{spellings})(?![^\W\d_])"
    pattern = re.compile("|".join([*telling, alone]) if inside_words else alone)
    return lambda text: pattern.search(_plain(text)) is not None


def _replace_in_events(store: Store, old: str, new: str | None) -> None:
    def changed(event: Event) -> Event:
        if (value := with_name_replaced(event.value, old, new)) == event.value:
            return event
        return replace(event, value=value, text=event.text.replace(old, new or "Somebody"))

    Outbox(store).rewrite(changed)


def _plain(text: str) -> str:
    letters = unicodedata.normalize("NFKD", name_key(text))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def _hash(trip: TripInfo) -> str:
    return content_id(encode((trip.vehicle, trip.id)))


def _perhaps_theirs(store: Store, name: str, own: list[StoredTrip]) -> list[StoredTrip]:
    """Nameless copies of their trips, and what is not known to be another's where they drive."""
    copies = {key for trip in own for key in trip.overlaps}
    holds_name = name_finder(name, inside_words=False)
    vehicles = store.with_groups([trip.info.vehicle for trip in own])
    stamps = {vehicle: enrolment_stamp(store, vehicle) for vehicle in vehicles}
    query = "SELECT trip, stamp, inferred_key, is_stranger FROM results"
    verdicts = {key: verdict for key, *verdict in store.database.read(query)}
    alarmed = {key for (key,) in store.database.read("SELECT trip FROM alarms")}

    def is_doubtful(trip: StoredTrip) -> bool:
        stamp, inferred, is_stranger = verdicts.get(trip.key, (None, None, False))
        if trip.key in copies or (inferred == name_key(name) and not trip.labels):
            return True
        # Somebody may have been a stranger only because they had not enrolled yet.
        is_stranger = is_stranger and stamp == stamps.get(trip.info.vehicle)
        if trip.labels or inferred or is_stranger or trip.key in alarmed:
            return False
        # A path is too weak a sign to erase what a user has added: Leon is also a model of car.
        is_named_after = not trip.is_kept and holds_name(trip.info.recording)
        return is_named_after or (trip.info.vehicle in vehicles and not trip.under_way)

    return list(filter(is_doubtful, store.select("person IS NULL")))


def _blank_sources(store: Store, name: str) -> None:
    """Drop the paths and column names, of anybody's trips, that hold a name."""
    holds_name, database = name_finder(name), store.database
    for trip in store.trips():
        signals = {
            signal: replace(origin, source=signal) if holds_name(origin.source) else origin
            for signal, origin in trip.info.signals.items()
        }
        recording = "" if holds_name(trip.info.recording) else trip.info.recording
        if (info := replace(trip.info, signals=signals, recording=recording)) != trip.info:
            packed = encode(replace(info, driver=None))
            database.write("UPDATE trips SET info = ? WHERE key = ?", packed, trip.key)
            # An app may have put the trip's description into its summary.
            database.write("DELETE FROM summaries WHERE trip = ?", trip.key)


def _vehicles_named(store: Store, name: str, own: list[StoredTrip]) -> list[str]:
    """Those that stay. One that was theirs alone goes with its settings."""
    holds_name = name_finder(name)
    for vehicle in filter(holds_name, {trip.info.vehicle for trip in own}):
        if store.group(vehicle) == [vehicle] and not store.trips(vehicle):
            store.database.write("DELETE FROM settings WHERE vehicle = ?", vehicle)
            Outbox(store).erase_vehicle(vehicle)
    rows = store.database.read(
        "SELECT vehicle FROM trips UNION SELECT vehicle FROM settings"
        " UNION SELECT vehicle FROM groups UNION SELECT vehicle FROM events"
    )
    return [vehicle for (vehicle,) in rows if holds_name(vehicle)]


def _accepts(app: str, settings: dict[str, Any]) -> bool:
    try:
        if app in app_classes():
            msgspec.convert(settings, app_classes()[app].Settings, strict=False)
    except msgspec.ValidationError:
        return False
    return True
