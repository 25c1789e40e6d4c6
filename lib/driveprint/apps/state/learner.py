"""Fits the state model from the summaries of a bounded number of trips."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from heapq import nlargest

from driveprint.apps.base import ConfirmedTrip
from driveprint.apps.state.cues import INTERMITTENT, columns_of, seen_bits
from driveprint.apps.state.elm_fitter import fit_elms
from driveprint.apps.state.extractor import MEAN_SPEED, NO_SPEED
from driveprint.apps.state.forest_fitter import fit_forests
from driveprint.apps.state.model import EVERYONE, STATES, Classifier, State, StateModel
from driveprint.apps.state.settings import StateSettings
from driveprint.apps.state.sources import (
    StateSeconds,
    learnable_states,
    records_well,
    without_rates,
)
from driveprint.apps.state.training_set import Sample, TrainingSummary
from driveprint.apps.state.unusual import Limits, Moments, recorded_habits, usual_limits

NEWEST_TRIPS = 40
"""How many trips of one kind are read, so that a fit's cost does not grow with the history.

Trips with other signals are another kind, and so poor ones never crowd out good ones.
"""
_SPEED_STEP_CM_S = 250
_FAMILIAR_AFTER_S = 10

_Trip = ConfirmedTrip[TrainingSummary]


class StateLearner:
    def __init__(self, sources: tuple[str, ...], settings: StateSettings) -> None:
        self._sources = sources
        self._settings = settings
        # The ELM has a submodel for each choice of the intermittent signals.
        self._needed = set(sources) - set(INTERMITTENT if settings.model == "elm" else ())
        self._enrolled: dict[tuple[str, str, tuple[bool, ...]], list[_Trip]] = defaultdict(list)
        self._labelled: dict[tuple[str, State, frozenset[str]], list[_Trip]] = defaultdict(list)

    def add(self, trip: _Trip) -> None:
        info = trip.info
        if info.driver is not None:
            self._enrolled[info.vehicle, info.driver, recorded_habits(info)].append(trip)
        if trip.labels and self._sources:
            recorded = frozenset(source for source in self._sources if records_well(info, source))
            for state in STATES:
                if recorded >= self._needed and any(x.value == state for x in trip.labels):
                    self._labelled[info.driver or EVERYONE, state, recorded].append(trip)

    def model(self) -> StateModel | None:
        model = StateModel(self._classifier(), self._usual_limits())
        return model if model.classifier or model.usual_limits else None

    def _usual_limits(self) -> dict[str, dict[str, Limits]]:
        moments: dict[tuple[str, str], list[Moments]] = defaultdict(list)
        for (vehicle, driver, _), trips in self._enrolled.items():
            own = [trip.summary.habits for trip in _newest(trips)]
            moments[vehicle, driver] += own
            moments[vehicle, EVERYONE] += own
        limits: dict[str, dict[str, Limits]] = {}
        for (vehicle, driver), (first, *others) in sorted(moments.items()):
            limits.setdefault(vehicle, {})[driver] = usual_limits(sum(others, first))
        return limits

    def _classifier(self) -> Classifier | None:
        samples = [
            Sample(driver, state, *trip.summary.samples[state], sources)
            for (driver, state, sources), trips in self._labelled.items()
            for trip in _newest(trips)
            if state in trip.summary.samples
        ]
        seconds = StateSeconds()
        for sample in samples:
            seconds[sample.state] += sample.seconds
        states = tuple(state for state in STATES if state in learnable_states(seconds))
        if not states:
            return None
        samples = [sample for sample in samples if sample.state in states]
        sources, is_elm = without_rates(self._sources), self._settings.model == "elm"
        columns, fit = columns_of(sources), fit_elms if is_elm else fit_forests
        return Classifier(
            sources,
            columns,
            states,
            _lowest_mean_speed(samples),
            seen_bits(sources) if is_elm else None,
            fit(samples, states, sources, self._settings),
        )


def _newest(trips: Iterable[_Trip]) -> list[_Trip]:
    return nlargest(NEWEST_TRIPS, trips, lambda trip: (trip.info.started_at or "", trip.info.id))


def _lowest_mean_speed(samples: Sequence[Sample]) -> int:
    """The slowest step of mean speed in which more than a few seconds were labelled."""
    seconds = Counter[int]()
    for sample in samples:
        speeds = sample.rows[:, MEAN_SPEED]
        steps = speeds[speeds != NO_SPEED] // _SPEED_STEP_CM_S
        for step, rows in Counter(steps.tolist()).items():
            seconds[step] += rows * sample.seconds_per_row
    familiar = (step for step, own in seconds.items() if own >= _FAMILIAR_AFTER_S)
    return min(familiar, default=0) * _SPEED_STEP_CM_S
