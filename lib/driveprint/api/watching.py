"""Adds the recordings in a folder to the journal as they arrive: what `up --watch` does."""

import fcntl
import signal
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from driveprint.api.journal import AddedTrips, add_recordings
from driveprint.codec import content_id, encode
from driveprint.recordings.reading import recordings_under
from driveprint.store.journal import mark_watched, was_watched
from driveprint.store.store import Store

SETTLED_S = 5
"""A file is read once it has not changed for so long."""
_SETTLED_WHILE_OPEN_S = 600
"""Some loggers never close their file."""
# What browsers, rsync and other sync tools call a file that is still arriving.
_UNFINISHED = (".part", ".partial", ".tmp", ".temp", ".crdownload", ".download", ".!sync", "~")


class _Sighting(NamedTuple):
    version: str
    since: float


class FolderWatcher:
    """Polls, since a network share or a sync tool sends no notice of changes."""

    def __init__(self, folder: Path, vehicle: str, dbc: Path | None, mapping: Path | None) -> None:
        self._folder = folder
        self._reading = vehicle, dbc, mapping
        self._sightings: dict[Path, _Sighting] = {}
        self._tried: set[str] = set()
        self._unacknowledged: list[str] = []

    def poll(self, store: Store, now: float) -> AddedTrips | None:
        """Add the recordings that are new or have changed, and have settled. `now` is in seconds.

        Each version of a file is added once, so that a trip which was removed stays removed. Until
        `acknowledge` is called, though, a watcher that starts later gives its trips again as added.
        """
        before, self._sightings = self._sightings, {}
        for path in map(Path, recordings_under([self._folder])):
            if not path.name.lower().endswith(_UNFINISHED) and (version := _version(path)):
                is_same = path in before and before[path].version == version
                self._sightings[path] = before[path] if is_same else _Sighting(version, now)
        due = {
            path: version
            for path, (version, since) in self._sightings.items()
            if version not in self._tried
            and now - since >= SETTLED_S
            and (now - since >= _SETTLED_WHILE_OPEN_S or not any(map(_is_open, _files(path))))
        }
        self._tried.update(due.values())
        new = [path for path, version in due.items() if not was_watched(store, version)]
        if not new:
            return None
        begun = {path: f"begun {due[path]}" for path in new}
        try:
            cut_off = {path for path, mark in begun.items() if was_watched(store, mark)}
            mark_watched(store, list(begun.values()))
            added = add_recordings(store, new, *self._reading, beside=self._predecessors(new))
        except BaseException:
            self._tried.difference_update(due.values())  # The disk may have room later.
            raise
        # An unreadable file is tried again after a restart, which may bring a DBC or a mapping.
        read = [path for path in new if str(path) in added.recordings]
        self._unacknowledged += [due[path] for path in read]
        if cut_off.intersection(read):
            return replace(added, added=added.added + added.repeated, repeated=[])
        return added

    def acknowledge(self, store: Store) -> None:
        """Say that people have been told of all that `poll` has given."""
        mark_watched(store, self._unacknowledged)
        self._unacknowledged = []

    def _predecessors(self, new: list[Path]) -> list[Path]:
        """A logger that splits its files may have begun a trip in the one before."""
        paths = list(self._sightings)
        earlier = (paths[place - 1] for place, path in enumerate(paths) if place and path in new)
        return [p for p in earlier if p not in new and self._sightings[p].version in self._tried]


def _files(recording: Path) -> Iterator[Path]:
    return (
        (p for p in recording.rglob("*") if p.is_file())
        if recording.is_dir()
        else iter([recording])
    )


def _version(recording: Path) -> str | None:
    """A hash of its files' names, sizes and times. None if it is empty, or has just gone."""
    try:
        stats = [(bytes(file), file.stat()) for file in sorted(_files(recording))]
    except OSError:
        return None
    facts = [(name, stat.st_size, stat.st_mtime_ns) for name, stat in stats if stat.st_size]
    return content_id(encode(facts)) if facts else None


def _is_open(file: Path) -> bool:
    """Whether a process here has it open for writing. Linux then refuses a read lease."""
    if sys.platform != "linux":
        return False
    try:
        with file.open("rb") as opened:
            # A writer who comes meanwhile signals the lease's holder, fatally by default.
            fcntl.fcntl(opened, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(opened, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
