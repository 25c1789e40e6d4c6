"""The identity app's parts, put together."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import takewhile
from operator import itemgetter
from typing import Any

from driveprint.apps.base import (
    App,
    ConfirmedTrip,
    Decider,
    Decision,
    Extractor,
    Frame,
    Label,
    Learner,
    Notable,
)
from driveprint.apps.charts import Headline
from driveprint.apps.decision_table import unstamped
from driveprint.apps.identity import display
from driveprint.apps.identity.decider import OTHER_CAR, Abstainer, without_evidence
from driveprint.apps.identity.features import RATE_HZ
from driveprint.apps.identity.model import Readiness
from driveprint.apps.identity.presets import DefaultPreset, Preset
from driveprint.apps.identity.settings import IdentitySettings
from driveprint.codec import Floats
from driveprint.recordings.trip import TripInfo

STRANGER = Notable(
    "alarm",
    True,
    "alarm",
    "A stranger is driving: nobody who is enrolled drives like this.",
    urgent=True,
)
_ALARM_ENDED = Notable("alarm", False, "alarm_ended", "The alarm is over.")


class Identity(App[Any]):
    """Names the driver, from among those enrolled in the vehicle, or calls them unknown."""

    name = "identity"
    rate_hz = RATE_HZ
    version = 4
    required = ("speed",)
    history_s = 3600
    identifies = True
    decider_settings = ("armed", "candidates")
    title, charts, bands = "Who drives", display.CHARTS, display.BANDS

    MIN_DRIVING_S = 120
    """The least driving that can be enrolled. Only time in motion teaches anything."""

    Settings = IdentitySettings
    settings: IdentitySettings

    def __init__(self, settings: Mapping[str, Any] | None = None) -> None:
        super().__init__(settings)
        self._preset = _preset(self.settings)
        self.signals, self.model_type = self._preset.signals, self._preset.model_type

    def lacks(self, signals: Collection[str]) -> list[str]:
        return self._preset.lacks(signals)

    def extractor(self, trip: TripInfo) -> Extractor:
        return self._preset.extractor(trip)

    def learns_from(self, trip: ConfirmedTrip[Any], signals: Collection[str] = ()) -> bool:
        return bool(trip.info.driver or trip.reference) and not self.lacks(trip.info.signals)

    def training_summary(self, trip: TripInfo, labels: Sequence[Label], frame: Frame) -> Floats:
        return self._preset.summary(trip, frame.features)

    def choose_signals(
        self, trip: TripInfo, confirmed: Sequence[ConfirmedTrip[Any]]
    ) -> tuple[str, ...]:
        return self._preset.choose_signals(trip, confirmed)

    def readiness(self, model: Any) -> Readiness:
        """Whether the alarm can fire with a model, and what each driver still needs."""
        if model is None:
            return Readiness("nobody is enrolled, or not with usable signals", (), (), [])
        return self._preset.readiness(model)

    def learner(self, signals: tuple[str, ...]) -> Learner[Any]:
        return self._preset.learner(signals)

    def decider(self, trip: TripInfo, model: Any) -> Decider:
        if model is None:
            return Abstainer("nobody is enrolled in this vehicle, or not with these signals")
        return self._preset.decider(trip, model)

    def abstention(self, reason: str) -> Decision:
        return without_evidence(reason)

    def revise(self, decision: Decision, previous: Decision | None, driver: str | None) -> Decision:
        """Only a name, from a person or from the new model, ends an alarm that was raised."""
        if driver is not None:
            named = {
                "status": "known",
                "driver": driver,
                "likely": driver,
                "confidence": 1.0,
                "alarm": False,
            }
            return {**decision, **named, "reason": "a person has confirmed it"}
        if previous and previous["alarm"] and not (decision["alarm"] or decision["driver"]):
            reason = "the alarm was raised earlier in this trip"
            return {
                **decision,
                "status": "unknown",
                "likely": None,
                "alarm": True,
                "reason": reason,
            }
        return decision

    def describe(self, decision: Decision) -> str:
        if decision["driver"] is not None:
            return f"{decision['driver']} is driving"
        if decision["status"] == "unknown":
            return "ALARM: a stranger is driving" if decision["alarm"] else "a stranger is driving"
        if decision.get("likely"):
            return f"{decision['likely']} is probably driving"
        return f"not sure who is driving: {decision['reason']}"

    def notable(self, decision: Decision) -> list[Notable]:
        """Doubt changes nothing, so an alarm is one event however often its evidence wavers."""
        if decision["status"] == "undecided":
            return []
        driver, alarm = decision["driver"], STRANGER if decision["alarm"] else _ALARM_ENDED
        text = f"{driver} is driving." if driver else "The driver is no longer recognised."
        return [alarm, Notable("driver", driver, "driver", text)]

    def summarize(self, decisions: Sequence[Decision]) -> Decision:
        """The verdict at the end, and whether the alarm was raised at any time."""
        last, decisions = super().summarize(decisions), unstamped(decisions)
        raised = any(map(itemgetter("alarm"), decisions))
        # Later seconds only tell why they gave no evidence, such as that the engine is off.
        since = takewhile(lambda d: d["evidence_s"] == last["evidence_s"], reversed(decisions))
        reasons = [decision["reason"] for decision in since]
        reason = reasons[-1] if last["evidence_s"] else Counter(reasons).most_common()[0][0]
        return {**last, "alarm": raised, "reason": OTHER_CAR if last["other_car"] else reason}

    def headline(self, decision: Decision, *, ended: bool) -> Headline:
        return display.headline(decision, ended=ended)

    def describe_summary(self, summary: Decision) -> str:
        if summary["status"] == "known":
            sure = "over 99%" if summary["confidence"] > 0.99 else f"{summary['confidence']:.0%}"
            said = f"{summary['driver']} ({sure} sure)"
        else:
            said = "a stranger" if summary["status"] == "unknown" else "not sure"
            if summary.get("likely"):
                said += f", probably {summary['likely']}"
            elif summary["best_match"]:
                said += f", most like {summary['best_match']}"
            if summary["status"] == "undecided" or summary.get("other_car"):
                said += f": {summary['reason']}"
        if summary["driver_changes"]:
            said += "; the driver changed at a stop"
        return f"{said}; the alarm was raised" if summary["alarm"] else said


def _preset(settings: IdentitySettings) -> Preset:
    if settings.preset == "default":
        return DefaultPreset(settings)
    # It needs scipy's FFT, which is slow to import.
    from driveprint.apps.identity.paper import PaperPreset

    return PaperPreset(settings)
