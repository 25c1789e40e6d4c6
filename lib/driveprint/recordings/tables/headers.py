"""What a column's header says: which signal it holds, and in which unit."""

import re
import tomllib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path

from driveprint.recordings.units import factor_to, is_unit, squash
from driveprint.signals import CATALOGUE

_LONGEST_HEADER = 200
_LAST_BRACKET = re.compile(r"(.+?)\s*[(\[]([^()\[\]]*)[)\]]\s*(?:#\d+)?")
_REPEAT = re.compile(r"#\d+$")
# Words that say where a value came from, or that it is one, and a PID's number.
_FILLER = re.compile(
    r"(?i)(?<![^\W_])(?:obd-?(?:2|ii)?|ec[um]|pcm|can|canbus|sae|pid|value|sensor|actual|current|"
    r"(?:0x|01)[0-9a-f]{2})(?![^\W_])|[(\[](?:obd|sae|ec[um]|pcm)[)\]]"
)
_COORDINATE = re.compile(
    r"(?:gps|gnss|location|position|pos)?"
    r"(?:(?P<lat>lat|latitude|breitengrad)|lon|lng|long|longt?itude|längengrad)"
    r"(?:gps|ns|ew|deg|degrees|wgs84)*"
)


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


@lru_cache(maxsize=4096)
def match_header(header: str) -> HeaderMatch | None:
    """What a header names: as it stands, or else without words such as OBD and value."""
    if len(header) > _LONGEST_HEADER:
        return None
    header = _REPEAT.sub("", header)
    if (whole := _match(header)) and whole.clear:
        return whole
    bare = _match(_FILLER.sub("", header).strip())
    return replace(bare, rank=bare.rank + 1000) if bare else whole


def _match(header: str) -> HeaderMatch | None:
    key = squash(header)
    if key in ("mph", "kph", "kmh"):
        return HeaderMatch("speed", key, 999)
    for length in range(min(len(key), 50), 0, -1):
        if known := _names().get(key[:length]):
            signal, rank = known
            unit = key[length:] or ("rpm" if key.endswith("rpm") else None)
            si_unit = "s" if signal == "time" else CATALOGUE[signal].unit
            # "Gear 1" and "Throttle 1" count things, and "th" is no time in hours.
            is_part_of_name = unit in ("1", "h") and not _LAST_BRACKET.fullmatch(header)
            is_part_of_name |= key == "gearratio"
            if unit is None or (factor_to(si_unit, unit) and not is_part_of_name):
                return HeaderMatch(signal, unit, rank)
    if (parts := _LAST_BRACKET.fullmatch(header)) and (known := _names().get(squash(parts[1]))):
        return HeaderMatch(known[0], parts[2], known[1], clear=False)
    return None


def stated_unit(header: str) -> str | None:
    """What the header has in brackets at its end, if that is a unit."""
    parts = _LAST_BRACKET.fullmatch(header[-_LONGEST_HEADER:])
    return parts[2] if parts and is_unit(parts[2]) else None


def unit_of(header: str) -> str | None:
    if match := match_header(header):
        return match.unit
    parts = _LAST_BRACKET.fullmatch(header[-_LONGEST_HEADER:])
    return parts[2] if parts else None


@lru_cache(maxsize=4096)
def _keys(header: str) -> tuple[str, str]:
    """The header squashed, with and without its unit."""
    parts = _LAST_BRACKET.fullmatch(header) if len(header) <= _LONGEST_HEADER else None
    return squash(header), squash(parts[1] if parts and is_unit(parts[2]) else header)


@lru_cache(maxsize=32)
def _index(headers: tuple[str, ...]) -> dict[str, str | None]:
    """Each header by its keys. A key that two headers share, unit and all, names neither."""
    whole = Counter(_keys(header)[0] for header in headers)
    by_name: dict[str, str | None] = {_keys(header)[1]: header for header in reversed(headers)}
    return by_name | {key: h if whole[key] == 1 else None for h in headers for key in _keys(h)[:1]}


def find_column(source: str, headers: tuple[str, ...]) -> str | None:
    """The header that `source` names: exactly, or but for case and punctuation, or for a unit."""
    if not source or source in headers:
        return source or None
    return _index(headers).get(key) if (key := _keys(source)[0]) else None


@lru_cache(maxsize=32)
def position_columns(headers: tuple[str, ...]) -> tuple[str, ...]:
    """Latitude and longitude, or nothing."""
    found = [next((h for h in headers if coordinate_in(h) == axis), "") for axis in ("lat", "lon")]
    return tuple(found) if all(found) else ()


def coordinate_in(header: str) -> str | None:
    """Whether a header names a latitude, "lat", or a longitude, "lon"."""
    found = _COORDINATE.fullmatch(_keys(header)[1])
    return found and ("lat" if found["lat"] else "lon")


def listed(headers: Sequence[str]) -> str:
    """The first few, for a message."""
    return ", ".join(repr(header[:40]) for header in headers[:12]) + ", ..." * (len(headers) > 12)
