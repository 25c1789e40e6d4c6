"""How ready a vehicle's impostor detection is, and its alarm."""

from dataclasses import dataclass

import msgspec

from driveprint.api.settings import change_settings
from driveprint.apps.identity import Identity
from driveprint.apps.identity.readiness import Readiness, readiness
from driveprint.errors import ProfileError
from driveprint.store.store import Store
from driveprint.training.models import Training


@dataclass(frozen=True)
class Protection:
    vehicle: str
    armed: bool
    drivers: list[Readiness]
    """Empty where nobody is enrolled, and for the paper's preset, which measures nothing."""


def protection(store: Store, vehicle: str) -> Protection:
    """As it holds for a next trip with the signals of the latest enrolled one."""
    app = Identity(store.settings(vehicle).get(Identity.name))
    enrolled = [trip for trip in store.confirmed_in_group(vehicle) if trip.info.driver]
    model = None
    if enrolled:
        next_trip = msgspec.structs.replace(enrolled[-1].info, vehicle=vehicle, driver=None)
        training = Training(store)
        model = training.load(training.plan(next_trip, [app.name]))[1].get(app.name)
    return Protection(vehicle, app.settings.armed, [] if model is None else readiness(model))


def set_alarm(store: Store, vehicle: str, *, armed: bool) -> Protection:
    """Arming is refused until a false-alarm rate has been measured, so that its owner sees one."""
    found = protection(store, vehicle)
    if armed and not found.drivers:
        raise ProfileError(
            f"no false-alarm rate has been measured in vehicle {vehicle}; "
            "enrol its drivers, with the identity app's default preset"
        )
    if armed and (lacking := [f"{d.driver} needs {d.needs}" for d in found.drivers if d.needs]):
        raise ProfileError(f"the alarm cannot be armed yet: {', and '.join(lacking)}")
    if armed != found.armed:
        change_settings(store, vehicle, Identity.name, {"armed": armed})
    return Protection(vehicle, armed, found.drivers)
