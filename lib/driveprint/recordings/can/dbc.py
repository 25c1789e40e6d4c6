"""DBC files, however untidy. Only the statements that decoding needs are read, each by itself."""

import difflib
import re
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import msgspec

from driveprint.errors import RecordingError
from driveprint.recordings.can.frames import EXTENDED, MAX_EXTENDED_ID, MAX_STANDARD_ID
from driveprint.recordings.text import decode_text

MAX_BYTES = 100_000_000
_NUMBER = r"\s*+([-+]?+(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?\d++)?+)\s*+"
_STATEMENT = re.compile(
    r"^[ \t]*(BO_|SG_|SIG_VALTYPE_|SG_MUL_VAL_|BA_|VAL_)[ \t]+(\S.*)", re.MULTILINE
)
_MESSAGE = re.compile(r"(\d{1,10})\s+([^\s:]+)\s*:\s*(\d{1,4})\b")
_SIGNAL = re.compile(
    r"([^\s:]+)\s*(?:m(\d{1,19}))?([Mm])?\s*:\s*(\d{1,4})\s*\|\s*(\d{1,4})\s*@\s*([01])\s*([-+])\s*"
    rf'\({_NUMBER},{_NUMBER}\)\s*(?:\[{_NUMBER}\|{_NUMBER}\]|\[[^]]*\])?\s*(?:"([^"]*)")?'
)
_VALUE_TYPE = re.compile(r"(\d{1,10})\s+([^\s:]+)\s*:?\s*([12])")
_PAGES = re.compile(r"(\d{1,10})\s+(\S+)\s+(\S+)\s+([-\d\s,]+)")
_CYCLE_TIME = re.compile(r'"GenMsgCycleTime"\s+BO_\s+(\d{1,10})\s+(\d{1,9})')
_LONG_NAME = re.compile(
    r'"System(?:Signal|Message)LongSymbol"\s+(?:SG|BO)_\s+(\d{1,10})\s+(?:([^\s"]+)\s+)?"(\w+)"'
)
_NUMBERED = re.compile(r"(\d{1,10})\s+(\S+)(.*)")
_J1939 = re.compile(
    r'^\s*BA_(?:DEF_DEF_)?\s+"(?:ProtocolType|VFrameFormat)"\s+"J1939', re.MULTILINE
)
# Vector's tools park the signals of no message in one of this name.
_NO_MESSAGE = "VECTOR__INDEPENDENT_SIG_MSG"


class Signal(msgspec.Struct):
    name: str
    start: int
    length: int
    is_little_endian: bool
    is_signed: bool
    scale: float
    offset: float
    minimum: float
    maximum: float
    unit: str
    is_selector: bool = False
    is_float: bool = False
    selector: str | None = None
    pages: tuple[tuple[int, int], ...] = ()
    """The ranges of its selector's values for which a frame holds this signal."""
    value_table: str = ""
    """As the DBC has it: codes, each with its meaning in quotes."""


@dataclass
class Message:
    name: str
    key: int
    """As in `CanFrames.keys`."""
    length: int
    signals: dict[str, Signal] = field(default_factory=dict)
    rate_hz: float = 0.0
    short_name: str | None = None

    @property
    def frame_id(self) -> int:
        return self.key & MAX_EXTENDED_ID

    @property
    def group_mask(self) -> int:
        """The bits of its key that are the J1939 parameter group: no priority and no addresses."""
        is_broadcast = self.key >> 16 & 0xFF >= 240
        return EXTENDED | (0x03FFFF00 if is_broadcast else 0x03FF0000)


def load_dbc(path: str | Path) -> "Dbc":
    """Read a DBC file. A folder of logs shares one, which is parsed once while it is unchanged."""
    try:
        if Path(path).stat().st_size > MAX_BYTES:
            raise RecordingError(f"{path}: a DBC may have {MAX_BYTES // 10**6} MB; trim it")
        return _parsed(path, Path(path).read_bytes())
    except OSError as error:
        raise RecordingError(f"{path}: {error.strerror}; check the path of the DBC") from None


@lru_cache(maxsize=1)
def _parsed(path: str | Path, content: bytes) -> "Dbc":
    return Dbc(path, decode_text(content))


