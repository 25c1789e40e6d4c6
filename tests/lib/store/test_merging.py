"""The same driving counts once, and has one driver, by whichever path it comes."""

import numpy as np
import pytest

import driveprint
from driveprint.apps.base import Label
from driveprint.errors import DriveprintError, ProfileError
from driveprint.recordings.datasets import load_dataset


@pytest.fixture
def log(made_up_log):
    return made_up_log("whole.csv", seconds=900)


@pytest.fixture
def cut(log):
    def write(name, rows, columns=4):
        header, *lines = log.read_text().splitlines()
        kept = (",".join(line.split(",")[:columns]) for line in (header, *lines[rows]))
        (path := log.parent / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join(kept))
        return path

    return write


@pytest.mark.parametrize("rows", [slice(-1), slice(200, 600), slice(None, None, 2)])
@pytest.mark.parametrize("whole_first", [True, False])
def test_the_whole_log_wins_over_a_copy(rows, whole_first, log, cut, store):
    files = [log, cut("copy.csv", rows)][:: 1 if whole_first else -1]
    driveprint.enroll("Anna", files[0])
    again = driveprint.enroll("Anna", files[1])
    assert (len(again.added), len(again.repeated + again.extended)) == (0, 1)
    assert [trip.source for trip in again.repeated + again.extended] == [str(files[1])]
    (stored,) = store.trips()
    assert stored.duration_s >= 898
    with pytest.raises(ProfileError, match="enrolled as Anna's already"):
        driveprint.enroll("Ben", files[1], vehicle="van")
    assert all(driveprint.analyze(file).longest.trained_on for file in files)


def test_a_joined_log_takes_the_place_of_its_parts_with_their_labels(log, cut, store):
    parts = cut("1.csv", slice(400)), cut("2.csv", slice(400, None))
    first, second = driveprint.enroll("Anna", *parts).added
    store.set_labels(second, "state", [Label("state", 10, 50, "drowsy")])
    (whole,) = driveprint.enroll("Anna", log).extended
    assert store.trips() == [whole]
    assert whole.info.id == driveprint.read_trips([log])[0].info.id
    assert whole.labels == (Label("state", 410, 450, "drowsy"),)
    assert driveprint.remove_trips(first.info.id)[0].id == whole.info.id


def test_parts_that_overlap_are_spliced_and_nothing_is_lost(log, cut, store):
    late, early = cut("late.csv", slice(300, None)), cut("early.csv", slice(500))
    for file in (late, early, late, log):
        driveprint.enroll("Anna", file)
    (stored,), (whole,) = store.trips(), driveprint.read_trips([log])
    for name, samples in store.load(stored).signals.samples.items():
        assert np.array_equal(samples.values, whole.signals.samples[name].values)
        assert np.array_equal(samples.times_us, whole.signals.samples[name].times_us)


def test_a_longer_but_poorer_copy_destroys_no_signal(cut, store):
    driveprint.enroll("Anna", cut("rich.csv", slice(500)), cut("poor.csv", slice(None), columns=2))
    assert [len(trip.info.signals) for trip in store.trips()] == [3, 1]
    assert [driver.trips for driver in driveprint.drivers()] == [1]


def test_an_import_and_an_assignment_keep_one_driver(log, cut, store, tmp_path):
    other = tmp_path / "other"
    driveprint.enroll("Ben", cut("copy.csv", slice(100, 700)), home=other)
    driveprint.enroll("Anna", log)
    with pytest.raises(ProfileError, match="enrolled as Anna's already"):
        driveprint.import_driver(driveprint.export_driver("Ben", tmp_path, home=other))
    (copy,) = driveprint.enroll("Anna", tmp_path / "copy.csv", vehicle="van").added
    driveprint.assign_trips(copy.info.id, driver="Ben", vehicle="van")
    assert [trip.person for trip in store.trips()] == ["Ben", "Ben"]


def test_a_data_set_holds_each_driving_once(cut, made_up_log, tmp_path):
    cut("set/Anna/a.csv", slice(-1)), cut("set/Anna/b.csv", slice(None))
    made_up_log("set/Ben/a.csv", 1)
    dataset = load_dataset(tmp_path / "set")
    assert [trip.info.recording[-10:] for trip in dataset.drivers["Anna"]] == ["Anna/b.csv"]
    assert "a.csv: it is a copy" in dataset.warnings[0]
    cut("set/Ben/b.csv", slice(100, 400))
    with pytest.raises(DriveprintError, match="both Anna's and Ben's"):
        load_dataset(tmp_path / "set")
