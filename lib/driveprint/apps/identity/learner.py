"""Fits the identity model on a sample of the confirmed trips, and sets each driver's limit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from driveprint.apps.base import ConfirmedTrip
from driveprint.apps.identity import novelty
from driveprint.apps.identity.evidence import SECONDS, Scorer, step_evidence
from driveprint.apps.identity.features import (
    BANDS,
    STEP_S,
    WINDOW_S,
    FeatureReader,
    Steps,
    model_signals,
    trip_controls,
    window_means,
)
from driveprint.apps.identity.gearing import fit_gearing
from driveprint.apps.identity.model import (
    FULL_WEIGHT,
    UNTESTED_MARGIN,
    DriverProfile,
    IdentityModel,
)
from driveprint.apps.identity.network import fit_softmax, hidden_layer
from driveprint.apps.identity.settings import IdentitySettings
from driveprint.apps.identity.training_set import (
    LEAST_LONG_TRIPS,
    LONG_TRIP_S,
    Offer,
    best_signals,
    can_teach,
    sample,
)
from driveprint.codec import Floats
from driveprint.features.controls import is_motion_alone
from driveprint.learning.fixed_point import quantize_weights
from driveprint.learning.network import ACTIVATION_BITS, Network
from driveprint.recordings.trip import TripInfo
from driveprint.signals import STANDSTILL_SPEED

_LEAST_DRIVING_S = 2 * WINDOW_S
_WORKING_SHARE = 0.7
"""A control that works for less of a trip's driving than this counts as absent."""
_WIDE_OPEN = 0.7
"""A throttle that is mostly open this far is a diesel's, and does not follow the foot."""
_LEAST_HOP = 2
"""Closer windows would be near copies of each other."""
_MOST_WINDOWS = 1024
"""Of one person, spread over all their driving. It bounds the time of a fit."""
_FOLDS = 2
_RIDGE_PER_NEURON = 2e-8
_PHONE_RIDGE = 6
"""Times the usual one. A phone's signals are noisier than the car's own."""
_HALF_WEIGHT_STEPS = 0.5
_BAND_TRUST = np.array([0.5, 0.75, *[1] * (BANDS - 2)])
"""Manoeuvring out of a car park misleads, and is what a trip begins with. Tuned on KIA."""
_LEAST_MARGIN = 0.1

People = Mapping[str, tuple[str, ...]]
"""The ids of each person's trips."""
Fitters = dict[tuple[object, ...], "_Fitter"]
"""What learners have worked out so far, for each choice of signals."""


class IdentityLearner:
    def __init__(
        self,
        periods_s: Mapping[str, float],
        settings: IdentitySettings,
        shared: Fitters | None = None,
    ) -> None:
        """Learners with the same settings and `shared` do no work twice on the same trips."""
        self._periods_s = periods_s
        self._settings = settings
        self._shared = shared
        self._trips: list[ConfirmedTrip[Floats]] = []

    def add(self, trip: ConfirmedTrip[Floats]) -> None:
        if can_teach(trip.info, self._periods_s):
            self._trips.append(trip)

    def model(self) -> IdentityModel | None:
        # Only a trip's summary shows a control that was stuck, so the choice is made once more.
        trips = sample(self._trips) if self._periods_s else []
        working = [working_controls(trip.info, trip.summary) for trip in trips]
        offers = (
            Offer(trip.info.driver, controls, trip.driving_s >= LONG_TRIP_S)
            for trip, controls in zip(trips, working, strict=True)
            if trip.info.driver and controls
        )
        if not (signals := best_signals(self._periods_s, offers, model_signals)):
            return None
        periods_s = {name: self._periods_s[name] for name in signals}
        fitters = {} if self._shared is None else self._shared
        fitter = fitters.setdefault(tuple(periods_s.items()), _Fitter(periods_s, self._settings))
        drivers: dict[str, tuple[str, ...]] = {}
        reference: dict[str, tuple[str, ...]] = {}
        # One BLAS thread, since the same trips must give the same bytes on any number of cores.
        with _thread_pools().limit(limits=1):
            for trip in compress(trips, (controls.issuperset(signals) for controls in working)):
                if fitter.read(trip).driving_s >= _LEAST_DRIVING_S:
                    people = drivers if trip.info.driver else reference
                    name = trip.info.driver or trip.reference or ""
                    people[name] = (*people.get(name, ()), trip.info.id)
            return fitter.fit(drivers, reference) if drivers else None


@cache
def _thread_pools() -> Any:
    """SciPy brings a BLAS of its own, which must be loaded before the libraries are listed."""
    import scipy.linalg  # noqa: F401
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def working_controls(trip: TripInfo, features: Floats) -> frozenset[str]:
    """The controls that are neither missing nor stuck for much of a trip's driving."""
    driven = features[features[:, 0] >= STANDSTILL_SPEED, :-1]
    working = (~np.isnan(driven)).sum(axis=0) >= _WORKING_SHARE * len(driven)
    controls = list(trip_controls(trip))
    if "throttle" in controls:
        throttle = controls.index("throttle")
        working[throttle] &= 2 * (driven[:, throttle] < _WIDE_OPEN).sum() > len(driven)
    return frozenset(compress(controls, working & (len(driven) >= _LEAST_DRIVING_S)))


class _HeldOut(NamedTuple):
    """How a trip fared under a model that had not learned from it."""

    peak: float
    margin: float


