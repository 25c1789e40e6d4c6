"""What Driveprint is measured against. Each scores windows, and a stretch is their mean.

All but the paper's method get the app's own signals, interpolated and scaled as the app has them.
A penalty is chosen for each model anew, on held-out trips of its training side.
"""

from collections.abc import Callable, Sequence
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from driveprint.apps.identity import Identity, features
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
    Split,
    Tester,
    running_totals,
    stretches,
)
from driveprint.features.controls import UNIT
from driveprint.recordings.datasets import driver_of
from driveprint.recordings.trip import Trip

TRAINING_HOP_S = 16
_PERCENTILES = (0, 10, 25, 50, 75, 90, 100)
_BAND_EDGES = (1, 2, 4, 8, 16, 32)
_TREES = 100
_KERNELS = 5000
_RIDGES = (0.03, 0.003, 0.3)
_ROCKET_RIDGES = (1.0, 0.1, 10.0)
_LOGISTIC_PENALTIES = (0.01, 0.001, 0.1)
"""The first of each is taken where no trip can be held out."""

Transform = Callable[[Floats], Floats]
WindowScorer = Callable[[Floats], Floats]
Learn = Callable[[float, Floats, NDArray[np.intp]], WindowScorer]
"""Is given a penalty, rows of features and their classes. A scorer has a column for each class."""


def baselines() -> dict[str, Callable[[], Contestant]]:
    methods: dict[str, Callable[[], Contestant]] = {
        "paper": PaperMethod,
        "forest": partial(WindowClassifier, window_statistics, _forest),
        "ridge": partial(WindowClassifier, window_statistics, ridge, _RIDGES),
        "logistic": partial(
            WindowClassifier, window_statistics, _logistic, _LOGISTIC_PENALTIES, features.WINDOW_S
        ),
    }
    if find_spec("aeon"):
        methods["minirocket"] = minirocket
    return methods


def minirocket() -> "WindowClassifier":
    return WindowClassifier(_rocket_features, ridge, _ROCKET_RIDGES)


