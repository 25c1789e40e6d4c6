from dataclasses import dataclass, field
from random import Random

import pytest
from msgspec.structs import replace

from driveprint.apps.batched_decider import Call
from driveprint.apps.decision_table import in_time_order
from driveprint.apps.registry import load_apps
from driveprint.codec import encode
from driveprint.extraction import TripExtractor
from driveprint.pipeline import confirmed, fit_model, on_model
from driveprint.training.plan import Plan
from driveprint.virtual_car.drive_plan import DrivePlan, Event
from driveprint.virtual_car.offline import play
from driveprint.virtual_car.scenario import SHORT_SCENARIO, load_scenario
from driveprint_apps.continuity import ContinuousDecider
from driveprint_apps.scheduler import Scheduler

APPS = load_apps()


@pytest.fixture(scope="module")
def households():
    """Three trips, each with other models for all four apps."""
    scenario = load_scenario(SHORT_SCENARIO)
    moods = Event(240, "drowsy"), Event(300, "aggressive")
    plans = [
        DrivePlan(driver, 360, enroll=True, label=True, traffic="heavy", events=moods)
        for driver in list(scenario.drivers)[:2] * 2
    ]
    drives = list(replace(scenario, plans=tuple(plans)).drives())
    trips = [play(drive).trip for drive in drives]
    lessons = {
        app: [confirmed(app, trip, drive.labels) for trip, drive in zip(trips, drives, strict=True)]
        for app in APPS
    }
    return [
        (
            trip,
            {
                app.name: fit_model(app, own[:n] + own[n + 1 :], trip.info)
                for app, own in lessons.items()
            },
        )
        for n, trip in enumerate(trips[:3])
    ]


def decider_of(trip, models):
    decider = ContinuousDecider(trip.info, APPS)
    decider.use(Plan(models={name: name for name in models}), APPS, models)
    return decider


def features_of(trip, length_s):
    return list(map(TripExtractor(trip.info, APPS).push, trip.blocks(length_s)))


def decided_alone(decider, blocks):
    return [d for block in blocks for d in in_time_order(on_model(decider.push(block)))]


@dataclass
class Vehicle:
    decider: ContinuousDecider
    blocks: list
    decisions: list = field(default_factory=list)
    fault: Exception | None = None

    def start_block(self):
        self._task = self.decider.push(self.blocks.pop(0))
        return self, None

    def advance(self, result):
        try:
            task = self._task
            need = task.throw(result) if isinstance(result, Exception) else task.send(result)
            while not isinstance(need, Call):
                need = task.send([network.evaluate(inputs) for network, inputs in need])
        except StopIteration as finished:
            self.decisions += in_time_order(finished.value)
        except Exception as fault:
            self.fault, self.blocks = fault, []
        else:
            return need


def drive_together(vehicles):
    scheduler, chance = Scheduler(), Random(0)
    while under_way := [vehicle for vehicle in vehicles if vehicle.blocks]:
        scheduler.ready += (each.start_block() for each in under_way if chance.random() < 0.8)
        scheduler.run()


def test_each_trip_of_a_batch_gets_the_bytes_that_it_gets_alone(households):
    cases = [(*household, length_s) for household in households for length_s in (3, 8, 8.3)]
    vehicles = [Vehicle(decider_of(t, models), features_of(t, s)) for t, models, s in cases]
    drive_together(vehicles)
    for vehicle, (trip, models, _) in zip(vehicles, cases, strict=True):
        alone = decided_alone(decider_of(trip, models), features_of(trip, 1000))
        assert encode(vehicle.decisions) == encode(alone)
        assert "personal" in {decision.get("status") for decision in alone}


@pytest.mark.parametrize("app", ["identity", "state"])
@pytest.mark.parametrize("spoil", [lambda rows: rows[:, :1], lambda rows: rows[1:].astype(float)])
def test_a_trip_with_spoiled_features_fails_alone(households, app, spoil):
    vehicles = [Vehicle(decider_of(*own), features_of(own[0], 8)) for own in households]
    features = vehicles[0].blocks[5].features
    features[app] = spoil(features[app])
    drive_together(vehicles)
    assert vehicles[0].fault
    for vehicle, own in zip(vehicles[1:], households[1:], strict=True):
        assert vehicle.decisions == decided_alone(decider_of(*own), features_of(own[0], 1000))


def test_a_new_model_goes_through_the_kept_features_again(households):
    (trip, models), (_, others) = households[:2]
    *early, last = features_of(trip, 40)
    decider = decider_of(trip, others)
    decided_alone(decider, early)
    decider.use(Plan(models={name: name.upper() for name in models}), APPS, models)
    renewed, steady = (
        [d | {"model": None} for d in made if d["app"] == "state" and d["t"] >= last.start_us / 1e6]
        for made in (
            decided_alone(decider, [last]),
            decided_alone(decider_of(trip, models), [*early, last]),
        )
    )
    assert renewed == steady
    assert any(decision["scores"] for decision in renewed)
