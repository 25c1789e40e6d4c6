"""Bayesian optimisation of the forest's size and smallest leaf (sections 3.3 and 4.3.4)."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.stats import norm, qmc
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

from driveprint.codec import Floats
from driveprint.progress import progress

FEWEST_TREES = 10
LARGEST_LEAF = 64
_FIRST_GUESSES = 4


class Attempt(NamedTuple):
    trees: int
    leaf_size: int
    error: float


@dataclass(frozen=True)
class Tuning:
    attempts: list[Attempt]
    best: Attempt
    """The one whose error the Gaussian process puts lowest, which discounts a lucky draw."""


def tune(error: Callable[[int, int], float], most_trees: int, evaluations: int) -> Tuning:
    """`error` takes a number of trees and a leaf size. Both are searched on a log scale."""
    sizes = np.unique(np.geomspace(FEWEST_TREES, most_trees, 60).round())
    leaves = np.unique(np.geomspace(1, LARGEST_LEAF, 16).round())
    choices = np.array([(size, leaf) for size in sizes for leaf in leaves], np.int64)
    logs = np.log(choices)
    points = (logs - logs.min(axis=0)) / np.ptp(logs, axis=0)
    guesses = qmc.LatinHypercube(2, seed=0).random(_FIRST_GUESSES)

    tried: list[int] = []
    errors: list[float] = []
    for step in progress(range(evaluations), "Tuning the forest", evaluations):
        if step < _FIRST_GUESSES:
            promise = -np.linalg.norm(points - guesses[step], axis=1)
        else:
            promise = _expected_improvement(*_posterior(points, tried, errors))
        promise[tried] = -np.inf
        tried.append(int(promise.argmax()))
        errors.append(error(*choices[tried[-1]].tolist()))
    trees, leaf_sizes = choices[tried].T.tolist()
    attempts = list(map(Attempt, trees, leaf_sizes, errors))
    means, _ = _posterior(points, tried, errors)
    return Tuning(attempts, attempts[means[tried].argmin()])


def _posterior(points: Floats, tried: list[int], errors: list[float]) -> tuple[Floats, Floats]:
    kernel = ConstantKernel() * Matern([1, 1], (0.2, 10), nu=2.5) + WhiteKernel(1e-2, (1e-4, 1))
    with warnings.catch_warnings():
        # A length scale at its bound only says that a parameter hardly matters.
        warnings.simplefilter("ignore", ConvergenceWarning)
        process = GaussianProcessRegressor(kernel, normalize_y=True).fit(points[tried], errors)
    means, deviations = process.predict(points, return_std=True)
    return means, deviations


def _expected_improvement(means: Floats, deviations: Floats) -> Floats:
    gain, spread = means.min() - means, np.maximum(deviations, 1e-12)
    improvement: Floats = gain * norm.cdf(gain / spread) + spread * norm.pdf(gain / spread)
    return improvement
