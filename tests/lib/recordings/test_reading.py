import gzip
import os
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from driveprint.errors import RecordingError
from driveprint.recordings import streams
from driveprint.recordings.reading import read_recording, read_trips
from driveprint.recordings.segmenting import trips_of


def test_a_path_that_is_no_recording_is_named(tmp_path):
    for path, cause in ((tmp_path / "gone.csv", "No such file"), (tmp_path, "nothing in it")):
        with pytest.raises(RecordingError, match=f"{path}: .*{cause}"):
            read_recording(path)


def test_heavy_libraries_load_only_for_files_that_need_them(write):
    script = (
        "import sys; from driveprint.recordings.reading import read_recording;"
        "assert 'polars' not in sys.modules; read_recording(sys.argv[1]);"
        "assert not {'can', 'asammdf'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, write("a.csv", "t,rpm\n0,900\n")], check=True)


@pytest.mark.slow
def test_every_labelled_file_is_one_whole_trip(real_data):
    paths = [*real_data.glob("kia/*/*.csv"), *real_data.glob("uah/D*/*")]
    trips = read_trips(paths)
    assert [trip.info.recording for trip in trips] == list(map(str, paths))
    for trip, path in zip(trips, paths, strict=True):
        assert trip.duration_s == pytest.approx(read_recording(path).duration_s, abs=1e-3)


@pytest.mark.parametrize(
    ("signal", "truth", "factor"),
    [("speed", "speed", 1), ("steering_angle", "steering", np.pi / 180)],
)
def test_the_rav4_log_decodes_to_its_publishers_values(real_data, signal, truth, factor):
    folder = real_data / "logs/can/toyota_rav4"
    recording = read_recording(folder / "drive.log", dbc=folder / "toyota_new_mc_pt_generated.dbc")
    seconds, values = np.loadtxt(folder / f"truth_{truth}.csv", delimiter=",", skiprows=1).T
    decoded = recording.samples[signal]
    np.testing.assert_allclose(decoded.values, values * factor, atol=1e-5)
    np.testing.assert_allclose(np.diff(decoded.times_us) / 1e6, np.diff(seconds), atol=3e-6)


def test_a_file_name_need_not_be_text(tmp_path):
    path = tmp_path / os.fsdecode(b"zo\xeb.csv")
    path.write_text("t,rpm\n0,900\n")
    assert read_recording(path).name.endswith("zo\ufffd.csv")


@pytest.mark.parametrize("packing", ["gzip", "zip"])
@pytest.mark.parametrize(
    ("limit", "table", "cause"),
    [
        ("MAX_BYTES", "t,rpm\n" + "0,900\n" * 200_000, "more than 1 MB"),
        ("_HARMLESS_BYTES", "(1.0) can0 100#00\n" * 400_000, "200 times its size"),
    ],
    ids=["table", "log"],
)
def test_an_archive_of_too_much_is_refused(tmp_path, monkeypatch, packing, limit, table, cause):
    monkeypatch.setattr(streams, limit, 1_000_000)
    path = tmp_path / "packed"
    if packing == "gzip":
        path.write_bytes(gzip.compress(table.encode()))
    else:
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("drive.csv", table)
    with pytest.raises(RecordingError, match=cause):
        read_recording(path)


@pytest.mark.parametrize("root", ["/", "//"])
def test_an_archive_that_lists_its_own_root_is_read(tmp_path, root):
    with zipfile.ZipFile(path := tmp_path / "drive.zip", "w") as archive:
        archive.writestr(root, "")
        archive.writestr("drive.csv", "time (s),speed (m/s)\n0,9\n1,10\n2,11\n")
    (trip,) = read_trips([path])
    assert trip.signals.samples["speed"].values.tolist() == [9, 10, 11]


def test_more_than_a_month_of_samples_is_refused(refusal):
    rows = "".join(f"{100 * n},900\n" for n in range(30_000))
    assert "more than 31 days" in refusal("time (s),rpm\n" + rows)


def test_a_run_of_wild_timestamps_costs_no_memory(read):
    times = [0, 1, 2, 20_000_000, 20_000_001, 3, 4]
    recording = read("time (s),rpm\n" + "".join(f"{t},900\n" for t in times))
    assert sum(trip.duration_s for trip in trips_of([recording])) < 10
