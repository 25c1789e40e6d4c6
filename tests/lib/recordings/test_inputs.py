import gzip
import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.csv
import pytest

import driveprint
from driveprint.errors import RecordingError
from driveprint.recordings.datasets import load_dataset

FORMS = {
    "pandas": pd.read_csv,
    "pandas, indexed": lambda path: pd.read_csv(path, index_col=0).convert_dtypes(),
    "polars": pl.read_csv,
    "lazy": pl.scan_csv,
    "arrow": pyarrow.csv.read_csv,
    "dict": lambda path: {c.name: c.to_numpy() for c in pl.read_csv(path)},
    "lists": lambda path: pl.read_csv(path).to_dict(as_series=False),
    "structured": lambda path: pl.read_csv(path).to_numpy(structured=True),
    "text": lambda path: io.StringIO(path.read_text()),
    "gzipped": lambda path: io.BytesIO(gzip.compress(path.read_bytes())),
    "recording": driveprint.read_recording,
    "its own frame": lambda path: driveprint.read_recording(path).to_frame(),
    "list": lambda path: [str(path)],
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_decisions_of_its_file(made_up_log, form):
    path = made_up_log("trip.csv", seconds=130)
    lines = path.read_text().splitlines()
    lines[50] = "49.00,,,"
    path.write_text("\n".join(lines))
    assert driveprint.analyze(FORMS[form](path)).decisions == driveprint.analyze(path).decisions


def test_every_function_takes_a_frame_and_one_path_is_not_spelled_out(made_up_log, tmp_path):
    path = made_up_log("trip.csv")
    frame, (trip,) = pd.read_csv(path), driveprint.read_trips(str(path))
    assert driveprint.read_trips(frame)[0].info.id == trip.info.id
    assert driveprint.inspect(frame).trips[0].id == trip.info.id
    assert [len(each.trips) for each in driveprint.analyze_many(frame)] == [1]
    assert [each.trip for each in driveprint.discover(frame).trips] == [trip.info.id]
    driveprint.convert(frame, tmp_path / "out.parquet")
    assert driveprint.add_trips([frame]).added[0].id == trip.info.id
    driveprint.enroll("Ada", [frame, tmp_path / "out.parquet"])
    assert [(each.id, each.driver) for each in driveprint.trips()] == [(trip.info.id, "Ada")]


def test_an_open_file_is_not_replaced_by_its_own_conversion(made_up_log):
    with made_up_log("trip.csv").open("rb") as file, pytest.raises(driveprint.DriveprintError):
        driveprint.convert(file, file.name, force=True)


@pytest.mark.parametrize("zone", [None, "Europe/Berlin", "+02:00"])
def test_a_pandas_index_of_times_is_the_clock(zone):
    index = pd.date_range("2025-06-01 08:15", periods=20, freq="s", tz=zone)
    read = driveprint.read_recording(pd.DataFrame({"speed (m/s)": np.arange(20)}, index))
    assert (read.started_at, read.duration_s) == (index[0], 19)


def test_a_mapping_may_be_a_dict():
    table = {"a": np.arange(3) * 1000, "b": [36, 45, 54]}
    mapping = {"time": {"source": "a", "unit": "ms"}, "speed": {"source": "b", "unit": "km/h"}}
    assert driveprint.read_recording(table, mapping=mapping).samples["speed"].values[0] == 10


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (np.zeros((9, 2)), "ndarray is no recording"),
        (42, "int is no recording"),
        (b"time,speed", "bytes is no recording"),
        ([], "0 recordings"),
        ({}, "data frame: "),
        ({"time (s)": [0, 1], "speed (m/s)": [1]}, "all as long"),
        ({"time (s)": 0, "speed (m/s)": 1}, "is no array"),
        ({"time (s)": [0, 1, 2], "speed": [20, 21, 22]}, "unit of 'speed' is not clear"),
        (pd.DataFrame({"time (s)": [], "speed (m/s)": []}), "no rows"),
        (io.BytesIO(), "open file: the file is empty"),
    ],
)
def test_what_is_no_recording_is_refused_with_the_cause(given, cause):
    with pytest.raises(RecordingError, match=cause):
        driveprint.read_recording(given)


def trips_table(starts_s, time=lambda seconds: seconds):
    seconds = np.concatenate([start + np.arange(130) for start in starts_s])
    speeds = 10 + np.random.default_rng(0).normal(0, 0.5, len(seconds)).cumsum() % 9
    names = np.repeat([f"t{n}" for n in range(len(starts_s))], 130)
    return pl.DataFrame({"time": time(seconds), "speed (m/s)": speeds, "Trip": names})


@pytest.mark.parametrize("interleaved", [False, True])
@pytest.mark.parametrize("starts_s", [(0, 130, 260), (0, 0, 0), (500, 629, 0), (0, 40, 9000)])
def test_a_trip_column_cuts_a_table_whatever_the_trips_clocks(tmp_path, starts_s, interleaved):
    table = trips_table(starts_s).rename({"time": "time (s)"})
    alone = {driveprint.read_trips(part)[0].info.id for part in table.partition_by("Trip")}
    table = table.sort("time (s)") if interleaved else table
    table.write_csv(tmp_path / "all.csv")
    for given in (table, tmp_path / "all.csv"):
        assert {trip.info.id for trip in driveprint.read_trips(given)} == alone
    assert len(alone) == 3


def test_dated_trips_keep_their_dates():
    table = trips_table((130, 0), lambda s: np.datetime64("2025-06-01T08:00", "ms") + s * 1000)
    starts = [trip.info.started_at for trip in driveprint.read_trips(table)]
    assert starts == ["2025-06-01T08:00:00", "2025-06-01T08:02:10"]
    assert len(driveprint.read_trips(table, mapping={"trip": False, "sort": True})) == 1


def test_a_trip_meter_cuts_nothing():
    table = trips_table([0]).with_columns(Trip=pl.col("time") / 100).rename({"time": "time (s)"})
    assert len(driveprint.read_trips(table)) == 1


def test_a_data_set_may_be_a_table_or_a_dict_of_drivers():
    table = trips_table((0, 0, 0)).rename({"time": "time (s)"})
    first, *others = table.partition_by("Trip")
    named = table.with_columns(driver=np.repeat(["Ada", "Ben", "Ben"], 130))
    for given in (named, named.partition_by("Trip"), {"Ada": first, "Ben": others}):
        assert {name: len(own) for name, own in load_dataset(given).drivers.items()} == {
            "Ada": 1,
            "Ben": 2,
        }
