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
    vehicles: set[str]
    """Where a confirmed trip was erased, or lost or changed its person. Groups are included."""
    added: set[str]
    """Where a confirmed trip was added, extended or labelled. Groups are included."""


class ChangeWatcher:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._erasures = store.erasures()
        self._trips = store.confirmed()

    def poll(self) -> Changes | None:
        """What changed since the last call, or None if no confirmed trip did."""
        store = self._store
        if (trips := store.confirmed()) is self._trips:
            return None
        before, self._trips = {trip.key: trip for trip in self._trips}, trips
        erasures, self._erasures = self._erasures, store.erasures()
        now = {trip.key: trip.person for trip in trips}
        # Without an erasure, a trip that is missing was merged into a longer copy.
        lost = [
            trip
            for key, trip in before.items()
            if self._erasures != erasures
            and (key not in now or trip.person not in (None, now[key]))
        ]
        heirs: dict[str, set[str | None]] = {}
        for trip in lost:
            if trip.person and trip.person not in now.values():
                heirs.setdefault(trip.person, set()).add(now.get(trip.key))
        renamed = {old: new for old, own in heirs.items() for new in own if new and len(own) == 1}
        return Changes(
            renamed,
            heirs.keys() - renamed.keys(),
            store.with_groups([trip.info.vehicle for trip in lost]),
            store.with_groups([t.info.vehicle for t in trips if before.get(t.key) != t]),
        )
