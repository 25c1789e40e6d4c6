import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from driveprint.apps.base import Label
from driveprint.recordings.recording import Origin, Samples
from driveprint.recordings.trip import SignalBlock, Trip, TripInfo
from driveprint.store import keeping
from driveprint.store.keeping import add_labels, keep
from driveprint.store.store import Store

WHOLE = SignalBlock(0, 1000, {"speed": Samples(np.arange(1000), np.ones(1000, np.float32))})


def part(start_us, until_us, trip="trip", vehicle="car"):
    info = TripInfo(trip, vehicle, {"speed": Origin("speed", 1)})
    return Trip(info, WHOLE.between(start_us, until_us))


def test_a_longer_part_replaces_a_shorter_one_and_inherits_what_was_said_of_it(home):
    with Store(home) as store:
        early = keep(store, part(0, 100))
        store.set_driver(early, "Ada")
        add_labels(store, early, [label := Label("state", 0, 5, "drowsy")])
        keep(store, part(0, 400))
        keep(store, part(0, 200))
        keep(store, part(600, 1000))
        (stored,) = store.trips()
        times_us = store.load(stored).signals.samples["speed"].times_us
    assert (stored.info.driver, stored.labels) == ("Ada", (label,))
    assert times_us.tolist() == [*range(400), *range(600, 1000)]


def test_only_the_latest_unconfirmed_simulated_trips_are_kept(home, monkeypatch):
    monkeypatch.setattr(keeping, "UNCONFIRMED_SIMULATED_TRIPS", 2)
    with Store(home) as store:
        store.set_driver(keep(store, part(0, 1, "1", "virtual-car")), "Ada")
        for number in range(2, 6):
            for vehicle in ("virtual-car", "car"):
                keep(store, part(0, number, str(number), vehicle))
        assert [trip.info.id for trip in store.trips("virtual-car")] == ["1", "4", "5"]
        assert len(store.trips("car")) == 4


@given(
    st.lists(st.tuples(st.integers(0, 9), st.integers(1, 5), st.sampled_from("abc")), max_size=6)
)
def test_the_latest_label_of_each_second_stands(tmp_path_factory, stretches):
    expected = {}
    with Store(tmp_path_factory.mktemp("home")) as store:
        for start, length, value in stretches:
            label = Label("state", start, start + length, value)
            add_labels(store, keep(store, part(0, 10)), [label])
            expected |= dict.fromkeys(range(start, start + length), value)
        labels = keep(store, part(0, 10)).labels
    seconds = [(s, x.value) for x in labels for s in range(int(x.start_s), int(x.end_s))]
    assert seconds == sorted(expected.items())
