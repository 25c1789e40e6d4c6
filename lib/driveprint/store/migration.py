"""Converts a store of format 1.

That format kept each signal under zlib, and marked the reference population by a label. It also
took copies of one drive for separate trips, and names that differ invisibly for separate people.
"""

import json
import zlib

import msgspec

from driveprint.codec import decode
from driveprint.errors import ProfileError
from driveprint.names import name_key, visible
from driveprint.progress import progress
from driveprint.recordings.recording import Samples
from driveprint.recordings.trip import TripInfo
from driveprint.store.database import DAMAGED, Database
from driveprint.store.schema import description_columns
from driveprint.store.signals import find_copies, link_copies, write_signals

_REFERENCE_LABEL = "identity"
_UNCHANGED_COLUMNS = ("key", "digest", "duration_us", "driving_s", "added_at")
_TRIPS = f"""
SELECT *, (SELECT value FROM labels WHERE trip = key AND app = '{_REFERENCE_LABEL}') AS reference
FROM trips ORDER BY key
"""
# Two spellings of one person may have had different roles, which one vehicle cannot hold.
_ONE_ROLE = """
UPDATE trips SET role = 'driver' WHERE role = 'reference'
AND (person_key, vehicle) IN (SELECT person_key, vehicle FROM trips WHERE role = 'driver')
"""


def convert(old: Database, new: Database) -> None:
    old.check()
    with new.transaction():
        spellings = _copy_trips(old, new)
        labels = old.read("SELECT * FROM labels WHERE app != ?", _REFERENCE_LABEL)
        new.write_many("INSERT INTO labels VALUES (?, ?, ?, ?, ?)", labels)
        new.write("UPDATE trips SET confirmed = person NOTNULL OR key IN (SELECT trip FROM labels)")
        new.write(_ONE_ROLE)
        for vehicle, app, text in old.read("SELECT * FROM settings"):
            for before, after in spellings.items():
                text = text.replace(json.dumps(before), json.dumps(after))
            new.write("INSERT OR IGNORE INTO settings VALUES (?, ?, ?)", _name(vehicle), app, text)
        groups = [tuple(map(_name, row)) for row in old.read("SELECT * FROM groups")]
        new.write_many("INSERT OR IGNORE INTO groups VALUES (?, ?)", groups)
        keys = old.read("SELECT key, digest FROM trips ORDER BY key")
        for key, digest in progress(keys, "Upgrading the store", len(keys)):
            _copy_signals(old, new, key, digest)


def _copy_trips(old: Database, new: Database) -> dict[str, str]:
    """Returns the name under which each earlier spelling is now stored."""
    people: dict[str, str] = {}
    spellings: dict[str, str] = {}
    for row in old.read(_TRIPS):
        vehicle, person, key, role = _name(row["vehicle"]), None, None, None
        if given := row["driver"] or row["reference"]:
            key, role = name_key(_name(given)), "driver" if row["driver"] else "reference"
            person = spellings[given] = people.setdefault(key, _name(given))
        try:
            info = msgspec.structs.replace(decode(row["info"], TripInfo), vehicle=vehicle)
        except (ValueError, TypeError, msgspec.DecodeError):
            raise ProfileError(f"{old.path}: {DAMAGED}") from None
        copied = {name: row[name] for name in _UNCHANGED_COLUMNS}
        named = {"person": person, "person_key": key, "role": role}
        new.insert("trips", copied | named | description_columns(info, row["added_at"]))
    return spellings


def _copy_signals(old: Database, new: Database, key: int, digest: str) -> None:
    """Copies are linked and not merged, so that everything that was stored is still there."""
    rows = old.read("SELECT signal, samples FROM samples WHERE trip = ?", key)
    try:
        samples = {name: decode(zlib.decompress(data), Samples) for name, data in rows}
    except zlib.error:
        new.write("INSERT INTO signals VALUES (?, x'')", key)  # It stays damaged, and says so.
        return
    identical = [other for (other,) in new.read("SELECT key FROM trips WHERE digest = ?", digest)]
    link_copies(new, key, [*identical, *find_copies(new, samples)])
    write_signals(new, key, samples)


def _name(stored: str) -> str:
    return visible(stored) or "unnamed"
