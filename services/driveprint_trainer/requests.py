"""Answers what people ask of the store through the bus. Each answer follows its commit."""

from functools import partial
from typing import Any

import msgspec

from driveprint.api.alarm import settings_in_force
from driveprint.api.settings import change_settings
from driveprint.apps.base import check_label_end
from driveprint.apps.registry import load_app
from driveprint.errors import ProfileError
from driveprint.names import checked_name
from driveprint.reports.scorecard import scorecards
from driveprint.store.corrections import assign_trips
from driveprint.store.enrolment import known_spelling
from driveprint.store.entries import TripEntry, TripFilter
from driveprint.store.erasure import forget_driver
from driveprint.store.journal import dismiss_alarms, trip_page
from driveprint.store.listing import (
    entries_of,
    list_drivers,
    list_trips,
    list_vehicles,
    trip_totals,
)
from driveprint.store.merging import add_labels
from driveprint.store.store import Store
from driveprint_proto.bus import Bus
from driveprint_proto.messages import (
    AskAlarms,
    AskDrivers,
    AskGroups,
    AskScorecards,
    AskTotals,
    AskTrip,
    AskTrips,
    AskVehicles,
    Configure,
    Confirm,
    ConfirmTrips,
    DismissAlarms,
    ForgetDriver,
    KeepEvents,
    LabelStretch,
)
from driveprint_trainer.groups import Groups
from driveprint_trainer.incoming import ERASED
from driveprint_trainer.trainer import Trainer


def answer_requests(bus: Bus, trainer: Trainer) -> None:
    store, worker = trainer.store, trainer.worker
    bus.answer(AskDrivers, lambda request: list_drivers(store, request.vehicle or None))
    bus.answer(AskTrips, partial(_list, store))
    bus.answer(AskVehicles, lambda _: list_vehicles(store))
    groups = Groups(worker.store)
    bus.answer(AskGroups, lambda request: worker.submit(partial(groups.answer, request)))
    bus.answer(AskTotals, lambda request: trip_totals(store, _filter(request)))
    bus.answer(AskTrip, lambda request: trip_page(store, request.vehicle, request.trip))
    bus.answer(AskScorecards, lambda request: scorecards(store, _filter(request), request.by))
    bus.answer(DismissAlarms, lambda ask: dismiss_alarms(store, ask.ids, ask.vehicle or None))
    bus.answer(ConfirmTrips, partial(_confirm_stored, trainer))
    bus.answer(AskAlarms, partial(_standing_alarms, trainer))
    bus.answer(Confirm, partial(_confirm, trainer))
    bus.answer(KeepEvents, partial(_keep, trainer), once=True)
    bus.answer(LabelStretch, partial(_label, trainer))
    bus.answer(ForgetDriver, partial(_forget, trainer), once=True)
    # Whether an alarm can fire depends on a model, which may have to be fitted.
    bus.answer(Configure, lambda request: worker.submit(partial(_configure, worker.store, request)))


def _filter(request: AskTrips | AskTotals | AskScorecards) -> TripFilter:
    vehicle = request.vehicle or request.filter.vehicle
    return msgspec.structs.replace(request.filter, vehicle=vehicle)


def _list(store: Store, request: AskTrips) -> list[TripEntry]:
    limit, offset, newest_first = request.limit, request.offset, request.newest_first
    return list_trips(
        store, _filter(request), limit=limit, offset=offset, newest_first=newest_first
    )


def _keep(trainer: Trainer, request: KeepEvents) -> None:
    trainer.events.keep(request.events)
    trainer.incoming.note_alarms(request.alarms)


def _standing_alarms(trainer: Trainer, request: AskAlarms) -> list[str]:
    trip = trainer.under_way.get((request.vehicle, request.trip))
    return trip.standing_alarms(request.t) if trip else []


def _confirm_stored(trainer: Trainer, request: ConfirmTrips) -> list[TripEntry]:
    trips = assign_trips(trainer.store, request.ids, request.driver, request.vehicle or None)
    for trip in trips:
        trainer.learn(trip)
    trainer.follow_store()
    return entries_of(trainer.store, trips)


def _confirm(trainer: Trainer, request: Confirm) -> str:
    store, driver = trainer.store, known_spelling(trainer.store, request.driver)
    begun = (own for vehicle, own in reversed(trainer.under_way) if vehicle == request.vehicle)
    if not (trip_id := request.trip or next(begun, "")):
        raise ProfileError(f"no trip is under way in vehicle {request.vehicle}")
    trip = trainer.under_way.get((request.vehicle, trip_id))
    if trip and trip.info.driver and trip.driver not in (None, driver):
        raise ProfileError(f"this trip is {trip.driver}'s enrolment; correct it once it has ended")
    if trip and not trip.save():
        trip.set_driver(driver)
        return f"{driver} is driving, but {ERASED}."
    (stored,) = assign_trips(store, [trip_id], driver, request.vehicle)
    trainer.follow_store()
    if trip:
        trip.set_driver(driver)
        return f"Learning {driver} until this trip ends. It counts from the next trip on."
    trainer.learn(stored)
    if not stored.teaches:
        return f"This trip is {driver}'s. It is too short or too old to learn from."
    return f"This trip is {driver}'s, and counts from the next trip on."


def _label(trainer: Trainer, request: LabelStretch) -> None:
    load_app(request.label.app)
    with trainer.store.transaction():
        if trip := trainer.under_way.get((request.vehicle, request.trip)):
            trip.save()
        if (stored := trainer.store.find(request.vehicle, request.trip)) is None:
            raise ProfileError(f"trip {request.trip} is not kept; see `driveprint trips list`")
        check_label_end(request.label.end_s, stored.duration_s)
        add_labels(trainer.store, stored, [request.label])


def _forget(trainer: Trainer, request: ForgetDriver) -> None:
    forget_driver(trainer.store, request.driver)
    trainer.follow_store()


def _configure(store: Store, request: Configure) -> dict[str, Any]:
    vehicle = checked_name(request.vehicle, of="vehicle")
    if request.changes:
        change_settings(store, vehicle, request.app, request.changes)
    app = load_app(request.app, store.settings(vehicle).get(request.app))
    settings: dict[str, Any] = msgspec.to_builtins(app.settings)
    return settings_in_force(store, vehicle, {app.name: settings})[app.name]
