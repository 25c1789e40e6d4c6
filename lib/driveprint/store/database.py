"""The SQLite file under the store: opening and upgrading it, its transactions and its failures."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from pathlib import Path

from driveprint.errors import ProfileError
from driveprint.home import private_file
from driveprint.store.schema import FORMAT_VERSION, SCHEMA

DAMAGED = "it is damaged; restore it from a backup, or move it away to start afresh"

_BUSY_TIMEOUT_S = 60
_READ_ONLY = "check that you may write to it and to its folder, and that the disk has room"
_REMEDIES_IF_UNWRITABLE = {
    "SQLITE_FULL": "free some space and try again; the profiles are as they were",
    "SQLITE_IOERR": "check that the disk has room and try again; the profiles are as they were",
    "SQLITE_BUSY": "another command is still writing to it; try again",
    "SQLITE_READONLY": _READ_ONLY,
    "SQLITE_CANTOPEN": _READ_ONLY,
}
_REMEDIES = {"SQLITE_CORRUPT": DAMAGED, "SQLITE_NOTADB": DAMAGED, **_REMEDIES_IF_UNWRITABLE}


class UnwritableError(ProfileError):
    """The store is sound, but its disk is full, read-only or busy."""


class Database:
    """Opens on first use, and makes no file until something is written.

    Any number of processes may use it at once: SQLite's own locks put their writes in order.
    `convert(old, new)` fills an empty database from one of an earlier format.
    """

    def __init__(
        self,
        path: Path,
        convert: Callable[["Database", "Database"], None],
        connection: sqlite3.Connection | None = None,
    ) -> None:
        self.path = path
        self._convert = convert
        self._connection = connection

    def read(self, query: str, *values: object) -> list[sqlite3.Row]:
        if self._connection is None and not self.path.exists():
            return []
        with self._explained():
            return self._connect().execute(query, values).fetchall()

    def write(self, statement: str, *values: object) -> sqlite3.Cursor:
        with self._explained():
            return self._connect().execute(statement, values)

    def insert(self, table: str, columns: Mapping[str, object]) -> int:
        """Returns the new row's key."""
        statement = (
            f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
        )
        return self.write(statement, *columns.values()).lastrowid or 0

    def write_many(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        with self.transaction():
            self._connect().executemany(statement, rows)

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

    def amendment(self) -> AbstractContextManager[None]:
        """A transaction on records that must exist, so that a refusal makes no empty file."""
        return self.transaction() if self.path.exists() else nullcontext()

    def check(self) -> None:
        """Read every page. This takes as long as the file is large."""
        if any(verdict != "ok" for (verdict,) in self.read("PRAGMA quick_check(1)")):
            raise ProfileError(f"{self.path}: {DAMAGED}")

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    def _connect(self) -> sqlite3.Connection:
        if self._connection is None:
            connection = _open(private_file(self.path))
            try:
                self._connection = self._in_current_format(connection)
            finally:
                if self._connection is not connection:
                    connection.close()
        return self._connection

    def _in_current_format(self, connection: sqlite3.Connection) -> sqlite3.Connection:
        if _version(connection) == 0:
            _create_tables(connection)
        if _version(connection) == 0:
            raise ProfileError(f"{self.path}: another program's database; move it away")
        if _version(connection) > FORMAT_VERSION:
            raise ProfileError(
                f"{self.path}: written in format {_version(connection)} by a newer Driveprint, "
                f"and this one reads up to format {FORMAT_VERSION}; upgrade Driveprint"
            )
        if _version(connection) < FORMAT_VERSION:
            return self._upgraded(connection)
        # A look at each table, since reading every page would cost more with every stored trip.
        tables = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        for (table,) in tables.fetchall():
            connection.execute(f'SELECT 1 FROM "{table}" NOT INDEXED LIMIT 1').fetchall()
        return connection

    def _upgraded(self, old: sqlite3.Connection) -> sqlite3.Connection:
        """Convert in memory, and overwrite the file in one transaction, so a kill loses nothing.

        If the file cannot be written, the copy in memory serves for reading.
        """
        is_locked = False
        with suppress(UnwritableError), self._explained():
            old.execute("BEGIN EXCLUSIVE")
            old.execute("PRAGMA locking_mode = EXCLUSIVE")  # Keeps the lock after the commit.
            old.execute("COMMIT")
            is_locked = True
        if _version(old) < FORMAT_VERSION:  # Another process may have been first.
            new = in_memory()
            self._convert(*(Database(self.path, self._convert, each) for each in (old, new)))
            if is_locked:
                with suppress(UnwritableError), self._explained():
                    new.backup(old)
            if _version(old) < FORMAT_VERSION:
                new.execute("PRAGMA query_only = ON")
                return new
            new.close()
        with closing(old):
            old.execute("PRAGMA locking_mode = NORMAL")
        return _open(self.path)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            kind = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
            remedy = _REMEDIES.get(kind, "check that the file is yours and is a Driveprint store")
            failure = UnwritableError if kind in _REMEDIES_IF_UNWRITABLE else ProfileError
            raise failure(f"{self.path}: {error}; {remedy}") from None


def in_memory() -> sqlite3.Connection:
    """An empty database of the current format."""
    _create_tables(connection := _open(":memory:"))
    return connection


def _open(path: Path | str) -> sqlite3.Connection:
    connection = sqlite3.connect(path, timeout=_BUSY_TIMEOUT_S, isolation_level=None)
    connection.row_factory = sqlite3.Row
    # The default journal stays: unlike a write-ahead log, it goes when its transaction ends.
    for pragma in ("secure_delete", "foreign_keys", "cell_size_check"):
        connection.execute(f"PRAGMA {pragma} = ON")
    return connection


def _version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _create_tables(connection: sqlite3.Connection) -> None:
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        if not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
            for statement in SCHEMA.split(";\n"):
                connection.execute(statement)
