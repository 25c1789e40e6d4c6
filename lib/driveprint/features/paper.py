"""The features of del Campo et al.'s Table 3: each signal's mean, energy and cepstral sum.

Windows last 128 s at 32 Hz, and one ends every second. The paper names the features without
defining them, so the definitions are given on `PaperWindows`.
"""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.fft import rfft

from driveprint.codec import Floats
from driveprint.recordings.resampling import Resampler
from driveprint.recordings.trip import SignalBlock

RATE_HZ = 32
WINDOW_S = 128
WINDOW = RATE_HZ * WINDOW_S
CEPSTRAL_COEFFICIENTS = 13
SPECTRAL_FLOOR = 1e-9
"""Times the energy, it is added to each bin's power, to keep rounding out of the logarithm."""

KINDS = ("mean", "energy", "cepstrum")
SIGNALS = (
    "steering_angle",
    "steering_rate",
    "speed",
    "pedal",
    "engine_speed",
    "brake_pressure",
    "pedal_pressure",
    "roll_rate",
    "pitch_rate",
    "yaw_rate",
    "acceleration_x",
    "acceleration_y",
    "acceleration_z",
    "gap",
)

# The FFT takes rows through SIMD lanes, and any left over through other code that may round
# differently. Batches are padded to a multiple of the widest lanes, so that none is left over.
_LANES = 16
_WINDOWS_AT_ONCE = 2 * _LANES


def feature_names(signals: Sequence[str]) -> list[str]:
    """In the order of the columns, which for `SIGNALS` is that of the paper's numbers 1 to 42."""
    return [f"{signal}_{kind}" for kind in KINDS for signal in signals]


def _cepstral_kernel() -> NDArray[np.float32]:
    """A sum of cepstral coefficients is linear in the log power: these are its weights."""
    bins, quefrencies = np.arange(WINDOW // 2 + 1), np.arange(1, CEPSTRAL_COEFFICIENTS + 1)
    kernel = np.cos(2 * np.pi * np.outer(bins, quefrencies) / WINDOW).sum(axis=1) / WINDOW
    kernel[[0, -1]] /= 2
    return np.array(kernel, dtype=np.float32)


_KERNEL = _cepstral_kernel()


class PaperWindows:
    """Turns rows at 32 Hz into features, with the same bytes however the rows are cut.

    The energy is Σ|X|²/N over a window's spectrum X, which equals Σx². The cepstral sum adds
    coefficients 1 to 13 of the real cepstrum; coefficient 0 would only repeat the energy.
    """

    def __init__(self, signals: int) -> None:
        self._unused = np.empty((signals, 0), dtype=np.float32)

    def push(self, rows: Floats) -> NDArray[np.float64]:
        """For each window that ends in `rows`: all means, then energies, then cepstral sums.

        A signal's features are NaN while its window holds a missing sample.
        """
        samples = np.concatenate((self._unused, rows.T), axis=1, dtype=np.float32)
        signals, seconds = len(samples), samples.shape[1] // RATE_HZ
        count = max(0, seconds - WINDOW_S + 1)
        self._unused = samples[:, count * RATE_HZ :].copy()
        if not count:
            return np.empty((0, len(KINDS) * signals))
        samples[np.isinf(samples)] = np.nan
        whole_seconds = samples[:, : seconds * RATE_HZ].astype(np.float64, order="C")
        means = _window_sums(whole_seconds) / WINDOW
        energies = _window_sums(np.square(whole_seconds, out=whole_seconds))
        cepstra = _cepstral_sums(np.ascontiguousarray(samples), energies)
        return np.concatenate((means, energies, cepstra)).T.copy()


class PaperExtractor:
    """The features as an app's extractor: a row each second, NaN until a window has filled."""

    def __init__(self, signals: Sequence[str] = SIGNALS) -> None:
        self.names = feature_names(signals)
        self._resampler = Resampler(signals, RATE_HZ)
        self._windows = PaperWindows(len(signals))
        # So that the trip's first sample, and each second's after it, ends a window.
        self._windows.push(np.full((WINDOW - 1, len(signals)), np.nan))

    def push(self, block: SignalBlock) -> NDArray[np.float64]:
        return self._windows.push(self._resampler.push(block))


def _window_sums(samples: NDArray[np.float64]) -> NDArray[np.float64]:
    """Adds in the same tree for every window. A running sum would round by where it started."""
    sums: NDArray[np.float64] = samples.reshape(len(samples), -1, RATE_HZ).sum(axis=2)
    span_s = 1
    while span_s < WINDOW_S:
        sums = sums[:, :-span_s] + sums[:, span_s:]
        span_s *= 2
    return sums


def _cepstral_sums(
    samples: NDArray[np.float32], energies: NDArray[np.float64]
) -> NDArray[np.float64]:
    windows = sliding_window_view(samples, WINDOW, axis=1)[:, ::RATE_HZ]
    floors = (SPECTRAL_FLOOR * energies + np.finfo(np.float32).tiny).astype(np.float32)
    sums = np.where(energies == 0, 0.0, np.nan)
    places = np.argwhere(energies > 0)
    places = np.pad(places, ((0, -len(places) % _LANES), (0, 0)), mode="edge")
    for start in range(0, len(places), _WINDOWS_AT_ONCE):
        batch = tuple(places[start : start + _WINDOWS_AT_ONCE].T)
        magnitudes = np.abs(rfft(windows[batch]))
        power = np.square(magnitudes, out=magnitudes)
        power += floors[batch][:, None]
        np.log(power, out=power)
        power *= _KERNEL
        sums[batch] = power.sum(axis=1)
    return sums
