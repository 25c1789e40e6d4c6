"""DBC files, and the signals that a mapping names in them."""

import difflib
import logging
from pathlib import Path

import cantools.database
import msgspec
from cantools.database.can import Database, Message, Signal

from driveprint.errors import RecordingError
from driveprint.recordings.mapping import Mapping, mapping_line, presets

# cantools would otherwise print a line for each repeated name, in messages that nobody maps.
logging.getLogger("cantools").addHandler(logging.NullHandler())


class Dbc:
    def __init__(self, path: str | Path) -> None:
        self.path = path
        try:
            text = Path(path).read_text(encoding="utf-8-sig", errors="replace")
            database = cantools.database.load_string(text, "dbc", strict=False)
        except OSError as error:
            raise RecordingError(f"{path}: {error.strerror}; check the path of the DBC") from None
        except cantools.database.errors.UnsupportedDatabaseFormatError as error:
            cause = " ".join(str(error).split())[:200]
            raise RecordingError(f"{path}: {cause}; mend the DBC there") from None
        assert isinstance(database, Database)
        self._signals = {
            f"{message.name}.{signal.name}": (message, signal)
            for message in database.messages
            for signal in message.signals
        }

    def find(self, source: str) -> tuple[Message, Signal]:
        """By `MESSAGE.SIGNAL`, or by the signal's name alone where only one message has it."""
        names = [name for name in self._signals if source in (name, name.partition(".")[2])]
        if len(names) == 1:
            return self._signals[names[0]]
        cause = "is in several messages" if names else "is not in this DBC"
        choices = names or difflib.get_close_matches(source, self._signals) or ["MESSAGE.SIGNAL"]
        raise RecordingError(
            f"{self.path}: {source!r} {cause}; in the mapping, write {' or '.join(choices[:5])}"
        )

    def complete_mapping(self, given: Mapping) -> Mapping:
        """The user's mapping if it names any signal, and otherwise the preset for this DBC."""
        if given.rules:
            return given
        for preset in presets("can"):
            if self._signals.keys() >= set(preset.recognised_by):
                present = {
                    signal: rule
                    for signal, rule in preset.rules.items()
                    if self._signals.keys() >= set(rule.sources)
                }
                return given.over(msgspec.structs.replace(preset, rules=present))
        raise RecordingError(
            f"{self.path}: no built-in mapping fits this DBC; name its signals in a --mapping "
            f"file with lines such as: {mapping_line('speed', 'MESSAGE.SIGNAL', 'km/h')}"
        )
