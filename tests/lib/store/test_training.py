import pytest

import driveprint
from driveprint.apps.base import Label
from driveprint.apps.identity import Identity
from driveprint.store.cache import Cache
from driveprint.store.enrolment import enroll_trips
from driveprint.training import models
from driveprint.training.models import Training
from driveprint.training.plan import Plan


@pytest.fixture
def probe(made_up_log):
    return driveprint.read_trips([made_up_log("probe.csv", 1, 99)])[0].info


def test_a_long_lived_training_follows_its_own_and_others_changes(
    store, probe, made_up_log, model_ids
):
    training, seen = Training(store), []
    changes = (
        lambda: None,
        lambda: driveprint.enroll("Ada", made_up_log("a.csv")),
        lambda: enroll_trips(store, "Ben", driveprint.read_trips([made_up_log("b.csv", 2)])),
        lambda: driveprint.enroll("Cleo", made_up_log("c.csv", 4), vehicle="van"),
        lambda: driveprint.group_vehicles("default", "van"),
        lambda: store.set_settings("default", "identity", {"seed": 1}),
        lambda: driveprint.forget_driver("Ada"),
    )
    for change in changes:
        change()
        seen.append(training.plan(probe).models)
        assert seen[-1] == model_ids()
        assert seen[-1] not in seen[:-1]


def test_the_stored_trips_are_not_read_again_for_each_trip(store, probe, made_up_log):
    driveprint.enroll("Ada", made_up_log("a.csv"))
    training, statements = Training(store), []
    first = training.plan(probe)
    store.database._connect().set_trace_callback(statements.append)
    assert training.plan(probe) == first
    assert statements
    assert not [statement for statement in statements if "FROM trips" in statement]


@pytest.fixture
def summarised(monkeypatch):
    """The app and the trip of each summary that is computed."""
    made, summary = [], models.training_summary

    def noted(app, trip, labels):
        made.append((app.name, trip.info.id))
        return summary(app, trip, labels)

    monkeypatch.setattr(models, "training_summary", noted)
    return made


def test_a_trip_is_summarised_once_when_it_is_confirmed(made_up_log, model_ids, summarised):
    for habit, name in enumerate(("Ada", "Ben", "Cleo")):
        driveprint.enroll(name, *(made_up_log(f"{name}{k}.csv", habit, k) for k in range(2)))
    assert len(summarised) == len(set(summarised)) == 6 * len({app for app, _ in summarised})
    summarised.clear()
    model_ids()
    driveprint.rename_driver("Ada", "Ida")
    driveprint.remove_trips(driveprint.trips()[2].id)
    driveprint.assign_trips(driveprint.trips()[0].id, driver="Ben")
    driveprint.forget_driver("Cleo")
    driveprint.configure("identity", {"candidates": ["Ida"]})
    assert "identity" in model_ids()
    assert summarised == []


def test_only_an_apps_own_version_and_labels_renew_its_summaries(
    store, made_up_log, model_ids, summarised, monkeypatch
):
    (trip,) = driveprint.enroll("Ada", made_up_log("a.csv")).added
    summarised.clear()
    monkeypatch.setattr(Identity, "version", Identity.version + 1)
    model_ids()
    store.set_labels(trip, "state", [Label("state", 0, 100, "normal")])
    model_ids()
    assert [app for app, _ in summarised] == ["identity", "state"]


def test_the_last_plan_fits_nothing_and_keeps_the_last_model(store, probe, made_up_log):
    training = Training(store)
    assert training.last_plan(probe) == Plan()
    driveprint.enroll("Ada", made_up_log("a.csv"))
    first = training.plan(probe)
    assert training.last_plan(probe) == first
    enroll_trips(store, "Ben", driveprint.read_trips([made_up_log("b.csv", 2)]))
    meanwhile = training.last_plan(probe)
    assert (meanwhile.models, "identity" in meanwhile.pending) == (first.models, True)
    assert training.plan(probe) == training.last_plan(probe) != first


def test_an_erasure_leaves_other_vehicles_models(store, probe, made_up_log):
    driveprint.enroll("Ada", made_up_log("a.csv"))
    driveprint.enroll("Ben", made_up_log("b.csv", 2), vehicle="van")
    training = Training(store)
    own = training.plan(probe).models["identity"]
    driveprint.forget_driver("Ben")
    assert training.has_model(own)
    driveprint.rename_driver("Ada", "Ida")
    assert not training.has_model(own)


def test_a_model_of_someone_forgotten_during_its_fit_is_not_used(
    store, probe, made_up_log, model_ids, stored_bytes, monkeypatch
):
    driveprint.enroll("Ada", made_up_log("a.csv"))
    enroll_trips(store, "Quirinus", driveprint.read_trips([made_up_log("q.csv", 2)]))
    put_model = Cache.put_model

    def forget_first(*arguments):
        monkeypatch.undo()
        driveprint.forget_driver("Quirinus", home=store.path.parent)
        return put_model(*arguments)

    monkeypatch.setattr(Cache, "put_model", forget_first)
    assert Training(store).plan(probe).models == model_ids()
    assert b"Quirinus" not in stored_bytes()
