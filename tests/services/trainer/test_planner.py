import threading

import pytest

import driveprint
from driveprint.apps.decision_table import in_time_order
from driveprint.apps.registry import load_apps
from driveprint.extraction import TripExtractor
from driveprint.pipeline import on_model
from driveprint.store.store import Store
from driveprint_apps.continuity import MODEL_NOT_READY, ContinuousDecider
from driveprint_proto.messages import PlanTrip
from driveprint_proto.plans import without_models
from driveprint_trainer import planner
from driveprint_trainer.worker import Worker


class Answers(dict):
    answer = dict.__setitem__


@pytest.fixture
def planning(home, monkeypatch):
    """A planner, the handler of its requests, and its worker."""
    monkeypatch.setattr(planner, "LIVE_PATIENCE_S", 0)
    handlers, worker = Answers(), Worker(home)
    with Store(home) as store:
        yield planner.Planner(handlers, store, worker), handlers[PlanTrip], worker
    worker.submit(worker.store.close).result(60)


def test_while_the_worker_is_busy_a_live_trip_gets_the_last_models_and_a_replay_waits(
    planning, made_up_log
):
    trainer, plan, worker = planning
    (trip,) = driveprint.read_trips([made_up_log("next.csv", trip=5)])
    driveprint.enroll("Anna", made_up_log("0.csv"))
    last = plan(PlanTrip(info=trip.info)).result(60)
    busy = threading.Event()
    worker.submit(lambda: busy.wait(60))
    with Store(worker.store.path.parent) as store:
        (ben,) = driveprint.read_trips([made_up_log("1.csv", 3)])
        store.set_person(store.put(ben), "Ben")

    live, replay = plan(PlanTrip(info=trip.info, live=True)), plan(PlanTrip(info=trip.info))
    trainer.answer_overdue()
    assert live.result(0).models == last.models
    assert "identity" in live.result().pending
    assert not replay.done()
    busy.set()
    final = plan(PlanTrip(info=trip.info, under_way=live.result())).result(60)
    assert final == replay.result()
    assert final.models["identity"] != last.models["identity"]
    assert plan(PlanTrip(info=trip.info, under_way=final)) == final


def test_a_trip_that_starts_without_models_says_so_and_then_catches_up(planning, made_up_log):
    _, plan, worker = planning
    for habit, name in enumerate(("Anna", "Ben")):
        driveprint.enroll(name, made_up_log(f"{name}.csv", 3 * habit))
    (trip,) = driveprint.read_trips([log := made_up_log("next.csv", trip=5)])
    final = plan(PlanTrip(info=trip.info)).result(60)
    _, models = worker.submit(lambda: worker.training.load(final)).result(60)
    extractor = TripExtractor(trip.info, load_apps())
    decider = ContinuousDecider(trip.info, apps := load_apps())
    decider.use(without_models({}), apps, {})
    first, *rest = (extractor.push(block) for block in trip.blocks(100))

    def decided(block):
        return in_time_order(on_model(decider.push(block)))

    def identity(decisions):
        return [decision for decision in decisions if decision["app"] == "identity"]

    assert {d["reason"] for d in identity(decided(first))} == {MODEL_NOT_READY}
    decider.use(final, apps, models)
    later = identity([d for block in rest for d in decided(block)])
    assert later == identity(driveprint.analyze(log).decisions)[100:]
