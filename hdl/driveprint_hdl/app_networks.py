"""Finds the networks that apps ask a core to evaluate, without knowing any app."""

import dataclasses
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import msgspec

from driveprint.apps.base import Answer, App, Query
from driveprint.apps.batched_decider import run_alone
from driveprint.apps.registry import load_apps
from driveprint.extraction import TripExtractor
from driveprint.learning.network import Network
from driveprint.pipeline import TripDecider, confirmed, fit_model
from driveprint.recordings.trip import Trip
from driveprint.store.store import Store
from driveprint.training.models import Training
from driveprint.virtual_car.offline import play
from driveprint.virtual_car.scenario import load_scenario

NetworksByApp = dict[str, list[Network]]
"""Only apps that have a network are in it."""


def networks_in(model: object) -> Iterator[Network]:
    """Every network in a model, however it is nested. An estimator gives its fixed-point form's."""
    if isinstance(model, Network):
        yield model
        return
    parts: Collection[object] = ()
    if hasattr(model, "to_fixed_point"):
        parts = [model.to_fixed_point()]
    elif isinstance(model, msgspec.Struct):
        parts = msgspec.structs.astuple(model)
    elif dataclasses.is_dataclass(model):
        parts = [getattr(model, field.name) for field in dataclasses.fields(model)]
    elif isinstance(model, Mapping):
        parts = model.values()
    elif isinstance(model, list | tuple):
        parts = model
    for part in parts:
        yield from networks_in(part)


def vehicle_networks(store: Store, vehicle: str) -> NetworksByApp:
    """For a next trip with the signals of the vehicle's latest confirmed one."""
    if not (stored := store.confirmed_in_group(vehicle)):
        return {}
    latest = store.load(stored[-1])
    trip = Trip(msgspec.structs.replace(latest.info, vehicle=vehicle, driver=None), latest.signals)
    apps, models = Training(store).prepare(trip.info)
    found = _networks_on(trip, apps, models)
    # An app may learn a network within a drive, from driving of a kind that this trip had none of.
    idle = [a.name for a in apps if a.name not in found and not a.lacks(trip.info.signals)]
    if idle:
        guest = _networks_on(play(load_scenario().drives()[-1]).trip, apps, {})
        found |= {name: guest[name] for name in idle if name in guest}
    return found


def virtual_networks() -> NetworksByApp:
    """What the virtual car's enrolment drives teach every installed app. No store is touched."""
    scenario = load_scenario()
    apps, drives = load_apps(scenario.settings), scenario.drives()
    taught = [(play(d).trip, d.labels) for d in drives if d.info.driver or d.labels]
    trip = play(drives[-1]).trip
    models = {
        app.name: fit_model(app, [confirmed(app, *each) for each in taught], trip.info)
        for app in apps
        if app.model_type and not app.lacks(trip.info.signals)
    }
    return _networks_on(trip, apps, models)


def _networks_on(trip: Trip, apps: Sequence[App[Any]], models: Mapping[str, Any]) -> NetworksByApp:
    """Each app's model's networks, and those that it makes while it decides on `trip`."""
    found: NetworksByApp = {}
    earlier: dict[str, Network] = {}
    # An app needs those before it, so what is new when it is added is its own.
    for count, app in enumerate(apps, 1):
        asked = {network.id: network for network in _asked(trip, apps[:count], models)}
        made = [network for name, network in asked.items() if name not in earlier]
        if own := [*networks_in(models.get(app.name)), *made]:
            found[app.name] = own
        earlier = asked
    return found


def _asked(trip: Trip, apps: Sequence[App[Any]], models: Mapping[str, Any]) -> list[Network]:
    extractor, decider = TripExtractor(trip.info, apps), TripDecider(trip.info, apps, models)
    asked = []

    def evaluate(query: Query) -> Answer:
        asked.append(query.network)
        return query.network.evaluate(query.inputs)

    for block in trip.blocks():
        run_alone(decider.push(extractor.push(block)), evaluate)
    return asked
