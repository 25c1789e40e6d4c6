"""What a column's header says: which signal it holds, and in which unit."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import TypeVar

import msgspec

from driveprint.recordings.builder import RecordingBuilder
from driveprint.recordings.mapping import Mapping, Rule, TimeRule, mapping_line, presets
from driveprint.recordings.tables.sheet import Sheet
from driveprint.recordings.units import factor_to, is_unit, squash
from driveprint.signals import CATALOGUE

_LAST_BRACKET = re.compile(r"(.+?)\s*[(\[]([^()\[\]]*)[)\]]\s*(?:#\d+)?")
_REPEAT = re.compile(r"#\d+$")
_DRIVER_HEADERS = ("driver", "driver name", "driver id")
_AnyRule = TypeVar("_AnyRule", Rule, TimeRule)


@dataclass(frozen=True)
class HeaderMatch:
    signal: str
    unit: str | None
    rank: int
    clear: bool = True
    """False where the brackets hold something that is no unit of the signal."""


@cache
def _names() -> dict[str, tuple[str, int]]:
    text = (Path(__file__).parents[1] / "presets" / "column_names.toml").read_text("utf-8")
    listed = tomllib.loads(text)
    return {squash(signal): (signal, 0) for signal in CATALOGUE} | {
        squash(name): (signal, rank)
        for signal, names in listed.items()
        for rank, name in enumerate(names)
    }


@lru_cache(maxsize=1024)
def match_header(header: str) -> HeaderMatch | None:
    key = squash(_REPEAT.sub("", header))
    for length in range(min(len(key), 50), 0, -1):
        if known := _names().get(key[:length]):
            signal, rank = known
            unit = key[length:] or ("rpm" if key.endswith("rpm") else None)
            si_unit = "s" if signal == "time" else CATALOGUE[signal].unit
            # "Gear 1" and "Throttle 1" count things; only "(1)" is a unit.
            counted = unit == "1" and not _LAST_BRACKET.fullmatch(header)
            if unit is None or (factor_to(si_unit, unit) and not counted):
                return HeaderMatch(signal, unit, rank)
    if (parts := _LAST_BRACKET.fullmatch(header)) and (known := _names().get(squash(parts[1]))):
        return HeaderMatch(known[0], parts[2], known[1], clear=False)
    return None


def unit_of(header: str) -> str | None:
    if meaning := match_header(header):
        return meaning.unit
    parts = _LAST_BRACKET.fullmatch(header)
    return parts[2] if parts else None


@lru_cache(maxsize=4096)
def _keys(header: str) -> tuple[str, str]:
    """The header squashed, with and without its unit."""
    parts = _LAST_BRACKET.fullmatch(header)
    return squash(header), squash(parts[1] if parts and is_unit(parts[2]) else header)


def find_column(source: str, headers: Sequence[str]) -> str | None:
    """The header that `source` names: exactly, or but for case and punctuation, or for a unit."""
    if not (key := _keys(source)[0]) or source in headers:
        return source if source and source in headers else None
    alike = [header for header in headers if _keys(header)[0] == key]
    if alike:
        return alike[0] if len(alike) == 1 else None
    return next((header for header in headers if _keys(header)[1] == key), None)


def position_columns(headers: Sequence[str]) -> tuple[str, ...]:
    """Latitude and longitude, or nothing."""
    found = [
        next(filter(None, (find_column(name, headers) for name in names)), "")
        for names in (("latitude", "lat"), ("longitude", "lon", "lng", "long"))
    ]
    return tuple(found) if all(found) else ()


def preset_for(sheet: Sheet) -> Mapping | None:
    for preset in presets("tables"):
        has_title = not preset.title or re.search(preset.title, sheet.title)
        lacking = sum(not find_column(s, sheet.headers) for s in preset.recognised_by)
        if has_title and lacking <= preset.may_lack:
            return preset
    return None


def complete_mapping(sheet: Sheet, given: Mapping, builder: RecordingBuilder) -> Mapping:
    """The user's mapping, filled up from the preset that fits, and then from the headers."""
    headers = sheet.headers
    own = _present(given.rules, headers)
    absent = [source for s, rule in given.rules.items() if s not in own for source in rule.inputs]
    for source in absent + ([given.time.source] if given.time else []):
        if find_column(source, headers) is None:
            raise builder.error(
                f"there is no column {source!r}; change the mapping to one of {_listed(headers)}"
            )
    mapping = msgspec.structs.replace(given, rules=own)
    if preset := preset_for(sheet):
        has_time = preset.time and find_column(preset.time.source, headers)
        rules, time = _present(preset.rules, headers), preset.time if has_time else None
        rules = {signal: _in_stated_unit(rule, headers) for signal, rule in rules.items()}
        time = _in_stated_unit(time, headers) if time else None
        mapping = mapping.over(msgspec.structs.replace(preset, rules=rules, time=time))
    named = [source for rule in mapping.rules.values() for source in rule.inputs]
    taken = {find_column(source, headers) for source in named}
    others = [header for header in headers if header not in taken]
    mapping = mapping.over(_recognise(others, mapping, builder, is_known_app=bool(mapping.name)))
    drivers = (find_column(name, headers) for name in (mapping.driver or "", *_DRIVER_HEADERS))
    return msgspec.structs.replace(mapping, driver=next(filter(None, drivers), None))


