"""Trains and tests the state app on one fold, through the objects that run live."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, Literal, NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from driveprint.apps.base import Decision, Label
from driveprint.apps.state import STATES, DrivingState
from driveprint.apps.state.cues import columns_of
from driveprint.apps.state.sources import without_rates
from driveprint.apps.state.training_set import UNLABELLED, labelled_states
from driveprint.evaluation.state.accuracy import UNDECIDED
from driveprint.evaluation.state.cue_baselines import CueBaseline, Kind
from driveprint.evaluation.state.protocols import Excerpt, StateFold, true_states
from driveprint.pipeline import confirmed, decide_trip, fit_model, whole_frame
from driveprint.recordings.recording import MICROSECONDS, Samples
from driveprint.recordings.trip import SignalBlock, Trip, join_blocks
from driveprint.training.labelled_trips import LabelledTrip

GPS_AND_IMU = (
    *("speed", "gps_speed", "acceleration_x", "acceleration_y", "acceleration_z"),
    *("roll_rate", "pitch_rate", "yaw_rate"),
)
_NORMAL = STATES.index("normal")
_PLACES = {state: place for place, state in enumerate(STATES)}
_Said = NDArray[np.int64]
"""A row of states and a row of alerts, with a column for each second."""


class TripAnswers(NamedTuple):
    """What was true and what was said, in each tested second of one trip."""

    trip: int
    truth: NDArray[np.int64]
    states: NDArray[np.int64]
    alerts: NDArray[np.int64]


class FoldAnswers(NamedTuple):
    answers: list[TripAnswers]
    after_normal: list[TripAnswers]
    """The same trips, each driven straight after a normal one by the same person."""


class AppTrial(NamedTuple):
    trips: Sequence[LabelledTrip]
    fold: StateFold
    settings: Mapping[str, Any]
    personal: bool = False
    only: Sequence[str] | None = None
    """The signals that are kept; by default all."""
    splices: bool = False
    learner: Literal["app", "rule"] | Kind | Any = "app"
    """What judges: the trained app, its built-in rule, or another model on the same cues."""
    baseline_trees: int = 0

    def run(self) -> FoldAnswers:
        judge = self._judge()
        answers = [self._answers(part, judge(self._cut(part))) for part in self.fold.test]
        spliced = [
            self._answers(part, judge(_joined(self._cut(lead), self._cut(part)))[:, lead.stop_s :])
            for lead, part in (self._pairs() if self.splices else ())
        ]
        return FoldAnswers(answers, spliced)

    def _judge(self) -> Callable[[Trip], _Said]:
        app = DrivingState(self.settings)
        parts = [] if self.learner == "rule" else self.fold.training
        labelled = ((self._cut(part), self._labels(part)) for part in parts)
        training = [(trip, confirmed(app, trip, labels)) for trip, labels in labelled if labels]
        training = [(trip, own) for trip, own in training if app.learns_from(own)]
        summaries = [own for _, own in training]
        models: dict[tuple[str, ...], Any] = {}

        def judge(trip: Trip) -> _Said:
            sources = app.choose_signals(trip.info, summaries)
            if self.learner == "app" or self.learner == "rule" or not sources:
                if sources not in models:
                    models[sources] = fit_model(app, summaries, trip.info)
                return _said(decide_trip(trip, [app], {app.name: models[sources]}))
            if sources not in models:
                frames = ((whole_frame(app, trip), own.labels) for trip, own in training)
                rows = [(f.features, labelled_states(x, np.array(f.ticks))) for f, x in frames]
                columns = columns_of(without_rates(sources))
                models[sources] = CueBaseline(self.learner, rows, columns, self.baseline_trees)
            states = models[sources].states(whole_frame(app, trip).features)
            return np.array([states, np.full_like(states, UNDECIDED)])

        return judge

    def _cut(self, part: Excerpt) -> Trip:
        item = self.trips[part.trip]
        info, signals = item.trip.info, item.trip.signals
        origins = {n: o for n, o in info.signals.items() if self.only is None or n in self.only}
        info = replace(info, signals=origins, driver=item.person or None if self.personal else None)
        until_us = min(part.stop_s * MICROSECONDS, signals.until_us)
        samples = signals.between(part.start_s * MICROSECONDS, until_us).samples
        return Trip(info, SignalBlock(0, until_us, {name: samples[name] for name in origins}))

    def _labels(self, part: Excerpt) -> list[Label]:
        states = np.where(part.chosen, true_states(self.trips[part.trip]), UNLABELLED)
        return [
            Label(DrivingState.name, start, stop, STATES[state])
            for state, start, stop in runs(states)
            if state != UNLABELLED
        ]

    def _answers(self, part: Excerpt, judged: _Said) -> TripAnswers:
        truth = true_states(self.trips[part.trip])
        said = np.full((2, len(truth)), UNDECIDED)
        said[:, : judged.shape[1]] = judged
        tested = part.chosen & (truth != UNLABELLED)
        return TripAnswers(part.trip, truth[tested], *said[:, tested])

    def _pairs(self) -> Iterator[tuple[Excerpt, Excerpt]]:
        """Each trip in another state, after a wholly normal one on the same type of road."""
        normal = {
            p.trip: (true_states(self.trips[p.trip]) == _NORMAL).all() for p in self.fold.test
        }
        for part in (part for part in self.fold.test if not normal[part.trip]):
            for lead in self.fold.test:
                if normal[lead.trip] and self.trips[lead.trip].road == self.trips[part.trip].road:
                    yield lead, part
                    break


def _said(decisions: Sequence[Decision]) -> _Said:
    keys = ("state", "alert")
    return np.array([[_PLACES.get(each[key], UNDECIDED) for each in decisions] for key in keys])


def runs(values: NDArray[np.int64]) -> Iterator[tuple[int, int, int]]:
    """Each value that repeats, with where it starts and stops."""
    start = 0
    for value, run in groupby(values.tolist()):
        yield value, start, (start := start + len(list(run)))


def _joined(first: Trip, second: Trip) -> Trip:
    lead_us = len(first.signals.ticks(1)) * MICROSECONDS
    later = {n: Samples(s.times_us + lead_us, s.values) for n, s in second.signals.samples.items()}
    rest = SignalBlock(lead_us, lead_us + second.signals.until_us, later)
    return Trip(second.info, join_blocks([first.signals, rest]))
