"""The state app taught and tested on one fold, through the objects that run live."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from driveprint.apps.base import Decision, Label
from driveprint.apps.state import STATES, DrivingState, StateModel
from driveprint.apps.state.learner import UNLABELLED
from driveprint.evaluation.state.protocols import Fold, Part, true_states
from driveprint.evaluation.state.tally import UNDECIDED
from driveprint.pipeline import confirmed, decide_trip, fit_model
from driveprint.recordings.recording import MICROSECONDS, Samples
from driveprint.recordings.trip import SignalBlock, Trip, join_blocks
from driveprint.training.labelled_trips import LabelledTrip

GPS_AND_IMU = (
    *("speed", "gps_speed", "acceleration_x", "acceleration_y", "acceleration_z"),
    *("roll_rate", "pitch_rate", "yaw_rate"),
)
_NORMAL = STATES.index("normal")
_PLACES = {state: place for place, state in enumerate(STATES)}


class Answers(NamedTuple):
    """What was true and what was said, in each tested second of one trip."""

    trip: int
    truth: NDArray[np.int64]
    states: NDArray[np.int64]
    alerts: NDArray[np.int64]


class Outcome(NamedTuple):
    answers: list[Answers]
    after_normal: list[Answers]
    """The same trips, each driven straight after a normal one by the same person."""


class AppTrial(NamedTuple):
    trips: Sequence[LabelledTrip]
    fold: Fold
    settings: Mapping[str, Any]
    personal: bool = False
    only: Sequence[str] | None = None
    """The signals that are kept; by default all."""
    splices: bool = False

    def run(self) -> Outcome:
        app = DrivingState(self.settings)
        parts = (confirmed(app, self._cut(part), self._labels(part)) for part in self.fold.training)
        training = [trip for trip in parts if trip.labels and app.learns_from(trip)]
        models: dict[tuple[str, ...], StateModel | None] = {}

        def decide(trip: Trip) -> list[Decision]:
            signals = app.choose_signals(trip.info, training)
            if signals not in models:
                models[signals] = fit_model(app, training, trip.info)
            return decide_trip(trip, [app], {app.name: models[signals]})

        answers = [self._answers(part, decide(self._cut(part))) for part in self.fold.test]
        spliced = [
            self._answers(part, decide(_joined(self._cut(lead), self._cut(part)))[lead.stop_s :])
            for lead, part in (self._pairs() if self.splices else ())
        ]
        return Outcome(answers, spliced)

    def _cut(self, part: Part) -> Trip:
        item = self.trips[part.trip]
        info, signals = item.trip.info, item.trip.signals
        origins = {n: o for n, o in info.signals.items() if self.only is None or n in self.only}
        info = replace(info, signals=origins, driver=item.person or None if self.personal else None)
        until_us = min(part.stop_s * MICROSECONDS, signals.until_us)
        samples = signals.between(part.start_s * MICROSECONDS, until_us).samples
        return Trip(info, SignalBlock(0, until_us, {name: samples[name] for name in origins}))

    def _labels(self, part: Part) -> list[Label]:
        states = np.where(part.chosen, true_states(self.trips[part.trip]), UNLABELLED)
        return [
            Label(DrivingState.name, start, stop, STATES[state])
            for state, start, stop in runs(states)
            if state != UNLABELLED
        ]

    def _answers(self, part: Part, decisions: Sequence[Decision]) -> Answers:
        truth = true_states(self.trips[part.trip])
        said = np.full((2, len(truth)), UNDECIDED)
        for row, key in zip(said, ("state", "alert"), strict=True):
            row[: len(decisions)] = [
                _PLACES.get(decision[key], UNDECIDED) for decision in decisions
            ]
        tested = part.chosen & (truth != UNLABELLED)
        return Answers(part.trip, truth[tested], *said[:, tested])

    def _pairs(self) -> Iterator[tuple[Part, Part]]:
        """Each trip in another state, after a wholly normal one on the same type of road."""
        normal = {
            p.trip: (true_states(self.trips[p.trip]) == _NORMAL).all() for p in self.fold.test
        }
        for part in (part for part in self.fold.test if not normal[part.trip]):
            for lead in self.fold.test:
                if normal[lead.trip] and self.trips[lead.trip].road == self.trips[part.trip].road:
                    yield lead, part
                    break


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
