import shutil

import numpy as np
import pytest

from driveprint.evaluation.intervals import rate_interval, share
from driveprint.evaluation.splits import comparable, trip_folds, with_shuffled_drivers
from driveprint.recordings.datasets import DatasetError, driver_of, load_dataset


@pytest.fixture
def folder(made_up_log, tmp_path):
    def write(**trips):
        for habit, (name, numbers) in enumerate(trips.items()):
            for number in numbers:
                made_up_log(f"set/{name}/trip{number}.csv", habit, number, seconds=150)
        return tmp_path / "set"

    return write


def files(trips):
    return ["/".join(trip.info.recording.split("/")[-2:]).removesuffix(".csv") for trip in trips]


def test_trip_i_is_tested_in_fold_i_mod_3_and_teaches_in_the_others(folder):
    dataset = load_dataset(folder(Ada=(1, 2, 9, 10), Ben=(1, 2)))
    folds = trip_folds(dataset)
    assert [files(fold.test) for fold in folds] == [
        ["Ada/trip1", "Ada/trip10", "Ben/trip1"],
        ["Ada/trip2", "Ben/trip2"],
        ["Ada/trip9"],
    ]
    for fold in folds:
        assert sorted(files(fold.training + fold.test)) == sorted(files(dataset.trips))


def test_the_published_kia_table_is_cut_where_its_clock_starts_again(tmp_path):
    rows = [
        f"{40 + t % (7 + place)},{t % 30},41,{t},{name},1"
        for place, name in enumerate("BAB")
        for t in range(1, 201 + place)
    ]
    header = "Vehicle_speed,Accelerator_Pedal_value,Intake_air_temperature,Time(s),Class,PathOrder"
    (path := tmp_path / "kia.csv").write_text("\n".join((header, *rows)))
    dataset = load_dataset(path)
    found = [(driver_of(trip), round(trip.duration_s)) for trip in dataset.trips]
    assert found == [("A", 200), ("B", 199), ("B", 201)]
    assert set(dataset.signals) == {"speed", "pedal"}


def test_stray_files_and_copies_are_left_out(folder):
    root = folder(Ada=(1, 2), Ben=(1, 2))
    (root / "Ada/notes.txt").write_text("sunny")
    (root / "Ada/.DS_Store").write_bytes(b"\0")
    (root / "README").write_text("four trips")
    shutil.copy(root / "Ben/trip1.csv", root / "Ben/trip1 copy.csv")
    dataset = load_dataset(root)
    assert len(dataset.trips) == 4
    assert ["notes.txt" in warning for warning in dataset.warnings] == [True]


def test_a_trip_under_two_names_is_refused(folder):
    root = folder(Ada=(1, 2), Ben=(1, 2))
    shutil.copy(root / "Ada/trip1.csv", root / "Ben/trip3.csv")
    with pytest.raises(DatasetError, match="both Ada's and Ben's"):
        load_dataset(root)


def test_a_path_that_names_no_drivers_is_refused(folder):
    root = folder(Ada=(1,))
    for path in (root / "Ada", root / "Ada/trip1.csv"):
        with pytest.raises(DatasetError, match="a folder of recordings for each driver"):
            load_dataset(path)


@pytest.mark.parametrize(
    ("trips", "cause"),
    [({"Ada": (1,), "Ben": (1,)}, "one trip a driver"), ({"Ada": (1, 2)}, "only one driver")],
)
def test_too_few_trips_cannot_be_measured_honestly(folder, trips, cause):
    with pytest.raises(DatasetError, match=f"cannot be measured honestly.*{cause}"):
        comparable(load_dataset(folder(**trips)))


@pytest.mark.parametrize("logger", [{"columns": 2}, {"rate_hz": 5}])
def test_a_car_or_logger_for_each_driver_cannot_be_measured_honestly(folder, made_up_log, logger):
    for number in (1, 2):
        made_up_log(f"set/Ben/trip{number}.csv", 1, number, seconds=150, **logger)
    with pytest.raises(DatasetError, match="different car"):
        comparable(load_dataset(folder(Ada=(1, 2))))


def test_uah_cannot_be_measured_honestly(small_uah):
    with pytest.raises(DatasetError, match="different car"):
        comparable(load_dataset(small_uah))


def test_a_driver_with_one_trip_is_left_out_with_a_warning(folder):
    dataset = comparable(load_dataset(folder(Ada=(1, 2), Ben=(1,), Cleo=(1, 2))))
    assert list(dataset.drivers) == ["Ada", "Cleo"]
    assert dataset.warnings == ("left out Ben, who has only one trip",)


def test_shuffling_keeps_the_trips_and_each_drivers_share(folder):
    dataset = load_dataset(folder(Ada=(1, 2, 3), Ben=(1, 2)))
    shuffled = with_shuffled_drivers(dataset)
    assert [len(own) for own in shuffled.drivers.values()] == [3, 2]
    assert files(shuffled.trips) != files(dataset.trips) == sorted(files(shuffled.trips))


def test_intervals_count_trips_and_not_their_windows():
    few, many = (share(np.array([1, 0, 1, 1, 0]) * n, [n] * 5) for n in (1, 1000))
    assert few == many
    assert few.high - few.low > 0.5


def test_a_clean_record_is_not_called_certain():
    assert rate_interval([0] * 30, [1] * 30) == pytest.approx((0, 0, 0.1135), abs=1e-4)


def test_one_persons_phone_exports_are_not_taken_for_drivers(made_up_log, tmp_path):
    for day in (1, 2):
        made_up_log(f"mine/2024-05-0{day}/Location.csv", trip=day)
    with pytest.raises(DatasetError, match="2024-05-01: this is one recording, not a driver's"):
        load_dataset(tmp_path / "mine")


def test_the_readers_warnings_are_passed_on_with_their_files_name(folder):
    root = folder(Ada=(1, 2))
    header, *rows = (log := root / "Ada/trip2.csv").read_text().splitlines()
    log.write_text("\n".join((header, *rows[:100], *rows[90:], "")))
    (warning,) = load_dataset(root).warnings
    assert warning.startswith(f"{log}: the clock jumps back")
