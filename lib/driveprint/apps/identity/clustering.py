"""Clusters trips by driving style, and estimates the number of drivers.

A trip is a point: its mean activations, whitened by how windows of driving vary about their own
trip's mean. That variation is road and traffic, so what remains between trips is mostly the driver.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from scipy.special import expit

from driveprint.codec import Floats

Labels = NDArray[np.intp]

MOST_DRIVERS = 16
"""The estimate looks no further. Any number can be given."""

# All constants below were tuned on the KIA, Colt, DCRNN, Elastic Pathing, KIT and Etios sets.
_WINDOW_STEPS = (4, 16)
"""Half a minute shows the traffic, and two minutes the road."""
_MOST_WINDOWS = 6000
"""Of each length, over all trips. It bounds time and memory."""
_VARIANCE_FLOOR = 0.02
_HALF_WEIGHT_STEPS = 60
_MOST_ROUNDS = 20
_SPLIT_WEIGHTS = np.array([4.0, -9.5, -2.5, -2.8])
_SPLIT_INTERCEPT = -2.0
"""Log odds that two clusters are two people, from `_split_features`."""
_LEAST_SEPARATION = 0.02
_MARGIN_GAIN = 5.0
_OUTLIER_RATIO = 5.0


class TripStyle(NamedTuple):
    mean: Floats
    steps: int
    deviations: tuple[NDArray[np.float32], ...]
    """For each of `_WINDOW_STEPS`, a sample of windows minus `mean`."""


def trip_style(steps: NDArray[np.float32], trips: int) -> TripStyle:
    """Summarises the mean activations of two or more steps, as one of so many `trips`."""
    mean = steps.mean(axis=0)
    deviations = []
    for length in (min(length, len(steps) // 2) for length in _WINDOW_STEPS):
        hop = max(length // 2, len(steps) * trips // _MOST_WINDOWS, 1)
        windows = sliding_window_view(steps, length, axis=0)[::hop]
        deviations.append(windows.mean(axis=2) - mean)
    return TripStyle(mean.astype(np.float64), len(steps), tuple(deviations))


class Clustering(NamedTuple):
    labels: Labels
    """From 0, in the order of each cluster's first trip."""
    confidence: Floats
    """For each trip, the probability that it is in the right cluster."""
    is_outlier: NDArray[np.bool_]
    """Whether a trip is far from even its own cluster."""
    typicality: Floats
    """Highest for the trip that stands best for its cluster."""
    positions: Floats
    """The first two principal components, to draw."""


