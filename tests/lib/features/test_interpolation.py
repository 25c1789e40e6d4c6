from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from driveprint.features.cruise_control import CruiseDetector
from driveprint.features.interpolation import Column, Downsampler, Interpolator, delay_of
from driveprint.recordings.block_batch import BatchedExtractor
from driveprint.recordings.recording import MICROSECONDS, Samples
from driveprint.recordings.trip import SignalBlock


def block(times_s, values, until_s=60):
    times_us = np.rint(np.multiply(times_s, MICROSECONDS)).astype(np.int64)
    samples = {"speed": Samples(times_us, np.asarray(values, np.float32))}
    return SignalBlock(0, until_s * MICROSECONDS, samples)


def interpolator_of(columns):
    kernel = Interpolator([column.signal for column in columns])
    return BatchedExtractor(kernel, kernel.start(columns))


def test_an_uneven_logger_gives_the_same_ramp_a_little_later():
    times_s = np.random.default_rng(0).uniform(0.5, 1.9, 60).cumsum()
    columns = [Column("speed", 1.2)]
    rows = interpolator_of(columns).push(block(times_s, times_s / 2))[:, 0]
    np.testing.assert_allclose(rows[5:], (np.arange(5, 60) - delay_of(columns)) / 2, atol=1e-5)


def test_a_long_gap_is_missing_and_not_bridged():
    times_s = np.r_[0:20, 30:60]
    rows = interpolator_of([Column("speed", 1)]).push(block(times_s, times_s))[:, 0]
    assert np.flatnonzero(np.isnan(rows)).tolist() == [0, 1, *range(23, 32)]


@given(cuts_s=st.lists(st.floats(0.1, 59.9), max_size=12))
def test_the_rows_do_not_depend_on_the_blocks_and_so_never_look_ahead(cuts_s):
    random = np.random.default_rng(1)
    whole = block(random.exponential(1.2, 45).cumsum(), random.uniform(0, 9, 45))
    columns = [Column("speed", 1.2), Column("speed", 1, 0.5), Column("speed", 1, 1)]
    edges_us = [0, *sorted(round(cut * MICROSECONDS) for cut in cuts_s), whole.until_us]
    interpolator = interpolator_of(columns)
    parts = [interpolator.push(whole.between(*pair)) for pair in pairwise(edges_us)]
    np.testing.assert_array_equal(np.concatenate(parts), interpolator_of(columns).push(whole))


@pytest.mark.parametrize("period_s", [2, 3])
def test_downsampling_gives_what_a_slower_logger_would(period_s):
    values = np.random.default_rng(2).uniform(0, 9, 60).astype(np.float32)
    columns = [Column("speed", period_s)]
    slow, downsampler = interpolator_of(columns), Downsampler(1, period_s)
    logged = slow.push(block(np.arange(60)[::period_s], values[::period_s]))[delay_of(columns) :]
    state, parts = downsampler.start([period_s]).repeat(1), np.split(values, [7, 8])
    made = np.concatenate([downsampler.push(state, part[None, :, None])[0] for part in parts])
    np.testing.assert_allclose(made[period_s:][:50], logged[:50], atol=1e-5)


@given(cut=st.integers(1, 59))
def test_cruise_control_stays_engaged_while_it_slows_the_car_until_the_pedal_moves(cut):
    speeds = np.r_[np.linspace(30, 26, 20), np.linspace(26, 28, 15), np.linspace(28, 15, 25)]
    rows = np.column_stack((speeds, 0.14 + 0.2 * np.isin(np.arange(60), [2, *range(50, 60)])))
    detector = CruiseDetector(["speed", "pedal"])
    state = detector.start.repeat(1)
    engaged = np.concatenate(
        [detector.push(state, part[None])[0] for part in np.split(rows, [cut])]
    )
    assert np.flatnonzero(engaged).tolist() == list(range(22, 50))
