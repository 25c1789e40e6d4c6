import random

import pytest

import driveprint
from driveprint.api.settings import configure
from driveprint.apps.base import Label
from driveprint.errors import ProfileError
from driveprint.store.database import Database
from driveprint.store.erasure import forget_driver, name_finder
from driveprint.store.merging import add_trip


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("reference", [False, True])
def test_the_models_equal_those_trained_without_the_person(
    preset, reference, made_up_log, model_ids, home, tmp_path
):
    never = tmp_path / "never"
    for folder in (home, never):
        configure("identity", {"preset": preset}, home=folder)
    driveprint.enroll("Quirinus", made_up_log("q.csv", 2), reference=reference)
    for habit, name in enumerate(("Anna", "Ben")):
        for folder in (home, never):
            driveprint.enroll(name, made_up_log(f"{name}.csv", habit), home=folder)
    with_them = model_ids()
    driveprint.forget_driver("quirinus")
    assert model_ids() == model_ids(never)
    assert "identity" in model_ids()
    assert model_ids() != with_them or (reference and preset == "default")


def test_no_byte_of_the_home_tells_of_them(made_up_log, model_ids, store, stored_bytes):
    own = made_up_log("Zoë Quirinus/1.csv", 2)
    driveprint.enroll("Zoë Quirinus", own)
    driveprint.enroll("Zoë Quirinus", made_up_log("2.csv", 2, 1), vehicle="quirinus-van")
    driveprint.enroll("Anna", made_up_log("from_zoe_QUIRINUS/anna.csv", 0))
    driveprint.enroll("Ben", made_up_log("ben.csv", 1))
    store.set_settings("quirinus-van", "identity", {"armed": False})
    store.set_settings("default", "seats", {"owner": "Zoë Quirinus", "row": {"Zoë Quirinus": 1}})
    store.set_labels(store.trips()[0], "state", [Label("state", 0, 9, "sleepy")])
    (copy,) = driveprint.read_trips([own], vehicle="lorry")
    store.set_labels(add_trip(store, copy).trip, "state", [Label("state", 0, 9, "sleepy")])
    store.put(*driveprint.read_trips([made_up_log("waiting.csv", 2, 2)]))
    model_ids()
    theirs = [trip for trip in store.trips() if trip.info.driver not in ("Anna", "Ben")]
    traces = [b"quirinus", "zoë".encode(), b"zoe_", b"sleepy", b"waiting"]
    traces += [trip.digest.encode() for trip in theirs]
    for trip in theirs:
        rows = store.database.read("SELECT data FROM signals WHERE trip = ?", trip.key)
        traces += [packed[-40:-16].lower() for (packed,) in rows]
    assert sum(trace in stored_bytes().lower() for trace in traces) > 0.9 * len(traces)

    gone = driveprint.forget_driver("Zoë Quirinus")
    assert (gone.trips, gone.unconfirmed_trips, gone.vehicles_named) == (2, 2, [])
    assert [trace for trace in traces if trace in stored_bytes().lower()] == []
    assert [trip.driver for trip in driveprint.trips()] == ["Anna", "Ben"]
    assert driveprint.trips()[1].recording.endswith("ben.csv")
    assert store.settings("default")["seats"] == {"row": {}}


def test_rows_that_moved_between_pages_leave_no_copy(made_up_log, store, stored_bytes):
    chance, names = random.Random(1), [f"Person{letter}x" for letter in "ABCDEF"]
    log = [made_up_log(f"{k}.csv", trip=k, seconds=20, columns=1) for k in range(120)]
    with store.transaction():
        trips = [store.put(trip) for trip in driveprint.read_trips(log)]
        for trip in chance.choices(trips, k=600):
            store.set_person(trip, chance.choice(names))
    for name in names:
        forget_driver(store, name)
        assert name.encode() not in stored_bytes()


def test_what_cannot_be_theirs_stays(made_up_log, store):
    driveprint.enroll("paper", made_up_log("1.csv"))
    driveprint.enroll("Ben", made_up_log("2.csv", 1), vehicle="paper van")
    store.set_settings("default", "identity", {"preset": "paper"})
    store.put(*driveprint.read_trips([made_up_log("3.csv", 2)], vehicle="lorry"))
    assert driveprint.forget_driver("paper").vehicles_named == ["paper van"]
    assert [trip.vehicle for trip in driveprint.trips()] == ["paper van", "lorry"]
    assert store.settings("default") == {"identity": {"preset": "paper"}}


def test_a_name_in_a_path_erases_no_trip_of_others(made_up_log, store, stored_bytes):
    for habit, name in ((2, "Ada"), (0, "Ben")):
        driveprint.enroll(name, *(made_up_log(f"{habit}-{k}.csv", habit, k, 700) for k in range(3)))
    (bens,) = driveprint.add_trips(made_up_log("ada/1.csv", 0, 7, 700)).added
    (added,) = driveprint.add_trips(made_up_log("ada/2.csv", 4), vehicle="van").added
    seen = made_up_log("canada.csv", 5), made_up_log("ada3.csv", 2, 8)
    abroad, _ = map(store.put, driveprint.read_trips(seen, vehicle="van"))
    assert bens.inferred == "Ben"
    assert driveprint.forget_driver("Ada").unconfirmed_trips == 1
    left = [trip.id for trip in driveprint.trips(confirmed=False)]
    assert left == [bens.id, added.id, abroad.info.id]
    assert b"ada/" not in stored_bytes()


def test_a_sweep_that_failed_is_told_and_made_up_for(made_up_log, store, monkeypatch):
    driveprint.enroll("Anna", made_up_log("1.csv"))
    write = Database.write

    def without_room(self, statement, *values):
        if statement == "VACUUM":
            raise ProfileError("database or disk is full")
        return write(self, statement, *values)

    with monkeypatch.context() as patch:
        patch.setattr(Database, "write", without_room)
        with pytest.raises(ProfileError, match=r"Anna is forgotten, but.*again"):
            driveprint.forget_driver("Anna")
    assert store.database.read("PRAGMA freelist_count")[0][0] > 0
    with pytest.raises(ProfileError, match="nobody called 'Anna'"):
        driveprint.forget_driver("Anna")
    assert store.database.read("PRAGMA freelist_count")[0][0] == 0


@pytest.mark.parametrize(
    ("name", "text", "found"),
    [
        ("Zoë Smith", "/logs/zoe2.csv", True),
        ("Zoë Smith", "annaSMITH.csv", True),
        ("Al", "logs/al_1.csv", True),
        ("Al", "logs/pedal.csv", False),
        ("Jo Li", "joli.csv", True),
        ("=1+1", "x/=1+1.csv", True),
        ("..", "monday.csv", False),
        ("李雷", "logs/李雷/1.csv", True),
        ("李雷", "logs/李雷的车.csv", True),
    ],
)
def test_a_name_is_found_as_paths_spell_it(name, text, found):
    assert name_finder(name)(text) == found


def test_forgetting_the_only_candidate_admits_nobody(made_up_log):
    for habit, name in enumerate(("Anna", "Ben")):
        driveprint.enroll(name, *(made_up_log(f"{name}{k}.csv", 3 * habit, k) for k in range(2)))
    configure("identity", {"candidates": ["ANNA"]})
    gone = driveprint.forget_driver("Anna")
    assert gone.emptied_settings == ["identity candidates of vehicle default"]
    assert driveprint.settings()["identity"]["candidates"] == ("(forgotten)",)
    decisions = driveprint.analyze(made_up_log("next.csv", 3, 7, seconds=900)).decisions
    assert {d["driver"] for d in decisions if d["app"] == "identity"} == {None}
