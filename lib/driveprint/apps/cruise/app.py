"""The cruise app: its signals, settings and wording."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import groupby
from statistics import median
from typing import Annotated, Any

from msgspec import Meta

from driveprint.apps.base import App, ConfirmedTrip, Decision, Frame, Label
from driveprint.apps.charts import BLUE, INK, ORANGE, Band, Chart, Line, Meters
from driveprint.apps.cruise.decider import CruiseDecider, without_advice
from driveprint.apps.cruise.features import OTHER_SIGNALS, SPEEDS, CruiseExtractor
from driveprint.apps.cruise.learner import (
    CruiseLearner,
    CruiseSummary,
    summarize_following,
    unfit_ticks,
)
from driveprint.apps.cruise.model import CruiseModel
from driveprint.apps.cruise.safety_limits import RATE_HZ
from driveprint.apps.decision_table import unstamped
from driveprint.recordings.trip import TripInfo


class Cruise(App[CruiseModel]):
    """Advises an acceleration that follows the car ahead as this driver would."""

    name = "cruise"
    rate_hz = RATE_HZ
    signals = (*SPEEDS, *OTHER_SIGNALS)
    required = ("speed", "gap")
    reads = ("identity", "state")
    learns_beside = ("state",)
    model_type = CruiseModel
    summary_type = CruiseSummary
    decider_settings = ("min_time_gap_s", "default_time_gap_s")
    vss_paths = {"warning": "Vehicle.ADAS.ObstacleDetection.Front.Center.IsWarning"}  # noqa: RUF012
    title = "Cruise control"
    charts = (
        Chart(
            "The gap to the car ahead, beside the gaps that cruise control would choose.",
            "time gap, s",
            [
                Line("time_gap_s", "personal gap", when=("status", "personal")),
                Line("default_time_gap_s", "default gap", dashed=True),
            ],
            measured="time_gap",
            colours={"personal gap": BLUE, "default gap": ORANGE},
            live="road",
        ),
        Chart(
            "The acceleration that cruise control advised.",
            "m/s²",
            [Line("acceleration", "advice")],
            live=Meters("{:+.1f} m/s²", top=None),
        ),
    )
    bands = (
        Band(
            "warning", "Alerts", "collision warning", alert=True, colours={"collision warning": INK}
        ),
    )

    class Settings(App.Settings, frozen=True):
        min_time_gap_s: Annotated[float, Meta(ge=0.5, le=3)] = 0.8
        default_time_gap_s: Annotated[float, Meta(ge=1, le=4)] = 2.0
        """Kept whenever the driver's own cannot be."""

    settings: Settings

    def lacks(self, signals: Collection[str]) -> list[str]:
        """A phone's GPS speed will do for the car's own."""
        return super().lacks({*signals, "speed"} if "gps_speed" in signals else signals)

    def choose_signals(
        self, trip: TripInfo, confirmed: Sequence[ConfirmedTrip[Any]]
    ) -> tuple[str, ...]:
        """The features mean the same whichever sensors gave them, so one model serves all trips."""
        return ()

    def extractor(self, trip: TripInfo) -> CruiseExtractor:
        return CruiseExtractor(trip)

    def training_summary(
        self, trip: TripInfo, labels: Sequence[Label], frame: Frame
    ) -> CruiseSummary:
        return summarize_following(frame.features, ~unfit_ticks(frame, labels))

    def learner(self, signals: tuple[str, ...]) -> CruiseLearner:
        return CruiseLearner()

    def decider(self, trip: TripInfo, model: CruiseModel | None) -> CruiseDecider:
        chosen = self.settings
        return CruiseDecider(trip, model, chosen.min_time_gap_s, chosen.default_time_gap_s)

    def abstention(self, reason: str) -> Decision:
        return without_advice(reason)

    def summarize(self, decisions: Sequence[Decision]) -> Decision:
        decisions = unstamped(decisions)
        statuses = Counter(decision["status"] for decision in decisions)
        status = next(s for s in ("personal", "default", "undecided") if s in statuses)
        alike = [decision for decision in decisions if decision["status"] == status]
        time_gaps_s = [d["time_gap_s"] for d in alike if d["time_gap_s"] is not None]
        return {
            "status": status,
            "time_gap_s": round(median(time_gaps_s), 2) if time_gaps_s else None,
            "personal_s": statuses["personal"] / RATE_HZ,
            "warnings": sum(warning for warning, _ in groupby(d["warning"] for d in decisions)),
            "reason": Counter(decision["reason"] for decision in alike).most_common(1)[0][0],
        }

    def describe(self, decision: Decision) -> str:
        if decision["warning"]:
            return "collision warning"
        if decision["status"] == "undecided":
            return f"no advice: {decision['reason']}"
        if decision["status"] == "default":
            return f"keeps a cautious {decision['time_gap_s']:g} s: {decision['reason']}"
        widened = f", but further back: {decision['reason']}" if decision["reason"] else ""
        return f"follows as {decision['driver'] or 'this driver'} does{widened}"

    def describe_summary(self, summary: Decision) -> str:
        if summary["status"] == "undecided":
            return f"no advice: {summary['reason']}"
        reason = f" ({summary['reason']})" if summary["reason"] else ""
        time_gap = f"{summary['status']} time gap of {summary['time_gap_s']:.1f} s{reason}"
        return f"{time_gap}; collision warnings: {summary['warnings']}"
