from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from driveprint.recordings.plausibility.samples import SampleCheck

NAN, CODE = np.nan, 255 / 3.6


@pytest.mark.parametrize(
    ("name", "values", "checked"),
    [
        ("speed", [20, 60, 21], [20, NAN, 21]),
        ("speed", [30, 0, 30], [30, NAN, 30]),
        ("speed", [CODE, CODE, 0], [NAN, NAN, 0]),
        ("speed", [0, *[CODE] * 20, 0], [0, *[NAN] * 20, 0]),
        ("speed", [0, *[90, 91] * 10, 0], [0, *[NAN] * 20, 0]),
        ("speed", [68, CODE, 72], [68, CODE, 72]),
        ("speed", [0, 25, 25, 25], [0, NAN, 25, 25]),
        ("speed", [0, -2, -40], [0, 2, NAN]),
        ("gps_speed", [3, -1, 4], [3, NAN, 4]),
        ("engine_speed", [80, 16383.75 * np.pi / 30], [80, NAN]),
        ("pedal", [0, 1.5, 1], [0, NAN, 1]),
    ],
)
def test_only_possible_values_pass(samples, name, values, checked):
    part = samples(np.arange(len(values)), values)
    found = SampleCheck(Counter()).push({name: part})[name]
    np.testing.assert_array_equal(found.values, np.float32(checked))


@given(seed=st.integers(0, 999))
def test_the_cutting_of_blocks_never_shows(samples, seed):
    random = np.random.default_rng(seed)
    values = random.choice([10, 12, 30, 90, CODE, NAN], 100, p=[0.4, 0.3, 0.1, 0.1, 0.05, 0.05])
    speed = samples(random.uniform(0.1, 2, 100).cumsum(), values)
    whole, cut = Counter(), Counter()
    expected = SampleCheck(whole).push({"speed": speed})["speed"].values
    check, edges = SampleCheck(cut), [0, *np.sort(random.integers(0, 10**8, 30)), 10**9]
    parts = [check.push({"speed": speed.between(*pair)})["speed"] for pair in pairwise(edges)]
    assert np.concatenate([part.values for part in parts]).tobytes() == expected.tobytes()
    assert cut == whole
