"""What the store holds, as people see it."""

import time
from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING

from driveprint.recordings.trip import is_simulated

# Every service knows these entries from the bus, and most never open the store.
if TYPE_CHECKING:
    from driveprint.store.store import Store, StoredTrip


@dataclass(frozen=True)
class DriverEntry:
    name: str
    vehicle: str
    trips: int
    driving_s: float


@dataclass(frozen=True)
class TripEntry:
    id: str
    vehicle: str
    driver: str | None
    reference: str | None
    """Who drove it, if it belongs to the reference population."""
    recording: str
    started_at: str | None
    duration_s: float
    driving_s: float
    labels: int
    added_at: float
    expires_at: float | None
    """When it goes unless someone confirms its driver; like `added_at`, in Unix time."""

    @classmethod
    def of(cls, trip: "StoredTrip") -> "TripEntry":
        info = trip.info
        return cls(
            *(info.id, info.vehicle, info.driver, trip.reference, info.recording, info.started_at),
            *(round(trip.duration_s, 3), round(trip.driving_s, 3)),
            len(trip.labels),
            *(trip.added_at, trip.expires_at),
        )


def list_trips(store: "Store", vehicle: str | None = None) -> list[TripEntry]:
    """Those that a vehicle shares with its group; by default, those of every real vehicle."""
    store.expire(time.time())
    return [TripEntry.of(trip) for trip in _shown(store, vehicle, store.trips())]


def list_drivers(
    store: "Store", vehicle: str | None = None, *, reference: bool = False
) -> list[DriverEntry]:
    """The drivers, or else the reference population, once for each vehicle that they drove."""
    from driveprint.store.store import distinct

    driven: dict[tuple[str, str], list[StoredTrip]] = defaultdict(list)
    for trip in _shown(store, vehicle, store.confirmed()):
        if name := trip.reference if reference else trip.info.driver:
            driven[name, trip.info.vehicle].append(trip)
    counted = ((key, distinct(own)) for key, own in sorted(driven.items()))
    return [
        DriverEntry(*key, len(own), round(sum(trip.driving_s for trip in own), 3))
        for key, own in counted
    ]


def _shown(store: "Store", vehicle: str | None, trips: list["StoredTrip"]) -> list["StoredTrip"]:
    if vehicle is None:
        return [trip for trip in trips if not is_simulated(trip.info.vehicle)]
    group = set(store.group(vehicle))
    return [trip for trip in trips if trip.info.vehicle in group]
