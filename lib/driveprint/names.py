"""The names that people give to drivers and vehicles."""

import unicodedata

from driveprint.errors import DriveprintError

MAX_NAME_LENGTH = 64
# Controls would reach terminals and end a bus topic; surrogates are bytes that were not text.
_REFUSED_CATEGORIES = {"Cc", "Cs", "Zl", "Zp"}


def checked_name(text: str, of: str) -> str:
    """`text` in the one spelling under which it is stored."""
    name = unicodedata.normalize("NFC", text.strip())
    printable = all(unicodedata.category(letter) not in _REFUSED_CATEGORIES for letter in name)
    if not printable or not 0 < len(name) <= MAX_NAME_LENGTH:
        raise DriveprintError(
            f"{text[:80]!r} cannot name a {of}: use 1 to {MAX_NAME_LENGTH} printable characters"
        )
    return name
