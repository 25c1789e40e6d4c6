"""Keeps each trip that crosses the bus, and has the models ready when a trip begins."""

import contextlib
import time
from pathlib import Path

from cachetools import LRUCache
from prometheus_client import Histogram

from driveprint.errors import ProfileError
from driveprint.store.store import Store
from driveprint.training.models import Training
from driveprint.training.plan import Plan
from driveprint_proto.bus import Bus
from driveprint_proto.messages import FetchModel, Forget, PlanTrip, Signals
from driveprint_proto.per_trip import PerTrip
from driveprint_trainer.incoming import IncomingTrip

PLANNING = Histogram("driveprint_training_seconds", "Time to get a trip's models ready.")
_EXPIRY_INTERVAL_S = 600
_VOID_TRIPS_REMEMBERED = 1024


class Trainer:
    def __init__(self, bus: Bus, home: Path) -> None:
        self.store = Store(home)
        self._bus = bus
        self._home = home
        self._training = Training(self.store)
        self._under_way: dict[tuple[str, str], IncomingTrip] = {}
        self._void = LRUCache[tuple[str, str], bool](_VOID_TRIPS_REMEMBERED)
        self._erasures: int | None = None
        self._next_expiry = 0.0
        self._trips = PerTrip(
            bus,
            Signals,
            self._begin,
            survives_gaps=True,
            abandon=IncomingTrip.abandon,
        )
        bus.answer(PlanTrip, self._plan)
        bus.answer(FetchModel, lambda request: self._training.packed_model(request.model))

    def under_way(self, vehicle: str, trip: str) -> IncomingTrip | None:
        return self._under_way.get((vehicle, trip))

    def tidy(self) -> None:
        self._trips.expire()
        # The next trip meets the same error, and has someone to tell.
        with contextlib.suppress(ProfileError):
            self.notice_erasures()
            if time.time() > self._next_expiry:
                self._next_expiry = time.time() + _EXPIRY_INTERVAL_S
                self.store.expire(time.time())

    def close(self) -> None:
        self._trips.abandon_all()

    def notice_erasures(self) -> None:
        """Any process may erase from the store, and what is in memory must then go too."""
        before, self._erasures = self._erasures, self.store.erasures()
        if before in (None, self._erasures):
            return
        self._training.clear()
        for key, trip in list(self._under_way.items()):
            if trip.driver_was_forgotten():
                trip.is_void = True
                self._void[key] = True
        self._bus.publish(Forget())

    def _begin(self, first: Signals) -> IncomingTrip:
        key = first.vehicle, first.trip
        trip = IncomingTrip(first, self._bus, self._home, self.store, self._end)
        trip.is_void = key in self._void
        self._under_way[key] = trip
        return trip

    def _end(self, trip: IncomingTrip) -> None:
        key = trip.info.vehicle, trip.info.id
        if self._under_way.get(key) is trip:
            del self._under_way[key]
            if trip.latest.last:
                self._void.pop(key, None)

    def _plan(self, request: PlanTrip) -> Plan:
        self.notice_erasures()
        with PLANNING.time():
            return self._training.plan(request.info)
