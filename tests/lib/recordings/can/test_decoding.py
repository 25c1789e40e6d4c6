from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from driveprint.recordings.can.decoding import CanDecoder
from driveprint.recordings.can.frames import CanFrames
from driveprint.recordings.trip import SignalBlock, digest, join_blocks

MAPPING = """
speed = { source = "SPEED", bus = "body" }
steering_angle = { sum = ["MOTION.COARSE", "WHEEL.FINE"], scale = -0.25 }
pedal = "PAGES.PEDAL"
gap = { source = "PAGES.GAP", unit = "m" }
"""


@pytest.fixture(scope="module")
def files(tmp_path_factory, dbc):
    folder = tmp_path_factory.mktemp("car")
    (folder / "car.dbc").write_text(dbc)
    (folder / "car.toml").write_text(MAPPING)
    return folder / "car.dbc", folder / "car.toml"


def frames_of(ids, payloads, **fields):
    times_us, lengths = np.arange(len(ids)), np.full(len(ids), len(payloads[0]))
    return CanFrames(times_us, np.array(ids), np.array(payloads, np.uint8), lengths, **fields)


def test_a_multiplexed_signal_comes_from_its_own_frames(files):
    decoded = CanDecoder.load(*files).decode(frames_of([512] * 3, [[0, 100], [1, 30], [0, 50]]))
    assert decoded["pedal"].values.tolist() == [0.5, 0.25]
    assert (decoded["gap"].times_us.tolist(), decoded["gap"].values.tolist()) == ([1], [30])


def test_a_sum_across_messages_waits_for_every_part(files):
    payloads = [[0, 0, 8], [200, 0, 0], [0, 0, 248]]
    frames = frames_of([256] * 3, payloads, extended=np.array([False, True, False]))
    decoded = CanDecoder.load(*files).decode(frames)
    np.testing.assert_allclose(decoded["steering_angle"].values, [np.nan, -1.05, 0.95])
    assert "speed" not in decoded


@given(seed=st.integers(0, 999), cuts=st.lists(st.integers(0, 80), max_size=20))
def test_the_batching_of_frames_never_shows(files, seed, cuts):
    random = np.random.default_rng(seed)
    frames = CanFrames(
        random.integers(-100_000, 900_000, 80).cumsum(),
        random.choice([256, 512, 7], 80),
        random.integers(0, 256, (80, 8), np.uint8) & np.uint8([127, 1, 255, 0, 0, 0, 0, 0]),
        random.choice([1, 2, 8, 8], 80),
        random.random(80) < 0.3,
        random.integers(0, 2, 80),
        ("engine", "body"),
    )
    whole, batched = CanDecoder.load(*files), CanDecoder.load(*files)
    parts = [batched.decode(frames[a:b]) for a, b in pairwise([0, *sorted(cuts), 80])]
    joined = join_blocks(SignalBlock(0, 0, part) for part in parts)
    assert digest(joined.samples) == digest(whole.decode(frames))
    assert batched.skipped == whole.skipped
