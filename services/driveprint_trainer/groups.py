"""Groups a vehicle's unconfirmed trips by driver, for the dashboard's inbox."""

from cachetools import LRUCache

from driveprint.store.entries import TripFilter
from driveprint.store.listing import list_trips
from driveprint.store.store import Store, distinct
from driveprint_proto.messages import AskGroups, TripGroups

MOST_TRIPS = 300
"""Only the newest are grouped, which keeps the worker from a trip's start for seconds at most."""
_ANSWERS_KEPT = 16


class Groups:
    """The groups stand until a new trip waits, so that confirming one does not shuffle the rest."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._found = LRUCache[tuple[str, int | None], tuple[set[str], TripGroups]](_ANSWERS_KEPT)

    def answer(self, request: AskGroups) -> TripGroups:
        # It needs SciPy, which is slow to import.
        from driveprint.training.discovery import TripFeatures, group_trips

        store, key = self._store, (request.vehicle, request.drivers)
        unconfirmed = TripFilter(request.vehicle, confirmed=False, judged=True)
        entries = list_trips(store, unconfirmed, limit=MOST_TRIPS, newest_first=True)
        waiting = [entry for entry in entries if entry.has_signals and not entry.under_way]
        ids = {entry.id for entry in waiting}
        if key not in self._found or not ids <= self._found[key][0]:
            stored = (store.find(entry.vehicle, entry.id) for entry in reversed(waiting))
            trips = [TripFeatures.of(store.load(t)) for t in distinct([t for t in stored if t])]
            found = group_trips(trips, request.drivers)
            groups = [list(dict.fromkeys((g.ask_about, *g.trips))) for g in found.groups]
            self._found[key] = ids, TripGroups(groups, found.confidence, found.warnings)
        return self._found[key][1]
