"""What a column's header says: which signal it holds, and in which unit."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import msgspec

from driveprint.recordings.assembling import Draft
from driveprint.recordings.mapping import Mapping, Rule, TimeRule, mapping_line, presets
from driveprint.recordings.units import factor_to, squash
from driveprint.signals import CATALOGUE

_LAST_BRACKET = re.compile(r"(.+?)\s*[(\[]([^()\[\]]*)[)\]]\s*(?:#\d+)?")
_REPEAT = re.compile(r"#\d+$")


@dataclass(frozen=True)
class Meaning:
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
def meaning_of(header: str) -> Meaning | None:
    key = squash(_REPEAT.sub("", header))
    for length in range(min(len(key), 40), 0, -1):
        if known := _names().get(key[:length]):
            signal, rank = known
            unit = key[length:] or ("rpm" if key.endswith("rpm") else None)
            si_unit = "s" if signal == "time" else CATALOGUE[signal].unit
            # "Gear 1" and "Throttle 1" count things; only "(1)" is a unit.
            counted = unit == "1" and not _LAST_BRACKET.fullmatch(header)
            if unit is None or (factor_to(si_unit, unit) and not counted):
                return Meaning(signal, unit, rank)
    if (parts := _LAST_BRACKET.fullmatch(header)) and (known := _names().get(squash(parts[1]))):
        return Meaning(known[0], parts[2], known[1], clear=False)
    return None


def unit_of(header: str) -> str | None:
    if meaning := meaning_of(header):
        return meaning.unit
    parts = _LAST_BRACKET.fullmatch(header)
    return parts[2] if parts else None


def find_column(source: str, headers: Sequence[str]) -> str | None:
    """The header that `source` names: exactly, or else but for case and punctuation."""
    if source in headers:
        return source
    key = squash(source)
    alike = [header for header in headers if squash(header) == key]
    return alike[0] if len(alike) == 1 else None


def complete_mapping(headers: Sequence[str], given: Mapping, draft: Draft) -> Mapping:
    """The user's mapping, filled up from the preset that fits, or else from the headers."""
    named = [source for rule in given.rules.values() for source in rule.sources]
    named += [given.time.source] if given.time else []
    for source in named:
        if find_column(source, headers) is None:
            raise draft.error(
                f"there is no column {source!r}; change the mapping to one of {_listed(headers)}"
            )
    for preset in presets("tables"):
        if all(find_column(source, headers) for source in preset.recognised_by):
            present = {
                signal: rule
                for signal, rule in preset.rules.items()
                if all(find_column(source, headers) for source in rule.sources)
            }
            return given.over(msgspec.structs.replace(preset, rules=present))
    taken = {find_column(source, headers) for source in named}
    return given.over(_recognise([h for h in headers if h not in taken], given, draft))


def _recognise(headers: Sequence[str], given: Mapping, draft: Draft) -> Mapping:
    candidates: dict[str, dict[str, Meaning]] = {}
    for header in headers:
        if meaning := meaning_of(header):
            candidates.setdefault(meaning.signal, {})[header] = meaning
    times = candidates.pop("time", {})
    if not times and not given.time:
        raise draft.error(
            f"no column of times among {_listed(headers)}; name one in a --mapping file "
            f"with a line such as: {mapping_line('time', 'COLUMN', 's')}"
        )
    rules = {
        signal: _only_rule(signal, columns, draft)
        for signal, columns in candidates.items()
        if signal not in given.rules and signal not in given.ignored
    }
    if not rules and not given.rules:
        raise draft.error(
            f"no known signal among {_listed(headers)}; name one in a --mapping file "
            f"with a line such as: {mapping_line('speed', 'COLUMN', 'km/h')}"
        )
    time = TimeRule(min(times, key=lambda header: times[header].rank)) if times else None
    return Mapping(rules, name="csv", time=time)


def _only_rule(signal: str, columns: dict[str, Meaning], draft: Draft) -> Rule:
    header, *rivals = [name for name, meaning in columns.items() if meaning.clear] or columns
    if rivals:
        raise draft.error(
            f"{_listed([header, *rivals])} could each be {signal}; choose in a --mapping file "
            f"with a line such as: {mapping_line(signal, header)}"
        )
    is_travel = signal == "brake" and factor_to("1", columns[header].unit or "1") != 1
    return Rule(header, above=0 if is_travel else None)


def _listed(headers: Sequence[str]) -> str:
    return ", ".join(repr(header[:40]) for header in headers[:12]) + ", ..." * (len(headers) > 12)
