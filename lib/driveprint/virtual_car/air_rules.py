"""How much recirculation a simulated person likes: fuzzy rules, as in the first paper."""

from collections.abc import Sequence
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from driveprint.apps.comfort.model import CONDITIONS

Level = Literal["low", "medium", "high"]
Liking = Literal["fresh_air", "steady_temperature", "clear_windows"]

_PEAKS: dict[Level, float] = {"low": 0.0, "medium": 0.5, "high": 1.0}
# Rules that all fall silent would leave 0 / 0.
_INDIFFERENCE = 1e-6


class Rule(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """If each named condition is at its level, then this much recirculation.

    A level holds fully at the bottom, middle or top of the condition's range, and fades to nothing
    over half of the range.
    """

    recirculation: Annotated[float, Meta(ge=0, le=1)]
    humidity: Level | None = None
    air_quality: Level | None = None
    temperature_difference: Level | None = None
    airflow_direction: Level | None = None
    speed: Level | None = None


RULE_SETS: dict[Liking, tuple[Rule, ...]] = {
    # The paper's driver 1 puts fresh air before all else.
    "fresh_air": (
        Rule(0.0, air_quality="low"),
        Rule(0.0, humidity="high"),
        Rule(0.1, temperature_difference="medium"),
        Rule(0.9, temperature_difference="high", humidity="low"),
        Rule(0.7, temperature_difference="low", humidity="low"),
        Rule(0.3, humidity="medium"),
        Rule(0.8, air_quality="high", speed="low"),
        Rule(0.0, airflow_direction="high"),
    ),
    # Its driver 2 recirculates when the temperatures differ much, unless the air is humid.
    "steady_temperature": (
        Rule(1.0, temperature_difference="high"),
        Rule(1.0, temperature_difference="low"),
        Rule(0.4, temperature_difference="medium"),
        Rule(0.0, humidity="high"),
        Rule(0.9, humidity="low"),
        Rule(0.1, air_quality="low"),
        Rule(0.2, airflow_direction="high"),
        Rule(0.8, speed="high"),
    ),
    "clear_windows": (
        Rule(0.0, airflow_direction="high"),
        Rule(0.0, temperature_difference="low", humidity="high"),
        Rule(0.9, speed="low"),
        Rule(0.5, humidity="medium"),
        Rule(0.8, humidity="low"),
        Rule(0.2, humidity="high"),
    ),
}


def liked_recirculation(rules: Sequence[Rule], conditions: Sequence[float]) -> float:
    """Sugeno's weighted mean. `conditions` are in the order and the units of `CONDITIONS`."""
    shares = {
        name: min(max((value - low) / (high - low), 0.0), 1.0)
        for (name, (low, high)), value in zip(CONDITIONS.items(), conditions, strict=True)
    }
    total, weighted = _INDIFFERENCE, _INDIFFERENCE / 2
    for rule in rules:
        strength = 1.0
        for name, share in shares.items():
            if level := getattr(rule, name):
                strength *= max(0.0, 1 - 2 * abs(share - _PEAKS[level]))
        total += strength
        weighted += strength * rule.recirculation
    return weighted / total
