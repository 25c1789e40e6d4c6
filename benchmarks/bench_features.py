"""The paper's 42 features beside tsflex, which is given the same definitions in NumPy."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.fft import irfft, rfft
from timing import Comparison, seconds
from tsflex.features import FeatureCollection, FuncWrapper, MultipleFeatureDescriptors

from driveprint.features import paper


def measure() -> Iterator[Comparison]:
    for windows in (120, 1200):
        yield _compare(windows)


def _features(window: np.ndarray) -> tuple[float, float, float]:
    """All three in one call, in float32 and without a spectrum for the energy: tsflex's best."""
    energy = window @ window
    power = np.abs(rfft(window)) ** 2 + paper.SPECTRAL_FLOOR * energy
    cepstrum = irfft(np.log(power)) / 2
    return window.mean(), energy, cepstrum[1 : paper.CEPSTRAL_COEFFICIENTS + 1].sum()


def _compare(windows: int) -> Comparison:
    shape = (paper.WINDOW + (windows - 1) * paper.RATE_HZ + 1, len(paper.SIGNALS))
    rows = 1 + np.random.default_rng(0).standard_normal(shape, dtype=np.float32)
    table = pd.DataFrame(rows, columns=paper.SIGNALS)
    function = FuncWrapper(_features, output_names=list(paper.KINDS))
    collection = FeatureCollection(
        MultipleFeatureDescriptors(function, list(paper.SIGNALS), paper.WINDOW, paper.RATE_HZ)
    )

    def ours() -> np.ndarray:
        return paper.PaperWindows(len(paper.SIGNALS)).push(rows)

    def peer() -> pd.DataFrame:
        return collection.calculate(table, return_df=True, n_jobs=0)

    names = [f"{s}__{kind}__w={paper.WINDOW}" for kind in paper.KINDS for s in paper.SIGNALS]
    np.testing.assert_allclose(ours(), peer()[names], rtol=1e-4, atol=1e-4)
    work = f"The paper's features, 14 signals, {windows:,} windows"
    return Comparison(work, seconds(ours), "tsflex", seconds(peer))