@dataclass
class _Driving:
    """Some of one person's trips, and what a model needs of them whoever else is in it."""

    trips: Sequence[Steps]

    @cached_property
    def windows(self) -> NDArray[np.float32]:
        hop = max(_LEAST_HOP, sum(len(trip.bands) for trip in self.trips) // _MOST_WINDOWS)
        return window_means([trip.activations for trip in self.trips], hop)

    @cached_property
    def statistics(self) -> novelty.DriverStatistics:
        return novelty.DriverStatistics.of(self.trips)


class _Fitter:
    """Fits models of one choice of signals, and keeps what another fit may need again."""

    def __init__(self, periods_s: dict[str, float], settings: IdentitySettings) -> None:
        self._periods_s = periods_s
        self._hidden = hidden_layer(tuple(periods_s), settings.neurons, settings.seed)
        ridge = settings.ridge * (_PHONE_RIDGE if is_motion_alone(periods_s) else 1)
        self._ridge = ridge * _RIDGE_PER_NEURON * settings.neurons
        self._steps: dict[str, Steps] = {}
        self._driving: dict[tuple[str, ...], _Driving] = {}
        self._solved: dict[tuple[object, ...], IdentityModel] = {}

    def read(self, trip: ConfirmedTrip[Floats]) -> Steps:
        """From then on, `fit` knows the trip by its id."""
        if trip.info.id not in self._steps:
            seconds = FeatureReader(trip.info, self._periods_s).read(trip.summary)
            inputs, gear_bins = seconds.usable_inputs(), seconds.gear_bins[seconds.usable]
            self._steps[trip.info.id] = Steps.of(inputs, gear_bins, self._hidden)
        return self._steps[trip.info.id]

    def fit(self, drivers: People, reference: People) -> IdentityModel:
        """The limits and the confidence are set by the drivers' own held-out trips."""
        model, held_out = self._solve(drivers, reference), self._held_out(drivers, reference)
        profiles, allowed = [], novelty.signal_allowance(self._periods_s)
        for driver in model.drivers:
            peaks = [trip.peak for trip in held_out[driver.name]]
            limit, alarms = novelty.limit(peaks), novelty.false_alarms(peaks, allowed)
            profiles.append(
                replace(driver, limit=limit, held_out_trips=len(peaks), false_alarms=alarms)
            )
        # Each driver weighs the same, and one without held-out trips lowers the confidence.
        margins = [[trip.margin for trip in own] or [UNTESTED_MARGIN] for own in held_out.values()]
        margin = max(float(np.mean(list(map(np.mean, margins)))), _LEAST_MARGIN)
        return replace(model, drivers=tuple(profiles), margin=round(margin, 3))

    def _held_out(self, drivers: People, reference: People) -> dict[str, list[_HeldOut]]:
        testable = {name: _testable(self._of(ids).trips) for name, ids in drivers.items()}
        results: dict[str, list[_HeldOut]] = {name: [] for name in drivers}
        for fold in range(_FOLDS * any(testable.values())):
            held_out = {name: places[fold::_FOLDS] for name, places in testable.items()}
            kept = {
                name: tuple(trip for place, trip in enumerate(ids) if place not in held_out[name])
                for name, ids in drivers.items()
            }
            # An evaluation's folds take trips in turn too, and so need each of these twice.
            if (key := (tuple(kept.items()), *reference.values())) not in self._solved:
                self._solved[key] = self._solve(kept, reference)
            for column, (name, ids) in enumerate(drivers.items()):
                tested = (self._steps[ids[place]] for place in held_out[name])
                results[name] += (_tested(self._solved[key], column, trip) for trip in tested)
        return results

    def _of(self, ids: tuple[str, ...]) -> _Driving:
        return self._driving.setdefault(ids, _Driving([self._steps[trip] for trip in ids]))

    def _solve(self, drivers: People, reference: People) -> IdentityModel:
        enrolled = list(map(self._of, drivers.values()))
        people = [*enrolled, *map(self._of, reference.values())]
        fitted = fit_softmax([person.windows for person in people], self._ridge)
        weights, shift = quantize_weights(np.ldexp(fitted.weights, -ACTIVATION_BITS))
        centres = novelty.fit_novelty([driver.statistics for driver in enrolled])
        seen = centres.band_steps.min(axis=0)
        band_weights = np.rint(FULL_WEIGHT * _BAND_TRUST * seen / (seen + _HALF_WEIGHT_STEPS))
        return IdentityModel(
            drivers=tuple(_profile(name, self._of(ids).trips) for name, ids in drivers.items()),
            periods_s=self._periods_s,
            network=Network(self._hidden, weights),
            intercepts=np.rint(np.ldexp(fitted.intercepts, shift)).astype(np.int64),
            shift=shift,
            band_weights=band_weights.clip(1).astype(np.int64),
            novelty=centres,
            gears=fit_gearing(np.concatenate([t.gear_bins for own in enrolled for t in own.trips])),
        )


def _profile(name: str, trips: Sequence[Steps]) -> DriverProfile:
    lengths_s = [trip.driving_s for trip in trips]
    long_trips = sum(length_s >= LONG_TRIP_S for length_s in lengths_s)
    return DriverProfile(name, len(trips), long_trips, sum(lengths_s), novelty.limit([]))


def _testable(trips: Sequence[Steps]) -> list[int]:
    places = [place for place, trip in enumerate(trips) if trip.driving_s >= LONG_TRIP_S]
    return places if len(places) >= LEAST_LONG_TRIPS else []


def _tested(model: IdentityModel, driver: int, trip: Steps) -> _HeldOut:
    outputs = (trip.activations.astype(np.float64) @ model.network.output_weights).astype(np.int64)
    evidence = step_evidence(model, trip, outputs).cumsum(axis=0)
    scores, _ = Scorer(model, [driver]).novelty(evidence)
    log_odds = np.ldexp(outputs.mean(axis=0) / STEP_S + model.intercepts, -model.shift)
    margin = (log_odds[driver] - log_odds).sum() / max(len(log_odds) - 1, 1)
    return _HeldOut(novelty.peak(evidence[:, SECONDS], scores[:, 0]), float(margin))
