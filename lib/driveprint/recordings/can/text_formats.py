"""candump, Vector ASC, PEAK TRC, SavvyCAN and CRTD logs, as patterns for their lines' shapes.

In a shape, and so in these patterns, 0 stands for any hexadecimal digit, also inside a word.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from string import hexdigits

from driveprint.recordings.builder import RecordingBuilder
from driveprint.recordings.can.frames import ERROR_FRAME, REMOTE_FRAME
from driveprint.recordings.clock import month_number

UNREADABLE = "unreadable line"
NO_FRAME = ""
"""The reason for a comment or an event, which belongs in a log and is not counted."""
SHAPES = bytes(
    ord("0") if chr(c) in hexdigits else ord(" ") if c == 9 else bytes([c]).lower()[0]
    for c in range(256)
)
_TIME = r"(?P<minus>-)?(?P<whole>0{1,12})(?:[.,](?P<fraction>0+))?"
_HEADER_CHARACTERS = 4000
"""Headers are looked for no further, since every table passes through here too."""
_BYTES = r"(?P<data>(?: +00(?![^ ]))*)"


def shape_of(word: str) -> str:
    return word.encode().translate(SHAPES).decode()


@dataclass(frozen=True)
class LineFormat:
    frames: tuple[str, ...]
    """Patterns for the shapes of data frames. Their groups are `minus`, `whole` and `fraction`
    (the time), `bus`, `id`, `extended` (matches only then) or `bits` (the id's), `length` and
    `data`; some may be left out."""
    others: Mapping[str, str]
    """Patterns for other shapes, by the reason to count them under."""
    unit_us: int = 1_000_000
    base: int = 16
    """Of ids and data."""
    length_is_code: bool = False
    times_are_steps: bool = False


@dataclass(frozen=True)
class TextLog:
    name: str
    lines: LineFormat
    clock_zero: datetime | None = None


def recognise(head: str, builder: RecordingBuilder) -> TextLog | None:
    """The kind of CAN log that starts with this text, if any."""
    if head.startswith("@ TEXT @") or re.match(r"Time\s+ID\s+DLC\s+Data\s+Comment", head):
        raise builder.error(
            "this is a CANHacker trace, not a PEAK one, and its format is not read; "
            "open it in SavvyCAN and save it as a GVRET log"
        )
    for kind in (_candump, _savvycan, _trc, _asc, _crtd):
        if log := kind(head):
            return log
    untimed = r"(?m)^\s*(?:\(.*\)\s+)?\S+\s+[0-9A-F]{3,8}\s+\[\d+\]\s+[0-9A-F]{2} "
    if "[" in head and re.search(r"\[\d+\]", head) and re.search(untimed, head):
        raise builder.error("this candump output has no times in seconds; record with candump -l")
    top = head[:_HEADER_CHARACTERS].lower()
    if "data" in top and any(map(_is_header_of_frames, top.splitlines()[:20])):
        raise builder.error(
            "this is a table of raw CAN frames, in a format that is not read; save the log as "
            "candump, ASC, BLF, TRC, CRTD or GVRET, which SavvyCAN and python-can convert to"
        )
    return None


def _is_header_of_frames(line: str) -> bool:
    words = set(re.findall(r"[a-z]+", line))
    columns = ({"id", "canid", "identifier"}, {"dlc", "len", "length"}, {"data", "databytes"})
    return all(words & names for names in columns) and not words & {"speed", "rpm"}


_CANDUMP_FRAME = r"\(-?\d+\.\d+\)\s+\S+\s+(?:[TR]X [-BE ]+)?[0-9A-Fa-f]+(?:#|\s+\[\d+\])"


def _candump(head: str) -> TextLog | None:
    """`candump -l`, and the terminal's output of `candump -ta` or `-tz`."""
    if not re.search(_CANDUMP_FRAME, head):
        return None
    start = rf"[^ (]{{0,3}} *\({_TIME}\) +(?P<bus>[^ ]{{1,32}}) +"
    identifier = "(?P<id>0{1,3}|(?P<extended>0{4,8}))"
    shown = rf"{start}(?:[tr]x [-0] [-0] +)?{identifier} +\[(?P<length>00?)\]"
    frames = (
        rf"{start}{identifier}#(?P<data>(?:00){{0,8}})(?:(?<=0{{16}})_0)?(?: [rt])? *$",
        rf"{start}{identifier}##0(?P<data>(?:00){{0,64}})(?: [rt])? *$",
        rf"{shown}(?! +r){_BYTES}",
    )
    return TextLog("candump", LineFormat(frames, {REMOTE_FRAME: rf"{start}0+(?:#r| +\[0+\] +r)"}))


def _savvycan(head: str) -> TextLog | None:
    """Its times are microseconds. GVRET's older header has no direction."""
    if not re.search(r'time stamp[\s",;]+id[\s",;]+extended', head[:_HEADER_CHARACTERS].lower()):
        return None
    comma, true, false = r'"?(?: *[,;] *| +)"?', shape_of("true"), shape_of("false")
    frame = comma.join(
        (
            '[ "]*(?P<minus>-)?(?P<whole>0{1,16})',
            "(?:0x)?(?P<id>0{1,8})",
            rf"(?:(?P<extended>{true})|{false})(?:{comma}[rt]x)?",
            "(?P<bus>0{1,3})",
            rf'(?P<length>00?)(?P<data>(?:{comma}00?(?![^ ,;"]))*)',
        )
    )
    others = {NO_FRAME: ".{0,8}" + shape_of("Time Stamp")}
    return TextLog("savvycan", LineFormat((frame,), others, unit_us=1))


# What each version before 2.0 has in place of a $COLUMNS line. The columns of 2.x are defaults.
_TRC_COLUMNS = {
    "1.0": "N,O,I,l,D",
    "1.1": "N,O,d,I,l,D",
    "1.2": "N,O,B,d,I,l,D",
    "1.3": "N,O,B,d,I,R,l,D",
    "2.0": "N,O,T,I,d,l,D",
}
_TRC_FIELDS = {
    "N": r"0+\)?",
    "O": _TIME,
    "T": "(?:0t|00|0i)",  # DT; FD, FB or FE; BI
    "B": "(?P<bus>00?)",
    "I": "(?P<id>0{1,4}|(?P<extended>0{5,8}))",
    "d": "[rt]x",
    "l": "(?P<length>0{1,2})",
    "L": "(?P<length>0{1,2})",
}


def _trc(head: str) -> TextLog | None:
    if ";" not in head or not (head.startswith(";") or "\n;" in head or "\r;" in head):
        return None
    version = re.search(r"(?m)^;\$FILEVERSION=(\d\.\d)", head)
    if not version and not re.search(r"(?m)^;.*\s+\d+\)\s+[\d.]+\s+[0-9A-F]{4,8}\s+\d ", head):
        return None
    listed = re.search(r"(?m)^;\$COLUMNS=(\S+)", head)
    usual = _TRC_COLUMNS.get(version[1] if version else "1.0", "N,O,T,B,I,d,R,L,D")
    columns = dict.fromkeys((listed[1] if listed else usual).split(",")[:-1])
    frame = " +".join(_TRC_FIELDS.get(column, "[^ ]+") for column in columns)
    others = {
        NO_FRAME: rf".{{0,3}};| *0+\)? +[0.]+ +(?:0+ +)?(?:st|00|0v|{shape_of('Warng')}) ",
        REMOTE_FRAME: ".* (?:rr|rtr)(?: |$)",
        ERROR_FRAME: f".* (?:0r|{shape_of('Error')})(?: |$)",
    }
    start = re.search(r"(?m)^;\$STARTTIME=(\d{1,5}(?:\.\d+)?)\s", head)
    return TextLog(
        "trc",
        LineFormat((rf" *{frame}{_BYTES} *$",), others, 1000, length_is_code="L" in columns),
        datetime(1899, 12, 30) + timedelta(days=float(start[1])) if start else None,
    )


def _asc(head: str) -> TextLog | None:
    base = r"\nbase\s+(hex|dec)\b(?:\s+timestamps\s+(relative))?"
    header = re.search(base, "\n" + head[:_HEADER_CHARACTERS].lower())
    frame = r"(?m)^\s*-?\d+\.\d+\s+\d+\s+\w+\s+[RT]x\s+d\s+\d"
    if not header and not ("x" in head and re.search(r"x\s+d\s", head) and re.search(frame, head)):
        return None
    is_decimal = bool(header and header[1] == "dec")
    data = r"(?P<data>(?: +0{1,3}(?![^ ])){0,64})" if is_decimal else _BYTES
    identifier, fd = "(?P<id>0{1,9})(?P<extended>x)?", shape_of("CANFD")
    frames = (
        rf" *{_TIME} +(?P<bus>0+) +{identifier} +[rt]x +0 +(?P<length>00?)(?![^ ]){data}",
        rf" *{_TIME} +{fd} +(?P<bus>0+) +[rt]x +{identifier} +(?:[^ ]{{2,}} +)?0 +0 +00? +"
        rf"(?P<length>00?)(?![^ ]){data}",
    )
    others = {
        ERROR_FRAME: rf" *{_TIME} .*{shape_of('ErrorFrame')}",
        REMOTE_FRAME: rf" *{_TIME} +0+ +[^ ]+ +[rt]x +r",
        "frame with a name in place of its id": rf" *{_TIME} +0+ +[^ ]*[^ 0x][^ ]* +[rt]x +0 ",
        UNREADABLE: rf" *{_TIME} +(?:0+ +0+x?|{fd})(?: |$)",
        NO_FRAME: rf" *{_TIME} +[^ ]+ +[^ ]|.{{0,3}}(?://|{_ASC_HEADINGS})",
    }
    # Some writers say "relative" of times that count from the start all the same.
    stamps = [float(stamp) for stamp in re.findall(r"(?m)^\s*(\d+\.\d+)\s", head)]
    third = max(len(stamps) // 3, 1)
    keep_growing = min(stamps[-third:], default=0) > max(stamps[: -2 * third or 1], default=0)
    are_steps = bool(header and header[2]) and not keep_growing
    lines = LineFormat(frames, others, base=10 if is_decimal else 16, times_are_steps=are_steps)
    return TextLog("asc", lines, _asc_start(head))


def _crtd(head: str) -> TextLog | None:
    """The log of the Open Vehicle Monitoring System. Records that start with C are comments."""
    record = r"(?m)^\d+\.\d+ \d?(?:[RT](?:11|29) [0-9A-Fa-f]+|CXX)\s"
    is_likely = any(word[0] in head and word in head for word in ("R11 ", "R29 ", "CXX "))
    if not (is_likely and re.search(record, head)):
        return None
    start = rf"[^ 0]{{0,3}}{_TIME} +"
    frame = rf"{start}(?P<bus>0?)[rt](?P<bits>00) +(?P<id>0{{1,8}})(?P<data>(?: +00?){{0,64}}) *$"
    others = {
        ERROR_FRAME: rf"{start}0?{shape_of('CER')} ",
        NO_FRAME: rf"{start}0?0[^ rt][^ ](?: |$)",
    }
    return TextLog("crtd", LineFormat((frame,), others))


_ASC_HEADINGS = "|".join(
    map(shape_of, ("date ", "base ", "internal ev", "no internal", "Begin Trig", "End Trig"))
)


def _asc_start(head: str) -> datetime | None:
    found = re.search(
        r"(?im)^date\s+\S+\s+(\S+)\s+(\d+)\s+(\d+):(\d+):(\d+(?:\.\d+)?)\s*([ap]m)?\s+(\d{4})", head
    )
    if not found:
        return None
    month, day, hour, minute, second, half, year = found.groups("")
    hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour)
    try:
        midnight = datetime(int(year), month_number(month) or 0, int(day))
        return midnight + timedelta(hours=hours, minutes=int(minute), seconds=float(second))
    except (ValueError, OverflowError):
        return None
