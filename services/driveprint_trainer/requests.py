"""Answers what people ask of the store through the bus. Each answer follows its commit."""

from typing import Any

import msgspec

from driveprint.api.alarm import settings_in_force
from driveprint.api.settings import change_settings
from driveprint.apps.registry import load_app
from driveprint.errors import ProfileError
from driveprint.names import checked_name
from driveprint.store.corrections import assign_trips
from driveprint.store.enrolment import known_spelling
from driveprint.store.erasure import forget_driver
from driveprint.store.listing import list_drivers, list_trips
from driveprint.store.merging import add_labels
from driveprint_proto.bus import Bus
from driveprint_proto.messages import (
    AskDrivers,
    AskTrips,
    Configure,
    Confirm,
    ForgetDriver,
    LabelStretch,
)
from driveprint_trainer.trainer import Trainer


class Desk:
    def __init__(self, bus: Bus, trainer: Trainer) -> None:
        self._trainer = trainer
        self._store = store = trainer.store
        bus.answer(AskDrivers, lambda request: list_drivers(store, request.vehicle or None))
        bus.answer(AskTrips, lambda request: list_trips(store, request.vehicle or None))
        bus.answer(Confirm, self._confirm)
        bus.answer(LabelStretch, self._label)
        bus.answer(ForgetDriver, self._forget, once=True)
        bus.answer(Configure, self._configure)

    def _confirm(self, request: Confirm) -> str:
        driver = known_spelling(self._store, request.driver)
        trip = self._trainer.under_way(request.vehicle, request.trip)
        if trip is None:
            assign_trips(self._store, [request.trip], driver, request.vehicle)
            self._trainer.notice_erasures()
            return f"This trip is {driver}'s, and counts from the next trip on."
        if trip.info.driver not in (None, driver):
            raise ProfileError(
                f"this trip is {trip.info.driver}'s enrolment; correct it once it has ended"
            )
        assign_trips(self._store, [trip.save(driver).info.id], driver, request.vehicle)
        return f"Learning {driver} until this trip ends. It counts from the next trip on."

    def _label(self, request: LabelStretch) -> None:
        load_app(request.label.app)
        trip = self._trainer.under_way(request.vehicle, request.trip)
        with self._store.transaction():
            stored = trip.save() if trip else self._store.find(request.vehicle, request.trip)
            if stored is None:
                raise ProfileError(f"trip {request.trip} is not kept; see `driveprint trips list`")
            add_labels(self._store, stored, [request.label])

    def _forget(self, request: ForgetDriver) -> None:
        forget_driver(self._store, request.driver)
        self._trainer.notice_erasures()

    def _configure(self, request: Configure) -> dict[str, Any]:
        vehicle = checked_name(request.vehicle, of="vehicle")
        if request.changes:
            change_settings(self._store, vehicle, request.app, request.changes)
        app = load_app(request.app, self._store.settings(vehicle).get(request.app))
        settings: dict[str, Any] = msgspec.to_builtins(app.settings)
        return settings_in_force(self._store, vehicle, {app.name: settings})[app.name]
