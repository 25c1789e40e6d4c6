"""The way in: any recording, by its path.

Each family's reader is imported when a file needs it, because polars and cantools are slow to load.
"""

import re
from collections.abc import Iterable
from pathlib import Path

from driveprint.recordings.assembling import Draft
from driveprint.recordings.mapping import Mapping, load_mapping
from driveprint.recordings.recording import Recording
from driveprint.recordings.segmenting import trips_of
from driveprint.recordings.trip import DEFAULT_VEHICLE, Trip

_HEAD_BYTES = 8192
_CANDUMP_LINE = re.compile(rb"\(\d+\.\d+\)\s+\S+\s+[0-9A-Fa-f]+#")
_READABLE = "give a CSV table in UTF-8, a `candump -l` log or a UAH-DriveSet trip folder"


def read_recording(
    path: str | Path, *, dbc: str | Path | None = None, mapping: str | Path | None = None
) -> Recording:
    """Read a file or folder, whose format is told by its content, or raise `RecordingError`."""
    draft = Draft(str(path))
    given = load_mapping(mapping) if mapping else Mapping()
    try:
        if Path(path).is_dir():
            return _read_folder(Path(path), draft)
        return _read_file(Path(path), dbc, given, draft)
    except OSError as error:
        raise draft.error(f"{error.strerror}; check the path and its permissions") from None


def read_trips(
    paths: Iterable[str | Path],
    *,
    vehicle: str = DEFAULT_VEHICLE,
    dbc: str | Path | None = None,
    mapping: str | Path | None = None,
) -> list[Trip]:
    """The trips in some recordings of one vehicle."""
    return trips_of((read_recording(path, dbc=dbc, mapping=mapping) for path in paths), vehicle)


def _read_folder(folder: Path, draft: Draft) -> Recording:
    from driveprint.recordings.uah import is_uah, read_uah

    if not is_uah(folder):
        raise draft.error(f"this folder is not one recording; {_READABLE}")
    return read_uah(folder, draft)


def _read_file(path: Path, dbc: str | Path | None, mapping: Mapping, draft: Draft) -> Recording:
    if path.exists() and not path.is_file():
        raise draft.error("this is a pipe or a device; save the recording to a file")
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    if not head.strip():
        raise draft.error("the file is empty; check that the logger was recording")
    if _CANDUMP_LINE.search(head):
        from driveprint.recordings.can.candump import read_candump
        from driveprint.recordings.can.reader import read_can_log

        return read_can_log("candump", read_candump(path, draft), dbc, mapping, draft)
    if b"\0" in head:
        raise draft.error(f"the file is binary or UTF-16; {_READABLE}")
    from driveprint.recordings.tables.reader import read_csv

    return read_csv(path, mapping, draft)
