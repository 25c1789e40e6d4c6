from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from driveprint.recordings.resampling import Resampler
from driveprint.recordings.trip import SignalBlock

SECONDS = np.arange(400)


def resample(name, **signals):
    return Resampler([name], 1).push(SignalBlock(0, 400_000_000, signals))[:, 0]


def test_a_sample_holds_from_its_time_until_it_is_stale(samples):
    values = resample("steering_angle", steering_angle=samples([0.5, 2], [1, 2]))
    np.testing.assert_equal(values[:7], [np.nan, 1, 2, 2, 2, 2, np.nan])


def test_a_frozen_signal_is_missing_until_it_changes(samples):
    engine = samples(SECONDS, np.where(SECONDS < 300, 200, SECONDS))
    values = resample("engine_speed", engine_speed=engine, speed=samples(SECONDS, 20))
    assert np.flatnonzero(np.isnan(values)).tolist() == list(range(121, 300))


@pytest.mark.parametrize(("speed", "engine_speed"), [(0, 80), (20, 0)])
def test_an_idling_or_resting_engine_is_not_frozen(samples, speed, engine_speed):
    signals = {"speed": samples(SECONDS, speed), "engine_speed": samples(SECONDS, engine_speed)}
    assert (resample("engine_speed", **signals) == engine_speed).all()


@given(seed=st.integers(0, 999), rate_hz=st.sampled_from([1, 3, 10]))
def test_the_cutting_of_blocks_never_shows(samples, seed, rate_hz):
    random = np.random.default_rng(seed)

    def wandering(count, changes):
        steps = random.random(count) < changes / count
        return samples(np.sort(random.integers(0, 9000, count)) / 10, 1 + steps.cumsum() % 5)

    signals = {
        "speed": wandering(600, 50),
        "engine_speed": wandering(900, 2),
        "gap": wandering(99, 9),
    }
    whole = SignalBlock(0, 900_000_000, signals)
    cuts = [*random.integers(0, 9000, 30) * 100_000, *range(700_000_000, 705_000_000, 70_000)]
    edges = sorted([0, *map(int, cuts), whole.until_us])
    resampler = Resampler(["gap", "engine_speed"], rate_hz)
    cut = np.concatenate([resampler.push(whole.between(*pair)) for pair in pairwise(edges)])
    assert cut.tobytes() == Resampler(["gap", "engine_speed"], rate_hz).push(whole).tobytes()