def _stretch_scores(
    windows: Floats, ticks: int, owners: int, window_s: int = WINDOW_S
) -> dict[int, Scores]:
    """From a row for each window, with the owners' columns first. NaN rows are passed over."""
    usable = complete(windows)
    rows = np.column_stack((np.where(usable[:, None], windows, 0), usable))
    totals = running_totals(rows)
    scores = {}
    for length_s in LENGTHS_S:
        starts, ends = stretches(ticks, length_s)
        sums = totals[((ends - window_s) // HOP_S + 1).clip(0)] - totals[starts // HOP_S]
        means = sums[:, :-1] / np.where(sums[:, -1:] > 0, sums[:, -1:], np.nan)
        rival = means[:, owners:].max(axis=1) if means.shape[1] > owners else 0
        scores[length_s] = Scores(means[:, :owners], means[:, :owners].max(axis=1) - rival)
    return scores


class PaperMethod:
    """The app's "paper" preset, whose last output stands for the reference population."""

    def __init__(self) -> None:
        self._app = Identity({"preset": "paper"})

    def prepare(self, split: Split) -> None:
        trips = split.training + split.test
        self._signals = tuple(
            s for s in self._app.signals if all(s in t.info.signals for t in trips)
        )
        self._features = {trip.info.id: all_features(self._app, trip) for trip in trips}

    def fit(self, roles: Roles, trips: Sequence[Trip]) -> Tester:
        preset = PaperPreset(self._app.settings)
        learner = preset.learner(self._signals)
        for trip in trips:
            learner.add(as_confirmed(self._app, trip, roles, self._features[trip.info.id]))
        model = learner.model()

        def test(trip: Trip) -> tuple[dict[int, Scores], None]:
            rows = self._features[trip.info.id]
            ends = rows[WINDOW_S - 1 :: HOP_S]
            scores = np.full((len(ends), len(roles.owners) + bool(roles.reference)), np.nan)
            if model and len(model.intercepts) == scores.shape[1]:
                windows = preset.reader(trip.info, model.features).read(ends)
                usable = complete(windows)
                scores[usable] = np.ldexp(model.scores(windows[usable]), -model.shift)
            return _stretch_scores(scores, len(rows), len(roles.owners)), None

        return test


class WindowClassifier:
    """`make_transform` makes features from a split's training windows, and `learn` a scorer.

    A window counts if 8 s of it were recorded. One that is shorter than the shortest stretch counts
    only if the car moved for that long, as the app's steps do.
    """

    def __init__(
        self,
        make_transform: Callable[[Floats], Transform],
        learn: Learn,
        penalties: Sequence[float] = (0,),
        window_s: int = WINDOW_S,
    ) -> None:
        self._make_transform = make_transform
        self._learn = learn
        self._penalties = penalties
        self._window_s = window_s

    def prepare(self, split: Split) -> None:
        taught = {t.info.id: self._windows(t, split, TRAINING_HOP_S) for t in split.training}
        tested = {t.info.id: self._windows(t, split, HOP_S) for t in split.test}
        transform = self._transform = self._make_transform(
            np.concatenate([own for own, _ in taught.values()])
        )
        self._features = {trip: transform(own)[counts] for trip, (own, counts) in taught.items()}
        self._tested = {trip: (transform(own), counts) for trip, (own, counts) in tested.items()}

    def _windows(self, trip: Trip, split: Split, hop_s: int) -> tuple[Floats, NDArray[np.bool_]]:
        """Indexed by window, series and second, and whether each counts. Gaps take the median.

        Each control has two series: its level and its change.
        """
        reader = features.FeatureReader(trip.info, split.periods_s)
        seconds = reader.read(all_features(Identity(), trip))
        series = seconds.inputs[:, ::2] / UNIT
        medians = np.nanmedian(np.vstack((series, np.zeros_like(series[:1]))), axis=0)
        recorded = ~np.isnan(series[:, 0]) | seconds.moving
        counting = recorded if self._window_s >= WINDOW_S else seconds.usable
        rows = np.column_stack((np.where(np.isnan(series), medians, series), counting))
        padded = np.pad(rows, ((0, max(self._window_s - len(rows), 0)), (0, 0)), mode="edge")
        windows = sliding_window_view(padded, self._window_s, axis=0)[::hop_s].astype(np.float32)
        return windows[:, :-1], windows[:, -1].sum(axis=1) >= features.STEP_S

    def fit(self, roles: Roles, trips: Sequence[Trip]) -> Tester:
        people = roles.owners + roles.reference
        drivers = [people.index(driver_of(trip)) for trip in trips]
        sizes = [len(self._features[trip.info.id]) for trip in trips]
        rows = np.concatenate([self._features[trip.info.id] for trip in trips])
        halves = [
            drivers[:place].count(driver) % 2 if drivers.count(driver) > 1 else -1
            for place, driver in enumerate(drivers)
        ]
        classes = np.repeat(drivers, sizes)
        penalty = self._best_penalty(rows, classes, np.repeat(halves, sizes))
        score = self._learn(penalty, rows, classes)

        def test(trip: Trip) -> tuple[dict[int, Scores], None]:
            own, counts = self._tested[trip.info.id]
            windows, ticks = (
                np.where(counts[:, None], score(own), np.nan),
                len(trip.signals.ticks(1)),
            )
            return _stretch_scores(windows, ticks, len(roles.owners), self._window_s), None

        return test

    def _best_penalty(self, rows: Floats, classes: Any, halves: Any) -> float:
        """Each half of every driver's trips is held out in turn. A driver's only trip never is."""

        def named_rightly(penalty: float) -> float:
            right = np.zeros(len(rows))
            for held_out in (halves == 0, halves == 1):
                if held_out.any() and set(classes[~held_out]) == set(classes):
                    score = self._learn(penalty, rows[~held_out], classes[~held_out])
                    right[held_out] = score(rows[held_out]).argmax(axis=1) == classes[held_out]
            return float(right @ (1 / np.bincount(classes))[classes])

        return (
            max(self._penalties, key=named_rightly) if self._penalties[1:] else self._penalties[0]
        )


def window_statistics(_: Floats) -> Transform:
    """Each series' moments, percentiles and power by octave, and the correlation of each pair."""

    def transform(windows: Floats) -> Floats:
        means, spreads, length = windows.mean(2), windows.std(2), windows.shape[2]
        edges = [edge for edge in _BAND_EDGES if edge < length // 2]
        power = np.add.reduceat(np.abs(np.fft.rfft(windows)) ** 2, edges, axis=2)
        moments = (means, spreads, np.abs(windows).mean(2), (windows == 0).mean(2))
        each = np.stack((*moments, *np.percentile(windows, _PERCENTILES, axis=2)), axis=2)
        standard = (windows - means[..., None]) / (spreads[..., None] + 0.05)
        first, second = np.triu_indices(windows.shape[1], 1)
        pairs = (standard @ standard.swapaxes(1, 2))[:, first, second] / length
        parts = (part.reshape(len(windows), -1) for part in (each, np.log(power + 0.1), pairs))
        return np.concatenate(list(parts), axis=1, dtype=np.float32)

    return transform


def _rocket_features(training: Floats) -> Transform:
    from aeon.transformations.collection.convolution_based import MiniRocket

    rocket = MiniRocket(_KERNELS, random_state=0).fit(training)
    return lambda windows: np.asarray(rocket.transform(windows), np.float32)


def ridge(strength: float, rows: Floats, classes: Any) -> WindowScorer:
    from sklearn.linear_model import Ridge
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    counts = np.bincount(classes)
    fitted = make_pipeline(StandardScaler(), Ridge(strength * len(counts)))
    targets = np.eye(len(counts), dtype=np.float32)[classes]
    fitted.fit(rows, targets, ridge__sample_weight=1 / counts[classes])
    scorer: WindowScorer = fitted.predict
    return scorer


def _logistic(penalty: float, rows: Floats, classes: Any) -> WindowScorer:
    """Gives log odds, whose mean over a stretch ranks the drivers as their sum does."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    model = LogisticRegression(C=1 / (penalty * len(rows)), class_weight="balanced", max_iter=500)
    fitted = make_pipeline(StandardScaler(), model).fit(rows, classes)
    return lambda new: np.log(fitted.predict_proba(new) + 1e-12)


def _forest(_: float, rows: Floats, classes: Any) -> WindowScorer:
    from sklearn.ensemble import RandomForestClassifier

    forest = RandomForestClassifier(_TREES, class_weight="balanced", random_state=0)
    scorer: WindowScorer = forest.fit(rows, classes).predict_proba
    return scorer
