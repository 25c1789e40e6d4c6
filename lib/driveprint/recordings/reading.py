"""Reads any recording, by detecting its format and calling the reader for it.

Each family's reader is imported when a file needs it, because their libraries are slow to load.
"""

import os
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path

from driveprint.recordings.builder import RecordingBuilder
from driveprint.recordings.mapping import Mapping, load_mapping
from driveprint.recordings.recording import Recording
from driveprint.recordings.segmenting import trips_of
from driveprint.recordings.streams import FilePath, entries, open_stream
from driveprint.recordings.trip import DEFAULT_VEHICLE, Trip

_HEAD_BYTES = 16384
_MAX_ARCHIVE_ENTRIES = 10_000
_ZIP, _BLF, _PARQUET, _MF4 = b"PK\x03\x04", b"LOGG", b"PAR1", (b"MDF     ", b"UnFinMF ")
_FOLDERS = "Sensor Logger, phyphox or UAH-DriveSet"
_BESIDE_RECORDINGS = (".dbc", ".toml", ".html", ".md", ".jsonl")


def read_recording(
    path: str | Path, *, dbc: str | Path | None = None, mapping: str | Path | None = None
) -> Recording:
    """Read a file or folder, whose format is told by its content, or raise `RecordingError`."""
    builder, path = RecordingBuilder(os.fsencode(path).decode(errors="replace")), Path(path)
    given = load_mapping(mapping) if mapping else Mapping()
    try:
        if path.is_dir():
            return _read_folder(path, dbc, given, builder)
        if path.exists() and not path.is_file():
            raise builder.error("this is a pipe or a device; save the recording to a file")
        return _read_file(path, dbc, given, builder)
    except OSError as error:
        cause = error.strerror or error
        raise builder.error(f"{cause}; check the path and its permissions") from None


def read_trips(
    paths: Iterable[str | Path],
    *,
    vehicle: str = DEFAULT_VEHICLE,
    dbc: str | Path | None = None,
    mapping: str | Path | None = None,
) -> list[Trip]:
    """The trips in some recordings of one vehicle."""
    recordings = (read_recording(path, dbc=dbc, mapping=mapping) for path in recordings_in(paths))
    return trips_of(recordings, vehicle)


def recordings_in(paths: Iterable[str | Path]) -> list[str | Path]:
    """The paths, with each folder that is not itself a recording replaced by its entries.

    This goes one level deep only. Otherwise a folder of drivers' folders would be enrolled as one
    person.
    """
    found: list[str | Path] = []
    for path in paths:
        found += [*_collected_in(Path(path))] or [path]
    return found


def recordings_under(paths: Iterable[str | Path]) -> list[str | Path]:
    """Like `recordings_in`, but at any depth. A link to a folder is followed only at the top."""
    found: list[str | Path] = []
    for path in paths:
        inside = recordings_in([path])
        for entry in inside:
            is_deeper = entry is not path and not Path(entry).is_symlink()
            found += recordings_under([entry]) if is_deeper else [entry]
    return found


def is_one_recording(folder: Path) -> bool:
    from driveprint.recordings.phones.reader import is_phone_export
    from driveprint.recordings.uah import is_uah

    return is_uah(folder) or is_phone_export(folder)


def _collected_in(folder: Path) -> list[Path]:
    if not os.path.isdir(folder):  # noqa: PTH112  Path.is_dir raises where access is denied.
        return []
    try:
        inside = [] if is_one_recording(folder) else entries(folder)
    except OSError:
        return []  # Reading it gives the cause.
    return [folder / e.name for e in inside if e.suffix.lower() not in _BESIDE_RECORDINGS]


def _read_folder(
    folder: FilePath, dbc: str | Path | None, mapping: Mapping, builder: RecordingBuilder
) -> Recording:
    from driveprint.recordings.phones.reader import is_phone_export, read_phone_export
    from driveprint.recordings.uah import is_uah, read_uah

    if is_uah(folder):
        return read_uah(folder, builder)
    if is_phone_export(folder):
        return read_phone_export(folder, mapping, builder)
    inside = entries(folder)
    if isinstance(folder, zipfile.Path) and len(inside) == 1:
        read = _read_folder if inside[0].is_dir() else _read_file
        return read(inside[0], dbc, mapping, builder)
    if not inside:
        raise builder.error("there is nothing in it; check the path")
    remedy = "unpack it" if isinstance(folder, zipfile.Path) else "name what is in it instead"
    raise builder.error(f"this is not one recording of {_FOLDERS}; {remedy}")


def _read_archive(
    path: FilePath, dbc: str | Path | None, mapping: Mapping, builder: RecordingBuilder
) -> Recording:
    if not isinstance(path, Path):
        raise builder.error("it holds another archive; unpack it")
    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
            if "[Content_Types].xml" in names or "mimetype" in names:
                raise builder.error("this is a spreadsheet; save it as CSV")
            if len(names) > _MAX_ARCHIVE_ENTRIES or any(name.count("/") > 32 for name in names):
                raise builder.error(f"an archive may hold {_MAX_ARCHIVE_ENTRIES} files; unpack it")
            if any(entry.flag_bits & 1 for entry in archive.infolist()):
                raise builder.error("the archive needs a password; unpack it")
            return _read_folder(zipfile.Path(archive), dbc, mapping, builder)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise builder.error(f"the archive cannot be read ({error}); export it again") from None


def _read_file(
    path: FilePath, dbc: str | Path | None, mapping: Mapping, builder: RecordingBuilder
) -> Recording:
    with open_stream(path, builder) as stream:
        head = stream.file.read(_HEAD_BYTES)
    if not head.strip():
        raise builder.error("the file is empty; check that the logger was recording")
    if head.startswith(_ZIP):
        return _read_archive(path, dbc, mapping, builder)
    if head.startswith(_PARQUET):
        from driveprint.recordings.tables.files import read_parquet

        return read_parquet(path, mapping, builder)
    if head.startswith(_MF4):
        from driveprint.recordings.can.mf4 import read_mf4

        return read_mf4(path, dbc, mapping, builder)
    if head.startswith(_BLF):
        from driveprint.recordings.can.blf import read_blf

        return read_blf(path, dbc, mapping, builder)
    return _read_text(path, head.decode("utf-8-sig", "replace"), dbc, mapping, builder)


def _read_text(
    path: FilePath, head: str, dbc: str | Path | None, mapping: Mapping, builder: RecordingBuilder
) -> Recording:
    from driveprint.recordings.can.text_formats import recognise

    if log := recognise(head, builder):
        from driveprint.recordings.can.text_logs import read_text_log

        return read_text_log(path, log, dbc, mapping, builder)
    # A logger that loses power leaves zeros at the end of its file.
    if "\0" in head.rstrip("\0") or not head.strip("\0"):
        raise builder.error("the file is binary or UTF-16, in no known format; export CSV in UTF-8")
    if head.lstrip().startswith("<") and "<gpx" in head:
        from driveprint.recordings.gpx import read_gpx

        return read_gpx(path, builder)
    if head.lstrip().startswith(("<", "{", "[{")):
        raise builder.error("this is XML or JSON, and not a GPX track; export the recording as CSV")
    if "\nBO_ " in head or "\nNS_ " in head:
        raise builder.error("this is a DBC file; give a CAN log, and this file with --dbc")
    from driveprint.recordings.tables.files import read_csv

    return read_csv(path, mapping, builder)
