"""The state app's parts, put together."""

from collections.abc import Collection, Sequence
from typing import Any

from driveprint.apps.base import App, ConfirmedTrip, Decision, Frame, Label, Notable
from driveprint.apps.state import display
from driveprint.apps.state import summary as trip_summary
from driveprint.apps.state.cues import SIGNALS
from driveprint.apps.state.decider import StateDecider, abstention
from driveprint.apps.state.extractor import RATE_HZ, StateExtractor
from driveprint.apps.state.learner import StateLearner
from driveprint.apps.state.model import STATES, StateModel
from driveprint.apps.state.settings import StateSettings
from driveprint.apps.state.sources import choose_sources
from driveprint.apps.state.training_set import TrainingSummary, summarize_for_training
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
    summary_type = TrainingSummary
    version = 2
    decider_settings = ("drowsy_sensitivity", "driver")
    per_vehicle = False
    title, charts, bands = "Driving state", display.CHARTS, display.BANDS
    label_values = STATES
    journal_columns = trip_summary.COLUMNS

    Settings = StateSettings
    settings: StateSettings

    def lacks(self, signals: Collection[str]) -> list[str]:
        return [] if any(name in signals for name in _ENOUGH_ALONE) else list(self.required)

    def extractor(self, trip: TripInfo) -> StateExtractor:
        return StateExtractor(trip)

    def learns_from(self, trip: ConfirmedTrip[Any], signals: Collection[str] = ()) -> bool:
        is_confirmed = bool(trip.labels) or trip.info.driver is not None
        return is_confirmed and not self.lacks(trip.info.signals)

    def training_summary(
        self, trip: TripInfo, labels: Sequence[Label], frame: Frame
    ) -> TrainingSummary:
        return summarize_for_training(trip, labels, frame.features)

    def choose_signals(
        self, trip: TripInfo, confirmed: Sequence[ConfirmedTrip[Any]]
    ) -> tuple[str, ...]:
        labelled = [each for each in confirmed if each.labels]
        return choose_sources(trip, labelled, await_intermittent=self.settings.model == "elm")

    def learner(self, signals: tuple[str, ...]) -> StateLearner:
        return StateLearner(signals, self.settings)

    def decider(self, trip: TripInfo, model: StateModel | None) -> StateDecider:
        return StateDecider(trip, model, self.settings)

    def abstention(self, reason: str) -> Decision:
        return abstention(reason)

    def summarize(self, decisions: Sequence[Decision]) -> Decision:
        return trip_summary.summarize(decisions)

    def journal_values(self, summary: Decision) -> dict[str, float | None]:
        seconds = {f"{state}_s": count for state, count in summary["seconds"].items()}
        return {**seconds, **summary["events"]}

    def describe(self, decision: Decision) -> str:
        return trip_summary.describe(decision)

    def notable(self, decision: Decision) -> list[Notable]:
        """The state by its alerts, since a state short of an alert may flicker."""
        if alert := decision["alert"]:
            text = f"The driving looks {alert}."
            return [Notable("state", alert, alert, text, urgent=alert == "drowsy")]
        if decision["state"] and not decision["reason"]:
            return [Notable("state", "normal", "normal", "The driving looks normal.")]
        return []

    def describe_summary(self, summary: Decision) -> str:
        return trip_summary.describe_summary(summary)
