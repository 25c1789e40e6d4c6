"""From each person's trips to the model's integers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from driveprint.apps.identity import novelty
from driveprint.apps.identity.evidence import Scales, step_evidence
from driveprint.apps.identity.limits import LEAST_TRIP_S, USUAL_LIMIT, calibrated, peak
from driveprint.apps.identity.model import Driver, IdentityModel
from driveprint.apps.identity.output_layer import fit_softmax
from driveprint.apps.identity.windows import TripSteps, examples
from driveprint.features.controls import UNIT
from driveprint.learning.fixed_point import quantize_weights
from driveprint.learning.network import ACTIVATION_BITS, HiddenLayer, Network

People = Mapping[str, Sequence[TripSteps]]

_FOLDS = 2
_RIDGE_PER_NEURON = 2e-8
_USUAL_TOP_PERCENTILE = 98
_SPEED_MARGIN = 0.4 * UNIT
"""About 15 km/h above a town's speeds."""


@dataclass(frozen=True)
class Recipe:
    signals: tuple[str, ...]
    hidden: HiddenLayer
    ridge: float

    def fit(self, drivers: People, reference: People) -> IdentityModel:
        """With each driver's limit set by their own trips, held out half at a time."""
        from concurrent.futures import ThreadPoolExecutor

        from threadpoolctl import threadpool_limits

        drivers, reference = _in_order(drivers), _in_order(reference)
        # One BLAS thread, since the same trips must give the same bytes on any number of cores.
        with threadpool_limits(1), ThreadPoolExecutor(1) as beside:
            whole = beside.submit(self._solve, drivers, reference)
            peaks = self._held_out_peaks(drivers, reference)
            model = whole.result()
        return replace(model, drivers=tuple(calibrated(d, peaks[d.name]) for d in model.drivers))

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
        rows = [examples(trips) for trips in people]
        fitted = fit_softmax(rows, self.ridge * _RIDGE_PER_NEURON * len(self.hidden.biases))
        weights, shift = quantize_weights(np.ldexp(fitted.weights, -ACTIVATION_BITS))
        rates_hz = zip(*(trip.rates_hz for trips in people for trip in trips), strict=True)
        return IdentityModel(
            drivers=tuple(_driver(name, trips) for name, trips in drivers.items()),
            signals=self.signals,
            rates_hz={s: (min(hz), max(hz)) for s, hz in zip(self.signals, rates_hz, strict=True)},
            top_speed=round(min(map(_usual_top_speed, drivers.values())) + _SPEED_MARGIN),
            network=Network(self.hidden, weights),
            intercepts=np.rint(np.ldexp(fitted.intercepts, shift)).astype(np.int64),
            shift=shift,
            envelope=novelty.fit_envelope(rows[: len(drivers)]),
        )


def _in_order(people: People) -> People:
    """By content, so that no sum and no fold depends on the order of enrolment."""
    return {
        name: sorted(trips, key=lambda trip: (trip.driving_s, trip.activations.tobytes()))
        for name, trips in sorted(people.items())
    }


def _driver(name: str, trips: Sequence[TripSteps]) -> Driver:
    lengths_s = [trip.driving_s for trip in trips]
    long_trips = sum(length_s >= LEAST_TRIP_S for length_s in lengths_s)
    return Driver(name, len(trips), long_trips, sum(lengths_s), USUAL_LIMIT)


def _testable(trips: Sequence[TripSteps]) -> list[int]:
    places = [place for place, trip in enumerate(trips) if trip.driving_s >= LEAST_TRIP_S]
    return places if len(places) >= _FOLDS else []


def _usual_top_speed(trips: Sequence[TripSteps]) -> float:
    return float(np.percentile(np.concatenate([t.speeds for t in trips]), _USUAL_TOP_PERCENTILE))


def _peak(model: IdentityModel, driver: int, trip: TripSteps) -> float:
    steps = trip.activations[trip.speeds <= model.top_speed]
    outputs = (steps.astype(np.float64) @ model.network.output_weights).astype(np.int64)
    evidence = step_evidence(model, outputs, steps[:, : novelty.NEURONS]).cumsum(axis=0)
    standings = Scales(model).weigh(evidence)
    return peak(standings.seconds, standings.straying[:, driver])
