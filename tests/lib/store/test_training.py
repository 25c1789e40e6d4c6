import pytest

import driveprint
from driveprint.store.enrolment import enroll_trips
from driveprint.training.models import Training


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
