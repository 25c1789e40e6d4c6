import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import driveprint
from driveprint.apps.base import Label
from driveprint.recordings.recording import Origin, Samples
from driveprint.recordings.trip import SignalBlock, Trip, TripInfo, digest
from driveprint.store import intake
from driveprint.store.changes import Changes, ChangeWatcher
from driveprint.store.intake import extend_trip, save_trip
from driveprint.store.merging import add_labels, add_trip
from driveprint.store.store import Store

SECOND = 1_000_000


def part(start_s, until_s, trip="trip", vehicle="car", driver=None, seed=0):
    speed = 15 + np.random.default_rng(seed).normal(0, 0.4, 1000).cumsum().clip(-10, 10)
    samples = {"speed": Samples(np.arange(1000) * SECOND, speed.astype(np.float32))}
    info = TripInfo(trip, vehicle, {"speed": Origin("speed", 1)}, driver=driver)
    return Trip(
        info, SignalBlock(0, 1000 * SECOND, samples).between(start_s * SECOND, until_s * SECOND)
    )


def test_a_longer_part_replaces_a_shorter_one_and_inherits_what_was_said_of_it(store):
    label = Label("state", 0, 5, "drowsy")
    save_trip(store, part(0, 100, driver="Ada"), [label], ended=False)
    save_trip(store, part(0, 400), ended=False)
    assert save_trip(store, part(0, 200), ended=False).trip.under_way
    assert not save_trip(store, part(600, 1000), ended=True).trip.under_way
    (stored,) = store.trips()
    times_us = store.load(stored).signals.samples["speed"].times_us
    assert (stored.info.driver, stored.labels) == ("Ada", (label,))
    assert (times_us // SECOND).tolist() == [*range(400), *range(600, 1000)]


def test_a_trip_that_was_erased_under_way_is_not_stored_again(store, home, stored_bytes):
    save_trip(store, part(0, 200, "live-17", driver="Quirinus"), ended=False)
    driveprint.forget_driver("Quirinus")
    assert b"live-17" not in stored_bytes()
    with Store(home) as restarted:
        for ended in (False, True):
            assert (
                save_trip(restarted, part(0, 400, "live-17", driver="Quirinus"), ended=ended)
                is None
            )
    assert store.trips() == []
    assert b"Quirinus" not in stored_bytes()


def test_a_rename_under_way_stands(store):
    save_trip(store, part(0, 200, driver="Annna"), ended=False)
    driveprint.rename_driver("Annna", "Anna")
    assert save_trip(store, part(0, 400, driver="Annna"), ended=True).trip.person == "Anna"


def test_a_trip_that_ends_too_soon_is_kept_without_its_name(store):
    save_trip(store, part(0, 20, driver="Ada"), ended=False)
    stored, refusal = save_trip(store, part(0, 50), ended=True)
    assert (stored.person, "too short" in refusal) == (None, True)


def test_a_replayed_copy_counts_once_and_keeps_its_driver(store):
    save_trip(store, part(0, 600, driver="Ada"), ended=True)
    save_trip(store, part(0, 30, "again", driver="Ben"), ended=False)
    for until_s, ended in ((300, False), (500, True)):
        saved = save_trip(store, part(0, until_s, "again", driver="Ben"), ended=ended)
        assert "enrolled as Ada's already" in saved.refusal
        assert [trip.person for trip in store.confirmed()] == ["Ada"]
    assert store.trips() == [store.find("car", "again")]
    longer = save_trip(store, part(0, 900, "longer"), ended=True).trip
    assert (store.trips(), longer.person, longer.duration_s) == ([longer], "Ada", 900)


def test_only_the_latest_unconfirmed_simulated_trips_are_kept(store, monkeypatch):
    monkeypatch.setattr(intake, "UNCONFIRMED_SIMULATED_TRIPS", 2)
    save_trip(store, part(0, 200, "1", "virtual-car", "Ada"), ended=True)
    for number in range(2, 6):
        for vehicle in ("virtual-car", "car"):
            save_trip(store, part(0, number, str(number), vehicle), ended=True)
    assert [trip.info.id for trip in store.trips("virtual-car")] == ["1", "4", "5"]
    assert len(store.trips("car")) == 4


def test_a_watcher_learns_what_each_change_concerned(store):
    for seed, (name, vehicle) in enumerate((("Ada", "car"), ("Ben", "van"), ("Ben", "van"))):
        save_trip(store, part(0, 300, f"trip{seed}", vehicle, name, seed), ended=True)
    watcher = ChangeWatcher(store)
    save_trip(store, waiting := part(0, 300, "unnamed", seed=9), ended=True)
    assert watcher.poll() is None
    driveprint.assign_trips(waiting.info.id, driver="Ada")
    assert watcher.poll() == Changes({}, set())
    driveprint.rename_driver("Ben", "Bob")
    assert watcher.poll() == Changes({"Ben": "Bob"}, set())
    driveprint.forget_driver("Ada")
    assert watcher.poll() == Changes({}, {"Ada"})


@given(
    st.lists(st.tuples(st.integers(0, 9), st.integers(1, 5), st.sampled_from("abc")), max_size=6)
)
def test_the_latest_label_of_each_second_stands(tmp_path_factory, stretches):
    expected = {}
    with Store(tmp_path_factory.mktemp("home")) as store:
        stored = store.put(part(0, 10))
        for start, length, value in stretches:
            add_labels(store, stored, [Label("state", start, start + length, value)])
            expected |= dict.fromkeys(range(start, start + length), value)
        labels = store.refreshed(stored).labels
    seconds = [(s, x.value) for x in labels for s in range(int(x.start_s), int(x.end_s))]
    assert seconds == sorted(expected.items())


def extend(store, whole):
    def since(start_us):
        return Trip(whole.info, whole.signals.between(max(start_us, 0), whole.signals.until_us))

    return extend_trip(store, whole.info, since)


def test_new_driving_is_linked_to_its_copies_once_it_is_named(store):
    first = save_trip(store, part(0, 600), ended=True).trip
    assert extend(store, part(0, 300, "live"))
    assert not store.find("car", "live").overlaps
    assert not extend(store, part(0, 400, "live", driver="Ada"))
    named = save_trip(store, part(0, 400, "live", driver="Ada"), ended=False).trip
    assert list(named.overlaps) == [first.key]


@pytest.mark.parametrize("seed", range(4))
def test_a_trip_that_was_only_appended_to_loads_whole_and_is_found_as_a_copy(store, seed):
    for until_s in [*np.random.default_rng(seed).integers(1, 700, 4**seed).tolist(), 700]:
        assert extend(store, part(0, until_s, seed=seed))
    (stored,), whole = store.trips(), part(0, 700, "file", seed=seed)
    assert (stored.under_way, stored.duration_s, stored.driving_s) == (True, 700, 700)
    assert digest(store.load(stored).signals.samples) == digest(whole.signals.samples)
    assert add_trip(store, whole).trip.key == stored.key


def test_what_was_appended_goes_with_its_trip_and_nothing_follows(store):
    extend(store, part(0, 200, "live-17"))
    driveprint.remove_trips("live-17")
    assert not extend(store, part(0, 400, "live-17"))
    assert store.trips() == store.database.read("SELECT * FROM appended_signals") == []