class Dbc:
    def __init__(self, path: str | Path, text: str) -> None:
        self.path = path
        self.messages: list[Message] = []
        self.unloaded: list[str] = []
        """The messages and signals that could not be understood."""
        self.is_j1939 = "J1939" in text and bool(_J1939.search(text))
        self._parse(text)
        # Names of over 32 characters are cut short, and given in full by an attribute.
        self._full_names = {
            f"{owner}.{short}": f"{message.name}.{signal.name}"
            for message in self.messages
            for short, signal in message.signals.items()
            if message.short_name or short != signal.name
            for owner in (message.name, message.short_name or message.name)
        }
        self.signals = {
            f"{message.name}.{signal.name}": (message, signal)
            for message in self.messages
            for signal in message.signals.values()
        }
        if not self.signals:
            raise RecordingError(f"{path}: no message with a signal was found; give a DBC file")

    @property
    def warnings(self) -> list[str]:
        names = ", ".join(self.unloaded)
        return [f"{self.path}: could not load {names}; mend those lines"] * bool(names)

    def named(self, source: str) -> list[str]:
        """What `MESSAGE.SIGNAL`, or a signal's name alone, may stand for."""
        if "." in source:
            source = self._full_names.get(source, source)
            return [source] * (source in self.signals)
        return [
            name
            for name, (message, signal) in self.signals.items()
            if source == signal.name or message.signals.get(source) is signal
        ]

    def find(self, source: str) -> tuple[Message, Signal]:
        names = self.named(source)
        if len(names) == 1:
            return self.signals[names[0]]
        if {source, source.partition(".")[0]} & set(self.unloaded):
            raise RecordingError(f"{self.path}: could not load {source}; mend its line")
        cause = "is in several messages" if names else "is not in this DBC"
        choices = names or difflib.get_close_matches(source, self.signals) or ["MESSAGE.SIGNAL"]
        raise RecordingError(
            f"{self.path}: {source!r} {cause}; in the mapping, write {' or '.join(choices[:5])}"
        )

    def _parse(self, text: str) -> None:
        by_number: dict[str, Message] = {}
        message = None
        for keyword, rest in _STATEMENT.findall(text):
            if keyword == "SG_":
                if message:
                    self._add_signal(message, rest)
            elif keyword == "BO_":
                if message := self._add_message(rest):
                    by_number[rest.split()[0]] = message
            elif keyword == "BA_":
                _apply_attribute(by_number, rest)
            elif (found := _NUMBERED.match(rest)) and (owner := by_number.get(found[1])):
                _amend(owner, keyword, found)
        for message in self.messages:
            self._link_selectors(message)

    def _add_message(self, line: str) -> Message | None:
        found = _MESSAGE.match(line)
        if not found:
            self.unloaded.append(" ".join(line.partition(":")[0].split()[-1:])[:60] or line[:60])
            return None
        if found[2] == _NO_MESSAGE:
            return None
        # Some files leave out the flag of a 29-bit id, or set the bit beside it.
        number = int(found[1])
        key = number if number <= MAX_STANDARD_ID else number & MAX_EXTENDED_ID | EXTENDED
        self.messages.append(Message(found[2], key, int(found[3])))
        return self.messages[-1]

    def _add_signal(self, message: Message, line: str) -> None:
        found = _SIGNAL.match(line)
        if not found or not 0 < int(found[5]) <= 64:
            self.unloaded.append(f"{message.name}.{line.replace(':', ' ').split(' ')[0][:60]}")
            return
        name, page, selects, start, length, order, sign, scale, offset, low, high, unit = (
            found.groups("")
        )
        message.signals[name] = Signal(
            name,
            int(start),
            int(length),
            is_little_endian=order == "1",
            is_signed=sign == "-",
            scale=float(scale),
            offset=float(offset),
            minimum=float(low or 0),
            maximum=float(high or 0),
            unit=unit.strip(),
            is_selector=bool(selects),
            pages=((int(page), int(page)),) if page else (),
        )

    def _link_selectors(self, message: Message) -> None:
        signals = message.signals
        if not (paged := [signal for signal in signals.values() if signal.pages]):
            return
        roots = [name for name, s in signals.items() if s.is_selector and not s.pages]
        for signal in paged:
            signal.selector = signal.selector or (roots[0] if len(roots) == 1 else None)
        for name in [n for n, s in signals.items() if s.pages and not _has_root(s, signals)]:
            del signals[name]
            self.unloaded.append(f"{message.name}.{name}")


def _apply_attribute(messages: dict[str, Message], line: str) -> None:
    if (found := _CYCLE_TIME.match(line)) and (message := messages.get(found[1])):
        message.rate_hz = 1000 / int(found[2]) if int(found[2]) else 0.0
    elif (found := _LONG_NAME.match(line)) and (message := messages.get(found[1])):
        if found[2] is None:
            message.short_name, message.name = message.name, found[3]
        elif signal := message.signals.get(found[2]):
            signal.name = found[3]


def _amend(message: Message, keyword: str, statement: re.Match[str]) -> None:
    line = statement[0]
    if keyword == "VAL_":
        if signal := message.signals.get(statement[2]):
            signal.value_table = statement[3]
    elif keyword == "SIG_VALTYPE_":
        if (found := _VALUE_TYPE.match(line)) and (signal := message.signals.get(found[2])):
            signal.is_float = signal.length in (32, 64)
    elif (found := _PAGES.match(line)) and (signal := message.signals.get(found[2])):
        ranges = re.findall(r"(\d{1,19})\s*-\s*(\d{1,19})", found[4])
        signal.selector = found[3]
        signal.pages = tuple((int(first), int(last)) for first, last in ranges) or signal.pages


def _has_root(signal: Signal, signals: dict[str, Signal]) -> bool:
    """Whether its chain of selectors ends, and is not broken or a circle."""
    for _ in range(16):
        if not signal.pages and not signal.selector:
            return True
        if signal.selector not in signals:
            break
        signal = signals[signal.selector]
    return False
