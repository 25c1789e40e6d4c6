"""Fits the identity model on a sample of the confirmed trips, and sets each driver's limit."""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from driveprint.apps.base import ConfirmedTrip
from driveprint.apps.identity import novelty
from driveprint.apps.identity.evidence import SECONDS, Scorer, step_evidence
from driveprint.apps.identity.features import (
    STEP_S,
    WINDOW_S,
    WINDOW_SCALE,
    FeatureReader,
    controls_among,
    model_signals,
    step_sums,
    whole_steps,
    window_sums,
)
from driveprint.apps.identity.model import DriverProfile, IdentityModel
from driveprint.apps.identity.network import fit_softmax, hidden_layer
from driveprint.apps.identity.settings import IdentitySettings
from driveprint.apps.identity.training_set import (
    LEAST_LONG_TRIPS,
    LONG_TRIP_S,
    Offer,
    best_signals,
    sample,
)
from driveprint.codec import Floats
from driveprint.features.controls import UNIT
from driveprint.learning.fixed_point import quantize_weights
from driveprint.learning.network import ACTIVATION_BITS, HiddenLayer, Network
from driveprint.recordings.trip import TripInfo
from driveprint.signals import STANDSTILL_SPEED

_LEAST_DRIVING_S = 2 * WINDOW_S
_WORKING_SHARE = 0.5
"""A control that is missing or stuck for more of a trip's driving than this counts as absent."""
_CHUNK_S = 8 * STEP_S
"""So many seconds' activations stay in the processor's cache."""
_LEAST_HOP = 2
"""Closer windows would be near copies of each other."""
_MOST_WINDOWS = 1024
"""Of one person, spread over all their driving. It bounds the time of a fit."""
_FOLDS = 2
_RIDGE_PER_NEURON = 2e-8
_USUAL_TOP_PERCENTILE = 98
_SPEED_MARGIN = 0.4 * UNIT
"""About 15 km/h above a town's speeds."""


class TripSteps(NamedTuple):
    activations: NDArray[np.int16]
    """Each step's sums."""
    speeds: NDArray[np.int16]
    """Each step's highest speed level."""
    rates_hz: tuple[float, ...]

    @property
    def driving_s(self) -> int:
        return len(self.speeds) * STEP_S


People = Mapping[str, Sequence[TripSteps]]
StepCache = dict[tuple[str, tuple[str, ...]], TripSteps]


class IdentityLearner:
    def __init__(
        self, signals: Sequence[str], settings: IdentitySettings, cache: StepCache | None = None
    ) -> None:
        """Learners with the same settings may share a `cache` of each trip's activations."""
        self._signals = signals
        self._settings = settings
        self._cache = cache
        self._trips: list[ConfirmedTrip[Floats]] = []

    def add(self, trip: ConfirmedTrip[Floats]) -> None:
        self._trips.append(trip)

    def model(self) -> IdentityModel | None:
        from threadpoolctl import threadpool_limits

        # Only a trip's summary shows a control that was stuck, so the choice is made once more.
        trips = sample(self._trips, self._signals)
        working = [working_controls(trip.info, trip.summary) for trip in trips]
        offers = (
            Offer(trip.info.driver, controls, trip.driving_s >= LONG_TRIP_S)
            for trip, controls in zip(trips, working, strict=True)
            if trip.info.driver and controls
        )
        if not (signals := best_signals(self._signals, offers, model_signals)):
            return None
        hidden = hidden_layer(signals, self._settings.neurons, self._settings.seed)
        drivers: dict[str, list[TripSteps]] = {}
        reference: dict[str, list[TripSteps]] = {}
        # One BLAS thread, since the same trips must give the same bytes on any number of cores.
        with threadpool_limits(1):
            for trip in compress(trips, (controls.issuperset(signals) for controls in working)):
                if (steps := self._steps(trip, signals, hidden)).driving_s >= _LEAST_DRIVING_S:
                    people = drivers if trip.info.driver else reference
                    people.setdefault(trip.info.driver or trip.reference or "", []).append(steps)
            fitter = _Fitter(signals, hidden, self._settings.ridge)
            return fitter.fit(drivers, reference) if drivers else None

    def _steps(
        self, trip: ConfirmedTrip[Floats], signals: tuple[str, ...], hidden: HiddenLayer
    ) -> TripSteps:
        cache, key = {} if self._cache is None else self._cache, (trip.info.id, signals)
        if key not in cache:
            inputs = whole_steps(
                FeatureReader(trip.info, signals).read(trip.summary).usable_inputs()
            )
            chunks = np.split(inputs, range(_CHUNK_S, len(inputs), _CHUNK_S))
            sums = [step_sums(hidden.activate(chunk), np.int16) for chunk in chunks]
            cache[key] = TripSteps(
                np.concatenate(sums, dtype=np.int16),
                inputs[:, 0].reshape(-1, STEP_S).max(axis=1),
                tuple(float(trip.info.signals[name].rate_hz) for name in signals),
            )
        return cache[key]


