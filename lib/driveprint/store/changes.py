"""Tells a running system what other processes changed, by comparing the store with memory.

A log of changes on disk would keep the names that were to be forgotten.
"""

from dataclasses import dataclass

from driveprint.store.store import Store


@dataclass(frozen=True)
class Changes:
    renamed: dict[str, str]
    """The people whose trips are now all one other person's."""
    gone: set[str]
    """The people who have no trip any more."""


class ChangeWatcher:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._revision, self._erasures = store.revision(), store.erasures()
        self._people = self._people_by_trip()

    def poll(self) -> Changes | None:
        """What changed since the last call, or None if no confirmed trip or group did."""
        if (revision := self._store.revision()) == self._revision:
            return None
        before, now = self._people, self._people_by_trip()
        erasures, self._erasures = self._erasures, self._store.erasures()
        self._revision, self._people = revision, now
        heirs: dict[str, set[str | None]] = {}
        # Without an erasure, a trip that is missing was merged into a longer copy.
        if self._erasures != erasures:
            left = set(now.values())
            for key, person in before.items():
                if person not in left:
                    heirs.setdefault(person, set()).add(now.get(key))
        renamed = {old: new for old, own in heirs.items() for new in own if new and len(own) == 1}
        return Changes(renamed, heirs.keys() - renamed.keys())

    def _people_by_trip(self) -> dict[int, str]:
        query = "SELECT key, person FROM trips WHERE person_key NOTNULL"
        return dict(map(tuple, self._store.database.read(query)))
