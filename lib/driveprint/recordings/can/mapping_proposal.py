"""A mapping for any DBC, from its names and units and from the values that were heard."""

import re
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from driveprint.recordings.can.dbc import Dbc, Message, Signal
from driveprint.recordings.can.survey import Survey
from driveprint.recordings.mapping import Rule, ask_for_unit, likeliest_unit, rule_line
from driveprint.recordings.recording import MICROSECONDS, Samples
from driveprint.signals import CATALOGUE

_Named = tuple[str, Message, Signal]
"""A signal, after the words of its name."""

_MOST_CANDIDATES = 20
# Tighter than the catalogue: what an ordinary drive stays within nearly all of the time.
_USUAL_MOST = {"speed": 90, "acceleration_x": 8, "acceleration_y": 10, "yaw_rate": 1.5}


@dataclass(frozen=True)
class Ambiguity:
    """Why a signal was left out, and the mapping lines to choose among."""

    message: str
    lines: list[str]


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


def propose(dbc: Dbc, survey: Survey) -> tuple[dict[str, Rule], dict[str, Ambiguity]]:
    heard = [
        (words, message, signal)
        for message in dbc.messages
        if survey.hears(message)
        for signal in message.signals.values()
        if not re.search(_names()["never"], words := _words(signal.name))
    ]
    chosen: dict[str, _Candidate] = {}
    ambiguities: dict[str, Ambiguity] = {}
    for name, patterns in _names()["signals"].items():
        allowed = [each for each in heard if not re.search(patterns.get("unless", "$^"), each[0])]
        named = [each for each in allowed if re.search(patterns["named"], each[0])]
        readable = list(_readable(name, named, survey))
        candidates, least_agreeing = _with_wheels_averaged(_plausible(name, readable)), 1
        if name == "speed" and not candidates:
            # Whatever their names, several signals in km/h that move together are the speed.
            candidates, least_agreeing = _plausible(name, _readable(name, allowed, survey)), 2
        if best := _consensus(name, candidates[:_MOST_CANDIDATES], least_agreeing):
            chosen[name] = best
        elif ambiguity := _ambiguity(name, candidates, named) or _impossible(name, readable):
            ambiguities[name] = ambiguity
    rules = {name: candidate.rule for name, candidate in chosen.items()}
    speed, forward = chosen.get("speed"), chosen.get("acceleration_x")
    if speed and forward and _opposes(speed.samples, forward.samples):
        rules["acceleration_x"] = msgspec.structs.replace(forward.rule, scale=-1.0)
    return rules, ambiguities


def _ambiguity(name: str, candidates: list[_Candidate], named: list[_Named]) -> Ambiguity | None:
    if candidates:
        lines = [rule_line(name, candidate.rule) for candidate in candidates]
        listed = " or ".join(candidate.rule.description for candidate in candidates[:4])
        return Ambiguity(
            f"{listed} could be {name}; choose in a --mapping file (inspect --write-mapping "
            f"starts one) with a line such as: {lines[0]}",
            lines,
        )
    unitless = [
        f"{message.name}.{signal.name}"
        for _, message, signal in named
        if not signal.unit and signal.length > 4 and not CATALOGUE[name].discrete
    ]
    if not unitless:
        return None
    lines = [rule_line(name, Rule(source, unit=likeliest_unit(name))) for source in unitless]
    return Ambiguity(ask_for_unit(name, unitless[0]), lines)


def _impossible(name: str, readable: list[_Candidate]) -> Ambiguity | None:
    if not readable or CATALOGUE[name].discrete:
        return None
    rule, values = readable[0].rule, readable[0].samples.values
    return Ambiguity(
        f"{rule.description} is named like {name}, but its values are impossible: they reach "
        f"{values[np.abs(values).argmax()]:.4g} {CATALOGUE[name].unit}; check its scale and unit "
        "in the DBC, and that the DBC is this car's",
        [rule_line(name, rule)],
    )


def _plausible(name: str, candidates: Iterable[_Candidate]) -> list[_Candidate]:
    most = _USUAL_MOST.get(name, CATALOGUE[name].high) * 1.01
    least = max(CATALOGUE[name].low, -most) - 0.01 * most
    return [
        each
        for each in candidates
        if ((each.samples.values >= least) & (each.samples.values <= most)).mean() > 0.9
    ]


def _readable(name: str, named: list[_Named], survey: Survey) -> Iterator[_Candidate]:
    """Those with a fitting unit and length, of which values came."""
    known = CATALOGUE[name]
    for words, message, signal in named:
        unit = "rpm" if not signal.unit and "rpm" in words.split() and signal.scale != 1 else None
        rule = Rule(f"{message.name}.{signal.name}", unit=unit)
        factor = 1.0 if known.discrete else rule.factor(name, signal.unit)
        if factor is None or (signal.length <= 2) != known.discrete or _has_sign(message, signal):
            continue
        heard = survey.values(message, signal)
        values = heard.values * np.float32(factor)
        if len(values):
            if known.discrete and signal.unit:
                rule = msgspec.structs.replace(rule, unit="1")
            is_wheel = name == "speed" and bool(re.search(_names()["wheel"], words))
            yield _Candidate(rule, message.name, Samples(heard.times_us, values), is_wheel)


def _has_sign(message: Message, signal: Signal) -> bool:
    """Whether the signal is only a magnitude, whose sign is a separate flag in the message."""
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


def _consensus(name: str, candidates: list[_Candidate], least_agreeing: int) -> _Candidate | None:
    """The best candidate that agrees with a majority of the others, ignoring constant ones."""
    varying = [each for each in candidates if np.ptp(each.samples.values) > 0]
    # A switch may rightly rest all the time, and so may everything in a standing car.
    if CATALOGUE[name].discrete or (not varying and least_agreeing == 1):
        varying = candidates
    backed = [
        each
        for each in varying
        if sum(_agree(name, each.samples, other.samples) for other in varying)
        >= max(len(varying) // 2 + 1, least_agreeing)
    ]
    return max(backed, key=lambda c: (len(c.rule.sources), len(c.samples.values)), default=None)


def _agree(name: str, best: Samples, other: Samples) -> bool:
    """Whether two signals agree within a tenth, as a speedometer does with the wheels."""
    held = best.held_at(other.times_us, CATALOGUE[name].stale_after_s)
    tolerance = 0.1 * np.abs(best.values).max()
    share = 0.98 if CATALOGUE[name].discrete else 0.9
    return bool((np.abs(held - other.values) <= tolerance).sum() > share * (~np.isnan(held)).sum())


def _opposes(speed: Samples, acceleration: Samples) -> bool:
    """Whether the longitudinal acceleration clearly falls when the car speeds up."""
    times_us, half_us = acceleration.times_us, MICROSECONDS // 2
    change = speed.held_at(times_us + half_us, 1) - speed.held_at(times_us - half_us, 1)
    known = ~np.isnan(change + acceleration.values)
    if known.sum() < 20 or change[known].std() < 0.1 or np.ptp(acceleration.values[known]) == 0:
        return False
    return bool(np.corrcoef(change[known], acceleration.values[known])[0, 1] < -0.5)
