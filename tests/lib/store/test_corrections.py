import time

import pytest
from msgspec.structs import replace

import driveprint
from driveprint.errors import ProfileError
from driveprint.recordings.trip import Trip

WEEK_S = 7 * 24 * 3600


@pytest.fixture
def logs(made_up_log):
    return [made_up_log(f"{k}.csv", k % 2, k) for k in range(3)]


@pytest.fixture
def right(logs, tmp_path):
    """A home in which no mistake was made."""
    driveprint.enroll("Anna", logs[0], logs[2], home=tmp_path / "right")
    driveprint.enroll("Ben", logs[1], home=tmp_path / "right")
    return tmp_path / "right"


def test_assigning_undoes_a_wrong_name(logs, right, model_ids, stored_bytes):
    driveprint.enroll("Anna", logs[0])
    driveprint.enroll("Ben", logs[1])
    (wrong,) = driveprint.enroll("Quirinus", logs[2]).added
    assert model_ids() != model_ids(right)
    (entry,) = driveprint.assign_trips(wrong.info.id[:6].upper(), driver="anna")
    assert entry.driver == "Anna"
    assert model_ids() == model_ids(right)
    assert b"Quirinus" not in stored_bytes()


def test_removing_undoes_an_enrolment(logs, right, model_ids, made_up_log, stored_bytes):
    driveprint.enroll("Anna", logs[0], logs[2])
    extra = driveprint.enroll("Ben", logs[1], made_up_log("extra.csv", 3)).added[1]
    assert model_ids() != model_ids(right)
    driveprint.remove_trips(extra.info.id)
    assert model_ids() == model_ids(right)
    assert b"extra.csv" not in stored_bytes()


def test_renaming_undoes_a_misspelling(logs, right, model_ids, store, stored_bytes):
    driveprint.enroll("Anna", logs[0])
    driveprint.enroll("Annna", logs[2])
    driveprint.enroll("ben", logs[1])
    store.set_settings("default", "seats", {"front": ["Annna", "Carl"]})
    model_ids()
    with pytest.raises(ProfileError, match=r"Anna is enrolled already.*--merge"):
        driveprint.rename_driver("Annna", "ANNA")
    assert driveprint.rename_driver("Annna", "ANNA", merge=True) == "Anna"
    assert driveprint.rename_driver("ben", "Ben") == "Ben"
    assert model_ids() == model_ids(right)
    assert store.settings("default")["seats"] == {"front": ["Anna", "Carl"]}
    assert b"Annna" not in stored_bytes()


def test_a_waiting_trip_teaches_only_while_it_has_a_driver(logs, store, model_ids):
    driveprint.enroll("Anna", logs[0])
    before, waiting = model_ids(), store.put(*driveprint.read_trips([logs[1]]))
    assert model_ids() == before
    driveprint.assign_trips(waiting.info.id, driver="Ben")
    assert model_ids() != before
    assert store.erasures() == 0
    store.database.write("UPDATE trips SET added_at = 0")
    driveprint.assign_trips(waiting.info.id, driver=None)
    assert model_ids() == before
    assert driveprint.trips()[1].expires_at > time.time() + WEEK_S / 2


def test_only_unconfirmed_trips_expire(logs, store):
    driveprint.enroll("Anna", logs[0])
    driveprint.enroll("Ben", logs[1], reference=True)
    store.put(*driveprint.read_trips([logs[2]]))
    store.database.write("UPDATE trips SET added_at = added_at - ?", WEEK_S + 1)
    assert [trip.has_signals for trip in driveprint.trips()] == [True, True, False]


def test_one_bad_trip_refuses_the_whole_correction(logs, made_up_log, store):
    good, (walk,) = store.put(*driveprint.read_trips([logs[0]])), driveprint.read_trips([logs[1]])
    walk = store.put(Trip(replace(walk.info, not_a_car="a walk"), walk.signals))
    before = driveprint.trips()
    with pytest.raises(ProfileError, match="looks like a walk"):
        driveprint.assign_trips(good.info.id, walk.info.id, driver="Anna")
    for bad in ("ffffffff", "", good.info.id[:3], "%"):
        with pytest.raises(ProfileError, match="no stored trip"):
            driveprint.remove_trips(good.info.id, bad)
    assert driveprint.trips() == before


def test_a_trip_in_two_vehicles_keeps_one_driver(logs):
    for vehicle in ("car", "van"):
        (trip,) = driveprint.enroll("Anna", logs[0], vehicle=vehicle).added
    with pytest.raises(ProfileError, match="car and van; say which"):
        driveprint.remove_trips(trip.info.id)
    driveprint.assign_trips(trip.info.id, driver="Ben", vehicle="van")
    assert [trip.driver for trip in driveprint.trips()] == ["Ben", "Ben"]
    driveprint.remove_trips(trip.info.id, vehicle="van")
    assert [trip.vehicle for trip in driveprint.trips()] == ["car"]


def test_a_refusal_makes_no_store(home):
    for attempt in (
        lambda: driveprint.rename_driver("Anna", "Ben"),
        lambda: driveprint.forget_driver("Anna"),
        lambda: driveprint.export_driver("Anna"),
        lambda: driveprint.assign_trips("abcd", driver="Anna"),
        lambda: driveprint.remove_trips("abcd"),
        lambda: driveprint.ungroup_vehicles("van"),
        lambda: driveprint.alarm(True),
    ):
        with pytest.raises(ProfileError):
            attempt()
    assert (driveprint.trips(), driveprint.drivers(), home.exists()) == ([], [], False)


def test_nobody_is_both_a_driver_and_a_reference(logs):
    (trip,) = driveprint.enroll("Anna", logs[0]).added
    driveprint.enroll("Ben", logs[1], reference=True)
    with pytest.raises(ProfileError, match="Anna is a driver"):
        driveprint.enroll("anna", logs[2], reference=True)
    with pytest.raises(ProfileError, match="Ben is in the reference population"):
        driveprint.enroll("Ben", logs[2])
    driveprint.assign_trips(trip.info.id, driver="Ben")
    driveprint.rename_driver("Ben", "Carl")
    assert [(d.name, d.trips) for d in driveprint.drivers(reference=True)] == [("Carl", 2)]
    assert driveprint.drivers() == []
