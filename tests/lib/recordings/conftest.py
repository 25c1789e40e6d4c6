import numpy as np
import pytest

from driveprint.errors import RecordingError
from driveprint.recordings.reading import read_recording
from driveprint.recordings.recording import Samples


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        return path

    return write


@pytest.fixture
def read(write):
    """Reads a recording from its text, and those of its mapping and DBC."""

    def read(text, mapping=None, dbc=None):
        return read_recording(
            write("drive", text),
            mapping=mapping and write("mapping.toml", mapping),
            dbc=dbc and write("car.dbc", dbc),
        )

    return read


@pytest.fixture
def refusal(read):
    def refusal(*texts, **named_texts):
        with pytest.raises(RecordingError) as caught:
            read(*texts, **named_texts)
        assert "\n" not in str(caught.value).partition("such as: ")[0]
        return str(caught.value)

    return refusal


@pytest.fixture(scope="session")
def samples():
    def samples(seconds, values):
        times_us = (np.asarray(seconds) * 1e6).round().astype(np.int64)
        return Samples(times_us, np.broadcast_to(values, times_us.shape).astype(np.float32))

    return samples


@pytest.fixture(scope="session")
def columns():
    """CSV from headers and their values. A single value fills its column."""

    def columns(named, separator=","):
        cells = np.broadcast_arrays(*(np.asarray(values) for values in named.values()))
        rows = zip(*(column.tolist() for column in cells), strict=True)
        return "".join(separator.join(map(str, row)) + "\n" for row in (named, *rows))

    return columns
