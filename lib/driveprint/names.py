"""The names that people give to drivers and vehicles."""

import re
import unicodedata

from driveprint.errors import DriveprintError

MAX_NAME_LENGTH = 64
FORGOTTEN = "(forgotten)"
"""Stands in a list of names whose last one was forgotten. Nobody can be called so."""

# Controls would reach terminals and end a bus topic; surrogates are bytes that were not text.
_REFUSED_CATEGORIES = {"Cc", "Cs", "Zl", "Zp"}
# What Unicode calls default-ignorable, the blank Braille pattern, and annotation marks.
_INVISIBLE = re.compile(
    "[\u00ad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    "\u2060-\u206f\u2800\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb"
    "\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)
# Between letters of Arabic and Indic scripts, and between emoji, a joiner changes what is seen.
_SHAPED = "[\u0620-\u0dff\u2600-\u27bf\U0001f000-\U0001faff]"
_SHAPING_JOINER = re.compile(f"(?<={_SHAPED})([\u200c\u200d])(?={_SHAPED})")


def visible(text: str) -> str:
    """`text` without invisible characters, and with one plain space between its words."""
    parts = _SHAPING_JOINER.split(text)
    parts[::2] = [_INVISIBLE.sub("", part) for part in parts[::2]]
    return unicodedata.normalize("NFC", " ".join("".join(parts).split()))


def name_key(name: str) -> str:
    """Equal for two spellings of one person, such as in another letter case."""
    return unicodedata.normalize("NFKC", visible(_INVISIBLE.sub("", name))).casefold()


def checked_name(text: str, of: str) -> str:
    """`text` in the one spelling under which it is stored."""
    name = visible(text)
    printable = all(unicodedata.category(c) not in _REFUSED_CATEGORIES for c in text.strip())
    if not printable or not 0 < len(name) <= MAX_NAME_LENGTH:
        raise DriveprintError(
            f"{text[:80]!r} cannot name a {of}: use 1 to {MAX_NAME_LENGTH} printable characters"
        )
    if name_key(name) == FORGOTTEN:
        raise DriveprintError(f"{name!r} cannot name a {of}: it stands for an erased name")
    return name
