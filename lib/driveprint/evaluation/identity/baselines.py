"""What Driveprint is measured against. Each scores 128 s windows, and a stretch is their mean."""

from collections.abc import Callable, Sequence
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from driveprint.apps.identity import Identity
from driveprint.apps.identity.paper import PaperPreset
from driveprint.apps.identity.paper_inputs import complete
from driveprint.codec import Floats
from driveprint.evaluation.identity.app_trial import all_features, as_confirmed
from driveprint.evaluation.identity.trials import (
    HOP_S,
    LENGTHS_S,
    WINDOW_S,
    Contestant,
    Roles,
    Scores,
    Tester,
    running_totals,
    stretches,
)
from driveprint.evaluation.splits import Fold
from driveprint.recordings.datasets import driver_of
from driveprint.recordings.resampling import Resampler
from driveprint.recordings.trip import Trip

TRAINING_HOP_S = 16
_PERCENTILES = (0, 10, 25, 50, 75, 90, 100)
_BAND_EDGES = (1, 2, 4, 8, 16, 32)
_TREES = 100
_KERNELS = 5000
_STATISTICS_RIDGE, _ROCKET_RIDGE = 0.03, 1.0


def baselines(
    signals: Sequence[str], controls: Sequence[str]
) -> dict[str, Callable[[], Contestant]]:
    """The paper's method picks from all `signals`; the others get the app's own `controls`."""
    methods: dict[str, Callable[[], Contestant]] = {
        "paper": partial(PaperMethod, signals),
        "forest": partial(WindowClassifier, controls, _statistics, _forest),
        "ridge": partial(
            WindowClassifier, controls, _statistics, partial(ridge, _STATISTICS_RIDGE)
        ),
    }
    if find_spec("aeon"):
        methods["minirocket"] = partial(minirocket, controls)
    return methods


def minirocket(controls: Sequence[str]) -> "WindowClassifier":
    return WindowClassifier(controls, _rocket_features, partial(ridge, _ROCKET_RIDGE))


