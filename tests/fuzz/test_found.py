import runpy
from pathlib import Path

import pytest

HERE = Path(__file__).parent
FOUND = sorted(HERE.glob("found/*/*"))


@pytest.fixture(scope="module")
def fuzzing():
    return runpy.run_path(str(HERE / "parsers.py"))


@pytest.mark.parametrize("path", FOUND, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_an_input_that_broke_a_parser_gives_ordered_samples_or_is_refused(fuzzing, path, tmp_path):
    trips = fuzzing["read"](fuzzing["PARSERS"][path.parent.name], path.read_bytes(), tmp_path)
    for samples in (part for trip in trips for part in trip.signals.samples.values()):
        assert samples.times_us[0] >= 0
        assert (samples.times_us[1:] >= samples.times_us[:-1]).all()
