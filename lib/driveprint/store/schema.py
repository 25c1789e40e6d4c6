"""The tables of the store's current format. `migration` converts the earlier one."""

from msgspec.structs import replace

from driveprint.codec import encode
from driveprint.recordings.trip import TripInfo

FORMAT_VERSION = 2

SHORT_TRIP = "driving_s < 180"
_TRIP = "INTEGER NOT NULL REFERENCES trips ON DELETE CASCADE"
# Random, so that a change that was rolled back is never mistaken for a later one.
_REVISE = "BEGIN UPDATE counters SET revision = random(); END"

SCHEMA = f"""
CREATE TABLE trips (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    vehicle TEXT NOT NULL,
    id TEXT NOT NULL COLLATE NOCASE,
    digest TEXT NOT NULL,
    person TEXT,
    person_key TEXT,
    role TEXT CHECK (role IN ('driver', 'reference')),
    confirmed INTEGER NOT NULL DEFAULT 0, -- It has a person or labels.
    duration_us INTEGER NOT NULL,
    driving_s REAL NOT NULL,
    added_at REAL NOT NULL,
    under_way_until REAL, -- Set while more is expected: when to stop expecting it.
    kept INTEGER NOT NULL DEFAULT 0, -- A user added it, so it never expires.
    has_signals INTEGER NOT NULL DEFAULT 0,
    in_a_car INTEGER NOT NULL,
    began_at REAL NOT NULL, -- In Unix time; without a date, when it was first added.
    day TEXT, -- Its local date.
    info BLOB NOT NULL);
CREATE INDEX trips_by_vehicle ON trips (vehicle, began_at);
CREATE INDEX trips_by_time ON trips (began_at);
CREATE INDEX short_trips ON trips (vehicle) WHERE {SHORT_TRIP};
CREATE INDEX trips_by_id ON trips (id);
CREATE INDEX trips_by_digest ON trips (digest);
CREATE INDEX trips_by_person ON trips (person_key) WHERE person_key IS NOT NULL;
CREATE INDEX trips_by_confirmation ON trips (confirmed, added_at);
CREATE INDEX trips_by_vehicle_and_confirmation ON trips (vehicle, confirmed);
CREATE INDEX trips_under_way ON trips (confirmed) WHERE under_way_until NOTNULL;

CREATE TABLE labels (
    trip {_TRIP},
    app TEXT NOT NULL,
    start_s REAL NOT NULL,
    end_s REAL NOT NULL,
    value NOT NULL,
    PRIMARY KEY (trip, app, start_s));

-- The ids of copies that were merged into a trip, and where in it each starts.
CREATE TABLE aliases (
    id TEXT NOT NULL COLLATE NOCASE,
    trip {_TRIP},
    start_us INTEGER NOT NULL,
    PRIMARY KEY (id, trip)) WITHOUT ROWID;
CREATE INDEX aliases_by_trip ON aliases (trip);

CREATE TABLE signals (trip INTEGER PRIMARY KEY REFERENCES trips ON DELETE CASCADE, data BLOB);
CREATE TRIGGER signals_added AFTER INSERT ON signals
    BEGIN UPDATE trips SET has_signals = 1 WHERE key = new.trip; END;
CREATE TRIGGER signals_dropped AFTER DELETE ON signals
    BEGIN UPDATE trips SET has_signals = 0 WHERE key = old.trip; END;
-- What a trip under way has gained since its signals were last written whole.
CREATE TABLE appended_signals (
    trip INTEGER NOT NULL REFERENCES signals ON DELETE CASCADE,
    data BLOB NOT NULL);
CREATE INDEX appended_signals_by_trip ON appended_signals (trip);
CREATE TABLE landmarks (
    hash INTEGER NOT NULL,
    trip INTEGER NOT NULL REFERENCES signals ON DELETE CASCADE,
    second INTEGER NOT NULL,
    PRIMARY KEY (hash, trip, second)) WITHOUT ROWID;
CREATE INDEX landmarks_by_trip ON landmarks (trip);

-- Trips that share driving and were not merged. Each pair stands in both orders.
CREATE TABLE overlaps (trip {_TRIP}, other {_TRIP}, PRIMARY KEY (trip, other)) WITHOUT ROWID;
CREATE INDEX overlaps_by_other ON overlaps (other);

-- The journal. What scorecards read is apart from the details, so that its pages are few.
CREATE TABLE results (
    trip INTEGER PRIMARY KEY REFERENCES trips ON DELETE CASCADE,
    digest TEXT NOT NULL, -- Of the signals that it was made of.
    stamp TEXT NOT NULL, -- Of the enrolments that it was named by.
    inferred TEXT,
    inferred_key TEXT,
    is_stranger INTEGER NOT NULL,
    distance_km REAL,
    measures BLOB NOT NULL);
CREATE TABLE result_details (
    trip INTEGER PRIMARY KEY REFERENCES trips ON DELETE CASCADE,
    outcome BLOB NOT NULL,
    timeline BLOB NOT NULL);
CREATE TABLE alarms (
    trip {_TRIP},
    app TEXT NOT NULL,
    start_s REAL NOT NULL,
    end_s REAL NOT NULL,
    dismissed INTEGER NOT NULL);
CREATE INDEX alarms_by_trip ON alarms (trip);

-- Hashes of the names, sizes and times of the files that were added from a watched folder.
CREATE TABLE watched (hash TEXT PRIMARY KEY) WITHOUT ROWID;

CREATE TABLE settings (
    vehicle TEXT NOT NULL,
    app TEXT NOT NULL,
    settings TEXT NOT NULL,
    PRIMARY KEY (vehicle, app));
CREATE TABLE groups (vehicle TEXT PRIMARY KEY, first_member TEXT NOT NULL);

-- Summaries and models are a cache: any row can be made again from the tables above.
CREATE TABLE summaries (
    trip INTEGER NOT NULL REFERENCES signals ON DELETE CASCADE,
    app TEXT NOT NULL,
    recipe TEXT NOT NULL,
    data BLOB NOT NULL,
    UNIQUE (trip, app, recipe));
CREATE TABLE models (
    lineage TEXT NOT NULL,
    signals TEXT NOT NULL,
    trips TEXT NOT NULL,
    vehicles TEXT NOT NULL,
    id TEXT,
    data BLOB,
    UNIQUE (lineage, signals, trips));
CREATE INDEX models_by_id ON models (id);

-- Hashes of trips that were erased while under way, so that the rest of them is not stored.
CREATE TABLE erased_under_way (hash TEXT PRIMARY KEY, until REAL NOT NULL);

-- What the sinks deliver, and how far each has come.
CREATE TABLE events (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    vehicle TEXT NOT NULL,
    trip TEXT NOT NULL,
    subject TEXT NOT NULL,
    added_at REAL NOT NULL,
    event TEXT NOT NULL);
CREATE INDEX events_by_subject ON events (vehicle, subject);
CREATE TABLE sinks (name TEXT PRIMARY KEY, active INTEGER NOT NULL, delivered INTEGER NOT NULL);

CREATE TABLE counters (revision INTEGER, erasures INTEGER, swept INTEGER, writes INTEGER);
INSERT INTO counters VALUES (1, 0, 0, 0);
CREATE TRIGGER trip_changed AFTER UPDATE ON trips WHEN old.confirmed OR new.confirmed {_REVISE};
CREATE TRIGGER trip_deleted AFTER DELETE ON trips WHEN old.confirmed {_REVISE};
CREATE TRIGGER group_joined AFTER INSERT ON groups {_REVISE};
CREATE TRIGGER group_left AFTER DELETE ON groups {_REVISE};

PRAGMA user_version = {FORMAT_VERSION};
"""


def description_columns(info: TripInfo, added_at: float) -> dict[str, object]:
    """The columns of `trips` that follow from a trip's description."""
    start = info.local_start
    return {
        "vehicle": info.vehicle,
        "id": info.id,
        "in_a_car": info.not_a_car is None,
        "began_at": start.timestamp() if start and start.year > 1 else added_at,
        "day": start and start.date().isoformat(),
        "info": encode(replace(info, driver=None)),
    }
