"""Which column gives which signal: by the user's mapping, by a preset, or by its header."""

import difflib
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import TypeVar

import msgspec

from driveprint.recordings.builder import RecordingBuilder
from driveprint.recordings.mapping import Mapping, Rule, TimeRule, presets
from driveprint.recordings.tables.headers import (
    HeaderMatch,
    find_column,
    listed,
    match_header,
    stated_unit,
    unit_of,
)
from driveprint.recordings.tables.sheet import Sheet
from driveprint.recordings.units import factor_to, is_unit, squash
from driveprint.signals import plug_in_signals

_DRIVER_HEADERS = ("driver", "driver name", "driver id")
_SPEED_WORDS = re.compile(
    r"(?i)speed|spd|veloc|geschw|vitesse|(?<![a-z])(vel|v|kph|kmh|mph)(?![a-z])"
)
_OTHER_SPEEDS = re.compile(
    r"(?i)gps|av[eg]|mean|wind|max|min\b|limit|target|set|cruise|accura|engine|motor|fan|vert"
)
_AnyRule = TypeVar("_AnyRule", Rule, TimeRule)


def preset_for(sheet: Sheet) -> Mapping | None:
    return sheet.preset or _shipped_preset(sheet.headers, sheet.title)


@lru_cache(maxsize=32)
def _shipped_preset(headers: tuple[str, ...], title: str) -> Mapping | None:
    for preset in presets("tables"):
        has_title = not preset.title or re.search(preset.title, title)
        lacking = sum(not find_column(source, headers) for source in preset.recognised_by)
        if has_title and lacking <= preset.may_lack:
            return preset
    return None


def complete_mapping(sheet: Sheet, given: Mapping, builder: RecordingBuilder) -> Mapping:
    """The user's mapping, filled up from the preset that fits, and then from the headers.

    Each rule lists, as alternatives, all the columns of this sheet that could give its signal.
    """
    headers = sheet.headers
    rules = {name: _with_declared_unit(rule, headers) for name, rule in given.rules.items()}
    given = msgspec.structs.replace(given, rules=rules)
    mapping = msgspec.structs.replace(given, rules=_present(given.rules, headers))
    _check_named_columns(given, mapping, headers, builder)
    if preset := preset_for(sheet):
        taken = _columns_of(mapping, headers)
        has_time = preset.time and find_column(preset.time.source, headers)
        time = _in_stated_unit(preset.time, headers) if preset.time and has_time else None
        rules = {
            signal: _in_stated_unit(rule, headers)
            for signal, rule in _present(preset.rules, headers).items()
            if find_column(rule.sources[0], headers) not in taken
        }
        mapping = mapping.over(msgspec.structs.replace(preset, rules=rules, time=time))
    taken = _columns_of(mapping, headers)
    others = tuple(header for header in headers if header not in taken)
    mapping = mapping.over(Mapping(_rules_by_header(others, is_known_app=bool(mapping.name))))
    mapping = mapping.over(Mapping(dict(_plug_in_rules(others, builder))))
    drivers = (find_column(name, headers) for name in (mapping.driver or "", *_DRIVER_HEADERS))
    return msgspec.structs.replace(mapping, driver=next(filter(None, drivers), None))


def likely_speeds(headers: tuple[str, ...]) -> list[str]:
    """Unknown headers that may be the car's speed, by their unit or by a word in them."""
    unknown = [h for h in headers if not match_header(h) and not _OTHER_SPEEDS.search(h)]
    by_unit = [header for header in unknown if factor_to("m/s", unit_of(header) or "")]
    return by_unit + [h for h in unknown if _SPEED_WORDS.search(h) and not stated_unit(h)]


def _check_named_columns(
    given: Mapping, found: Mapping, headers: tuple[str, ...], builder: RecordingBuilder
) -> None:
    rules = [rule for signal, rule in given.rules.items() if signal not in found.rules]
    named = [source for rule in rules for source in rule.inputs]
    named += [each.source for each in (given.time, given.dropout, given.only) if each]
    named += filter(None, (given.driver, given.restart, given.trip or None, given.calendar))
    named += [rule.when for rule in given.rules.values() if rule.when]
    for source in named:
        if find_column(source, headers) is None:
            close = difflib.get_close_matches(source, headers[:1000], n=3, cutoff=0.5)
            choices = listed([*close, *(header for header in headers if header not in close)])
            raise builder.error(
                f"there is no column {source!r}; change the mapping to one of {choices}"
            )


def _columns_of(mapping: Mapping, headers: tuple[str, ...]) -> set[str | None]:
    return {find_column(s, headers) for rule in mapping.rules.values() for s in rule.inputs}


def _present(rules: dict[str, Rule], headers: tuple[str, ...]) -> dict[str, Rule]:
    """The rules, without the alternatives whose columns are not there."""
    present: dict[str, Rule] = {}
    for signal, rule in rules.items():
        for choice in reversed(list(rule.choices)):
            if all(find_column(source, headers) for source in choice.inputs):
                present[signal] = msgspec.structs.replace(choice, otherwise=present.get(signal))
    return present


def _in_stated_unit(rule: _AnyRule, headers: tuple[str, ...]) -> _AnyRule:
    """A preset's unit is for a header that has none. Whoever adds one may have converted."""
    header = find_column(rule.source or "", headers) or ""
    return msgspec.structs.replace(rule, unit=None) if stated_unit(header) else rule


@lru_cache(maxsize=32)
def _rules_by_header(headers: tuple[str, ...], *, is_known_app: bool) -> dict[str, Rule]:
    """A known app's columns count only with a unit, since it logs much that we do not know."""
    matches = {h: match for h in headers if (match := match_header(h)) and match.signal != "time"}
    rules: dict[str, Rule] = {}
    for header in sorted(matches, key=lambda h: (not _has_unit(matches[h]), matches[h].rank))[::-1]:
        match = matches[header]
        is_travel = match.signal == "brake" and factor_to("1", match.unit or "1") != 1
        # Speed (rpm) is no speed, and Steering (Nm) no angle.
        is_another_quantity = not match.clear and is_unit(match.unit or "") and not is_travel
        if _has_unit(match) or not (is_known_app or is_another_quantity):
            above = 0 if is_travel else None
            rules[match.signal] = Rule(header, above=above, otherwise=rules.get(match.signal))
    return rules


def _with_declared_unit(rule: Rule, headers: tuple[str, ...]) -> Rule:
    """The column of a signal of the user's own may have that signal's unit after its name."""
    if rule.declared and rule.source and not find_column(rule.source, headers):
        header = find_column(f"{rule.source} ({rule.declared.unit})", headers)
        return msgspec.structs.replace(rule, source=header or rule.source)
    return rule


def _plug_in_rules(
    headers: tuple[str, ...], builder: RecordingBuilder
) -> Iterator[tuple[str, Rule]]:
    """A plug-in's signal is the column of its name, with its unit or with none."""
    unknown = [header for header in headers if not match_header(header)]
    for name, signal in plug_in_signals().items() if unknown else ():
        for header in unknown:
            if squash(header) in (squash(name), squash(name + signal.unit)):
                yield name, Rule(header, declared=signal)
            elif squash(header) == squash(name + (unit_of(header) or "")):
                builder.warnings.append(
                    f"{header} was left out, since {name} is declared in {signal.unit}; "
                    "give it a `scale` in a --mapping file"
                )


def _has_unit(match: HeaderMatch) -> bool:
    return match.clear and Rule("any").factor(match.signal, match.unit) is not None
