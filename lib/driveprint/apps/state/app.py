"""The state app's parts, put together."""

from collections.abc import Collection, Sequence
from typing import Any

from driveprint.apps.base import App, ConfirmedTrip, Decision
from driveprint.apps.state import summary as trip_summary
from driveprint.apps.state.cues import SIGNALS
from driveprint.apps.state.decider import StateDecider, without_state
from driveprint.apps.state.elm_teacher import ElmTeacher
from driveprint.apps.state.extractor import RATE_HZ, StateExtractor
from driveprint.apps.state.forest_teacher import ForestTeacher
from driveprint.apps.state.learner import StateLearner
from driveprint.apps.state.model import StateModel
from driveprint.apps.state.settings import StateSettings
from driveprint.apps.state.sources import shared_sources
from driveprint.recordings.trip import TripInfo

_ENOUGH_ALONE = ("speed", "acceleration_x", "acceleration_y", "lane_offset")


class DrivingState(App[StateModel]):
    """Tells drowsy and aggressive driving from normal, and notes harsh and unusual driving."""

    name = "state"
    rate_hz = RATE_HZ
    signals = SIGNALS
    required = ("speed",)
    reads = ("identity",)
    model_type = StateModel
    history_s = 600
    per_vehicle = False

    Settings = StateSettings
    settings: StateSettings

    def lacks(self, signals: Collection[str]) -> list[str]:
        return [] if any(name in signals for name in _ENOUGH_ALONE) else list(self.required)

    def extractor(self, trip: TripInfo) -> StateExtractor:
        return StateExtractor(trip)

    def learns_from(self, trip: ConfirmedTrip[Any]) -> bool:
        is_confirmed = bool(trip.labels) or trip.info.driver is not None
        return is_confirmed and not self.lacks(trip.info.signals)

    def choose_signals(
        self, trip: TripInfo, confirmed: Sequence[ConfirmedTrip[Any]]
    ) -> tuple[str, ...]:
        taught = [each.info for each in confirmed if each.labels]
        return shared_sources(trip, taught, await_intermittent=self.settings.model == "elm")

    def learner(self, signals: tuple[str, ...]) -> StateLearner:
        teacher = ElmTeacher if self.settings.model == "elm" else ForestTeacher
        return StateLearner(signals, teacher(signals, self.settings) if signals else None)

    def serves(self, trip: ConfirmedTrip[Any], signals: tuple[str, ...]) -> bool:
        """The learner takes what it can from each trip."""
        return True

    def decider(self, trip: TripInfo, model: StateModel | None) -> StateDecider:
        return StateDecider(trip, model, self.settings)

    def abstention(self, reason: str) -> Decision:
        return without_state(reason)

    def summarize(self, decisions: Sequence[Decision]) -> Decision:
        return trip_summary.summarize(decisions)

    def describe(self, decision: Decision) -> str:
        return trip_summary.describe(decision)

    def describe_summary(self, summary: Decision) -> str:
        return trip_summary.describe_summary(summary)
