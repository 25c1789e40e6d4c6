"""The tables of the store's current format. `migration` converts the earlier one."""

FORMAT_VERSION = 2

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
    info BLOB NOT NULL);
CREATE INDEX trips_by_vehicle ON trips (vehicle);
CREATE INDEX trips_by_id ON trips (id);
CREATE INDEX trips_by_digest ON trips (digest);
CREATE INDEX trips_by_person ON trips (person_key) WHERE person_key IS NOT NULL;
CREATE INDEX trips_by_confirmation ON trips (confirmed, added_at);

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
CREATE TABLE landmarks (
    hash INTEGER NOT NULL,
    trip INTEGER NOT NULL REFERENCES signals ON DELETE CASCADE,
    second INTEGER NOT NULL,
    PRIMARY KEY (hash, trip, second)) WITHOUT ROWID;
CREATE INDEX landmarks_by_trip ON landmarks (trip);

-- Trips that share driving and were not merged. Each pair stands in both orders.
CREATE TABLE overlaps (trip {_TRIP}, other {_TRIP}, PRIMARY KEY (trip, other)) WITHOUT ROWID;
CREATE INDEX overlaps_by_other ON overlaps (other);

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

CREATE TABLE counters (revision INTEGER, erasures INTEGER, swept INTEGER);
INSERT INTO counters VALUES (1, 0, 0);
CREATE TRIGGER trip_changed AFTER UPDATE ON trips WHEN old.confirmed OR new.confirmed {_REVISE};
CREATE TRIGGER trip_deleted AFTER DELETE ON trips WHEN old.confirmed {_REVISE};
CREATE TRIGGER group_joined AFTER INSERT ON groups {_REVISE};
CREATE TRIGGER group_left AFTER DELETE ON groups {_REVISE};

PRAGMA user_version = {FORMAT_VERSION};
"""
