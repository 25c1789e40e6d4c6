"""The identity model that `hdl export` writes, and its test vectors."""

from typing import Any

import msgspec
import numpy as np

from driveprint.apps.identity import Identity
from driveprint.apps.identity.model import IdentityModel
from driveprint.apps.identity.paper_inputs import WORD_BITS
from driveprint.apps.identity.paper_model import PaperModel
from driveprint.codec import content_id, encode
from driveprint.features.controls import LARGEST, UNIT, ControlInputs, scale_of
from driveprint.pipeline import confirmed, fit_model
from driveprint.recordings.trip import Trip, join_blocks
from driveprint.signals import CATALOGUE
from driveprint.store.store import Store
from driveprint.training.models import Training
from driveprint.virtual_car.scenario import load_scenario

Exportable = IdentityModel | PaperModel

_VECTORS = 32


def enrolled_model(store: Store, vehicle: str) -> Exportable | None:
    """For a next trip with the signals of the latest enrolled one."""
    enrolled = [trip.info for trip in store.confirmed_in_group(vehicle) if trip.info.driver]
    if not enrolled:
        return None
    next_trip = msgspec.structs.replace(enrolled[-1], vehicle=vehicle, driver=None)
    training = Training(store)
    return training.load(training.plan(next_trip, [Identity.name]))[1].get(Identity.name)


def virtual_model() -> Exportable:
    """What the virtual car's enrolment drives teach. No store is touched."""
    scenario, trips = load_scenario(), []
    for drive in scenario.drives():
        blocks = []
        while drive.info.driver and not drive.ended:
            blocks.append(drive.advance(drive.duration_s))
        if blocks:
            trips.append(Trip(drive.info, join_blocks(blocks)))
    app = Identity(scenario.settings.get(Identity.name))
    model = fit_model(app, [confirmed(app, trip) for trip in trips], trips[0].info)
    assert isinstance(model, Exportable)
    return model


def describe(model: Exportable) -> dict[str, Any]:
    hidden = model.network.hidden
    if isinstance(model, PaperModel):
        preset, drivers = "paper", list(model.drivers)
        scaling = {
            "columns": model.features,
            "centres": model.scales.centres.tolist(),
            "half_spans": model.scales.half_spans.tolist(),
            "largest": (1 << WORD_BITS - 1) - 1,
        }
    else:
        preset, drivers = "default", model.names
        scaling = {
            "columns": model.signals,
            "units": [CATALOGUE[name].unit for name in model.signals],
            "scales": [scale_of(name)._asdict() for name in model.signals],
            "unit": UNIT,
            "largest": LARGEST,
        }
    return {
        "id": content_id(encode(model)),
        "preset": preset,
        "drivers": drivers,
        "scaling": scaling,
        "host_term": {"intercepts": model.intercepts.tolist(), "shift": model.shift},
        "network": {
            "shift": hidden.shift,
            "activation_bits": hidden.activation_bits,
            "hidden_weights": hidden.weights.tolist(),
            "biases": hidden.biases.tolist(),
            "output_weights": model.network.output_weights.tolist(),
        },
    }


def vectors(model: Exportable) -> dict[str, Any]:
    """From made-up rows, so that no stretch of anybody's trip leaves the store."""
    random = np.random.default_rng(0)
    if isinstance(model, PaperModel):
        spans = np.nan_to_num(model.scales.half_spans, posinf=1)
        rows = model.scales.centres + spans * random.uniform(-1.2, 1.2, (_VECTORS, len(spans)))
        inputs = model.scales.inputs(rows)
    else:
        tops = [scale_of(name).high for name in model.signals]
        rows = (random.uniform(0, 1, (_VECTORS, len(tops))) * tops).round(3)
        scaled = ControlInputs(model.signals).push(rows).reshape(_VECTORS, -1)
        inputs = scaled[~np.isnan(scaled).any(axis=1)].astype(np.int16)
    outputs = model.network.evaluate(inputs)
    scores = np.ldexp(outputs + model.intercepts, -model.shift)[:, : len(model.drivers)]
    found = {"rows": rows, "inputs": inputs, "outputs": outputs, "scores": scores}
    return {name: values.tolist() for name, values in found.items()}
