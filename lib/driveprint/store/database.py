"""The SQLite file under the store: its format, its transactions and its failures."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from driveprint.errors import ProfileError
from driveprint.home import private_file

FORMAT_VERSION = 1
_BUSY_TIMEOUT_S = 60

_TABLES = (
    """CREATE TABLE trips (
        key INTEGER PRIMARY KEY AUTOINCREMENT,
        vehicle TEXT NOT NULL,
        id TEXT NOT NULL,
        digest TEXT NOT NULL,
        driver TEXT,
        info BLOB NOT NULL,
        duration_us INTEGER NOT NULL,
        driving_s REAL NOT NULL,
        added_at REAL NOT NULL,
        UNIQUE (digest, vehicle))""",
    "CREATE INDEX trips_by_vehicle ON trips (vehicle)",
    """CREATE TABLE samples (
        trip INTEGER NOT NULL REFERENCES trips ON DELETE CASCADE,
        signal TEXT NOT NULL,
        samples BLOB NOT NULL,
        PRIMARY KEY (trip, signal))""",
    """CREATE TABLE labels (
        trip INTEGER NOT NULL REFERENCES trips ON DELETE CASCADE,
        app TEXT NOT NULL,
        start_s REAL NOT NULL,
        end_s REAL NOT NULL,
        value NOT NULL,
        PRIMARY KEY (trip, app, start_s))""",
    """CREATE TABLE settings (
        vehicle TEXT NOT NULL,
        app TEXT NOT NULL,
        settings TEXT NOT NULL,
        PRIMARY KEY (vehicle, app))""",
    "CREATE TABLE groups (vehicle TEXT PRIMARY KEY, first_member TEXT NOT NULL)",
    # A cache: any row can be made again from the tables above.
    """CREATE TABLE models (
        recipe TEXT NOT NULL,
        lessons TEXT NOT NULL,
        id TEXT,
        model BLOB,
        UNIQUE (recipe, lessons))""",
    "CREATE INDEX models_by_id ON models (id)",
    # Lets a running system notice that what it holds in memory must go too.
    "CREATE TABLE erasures (count INTEGER NOT NULL, swept INTEGER NOT NULL)",
    "INSERT INTO erasures VALUES (0, 0)",
)

DAMAGED = "it is damaged; restore it from a backup, or move it away to start afresh"
_REMEDIES = {
    "SQLITE_FULL": "free some space and try again; the profiles are as they were",
    "SQLITE_IOERR": "check that the disk has room and try again; the profiles are as they were",
    "SQLITE_BUSY": "another command is still writing to it; try again",
    "SQLITE_CORRUPT": DAMAGED,
    "SQLITE_NOTADB": DAMAGED,
}


class Database:
    """Opens on first use, and makes no file until something is written.

    Any number of processes may use it at once: SQLite's own locks put their writes in order.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._connection: sqlite3.Connection | None = None
        self._cached_changes = 0

    def read(self, query: str, *values: object) -> list[sqlite3.Row]:
        if self._connection is None and not self.path.exists():
            return []
        with self._explained():
            return self._connect().execute(query, values).fetchall()

    def write(self, statement: str, *values: object) -> sqlite3.Cursor:
        with self._explained():
            return self._connect().execute(statement, values)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All of the writes inside, or none. An inner transaction is part of the outer one."""
        with self._explained():
            connection = self._connect()
            if connection.in_transaction:
                yield
                return
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                yield

    @contextmanager
    def caching(self) -> Iterator[None]:
        """A transaction that writes only what can be made again, and so is no new `revision`."""
        with self.transaction():
            before = self._connect().total_changes
            yield
            self._cached_changes += self._connect().total_changes - before

    def revision(self) -> object:
        """Differs from an earlier value if any process may have changed a record since."""
        by_others = [version for (version,) in self.read("PRAGMA data_version")]
        connection = self._connection
        if connection is None or connection.in_transaction:
            return object()
        return connection, by_others, connection.total_changes - self._cached_changes

    def amendment(self) -> AbstractContextManager[None]:
        """A transaction on records that must exist, so that a refusal makes no empty file."""
        return self.transaction() if self.path.exists() else nullcontext()

    def check(self) -> None:
        """Read every page, so that nothing is added to a file that is damaged elsewhere."""
        if any(verdict != "ok" for (verdict,) in self.read("PRAGMA quick_check(1)")):
            raise ProfileError(f"{self.path}: {DAMAGED}")

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    def _connect(self) -> sqlite3.Connection:
        if self._connection is None:
            connection = sqlite3.connect(
                private_file(self.path), timeout=_BUSY_TIMEOUT_S, isolation_level=None
            )
            connection.row_factory = sqlite3.Row
            try:
                # Unlike a write-ahead log, the default journal goes when its transaction ends.
                connection.execute("PRAGMA secure_delete = ON")
                connection.execute("PRAGMA foreign_keys = ON")
                self._check_format(connection)
            except BaseException:
                connection.close()
                raise
            self._connection = connection
        return self._connection

    def _check_format(self, connection: sqlite3.Connection) -> None:
        def version() -> int:
            return int(connection.execute("PRAGMA user_version").fetchone()[0])

        if version() == 0:
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                if not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
                    for statement in _TABLES:
                        connection.execute(statement)
                    connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        if version() == 0:
            raise ProfileError(f"{self.path}: another program's database; move it away")
        if version() > FORMAT_VERSION:
            raise ProfileError(
                f"{self.path}: written in format {version()} by a newer Driveprint, and this one "
                f"reads up to format {FORMAT_VERSION}; upgrade Driveprint"
            )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            kind = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
            remedy = _REMEDIES.get(kind, "check that the file is yours and is a Driveprint store")
            raise ProfileError(f"{self.path}: {error}; {remedy}") from None
