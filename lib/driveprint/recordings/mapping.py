"""Mappings: TOML files that say which column or CAN signal gives which of our signals."""

import difflib
import json
import os
import re
import tomllib
from collections.abc import Iterator, Sequence
from functools import cache
from operator import methodcaller
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec
import numpy as np

from driveprint.codec import Floats
from driveprint.errors import RecordingError
from driveprint.recordings.inputs import MappingInput
from driveprint.recordings.text import decode_text
from driveprint.recordings.units import factor_to, usual_units
from driveprint.signals import CATALOGUE, MOST_OWN_SIGNALS, Signal, plug_in_signals
from driveprint.words import fault

T = TypeVar("T")
MAX_MAPPING_BYTES = 100_000
_MAX_ALTERNATIVES = 50
_DICT = '{"speed": {"source": "Speed", "unit": "km/h"}}'


class Rule(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How one signal is made. The steps apply in the order of the fields."""

    source: str | None = None
    sum: tuple[str, ...] = ()
    mean: tuple[str, ...] = ()
    bus: str | None = None
    missing: tuple[float, ...] = ()
    replace: tuple[tuple[float, float], ...] = ()
    scale: float = 1.0
    offset: float = 0.0
    sign: str | None = None
    above: float | None = None
    unit: str | None = None
    warm_up_s: float = 0.0
    when: str | None = None
    otherwise: "Rule | None" = None
    """For a recording that lacks this rule's sources."""
    declared: Signal | None = None
    """The signal that it makes, if that is the user's own."""

    def __post_init__(self) -> None:
        if sum(map(bool, (self.source, self.sum, self.mean))) != 1:
            raise ValueError("give exactly one of `source`, `sum` and `mean`")

    @property
    def sources(self) -> tuple[str, ...]:
        return (self.source,) if self.source else self.sum or self.mean

    @property
    def inputs(self) -> tuple[str, ...]:
        """The sources, and last the flag that makes their value negative."""
        return (*self.sources, self.sign) if self.sign else self.sources

    @property
    def choices(self) -> Iterator["Rule"]:
        yield msgspec.structs.replace(self, otherwise=None) if self.otherwise else self
        if self.otherwise:
            yield from self.otherwise.choices

    @property
    def description(self) -> str:
        return self.source or f"{'sum' if self.sum else 'mean'} of {', '.join(self.sources)}"

    def apply(self, columns: Sequence[Floats], factors: Sequence[float]) -> Floats:
        """The signal in SI units, from each input's values and each source's factor to SI."""
        terms = []
        for recorded, factor in zip(columns[: len(self.sources)], factors, strict=False):
            values = recorded
            for old, new in (*((code, np.nan) for code in self.missing), *self.replace):
                values = np.where(np.abs(recorded - old) <= 1e-9 + 1e-12 * abs(old), new, values)
            terms.append(values * factor)
        total: Floats = sum(terms[1:], terms[0])
        if self.mean:
            total /= len(self.mean)
        if self.scale != 1 or self.offset:
            total = total * self.scale + self.offset * factors[0]
        if self.sign:
            total *= 1 - 2 * np.sign(np.abs(columns[-1]))
        if self.above is None:
            return total
        return np.where(np.isnan(total), np.nan, total > self.above * factors[0])

    def factor(self, signal: str, own_unit: str | None = None) -> float | None:
        """The factor to SI of a source that names `own_unit`, or None while that is in doubt."""
        known = CATALOGUE[signal]
        if self.above is not None or self.declared:
            return 1.0
        if unit := self.unit or own_unit:
            return factor_to(known.unit, unit)
        return 1.0 if known.discrete and known.unit == "1" else None


class TimeRule(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    source: str
    unit: str | None = None
    steps: bool = False
    """Each cell holds the time since the row before."""


class RowFilter(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Picks the rows in which this column holds this value."""

    source: str
    value: float


class Readings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The columns of a table that has a row for each reading."""

    name: str
    value: str
    unit: str | None = None


class Mapping(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    rules: dict[str, Rule] = {}
    ignored: frozenset[str] = frozenset()
    name: str = ""
    bus: str | None = None
    time: TimeRule | None = None
    date_format: str | None = None
    decimal: Literal[".", ","] | None = None
    dropout: RowFilter | None = None
    only: RowFilter | None = None
    vehicle: str | None = None
    sort: bool = False
    utc: bool = False
    driver: str | None = None
    trip: str | Literal[False] | None = None
    readings: Readings | None = None
    calendar: str | None = None
    dated_by_name: bool = False
    restart: str | None = None
    keep_nan: bool = False
    recognised_by: tuple[str, ...] = ()
    may_lack: int = 0
    title: str | None = None
    entries: dict[str, Any] = {}
    """As they were written."""

    def over(self, preset: "Mapping") -> "Mapping":
        """The preset, with whatever this mapping says in place of its own."""
        own = {key: value for key in _SETTINGS if (value := getattr(self, key))}
        rules = {name: rule for name, rule in preset.rules.items() if name not in self.ignored}
        ignored = self.ignored | (preset.ignored - self.rules.keys())
        return msgspec.structs.replace(
            preset, rules=rules | self.rules, ignored=frozenset(ignored), **own
        )


_SETTINGS = [key for key in Mapping.__struct_fields__ if key not in ("rules", "ignored", "entries")]


def load_mapping(path: MappingInput) -> Mapping:
    """Read a mapping from a TOML file or a dict, or raise `RecordingError`. It may be None."""
    if not path:
        return Mapping()
    if not isinstance(path, str | os.PathLike):
        try:
            entries = json.loads(json.dumps(dict(path), default=methodcaller("tolist")))
        except (TypeError, ValueError, AttributeError, RecursionError):
            raise RecordingError(f"a mapping is a TOML file, or a dict such as {_DICT}") from None
        return mapping_from(entries, "the mapping")
    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_MAPPING_BYTES + 1)
        if len(content) > MAX_MAPPING_BYTES:
            raise RecordingError(f"{path}: a mapping may have {MAX_MAPPING_BYTES:,} bytes")
        entries = tomllib.loads(decode_text(content))
    except OSError as error:
        raise RecordingError(f"{path}: {error.strerror}; check the path of the mapping") from None
    except ValueError as error:
        raise RecordingError(f"{path}: {error}; a mapping is a TOML file") from None
    except RecursionError:
        raise RecordingError(f"{path}: its brackets are nested too deeply for a mapping") from None
    return mapping_from(entries, str(path))


def mapping_from(entries: dict[str, Any], path: str) -> Mapping:
    """The mapping that these keys and values describe. Messages call it `path`."""
    if not entries:
        raise RecordingError(f"{path}: the mapping is empty; add a line such as {_EXAMPLE}")
    rules, ignored, settings = {}, set(), {}
    for key, entry in entries.items():
        if key in _SETTINGS:
            settings[key] = entry
        elif entry is False and (key in CATALOGUE or key in plug_in_signals()):
            ignored.add(key)
        elif key not in CATALOGUE:
            rules[key] = _own_rule(key, entry, path)
        else:
            rules[key] = _rule(entry, CATALOGUE[key].unit, f"{path}: {key}")
    if len(rules.keys() - CATALOGUE.keys()) > MOST_OWN_SIGNALS:
        raise RecordingError(f"{path}: a mapping may declare {MOST_OWN_SIGNALS} signals")
    if isinstance(settings.get("time"), str):
        settings["time"] = {"source": settings["time"]}
    mapping = _convert(_with_named_bus(settings), Mapping, path)
    try:
        re.compile(mapping.title or "")
    except (re.error, RecursionError, OverflowError) as error:
        raise RecordingError(f"{path}: title: {error}; write a regular expression") from None
    if mapping.time:
        _check_unit(mapping.time.unit, "s", f"{path}: time")
    return msgspec.structs.replace(
        mapping, rules=rules, ignored=frozenset(ignored), entries=entries
    )


def _rule(entry: Any, si_unit: str, place: str) -> Rule:
    """A list holds alternatives, of which the first that a recording has is used."""
    first, *others = entry if isinstance(entry, list) and entry else [entry]
    if len(others) >= _MAX_ALTERNATIVES:
        raise RecordingError(f"{place}: a list may hold {_MAX_ALTERNATIVES} alternatives")
    fields = {"source": first} if isinstance(first, str) else _with_named_bus(first)
    rule = _convert(fields, Rule, place)
    if rule.declared:
        raise RecordingError(f"{place}: `declared` is no key; write lines such as {_EXAMPLE}")
    _check_unit(rule.unit, si_unit, place)
    if not others:
        return rule
    return msgspec.structs.replace(rule, otherwise=_rule(others, si_unit, place))


class _Declaration(msgspec.Struct, frozen=True):
    unit: str
    range: tuple[float, float]
    stale_after_s: float = 8
    control: bool = False


def _own_rule(name: str, entry: Any, path: str) -> Rule:
    """For a signal outside the catalogue, which this entry or a plug-in declares."""
    place, fields = f"{path}: {name}", {"source": entry} if isinstance(entry, str) else entry
    if isinstance(fields, dict) and "range" in fields:
        said = _convert(fields, _Declaration, place)
        try:
            signal = Signal(name, said.unit, *said.range, said.stale_after_s, control=said.control)
        except ValueError as error:
            raise RecordingError(f"{path}: {error}") from None
        fields = {key: own for key, own in fields.items() if key not in said.__struct_fields__}
        if not fields.keys() & {"source", "sum", "mean"}:
            fields["source"] = name
    elif name in plug_in_signals():
        signal = plug_in_signals()[name]
        if (
            isinstance(fields, dict)
            and (fields := dict(fields)).pop("unit", signal.unit) != signal.unit
        ):
            raise RecordingError(f"{place}: its plug-in takes it in {signal.unit}; give a `scale`")
    else:
        close = difflib.get_close_matches(name.lower(), [*CATALOGUE, *_SETTINGS], n=1)
        remedy = f"did you mean {close[0]}?" if close else f"write lines such as {_EXAMPLE}."
        own = "A signal of your own needs a `unit` and a `range`"
        raise RecordingError(f"{path}: {name!r} is no signal or setting; {remedy} {own}")
    return msgspec.structs.replace(_convert(_with_named_bus(fields), Rule, place), declared=signal)


def _with_named_bus(fields: Any) -> Any:
    """Most formats number their buses, so `bus = 1` is as good as `bus = "1"`."""
    is_numbered = isinstance(fields, dict) and isinstance(fields.get("bus"), int)
    return fields | {"bus": str(fields["bus"])} if is_numbered else fields


def _convert(fields: Any, kind: type[T], place: str) -> T:
    try:
        return msgspec.convert(fields, kind)
    except (msgspec.ValidationError, RecursionError) as error:
        raise RecordingError(f"{place}: {fault(error)}; write lines such as {_EXAMPLE}") from None


def _check_unit(unit: str | None, si_unit: str, place: str) -> None:
    if unit is not None and factor_to(si_unit, unit) is None:
        choices = ", ".join(usual_units(si_unit))
        raise RecordingError(f"{place}: {unit!r} is not one of its units; use one of {choices}")


@cache
def presets(family: Literal["tables", "can"]) -> list[Mapping]:
    """The mappings that ship with Driveprint."""
    folder = Path(__file__).parent / "presets" / family
    return [load_mapping(path) for path in sorted(folder.glob("*.toml"))]


def mapping_line(signal: str, source: str, unit: str | None = None) -> str:
    """A line of TOML that maps `source` to `signal`, for a message to suggest."""
    return rule_line(signal, Rule(source, unit=unit))


def rule_line(signal: str, rule: Rule) -> str:
    return toml_line(signal, rule_entry(rule))


def rule_entry(rule: Rule) -> dict[str, Any]:
    """The rule as a mapping writes it, without its defaults and its alternatives."""
    plain = msgspec.structs.asdict(Rule("any")) | {"source": None}
    fields = msgspec.structs.asdict(rule) | {"otherwise": None, "declared": None}
    entry = {name: value for name, value in fields.items() if value != plain[name]}
    if own := rule.declared:
        entry |= {
            "unit": own.unit,
            "range": [own.low, own.high],
            "stale_after_s": own.stale_after_s,
        }
        entry |= {"control": True} if own.control else {}
    return entry


def toml_line(key: str, value: Any) -> str:
    return f"{key} = {_toml(value)}"


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(toml_line(*entry) for entry in value.items())} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    return str(value) if isinstance(value, float) else json.dumps(value, ensure_ascii=False)


def likeliest_unit(signal: str) -> str:
    return "rpm" if signal == "engine_speed" else _units_of(signal)[0]


def _units_of(signal: str) -> list[str]:
    return usual_units("s" if signal == "time" else CATALOGUE[signal].unit)


def ask_for_unit(signal: str, source: str) -> str:
    units, line = _units_of(signal), mapping_line(signal, source, likeliest_unit(signal))
    return (
        f"the unit of {source!r} is not clear ({', '.join(units)}); "
        f"state it in a --mapping file with a line such as: {line}"
    )


_EXAMPLE = 'speed = { source = "Speed", unit = "km/h" }'
