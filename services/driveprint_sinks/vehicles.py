"""Each vehicle's present state, and the two commands that a home automation may give."""

import time
from collections.abc import Iterator
from typing import Any

from driveprint.api.alarm import alarm_status
from driveprint.apps.identity import Identity
from driveprint.errors import DriveprintError
from driveprint.events import LAST_TRIP, TRIP, trip_under_way
from driveprint.names import name_key
from driveprint.store.outbox import Outbox
from driveprint.store.store import Store
from driveprint_proto.address import Address
from driveprint_proto.bus import Bus
from driveprint_proto.messages import Configure, Confirm, Request

EXPECTED_FOR_S = 120
"""A phone joins the car's Bluetooth a little before the trip begins."""


class Vehicles:
    def __init__(self, store: Store, bus: Address) -> None:
        self._store = store
        self._outbox = Outbox(store)
        self._bus = bus
        self._armed: dict[str, tuple[object, bool]] = {}
        self._drivers: tuple[int | None, dict[str, set[str]]] = None, {}
        self._expected: dict[str, tuple[str, float]] = {}

    def names(self) -> list[str]:
        """The vehicles that have had an event or an enrolment."""
        return sorted({*self._outbox.vehicles(), *self._enrolled()})

    def drivers(self, vehicle: str) -> list[str]:
        enrolled = self._enrolled()
        return sorted(
            {name for each in self._store.group(vehicle) for name in enrolled.get(each, ())}
        )

    def state(self, vehicle: str) -> dict[str, Any]:
        """The latest value of each subject. A trip's values last until the next trip starts."""
        latest = self._outbox.latest(vehicle)
        trip = latest[TRIP].trip if TRIP in latest else None
        values = {s: e.value for s, e in latest.items() if e.trip == trip or s == LAST_TRIP}
        driving = trip_under_way(latest) is not None
        nothing = {"driver": None, "alarm": False, "state": None, LAST_TRIP: None}
        state = {"vehicle": vehicle, "trip": trip, **nothing, **values, TRIP: driving}
        return {**state, **({} if driving else {"state": None}), "armed": self._is_armed(vehicle)}

    def arm(self, vehicle: str, *, armed: bool) -> str:
        self._ask(Configure(vehicle=vehicle, app=Identity.name, changes={"armed": armed}))
        return f"The alarm is {'armed' if armed else 'disarmed'} from the next trip on."

    def expect_driver(self, vehicle: str, name: str) -> str:
        """Name the driver of the trip under way, or of one that starts soon.

        Only an enrolled name is taken, since an automation may send "unknown" or a misspelling.
        """
        known = (own for own in self.drivers(vehicle) if name_key(own) == name_key(name))
        if (driver := next(known, None)) is None:
            raise DriveprintError("nobody of that name is enrolled in this vehicle")
        self._expected[vehicle] = driver, time.monotonic() + EXPECTED_FOR_S
        return f"The trip under way, or one that starts within {EXPECTED_FOR_S} s, is {driver}'s."

    def confirm_expected_drivers(self) -> Iterator[tuple[str, str]]:
        """The vehicle and the outcome, for each expected driver who is expected no longer."""
        for vehicle, (driver, until) in list(self._expected.items()):
            try:
                if driver not in self.drivers(vehicle):
                    raise DriveprintError("that driver is no longer enrolled")
                outcome = self._ask(Confirm(vehicle=vehicle, driver=driver))
            except DriveprintError as error:
                if time.monotonic() < until:
                    continue
                outcome = f"Refused: {error}"
            del self._expected[vehicle]
            yield vehicle, outcome

    def _ask(self, request: Request[Any]) -> str:
        with Bus(self._bus) as bus:
            return str(bus.call(request))

    def _enrolled(self) -> dict[str, set[str]]:
        if self._drivers[0] != (revision := self._store.revision()):
            drivers: dict[str, set[str]] = {}
            for info in (trip.info for trip in self._store.confirmed()):
                if info.driver:
                    drivers.setdefault(info.vehicle, set()).add(info.driver)
            self._drivers = revision, drivers
        return self._drivers[1]

    def _is_armed(self, vehicle: str) -> bool:
        """True only if the alarm can fire. That takes a model, so it is asked once a change."""
        settings = self._store.settings(vehicle).get(Identity.name, {})
        if not settings.get("armed"):
            return False
        basis = self._store.revision(), settings
        if self._armed.get(vehicle, (None,))[0] != basis:
            self._armed[vehicle] = basis, alarm_status(self._store, vehicle).armed
        return self._armed[vehicle][1]
