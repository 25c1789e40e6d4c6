"""Where a person's name may stand besides on their own trips."""

import json
import re
import unicodedata
from collections.abc import Callable
from typing import Any

import msgspec

from driveprint.apps.registry import app_classes
from driveprint.store.store import Store

_SHORTEST_INSIDE_WORDS = 3
"""In bytes, so that one character is enough in a script that has no spaces."""
_NOBODY = "\0"
"""No name can be this, so it marks where one stood."""


def name_finder(name: str) -> Callable[[str], bool]:
    """Finds any word of a name as paths spell it: Zoë Smith in `logs/zoe2.csv` or `SMITH_1`."""
    words = re.findall(r"[^\W_]+", _plain(name)) or [_plain(name)]
    telling = [re.escape(word) for word in words if len(word.encode()) >= _SHORTEST_INSIDE_WORDS]
    alone = r"(?<![^\W\d_])" + r"[\W_]*".join(map(re.escape, words)) + r"(?![^\W\d_])"
    pattern = re.compile("|".join([*telling, alone]))
    return lambda text: pattern.search(_plain(text)) is not None


def _plain(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def blank_sources(store: Store, name: str) -> None:
    """Drop the paths and column names, of anybody's trips, that hold a name."""
    holds_name, replace = name_finder(name), msgspec.structs.replace
    for trip in store.trips():
        signals = {
            signal: replace(origin, source=signal) if holds_name(origin.source) else origin
            for signal, origin in trip.info.signals.items()
        }
        recording = "" if holds_name(trip.info.recording) else trip.info.recording
        if (info := replace(trip.info, signals=signals, recording=recording)) != trip.info:
            store.set_info(trip, info)


def replace_mentions(store: Store, old: str, new: str | None) -> None:
    """Change a name in the apps' settings, or with None remove each entry that holds it."""
    for vehicle, app, text in store.database.read("SELECT * FROM settings"):
        settings = json.loads(text)
        for key, value in list(settings.items()):
            marked = _replaced(value, old.casefold(), _NOBODY)
            # A driver may be called "paper", which is also a preset and no mention of them.
            if marked != value and _accepts(app, {**settings, key: marked}):
                settings[key] = _replaced(marked, _NOBODY, new)
                if settings[key] is None:
                    del settings[key]
        store.set_settings(vehicle, app, settings)


def _replaced(value: Any, old: str, new: str | None) -> Any:
    def stays(part: Any) -> bool:
        return new is not None or not (isinstance(part, str) and part.casefold() == old)

    if isinstance(value, dict):
        pairs = (pair for pair in value.items() if all(map(stays, pair)))
        return {_replaced(key, old, new): _replaced(part, old, new) for key, part in pairs}
    if isinstance(value, list):
        return [_replaced(part, old, new) for part in value if stays(part)]
    return new if isinstance(value, str) and value.casefold() == old else value


def _accepts(app: str, settings: dict[str, Any]) -> bool:
    try:
        if app in app_classes():
            msgspec.convert(settings, app_classes()[app].Settings, strict=False)
    except msgspec.ValidationError:
        return False
    return True