def _stretch_scores(windows: Floats, ticks: int, owners: int) -> dict[int, Scores]:
    """From a row for each window, with the owners' columns first. NaN rows are passed over."""
    usable = complete(windows)
    rows = np.column_stack((np.where(usable[:, None], windows, 0), usable))
    totals = running_totals(rows)
    scores = {}
    for length_s in LENGTHS_S:
        starts, ends = stretches(ticks, length_s)
        sums = totals[((ends - WINDOW_S) // HOP_S + 1).clip(0)] - totals[starts // HOP_S]
        means = sums[:, :-1] / np.where(sums[:, -1:] > 0, sums[:, -1:], np.nan)
        rival = means[:, owners:].max(axis=1) if means.shape[1] > owners else 0
        scores[length_s] = Scores(means[:, :owners], means[:, :owners].max(axis=1) - rival)
    return scores


class PaperMethod:
    """The app's "paper" preset, whose last output stands for the reference population."""

    def __init__(self, signals: Sequence[str]) -> None:
        self._signals = tuple(signals)
        self._app = Identity({"preset": "paper"})
        self._features: dict[str, Floats] = {}

    def prepare(self, fold: Fold) -> None:
        self._features = {t.info.id: all_features(self._app, t) for t in fold.training + fold.test}

    def fit(self, roles: Roles, trips: Sequence[Trip]) -> Tester:
        preset = PaperPreset(self._app.settings)
        learner = preset.learner(self._signals)
        for trip in trips:
            learner.add(as_confirmed(self._app, trip, self._features[trip.info.id], roles))
        model = learner.model()

        def test(trip: Trip) -> tuple[dict[int, Scores], None]:
            features = self._features[trip.info.id]
            ends = features[WINDOW_S - 1 :: HOP_S]
            scores = np.full((len(ends), len(roles.owners) + bool(roles.reference)), np.nan)
            if model and len(model.intercepts) == scores.shape[1]:
                windows = preset.reader(trip.info, model.features).read(ends)
                usable = complete(windows)
                scores[usable] = np.ldexp(model.scores(windows[usable]), -model.shift)
            return _stretch_scores(scores, len(features), len(roles.owners)), None

        return test


Transform = Callable[[Floats], Floats]
Scorer = Callable[[Floats], Floats]


class WindowClassifier:
    """`features` makes a transform from a fold's training windows; `learn` makes a scorer."""

    def __init__(
        self,
        controls: Sequence[str],
        features: Callable[[Floats], Transform],
        learn: Callable[[Floats, Any], Scorer],
    ) -> None:
        self._controls = controls
        self._make_transform = features
        self._learn = learn
        self._features: dict[str, Floats] = {}

    def prepare(self, fold: Fold) -> None:
        taught = {trip.info.id: self._windows(trip, TRAINING_HOP_S) for trip in fold.training}
        tested = {trip.info.id: self._windows(trip, HOP_S) for trip in fold.test}
        transform = self._make_transform(np.concatenate(list(taught.values())))
        self._features = {trip: transform(windows) for trip, windows in (taught | tested).items()}

    def _windows(self, trip: Trip, hop_s: int) -> Floats:
        """Indexed by window, signal and second. Gaps take the trip's median."""
        rows = Resampler(self._controls, 1).push(trip.signals)
        filled = np.where(np.isnan(rows), np.nanmedian(rows, axis=0), rows).astype(np.float32)
        padded = np.pad(filled, ((0, max(WINDOW_S - len(rows), 0)), (0, 0)), mode="edge")
        return sliding_window_view(padded, WINDOW_S, axis=0)[::hop_s].copy()

    def fit(self, roles: Roles, trips: Sequence[Trip]) -> Tester:
        people = roles.owners + roles.reference
        rows = [self._features[trip.info.id] for trip in trips]
        classes = np.repeat([people.index(driver_of(t)) for t in trips], [len(own) for own in rows])
        score = self._learn(np.concatenate(rows), classes)

        def test(trip: Trip) -> tuple[dict[int, Scores], None]:
            windows, ticks = score(self._features[trip.info.id]), len(trip.signals.ticks(1))
            return _stretch_scores(windows, ticks, len(roles.owners)), None

        return test


def _statistics(_: Floats) -> Transform:
    def transform(windows: Floats) -> Floats:
        power = np.abs(np.fft.rfft(windows)) ** 2
        parts = [np.log(np.add.reduceat(power, _BAND_EDGES, axis=2) + 1e-3)]
        for series in (windows, np.diff(windows)):
            moments = (series.mean(2), series.std(2), np.abs(series).mean(2), (series == 0).mean(2))
            parts.append(np.stack((*moments, *np.percentile(series, _PERCENTILES, axis=2)), axis=2))
        return np.concatenate(parts, axis=2, dtype=np.float32).reshape(len(windows), -1)

    return transform


def _rocket_features(training: Floats) -> Transform:
    from aeon.transformations.collection.convolution_based import MiniRocket

    # Kernels add signals together, so these need one scale.
    mean, spread = (of(training, axis=(0, 2), keepdims=True) for of in (np.mean, np.std))
    spread[spread == 0] = 1
    rocket = MiniRocket(_KERNELS, random_state=0).fit((training - mean) / spread)
    return lambda windows: np.asarray(rocket.transform((windows - mean) / spread), np.float32)


def ridge(strength: float, rows: Floats, classes: Any) -> Scorer:
    from sklearn.linear_model import Ridge
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    counts = np.bincount(classes)
    fitted = make_pipeline(StandardScaler(), Ridge(strength * len(counts)))
    targets = np.eye(len(counts), dtype=np.float32)[classes]
    fitted.fit(rows, targets, ridge__sample_weight=1 / counts[classes])
    scorer: Scorer = fitted.predict
    return scorer


def _forest(rows: Floats, classes: Any) -> Scorer:
    from sklearn.ensemble import RandomForestClassifier

    forest = RandomForestClassifier(_TREES, class_weight="balanced", random_state=0)
    scorer: Scorer = forest.fit(rows, classes).predict_proba
    return scorer
