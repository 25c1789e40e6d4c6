import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from driveprint.recordings.recording import Samples
from driveprint.store.signals import PackedSignals, pack


@given(st.lists(st.tuples(st.integers(0, 2**40), st.integers(0, 2**32 - 1))), st.integers(1, 40))
def test_every_bit_of_every_sample_comes_back(pairs, repeats):
    times, bits = np.tile(np.array(pairs, np.int64).reshape(-1, 2), (repeats, 1)).T
    special = np.array([np.nan, -0.0, 0.0, np.inf], np.float32).repeat(50)
    samples = {
        "speed": Samples(np.sort(times), bits.astype(np.uint32).view(np.float32)),
        "gap": Samples(np.arange(200), special),
    }
    for name, back in PackedSignals(pack(samples)).items():
        assert back.times_us.tobytes() == samples[name].times_us.tobytes()
        assert back.values.tobytes() == samples[name].values.tobytes()


def test_a_loggers_rounded_values_take_about_a_byte_each():
    random = np.random.default_rng(0)
    times_us = (100 + random.integers(-2, 3, 18_000)).cumsum() * 1000
    forces = (random.normal(0, 0.02, (3, 18_000)).round(3) * 9.80665).astype(np.float32)
    packed = pack({axis: Samples(times_us, g) for axis, g in zip("xyz", forces, strict=True)})
    assert len(packed) < 1.05 * forces.size
    with pytest.raises(ValueError, match="checksum"):
        PackedSignals(packed[:500] + bytes([packed[500] ^ 1]) + packed[501:])
