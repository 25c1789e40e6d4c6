import subprocess
import sys

import numpy as np
import pytest

from driveprint.errors import RecordingError
from driveprint.recordings.reading import read_recording, read_trips


def test_a_path_that_is_no_recording_is_named(tmp_path):
    for path, cause in ((tmp_path / "gone.csv", "No such file"), (tmp_path, "not one recording")):
        with pytest.raises(RecordingError, match=f"{path}: .*{cause}"):
            read_recording(path)


def test_heavy_libraries_load_only_for_files_that_need_them(write):
    script = (
        "import sys; from driveprint.recordings.reading import read_recording;"
        "assert 'polars' not in sys.modules; read_recording(sys.argv[1]);"
        "assert 'cantools' not in sys.modules"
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
