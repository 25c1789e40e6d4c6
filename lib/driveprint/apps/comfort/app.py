"""The comfort app: its signals, settings and wording."""

from collections import Counter
from collections.abc import Collection, Sequence
from statistics import fmean
from typing import Annotated, Any

from msgspec import Meta

from driveprint.apps.base import App, ConfirmedTrip, Decision, Frame, Label
from driveprint.apps.charts import Chart, Line, Meters
from driveprint.apps.comfort.decider import ComfortDecider, verdict
from driveprint.apps.comfort.learner import ComfortLearner, adjustments_in
from driveprint.apps.comfort.model import CONDITIONS, REQUIRED, SETTING, ComfortModel
from driveprint.apps.decision_table import unstamped
from driveprint.codec import Floats
from driveprint.recordings.trip import TripInfo


class Comfort(App[ComfortModel]):
    """Sets the air recirculation as this driver would, unless they have set it themselves."""

    name = "comfort"
    signals = (*CONDITIONS, SETTING)
    required = REQUIRED
    reads = ("identity",)
    model_type = ComfortModel
    title = "Cabin air"
    charts = (
        Chart(
            "The recirculation that was chosen.",
            "% of the air",
            [Line("recirculation", "recirculated", scale=100)],
            live=Meters("{:.0f}%", 100),
        ),
    )

    class Settings(App.Settings, frozen=True):
        neurons: Annotated[int, Meta(ge=1, le=256)] = 64
        """The paper has 16."""

    settings: Settings

    def learns_from(self, trip: ConfirmedTrip[Any], signals: Collection[str] = ()) -> bool:
        return super().learns_from(trip) and (SETTING in trip.info.signals or bool(trip.labels))

    def choose_signals(
        self, trip: TripInfo, confirmed: Sequence[ConfirmedTrip[Any]]
    ) -> tuple[str, ...]:
        """The conditions that the trip has. The learner chooses among them for each driver."""
        return tuple(name for name in CONDITIONS if name in trip.signals)

    def training_summary(self, trip: TripInfo, labels: Sequence[Label], frame: Frame) -> Floats:
        return adjustments_in(frame.features, labels)

    def learner(self, signals: tuple[str, ...]) -> ComfortLearner:
        return ComfortLearner(signals, self.settings.neurons)

    def decider(self, trip: TripInfo, model: ComfortModel | None) -> ComfortDecider:
        return ComfortDecider(trip, model, self.settings.neurons)

    def abstention(self, reason: str) -> Decision:
        return verdict("undecided", reason)

    def summarize(self, decisions: Sequence[Decision]) -> Decision:
        decisions = unstamped(decisions)
        seconds = Counter(decision["status"] for decision in decisions)
        shares = [d["recirculation"] for d in decisions if d["recirculation"] is not None]
        status = seconds.most_common(1)[0][0]
        return {
            "status": status,
            "recirculation": round(fmean(shares), 3) if shares else None,
            "learned_s": seconds["learned"] + seconds["personal"],
            "manual_s": seconds["manual"],
            "reason": next(d["reason"] for d in reversed(decisions) if d["status"] == status),
        }

    def describe(self, decision: Decision) -> str:
        """Silent on a manual setting, which the driver needs no telling of."""
        if decision["status"] in ("learned", "personal"):
            return f"sets the air as {decision['driver'] or 'this driver'} likes it"
        return (
            "" if decision["status"] == "manual" else f"leaves the air alone: {decision['reason']}"
        )

    def describe_summary(self, summary: Decision) -> str:
        if summary["recirculation"] is None:
            return f"left the air alone: {summary['reason']}"
        times = f"learned for {summary['learned_s']} s, manual for {summary['manual_s']} s"
        return f"{summary['recirculation']:.0%} recirculation on average; {times}"