class StyleSpace:
    def __init__(self, styles: Sequence[TripStyle]) -> None:
        short, long = (
            _covariance(np.concatenate(windows))
            for windows in zip(*(style.deviations for style in styles), strict=True)
        )
        variances, axes = np.linalg.eigh(short / np.trace(short) + long / np.trace(long))
        whitening = axes / np.sqrt(variances + _VARIANCE_FLOOR * variances.mean())
        # The unit of length is a short window's usual distance from its trip's mean.
        whitening /= np.sqrt(np.sum(whitening * (short @ whitening)))
        self._short, self._long = (whitening.T @ each @ whitening for each in (short, long))
        means = np.array([style.mean for style in styles])
        self._points = (means - means.mean(axis=0)) @ whitening
        self._directions = _unit(self._points)
        self._steps = np.array([style.steps for style in styles])
        self._weights = self._steps / (self._steps + _HALF_WEIGHT_STEPS)
        squares = _squared_distances(self._directions, self._directions)
        distances = np.sqrt(squareform(squares, checks=False))
        self._tree = linkage(distances, "ward") if len(styles) > 1 else None

    def count_probabilities(self) -> dict[int, float]:
        """The probability of each number of drivers.

        The number is the largest for which even the two closest clusters are different people.
        """
        if len(self._points) < 3:
            return {1: 1 / len(self._points)}
        probabilities, no_more = {}, 1.0
        for count in range(min(MOST_DRIVERS, len(self._points) - 1), 1, -1):
            features = self._split_features(self._labels(count))
            log_odds = features @ _SPLIT_WEIGHTS + _SPLIT_INTERCEPT
            all_differ = float(expit(log_odds.min())) if len(features) else 0.0
            probabilities[count] = no_more * all_differ
            no_more *= 1 - all_differ
        return {1: no_more, **dict(sorted(probabilities.items()))}

    def cluster(self, count: int) -> Clustering:
        labels = self._labels(count)
        rows, members = np.arange(len(labels)), _members(labels)
        sums = (members * self._weights) @ self._directions
        likeness = self._directions @ _unit(sums).T
        # A trip is compared with the rest of its cluster, or it would vouch for itself.
        others = _unit(sums[labels] - self._weights[:, None] * self._directions)
        is_alone = members.sum(axis=1)[labels] == 1
        own = np.where(is_alone, 1.0, np.sum(self._directions * others, axis=1))
        likeness[rows, labels] = -1
        margins = own - likeness.max(axis=1)
        distances = self._relative_distances(labels)
        if len(members) > 1:
            confidence = expit(_MARGIN_GAIN * margins / max(float(np.median(margins)), 1e-9))
            typicality = margins * self._weights
        else:
            confidence, typicality = np.ones(len(labels)), self._weights / (1 + distances)
        _, axes = np.linalg.eigh(self._directions.T @ self._directions)
        positions = self._directions @ axes[:, :-3:-1]
        return Clustering(labels, confidence, distances > _OUTLIER_RATIO, typicality, positions)

    def _labels(self, count: int) -> Labels:
        """Ward's clusters, refined by spherical k-means in which a long trip weighs more."""
        if self._tree is None or count == 1:
            return np.zeros(len(self._points), np.intp)
        labels = fcluster(self._tree, count, "maxclust").astype(np.intp) - 1
        for _ in range(_MOST_ROUNDS):
            centres = _unit((_members(labels) * self._weights) @ self._directions)
            nearest = (self._directions @ centres.T).argmax(axis=1)
            if (nearest == labels).all() or len(np.unique(nearest)) < len(centres):
                break
            labels = nearest
        firsts = np.unique(labels, return_index=True)[1]
        return np.asarray(firsts.argsort().argsort()[labels])

    def _split_features(self, labels: Labels) -> Floats:
        """For each pair of clusters, what tells two people from two moods or routes of one.

        The columns are the pair's separation, how few trips it rests on, how much trips vary
        within all clusters, and how slowly trips themselves vary along the pair's difference, as
        they do when the road changes.
        """
        members = _members(labels)
        sizes = members.sum(axis=1)
        centres = members @ self._points / sizes[:, None]
        # One imagined trip, twice as far out as its length explains, steadies the smallest sets.
        prior = 2 * np.mean(_WINDOW_STEPS[0] / self._steps)
        squares = np.sum((self._points - centres[labels]) ** 2)
        spread = 2 * (squares + prior) / (len(labels) - len(sizes) + 1)
        first, second = np.triu_indices(len(sizes), 1)
        steps = centres[first] - centres[second]
        long, short = (
            np.sum(steps * (spans[first] - spans[second]), axis=1) + 1e-12
            for spans in (centres @ self._long, centres @ self._short)
        )
        separation = _separations(self._points, members, centres)[first, second]
        fewness, spreads = 1 / sizes[first] + 1 / sizes[second], np.full(len(first), spread)
        return np.column_stack((np.log(separation), fewness, np.log(spreads), np.log(long / short)))

    def _relative_distances(self, labels: Labels) -> Floats:
        """Each trip's squared distance from its cluster, where 1 is usual for its length."""
        members = _members(labels)
        sizes = members.sum(axis=1)[labels]
        offsets = self._points - (members @ self._points)[labels] / sizes[:, None]
        squares = np.sum(offsets**2, axis=1) * sizes / np.maximum(sizes - 1, 1) * self._weights
        usual = np.median(squares[sizes > 1]) if (sizes > 1).any() else 0
        return np.asarray(squares / max(usual, 1e-12))


def _separations(points: Floats, members: NDArray[np.bool_], centres: Floats) -> Floats:
    """For each pair of clusters, how much further apart their trips are than those of one.

    Distances are cosine distances, seen from the centre of the pair's trips.
    """
    sizes = members.sum(axis=1)
    # Element i, j is the mean direction of cluster i's trips from the centre of i and j.
    means = np.empty((len(sizes), *centres.shape))
    for cluster, own in enumerate(members):
        offsets = points[own] - centres[cluster]
        origins = (centres - centres[cluster]) * (sizes / (sizes + sizes[cluster]))[:, None]
        squares = _squared_distances(origins, offsets)
        weights = 1 / (sizes[cluster] * np.sqrt(squares.clip(1e-24)))
        means[cluster] = weights @ offsets - weights.sum(axis=1, keepdims=True) * origins
    # A cluster of one trip shows nothing of how far apart one person's trips are.
    counted = (sizes > 1).astype(int)
    within = (1 - np.sum(means**2, axis=2)) * (counted * sizes / (sizes - 1).clip(1))[:, None]
    counts = counted[:, None] + counted
    usual = np.maximum((within + within.T) / counts.clip(1), _LEAST_SEPARATION)
    between = 1 - np.sum(means * means.swapaxes(0, 1), axis=2)
    return np.asarray(np.where(counts, between / usual - 1, 0).clip(_LEAST_SEPARATION))


def _squared_distances(rows: Floats, others: Floats) -> Floats:
    """By one matrix product, which is far quicker than subtracting each pair."""
    own, theirs = (np.einsum("ij,ij->i", each, each) for each in (rows, others))
    return np.asarray((own[:, None] + theirs - 2 * (rows @ others.T)).clip(0))


def _covariance(deviations: NDArray[np.float32]) -> Floats:
    products = (deviations.T @ deviations).astype(np.float64) / len(deviations)
    # Driving that never varies must not divide by zero.
    return products + 1e-14 * np.eye(len(products))


def _members(labels: Labels) -> NDArray[np.bool_]:
    """A row for each cluster, and a column for each trip."""
    return np.asarray(labels == np.arange(labels.max() + 1)[:, None])


def _unit(rows: Floats) -> Floats:
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12))
