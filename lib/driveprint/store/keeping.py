"""Storing a trip that arrives over the bus: in part while it is driven, and whole when it ends."""

from collections.abc import Sequence
from itertools import groupby

import msgspec

from driveprint.apps.base import Label
from driveprint.errors import ProfileError
from driveprint.recordings.trip import Trip, is_simulated, join_blocks
from driveprint.store.store import Store, StoredTrip

# The virtual car drives for as long as the system runs.
UNCONFIRMED_SIMULATED_TRIPS = 12


def stored_trip(store: Store, vehicle: str, trip_id: str) -> StoredTrip | None:
    return next((trip for trip in store.trips(vehicle) if trip.info.id == trip_id), None)


def keep(store: Store, trip: Trip) -> StoredTrip:
    """Store a trip in place of any shorter part of it, whose driver and labels carry over.

    A trip that starts late, because whoever collected it was restarted, continues that part.
    """
    with store.database.transaction():
        earlier = stored_trip(store, trip.info.vehicle, trip.info.id)
        if earlier and earlier.duration_us >= trip.signals.until_us:
            return earlier
        signals = trip.signals
        if earlier:
            if signals.start_us:
                before = store.load(earlier).signals.between(0, signals.start_us)
                signals = join_blocks([before, signals])
            _drop(store, earlier)
        stored = store.add(Trip(trip.info, msgspec.structs.replace(signals, start_us=0)))
        if earlier:
            store.set_driver(stored, earlier.info.driver)
            add_labels(store, stored, earlier.labels)
        if is_simulated(trip.info.vehicle):
            unconfirmed = [t for t in store.trips(trip.info.vehicle) if t.expires_at]
            for old in unconfirmed[:-UNCONFIRMED_SIMULATED_TRIPS]:
                _drop(store, old)
        return next(copy for copy in store.copies(stored.digest) if copy.key == stored.key)


def add_labels(store: Store, trip: StoredTrip, labels: Sequence[Label]) -> None:
    """Each label replaces whatever its app was told of that stretch before."""
    held = list(trip.labels)
    for label in labels:
        if not 0 <= label.start_s < label.end_s:
            raise ProfileError("a labelled stretch starts at 0 s or later, and ends after that")
        held = [rest for old in held for rest in _outside(old, label)] + [label]
    held.sort(key=lambda label: (label.app, label.start_s))
    with store.database.transaction():
        for app, own in groupby(held, key=lambda label: label.app):
            store.set_labels(trip, app, list(own))


def _outside(old: Label, new: Label) -> list[Label]:
    if old.app != new.app:
        return [old]
    sides = (old.start_s, min(old.end_s, new.start_s)), (max(old.start_s, new.end_s), old.end_s)
    return [Label(old.app, start, end, old.value) for start, end in sides if start < end]


def _drop(store: Store, trip: StoredTrip) -> None:
    """Unlike `Store.erase`, this leaves the models, since nothing has to be unlearned."""
    store.database.write("DELETE FROM trips WHERE key = ?", trip.key)
