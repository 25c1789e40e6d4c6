from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from driveprint.features.paper import (
    RATE_HZ,
    SPECTRAL_FLOOR,
    WINDOW,
    PaperExtractor,
    PaperWindows,
)
from driveprint.recordings.recording import MICROSECONDS, Samples
from driveprint.recordings.trip import SignalBlock


def walks(signals, extra_s=20):
    steps = np.random.default_rng(0).normal(size=(WINDOW + extra_s * RATE_HZ, signals))
    return (steps.cumsum(axis=0) * np.logspace(-3, 5, signals)).astype(np.float32)


def test_features_follow_their_definitions():
    rows = walks(3)
    features = PaperWindows(3).push(rows)
    assert features.shape == (21, 9)
    for second in (0, 7, 20):
        window = rows[second * RATE_HZ :][:WINDOW].astype(float)
        power = np.abs(np.fft.fft(window, axis=0)) ** 2
        energy = power.mean(axis=0)
        cepstrum = np.fft.ifft(np.log(np.sqrt(power + SPECTRAL_FLOOR * energy)), axis=0).real
        assert_allclose(features[second, :6], np.r_[window.mean(axis=0), energy], rtol=1e-10)
        assert_allclose(features[second, 6:], cepstrum[1:14].sum(axis=0), atol=1e-4)


@given(st.integers(1, 5), st.lists(st.integers(WINDOW - 40, WINDOW + 640)).map(sorted))
def test_any_cut_gives_the_same_bytes(signals, cuts):
    rows, windows = walks(signals), PaperWindows(signals)
    rows[100, 0] = np.nan
    pieces = [windows.push(piece) for piece in np.split(rows, cuts)]
    assert np.concatenate(pieces).tobytes() == PaperWindows(signals).push(rows).tobytes()


def test_a_missing_sample_spoils_only_its_own_signal_and_windows():
    rows = walks(2)
    clean = PaperWindows(2).push(rows)
    rows[2 * RATE_HZ, 0] = np.nan
    clean[:3, ::2] = np.nan
    assert_array_equal(PaperWindows(2).push(rows), clean)


def test_constant_signals_have_finite_features():
    features = PaperWindows(2).push(np.tile([0.0, 3.0], (WINDOW, 1)))
    assert_allclose(features, [[0, 3, 0, 9 * WINDOW, 0, 0]], atol=0.05)


def test_the_extractor_gives_a_row_for_each_second_and_never_looks_ahead():
    seconds = np.arange(140)
    speed = Samples(seconds * MICROSECONDS, (seconds >= 135).astype(np.float32))
    trip = SignalBlock(0, 140 * MICROSECONDS, {"speed": speed})
    extractor, pieces = PaperExtractor(["speed", "gap"]), []
    for start, until in pairwise([0, 1, 500_000, 130_000_000, 130_000_001, trip.until_us]):
        pieces.append(extractor.push(block := trip.between(start, until)))
        assert len(pieces[-1]) == len(block.ticks(1))
    features = dict(zip(extractor.names, np.concatenate(pieces).T, strict=True))
    assert np.isnan(features["speed_mean"][:128]).all()
    assert features["speed_energy"][[128, 134, 135, 136]].tolist() == [0, 0, 1, 33]
    assert np.isnan(features["gap_mean"]).all()