def _present(rules: dict[str, Rule], headers: Sequence[str]) -> dict[str, Rule]:
    """The rules, without the choices whose columns are not there."""
    present: dict[str, Rule] = {}
    for signal, rule in rules.items():
        for choice in reversed(list(rule.choices)):
            if all(find_column(source, headers) for source in choice.inputs):
                present[signal] = msgspec.structs.replace(choice, otherwise=present.get(signal))
    return present


def _in_stated_unit(rule: _AnyRule, headers: Sequence[str]) -> _AnyRule:
    """A preset's unit is for a header that has none. Whoever adds one may have converted."""
    parts = _LAST_BRACKET.fullmatch(find_column(rule.source or "", headers) or "")
    return msgspec.structs.replace(rule, unit=None) if parts and is_unit(parts[2]) else rule


def _recognise(
    headers: Sequence[str], given: Mapping, builder: RecordingBuilder, *, is_known_app: bool
) -> Mapping:
    """A known app may log one thing under several names, of which the usual one is taken."""
    candidates: dict[str, dict[str, HeaderMatch]] = {}
    for header in headers:
        meaning = match_header(header)
        if meaning and (not is_known_app or meaning.signal == "time" or _has_unit(meaning)):
            candidates.setdefault(meaning.signal, {})[header] = meaning
    times = candidates.pop("time", {})
    if not times and not given.time:
        raise builder.error(
            f"no column of times among {_listed(headers)}; name one in a --mapping file "
            f"with a line such as: {mapping_line('time', 'COLUMN', 's')}"
        )
    rules = {
        signal: _usual_rule(columns) if is_known_app else _only_rule(signal, columns, builder)
        for signal, columns in candidates.items()
        if signal not in given.rules and signal not in given.ignored
    }
    known = {*rules, *given.rules, *given.ignored}
    hint = None if "speed" in known else _unnamed_speed(headers)
    if not rules and not given.rules and (hint or not position_columns(headers)):
        raise builder.error(
            hint
            or f"no known signal among {_listed(headers)}; name one in a --mapping file "
            f"with a line such as: {mapping_line('speed', 'COLUMN', 'km/h')}"
        )
    builder.warnings += [hint] if hint else []
    time = TimeRule(min(times, key=lambda header: times[header].rank)) if times else None
    return Mapping(rules, time=time)


def _has_unit(meaning: HeaderMatch) -> bool:
    return meaning.clear and Rule("any").factor(meaning.signal, meaning.unit) is not None


def _unnamed_speed(headers: Sequence[str]) -> str | None:
    """What to say of columns in a unit of speed whose names are in no known language."""
    speeds = [h for h in headers if factor_to("m/s", unit_of(h) or "") and not match_header(h)]
    speeds = [header for header in speeds if not re.search("(?i)gps|average|wind|max", header)]
    if not speeds:
        return None
    return (
        f"if one of {_listed(speeds)} is the car's speed, say so in a --mapping file "
        f"with a line such as: {mapping_line('speed', speeds[0])}"
    )


def _usual_rule(columns: dict[str, HeaderMatch]) -> Rule:
    rule = None
    for header in sorted(columns, key=lambda header: columns[header].rank)[::-1]:
        rule = msgspec.structs.replace(_rule(header, columns[header]), otherwise=rule)
    assert rule
    return rule


def _rule(header: str, meaning: HeaderMatch) -> Rule:
    is_travel = meaning.signal == "brake" and factor_to("1", meaning.unit or "1") != 1
    return Rule(header, above=0 if is_travel else None)


def _only_rule(signal: str, columns: dict[str, HeaderMatch], builder: RecordingBuilder) -> Rule:
    header, *rivals = [name for name, meaning in columns.items() if meaning.clear] or columns
    if rivals:
        raise builder.error(
            f"{_listed([header, *rivals])} could each be {signal}; choose in a --mapping file "
            f"with a line such as: {mapping_line(signal, header)}"
        )
    return _rule(header, columns[header])


def _listed(headers: Sequence[str]) -> str:
    return ", ".join(repr(header[:40]) for header in headers[:12]) + ", ..." * (len(headers) > 12)
