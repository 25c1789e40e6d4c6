from dataclasses import replace
from datetime import UTC, datetime
from unittest import mock

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from driveprint.api import convert as converting
from driveprint.api.convert import convert, table_parts
from driveprint.errors import DriveprintError
from driveprint.outputs import Output
from driveprint.recordings.reading import read_recording
from driveprint.recordings.recording import Origin, Recording, Samples
from driveprint.recordings.segmenting import trips_of
from driveprint.signals import CATALOGUE
from driveprint.table_files import write_table


def described(recording):
    infos = (trip.info for trip in trips_of([recording]))
    return [
        msgspec.structs.replace(info, recording="", signals=set(info.signals)) for info in infos
    ]


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
@settings(max_examples=8)
@given(
    seed=st.integers(0, 999),
    start=st.sampled_from(
        [None, datetime(2024, 5, 21, 1, 2, 3, 456), datetime(2024, 5, 21, tzinfo=UTC)]
    ),
    restarts=st.booleans(),
    alone=st.booleans(),
)
def test_any_recording_reads_back_to_the_same_trips(
    tmp_path_factory, suffix, seed, start, restarts, alone
):
    random, samples = np.random.default_rng(seed), {}
    for name in CATALOGUE.keys() - {"acceleration_z", "gps_speed", "roll_rate"}:
        times_us = np.sort([0, *random.integers(0, 40, 20) * 1_234_567])
        high = {"speed": 2, "engine_speed": 1000}.get(name, CATALOGUE[name].high)
        values = random.uniform(CATALOGUE[name].low, high, 21)
        samples[name] = Samples(
            times_us, np.where(random.random(21) < 0.2, np.nan, values).astype("f4")
        )
    recording = Recording("", "", samples, dict.fromkeys(samples, Origin("", 1)), start)
    recording = replace(recording, restarts_us=(20_000_000,) * restarts, stands_alone=alone)
    path = tmp_path_factory.getbasetemp() / f"converted{suffix}"
    with mock.patch.object(converting, "_STRETCH_SAMPLES", 6):
        write_table(table_parts(recording), Output(path, converting.CONVERTED_RECORDING))
    read = read_recording(path)
    assert (read.format, read.warnings, read.stands_alone) == ("driveprint", [], alone)
    assert described(read) == described(recording)


def test_the_table_is_in_si_units_and_has_no_positions(write, tmp_path):
    convert(
        write("a.csv", "t,lat,lon,speed_kmh\n0,48.1,11.5,36\n1,48.2,11.6,\n2,48.3,11.7,72\n"),
        tmp_path / "b.csv",
    )
    assert (
        tmp_path / "b.csv"
    ).read_text() == "time (s),speed (m/s),calendar,restart\n0.0,10.0,,\n2.0,20.0,,\n"


@pytest.mark.parametrize(
    ("out", "cause"), [("a.csv", "also an input"), ("b.xlsx", "end it in .csv")]
)
def test_a_bad_destination_changes_nothing(write, tmp_path, out, cause):
    path = write("a.csv", "t,speed_kmh\n0,36\n")
    with pytest.raises(DriveprintError, match=cause):
        convert(path, tmp_path / out)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["t,speed_kmh\n0,36\n"]
