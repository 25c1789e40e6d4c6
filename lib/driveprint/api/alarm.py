"""Whether a vehicle's alarm can fire. Every way of arming it, or of showing it, asks here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from driveprint.apps.base import App
from driveprint.apps.identity import Identity
from driveprint.apps.identity.model import DriverReadiness, Readiness
from driveprint.errors import ProfileError
from driveprint.recordings.trip import TripInfo, is_simulated
from driveprint.store.store import Store
from driveprint.training.models import Training


@dataclass(frozen=True)
class AlarmStatus:
    vehicle: str
    armed: bool
    """True only if it was armed and can fire."""
    drivers: list[DriverReadiness]
    """Empty where nobody is enrolled, and for the paper's preset, which measures nothing."""
    suspended: str | None = None
    """Why an alarm that was armed cannot fire. It resumes by itself once that is mended."""

    def describe(self) -> list[str]:
        state = "armed" if self.armed else "not armed"
        if self.suspended:
            state = f"suspended, because it cannot fire: {self.suspended}"
        heading = f"Impostor detection in vehicle {self.vehicle}: the alarm is {state}"
        risk = ", and may be taken for a stranger until then" if self.armed else ""
        lines = (f"  {d.driver}: {d.describe()}{risk if d.needs else ''}" for d in self.drivers)
        return [heading, *lines]


def alarm_status(store: Store, vehicle: str) -> AlarmStatus:
    """As it holds for a next trip that has every signal of the enrolled ones."""
    app = _identity(store, vehicle)
    found = _readiness(store, vehicle, app)
    left_out = [
        DriverReadiness(name, 0, f"trips that have {', '.join(found.signals)}")
        for name in sorted({trip.driver or "" for trip in _enrolled(store, vehicle)})
        if found.learned and name not in found.learned and app.settings.admits(name)
    ]
    suspended = found.obstacle if app.settings.armed else None
    armed = app.settings.armed and not suspended
    return AlarmStatus(vehicle, armed, found.drivers + left_out, suspended)


def check_settings(store: Store, vehicle: str, app: App[Any], changes: Mapping[str, Any]) -> None:
    """Refuse to arm an alarm that cannot fire, or whose false alarms have not been measured.

    `app` has the new settings. The virtual car is armed before its drivers have enrolled.
    """
    if not isinstance(app, Identity) or is_simulated(vehicle):
        return
    if not (app.settings.armed and "armed" in changes):
        return
    found = _readiness(store, vehicle, app)
    obstacle = found.obstacle
    if not obstacle and not _identity(store, vehicle).settings.armed:
        obstacle = ", and ".join(f"{d.driver} needs {d.needs}" for d in found.drivers if d.needs)
    if obstacle:
        raise ProfileError(f"the alarm of vehicle {vehicle} cannot be armed yet: {obstacle}")


def settings_in_force(
    store: Store, vehicle: str, settings: Mapping[str, dict[str, Any]]
) -> dict[str, dict[str, Any]]:
    """`settings`, by app, with `armed` false while the alarm cannot fire."""
    own = settings.get(Identity.name, {})
    if own.get("armed") and not alarm_status(store, vehicle).armed:
        return {**settings, Identity.name: {**own, "armed": False}}
    return dict(settings)


def enrolment_notes(store: Store, vehicle: str, added: Sequence[TripInfo]) -> list[str]:
    """What newly confirmed trips change for recognition and for an armed alarm."""
    app, notes = _identity(store, vehicle), []
    recorded = {name for trip in _enrolled(store, vehicle) for name in trip.signals}
    poorer = any(recorded.intersection(app.signals) - set(trip.signals) for trip in added)
    if not added or not (poorer or app.settings.armed):
        return []
    found = _readiness(store, vehicle, app)
    for trip in added:
        if absent := [name for name in found.signals if name not in trip.signals]:
            notes.append(
                f"{trip.recording or trip.id}: this trip lacks {', '.join(absent)}, so it teaches "
                "recognition only for trips that lack them too"
            )
    status = alarm_status(store, vehicle)
    if status.suspended:
        notes.append(f"the alarm is suspended, because it cannot fire: {status.suspended}")
    for driver in status.drivers:
        if driver.needs and status.armed:
            notes.append(
                f"the alarm keeps watching, but may take {driver.driver} for a stranger; "
                f"{driver.driver} needs {driver.needs}"
            )
        elif driver.needs and driver.driver not in found.learned:
            notes.append(f"{driver.driver} needs {driver.needs}")
    return notes


def enrolled_model(store: Store, vehicle: str, app: Identity | None = None) -> Any:
    """The identity model for a trip that has every signal of the enrolled ones, or None."""
    app = app or _identity(store, vehicle)
    origins = (pair for trip in _enrolled(store, vehicle) for pair in trip.signals.items())
    signals = dict(sorted(origins, key=lambda pair: pair[1].rate_hz))  # The fastest of each stays.
    if app.lacks(signals):
        return None
    return Training(store).model(app, TripInfo("", vehicle, signals))


def _identity(store: Store, vehicle: str) -> Identity:
    return Identity(store.settings(vehicle).get(Identity.name))


def _enrolled(store: Store, vehicle: str) -> list[TripInfo]:
    return [trip.info for trip in store.confirmed_in_group(vehicle) if trip.info.driver]


def _readiness(store: Store, vehicle: str, app: Identity) -> Readiness:
    return app.readiness(enrolled_model(store, vehicle, app))
