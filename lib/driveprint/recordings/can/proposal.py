"""A mapping for any DBC, from its names and units and from the values that were heard."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from driveprint.recordings.can.dbc import Dbc, Message, Signal
from driveprint.recordings.can.survey import Survey
from driveprint.recordings.mapping import Rule, ask_for_unit, rule_line
from driveprint.recordings.recording import MICROSECONDS, Samples
from driveprint.recordings.units import usual_units
from driveprint.signals import CATALOGUE

# Tighter than the catalogue: what an ordinary drive stays within nearly all of the time.
_USUAL_MOST = {"speed": 90, "acceleration_x": 8, "acceleration_y": 10, "yaw_rate": 1.5}


@dataclass
class Proposal:
    rules: dict[str, Rule] = field(default_factory=dict)
    doubts: dict[str, str] = field(default_factory=dict)
    """For each signal left out, why, ending in the mapping line that settles it."""
    candidates: list[str] = field(default_factory=list)
    """Mapping lines for the user to choose among."""


@dataclass(frozen=True)
class _Candidate:
    rule: Rule
    message: str
    samples: Samples
    """In SI units."""
    is_wheel: bool = False


@cache
def _names() -> dict[str, Any]:
    return tomllib.loads((Path(__file__).parents[1] / "presets/dbc_names.toml").read_text("utf-8"))


def _words(name: str) -> str:
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-zäöü]+|\d+", name)).lower()


def propose(dbc: Dbc, survey: Survey) -> Proposal:
    heard = [
        (words, message, signal)
        for message in dbc.messages
        if survey.hears(message)
        for signal in message.signals.values()
        if not re.search(_names()["never"], words := _words(signal.name))
    ]
    proposal, chosen = Proposal(), {}
    for name, patterns in _names()["signals"].items():
        named = [
            entry
            for entry in heard
            if re.search(patterns["named"], entry[0])
            and not re.search(patterns.get("unless", "$^"), entry[0])
        ]
        candidates = _with_wheels_averaged(list(_plausible(name, named, survey)))
        unitless = [
            f"{message.name}.{signal.name}"
            for _, message, signal in named
            if not signal.unit and signal.length > 4 and not CATALOGUE[name].discrete
        ]
        if best := _evident(name, candidates):
            proposal.rules[name], chosen[name] = best.rule, best.samples
        elif candidates:
            lines = [rule_line(name, candidate.rule) for candidate in candidates]
            proposal.candidates += lines
            proposal.doubts[name] = (
                f"{' and '.join(c.rule.description for c in candidates[:4])} could each be {name}; "
                f"choose in a --mapping file with a line such as: {lines[0]}"
            )
        elif unitless:
            unit = "rpm" if name == "engine_speed" else usual_units(CATALOGUE[name].unit)[0]
            proposal.candidates += [rule_line(name, Rule(each, unit=unit)) for each in unitless]
            proposal.doubts[name] = ask_for_unit(name, unitless[0])
    if chosen.keys() >= {"speed", "acceleration_x"} and _opposes(chosen):
        rule = proposal.rules["acceleration_x"]
        proposal.rules["acceleration_x"] = msgspec.structs.replace(rule, scale=-1.0)
    return proposal


def _plausible(
    name: str, named: list[tuple[str, Message, Signal]], survey: Survey
) -> Iterator[_Candidate]:
    known = CATALOGUE[name]
    for words, message, signal in named:
        unit = "rpm" if not signal.unit and "rpm" in words.split() and signal.scale != 1 else None
        rule = Rule(f"{message.name}.{signal.name}", unit=unit)
        factor = 1.0 if known.discrete else rule.factor(name, signal.unit)
        if factor is None or (signal.length <= 2) != known.discrete or _has_sign(message, signal):
            continue
        heard = survey.values(message, signal)
        values = heard.values * np.float32(factor)
        most = _USUAL_MOST.get(name, known.high) * 1.01
        usual = (values >= max(known.low, -most) - 0.01 * most) & (values <= most)
        if len(values) and usual.mean() > 0.9:
            if known.discrete and signal.unit:
                rule = msgspec.structs.replace(rule, unit="1")
            is_wheel = name == "speed" and bool(re.search(_names()["wheel"], words))
            yield _Candidate(rule, message.name, Samples(heard.times_us, values), is_wheel)


def _has_sign(message: Message, signal: Signal) -> bool:
    """A magnitude whose sign is a flag of its own would pass for a car that only turns one way."""
    flags = (_words(other.name) for other in message.signals.values() if other.length == 1)
    is_magnitude = not signal.is_signed and signal.offset == 0
    is_turning = bool(re.search(r"ang|winkel|rate|gier", signal.name, re.IGNORECASE))
    has_flag = any(re.search(r"\b(sign|vz|vorzeichen|dir|direction)\b", flag) for flag in flags)
    return is_magnitude and is_turning and has_flag


def _with_wheels_averaged(candidates: list[_Candidate]) -> list[_Candidate]:
    merged = []
    for message in dict.fromkeys(candidate.message for candidate in candidates):
        own = [candidate for candidate in candidates if candidate.message == message]
        wheels = [candidate for candidate in own if candidate.is_wheel]
        if len(wheels) in (2, 4) and len({len(wheel.samples.values) for wheel in wheels}) == 1:
            mean = np.mean([wheel.samples.values for wheel in wheels], axis=0)
            rule = Rule(mean=tuple(wheel.rule.sources[0] for wheel in wheels))
            merged.append(
                _Candidate(rule, message, Samples(wheels[0].samples.times_us, mean), True)
            )
            own = [candidate for candidate in own if not candidate.is_wheel]
        merged += own
    return merged


def _evident(name: str, candidates: list[_Candidate]) -> _Candidate | None:
    """The best candidate, if the others tell the same story or never stir."""
    stirring = [each for each in candidates if np.ptp(each.samples.values) > 0] or candidates
    if not stirring:
        return None
    best = max(stirring, key=lambda each: (len(each.rule.sources), len(each.samples.values)))
    agreeing = sum(_agree(name, best.samples, other.samples) for other in stirring)
    return best if agreeing > len(stirring) / 2 else None


def _agree(name: str, best: Samples, other: Samples) -> bool:
    """Within a tenth, as a speedometer is of the wheels."""
    held = best.held_at(other.times_us, CATALOGUE[name].stale_after_s)
    tolerance = 0.1 * np.abs(best.values).max()
    return bool(np.mean(np.abs(held - other.values) <= tolerance) > 0.9 * np.mean(~np.isnan(held)))


def _opposes(chosen: dict[str, Samples]) -> bool:
    """Whether the longitudinal acceleration clearly falls when the car speeds up."""
    speed, acceleration = chosen["speed"], chosen["acceleration_x"]
    times_us, half_us = acceleration.times_us, MICROSECONDS // 2
    change = speed.held_at(times_us + half_us, 1) - speed.held_at(times_us - half_us, 1)
    known = ~np.isnan(change + acceleration.values)
    if known.sum() < 20 or change[known].std() < 0.1 or np.ptp(acceleration.values[known]) == 0:
        return False
    return bool(np.corrcoef(change[known], acceleration.values[known])[0, 1] < -0.5)