def working_controls(trip: TripInfo, features: Floats) -> frozenset[str]:
    """The controls that are neither missing nor stuck for most of a trip's driving."""
    driven = features[features[:, 0] >= STANDSTILL_SPEED, :-1]
    working = (~np.isnan(driven)).sum(axis=0) >= _WORKING_SHARE * len(driven)
    enough = len(driven) >= _LEAST_DRIVING_S
    return frozenset(compress(controls_among(trip.signals), working & enough))


class _Fitter(NamedTuple):
    signals: tuple[str, ...]
    hidden: HiddenLayer
    ridge: float

    def fit(self, drivers: People, reference: People) -> IdentityModel:
        """With each driver's limit set by their own trips, held out half at a time."""
        model, peaks = self._solve(drivers, reference), self._held_out_peaks(drivers, reference)
        profiles = (
            replace(
                driver,
                limit=novelty.limit(own := peaks[driver.name]),
                held_out_trips=len(own),
                false_alarms=novelty.false_alarms(own),
            )
            for driver in model.drivers
        )
        return replace(model, drivers=tuple(profiles))

    def _held_out_peaks(self, drivers: People, reference: People) -> dict[str, list[float]]:
        testable = {name: _testable(trips) for name, trips in drivers.items()}
        peaks: dict[str, list[float]] = {name: [] for name in drivers}
        for fold in range(_FOLDS * any(testable.values())):
            held_out = {name: places[fold::_FOLDS] for name, places in testable.items()}
            kept = {
                name: [trip for place, trip in enumerate(trips) if place not in held_out[name]]
                for name, trips in drivers.items()
            }
            partial = self._solve(kept, reference)
            for column, (name, trips) in enumerate(drivers.items()):
                peaks[name] += (_peak(partial, column, trips[i]) for i in held_out[name])
        return peaks

    def _solve(self, drivers: People, reference: People) -> IdentityModel:
        people = [*drivers.values(), *reference.values()]
        rows = [_window_means(trips) for trips in people]
        fitted = fit_softmax(rows, self.ridge * _RIDGE_PER_NEURON * len(self.hidden.biases))
        weights, shift = quantize_weights(np.ldexp(fitted.weights, -ACTIVATION_BITS))
        rates_hz = zip(*(trip.rates_hz for trips in people for trip in trips), strict=True)
        return IdentityModel(
            drivers=tuple(_profile(name, trips) for name, trips in drivers.items()),
            signals=self.signals,
            rates_hz={s: (min(hz), max(hz)) for s, hz in zip(self.signals, rates_hz, strict=True)},
            top_speed=_top_speed(drivers),
            network=Network(self.hidden, weights),
            intercepts=np.rint(np.ldexp(fitted.intercepts, shift)).astype(np.int64),
            shift=shift,
            novelty=novelty.fit_novelty(rows[: len(drivers)]),
        )


def _window_means(trips: Sequence[TripSteps]) -> NDArray[np.float32]:
    """One person's mean activations, a row for each window."""
    hop = max(_LEAST_HOP, sum(len(trip.speeds) for trip in trips) // _MOST_WINDOWS)
    sums = np.concatenate([window_sums(trip.activations, hop) for trip in trips], dtype=np.float32)
    sums /= WINDOW_SCALE
    return sums


def _profile(name: str, trips: Sequence[TripSteps]) -> DriverProfile:
    lengths_s = [trip.driving_s for trip in trips]
    long_trips = sum(length_s >= LONG_TRIP_S for length_s in lengths_s)
    return DriverProfile(name, len(trips), long_trips, sum(lengths_s), novelty.limit([]))


def _testable(trips: Sequence[TripSteps]) -> list[int]:
    places = [place for place, trip in enumerate(trips) if trip.driving_s >= LONG_TRIP_S]
    return places if len(places) >= LEAST_LONG_TRIPS else []


def _top_speed(drivers: People) -> int:
    """A newcomer's one slow trip must not blind the alarm to everybody's faster driving."""
    counted = [trips for trips in drivers.values() if _testable(trips)] or drivers.values()
    speeds = (np.concatenate([trip.speeds for trip in trips]) for trips in counted)
    return round(
        min(float(np.percentile(own, _USUAL_TOP_PERCENTILE)) for own in speeds) + _SPEED_MARGIN
    )


def _peak(model: IdentityModel, driver: int, trip: TripSteps) -> float:
    steps = trip.activations[trip.speeds <= model.top_speed]
    outputs = (steps.astype(np.float64) @ model.network.output_weights).astype(np.int64)
    evidence = step_evidence(model, outputs, steps[:, : novelty.NEURONS]).cumsum(axis=0)
    return novelty.peak(evidence[:, SECONDS], Scorer(model, [driver]).novelty(evidence)[:, 0])
