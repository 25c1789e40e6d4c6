"""Reads any recording, by detecting its format and calling the reader for it.

Each family's reader is imported when a file needs it, because their libraries are slow to load.
"""

import os
import re
import stat
import zipfile
import zlib
from collections.abc import Sequence
from contextlib import nullcontext
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from driveprint.errors import RecordingError
from driveprint.parallel import in_parallel, workers
from driveprint.recordings.builder import RecordingBuilder
from driveprint.recordings.inputs import (
    MappingInput,
    RecordingInputs,
    as_path,
    is_path,
    is_table,
    listed,
    name_of,
)
from driveprint.recordings.mapping import load_mapping
from driveprint.recordings.other_formats import why_unsupported
from driveprint.recordings.phones.exports import is_phone_export, names_sensors
from driveprint.recordings.recording import Recording
from driveprint.recordings.segmenting import trips_of
from driveprint.recordings.streams import (
    FilePath,
    check_expansion,
    entries,
    open_stream,
    read_text,
    read_whole,
)
from driveprint.recordings.trip import DEFAULT_VEHICLE, Trip
from driveprint.recordings.uah import is_uah, read_uah

_HEAD_BYTES = 16384
_READING_S = 0.005
"""A log of an hour or two."""
_MAX_ARCHIVE_ENTRIES = 10_000
_ZIP, _BLF, _PARQUET, _MF4 = b"PK\x03\x04", b"LOGG", b"PAR1", (b"MDF     ", b"UnFinMF ")
_OLD_EXCEL, _FIT = b"\xd0\xcf\x11\xe0", b".FIT"
_NMEA = re.compile(r"\$[A-Z]{2}(?:RMC|GGA|GS[AV]|GLL|VTG),")
_CONTROLS = re.compile(r"[\x01-\x08\x0e-\x19]")
_FOLDERS = "Sensor Logger, phyphox or UAH-DriveSet"
_BESIDE_RECORDINGS = (".dbc", ".toml", ".html", ".md", ".jsonl")


def read_recording(
    path: RecordingInputs, *, dbc: str | Path | None = None, mapping: MappingInput = None
) -> Recording:
    """Read one recording, whose format is told by its content, and check it.

    Args:
        path: A file or folder, an open file, a data frame, or a dict of arrays.
        dbc: The DBC file, for CAN logs.
        mapping: Which column or CAN signal is which: a TOML file, or a dict.

    Raises:
        RecordingError: If it cannot be read. The message gives the cause and a remedy.

    Examples:
        >>> table = {"time (s)": [0, 1, 2], "speed (km/h)": [36, 45, 54]}
        >>> driveprint.read_recording(table).samples["speed"].values.tolist()
        [10.0, 12.5, 15.0]
    """
    if len(every := listed(path)) != 1:
        raise RecordingError(f"{len(every)} recordings were given; give one, or use read_trips")
    if isinstance(source := every[0], Recording):
        return source
    builder = RecordingBuilder(name_of(source), given=load_mapping(mapping))
    if is_table(source):
        from driveprint.recordings.tables.frames import cells_of
        from driveprint.recordings.tables.reader import read_table
        from driveprint.recordings.tables.sheet import Sheet

        return read_table(Sheet(cells_of(source, builder), "", ""), builder.given, builder, "frame")
    try:
        with as_path(source) as file:
            if stat.S_ISDIR(mode := file.stat().st_mode):
                return _read_folder(file, dbc, builder)
            if not stat.S_ISREG(mode):
                raise builder.error("this is a pipe or a device; save the recording to a file")
            return _read_file(file, dbc, builder)
    except OSError as error:
        cause = error.strerror or error
        raise builder.error(f"{cause}; check the path and its permissions") from None


def read_each(
    recordings: Sequence[Any],
    title: str = "",
    *,
    dbc: str | Path | None = None,
    mapping: MappingInput = None,
) -> list[Recording | RecordingError]:
    """Each recording, or why it cannot be read. Inside `parallel.workers` files share the cores."""

    def read(recording: Any) -> Recording | RecordingError:
        try:
            return read_recording(recording, dbc=dbc, mapping=mapping)
        except RecordingError as error:
            return error

    # A worker would read an open file without moving it on, and a data frame may have threads.
    with nullcontext() if all(map(is_path, recordings)) else workers(1):
        cost_s = _READING_S * len(recordings)
        return list(in_parallel(read, recordings, title, cost_s=cost_s, local=True))


def read_all(
    recordings: Sequence[Any], *, dbc: str | Path | None = None, mapping: MappingInput = None
) -> list[Recording]:
    """Like `read_each`, but it raises the first error."""
    read = read_each(recordings, dbc=dbc, mapping=mapping)
    for error in (each for each in read if isinstance(each, RecordingError)):
        raise error
    return [each for each in read if isinstance(each, Recording)]


def read_trips(
    paths: RecordingInputs,
    *,
    vehicle: str = DEFAULT_VEHICLE,
    dbc: str | Path | None = None,
    mapping: MappingInput = None,
) -> list[Trip]:
    """The trips in one vehicle's recordings. Files that continue each other make one trip.

    Args:
        paths: One recording or a list of them, each as for `read_recording`, or a folder of them.
        vehicle: The name of the car.
        dbc: The DBC file, for CAN logs.
        mapping: Which column or CAN signal is which: a TOML file, or a dict.

    Examples:
        >>> [round(trip.duration_s) for trip in driveprint.read_trips("trip.csv")]
        [699]
    """
    return trips_of(read_all(recordings_in(paths), dbc=dbc, mapping=mapping), vehicle)


def recordings_in(paths: RecordingInputs) -> list[Any]:
    """The paths, with each folder that is not itself a recording replaced by its entries.

    This goes one level deep only. Otherwise a folder of drivers' folders would be enrolled as one
    person.
    """
    found: list[Any] = []
    for path in listed(paths):
        found += (_collected_in(Path(path)) if is_path(path) else []) or [path]
    return found


def recordings_under(paths: RecordingInputs) -> list[Any]:
    """Like `recordings_in`, but at any depth. A link to a folder is followed only at the top."""
    found: list[Any] = []
    for path in listed(paths):
        inside = recordings_in([path])
        for entry in inside:
            is_deeper = entry is not path and not Path(entry).is_symlink()
            found += recordings_under([entry]) if is_deeper else [entry]
    return found


def is_one_recording(folder: Path) -> bool:
    return is_uah(folder) or is_phone_export(folder)


def _collected_in(folder: Path) -> list[Path]:
    if not os.path.isdir(folder):  # noqa: PTH112  Path.is_dir raises where access is denied.
        return []
    try:
        inside = [] if is_one_recording(folder) else entries(folder)
    except OSError:
        return []  # Reading it gives the cause.
    return [folder / e.name for e in inside if e.suffix.lower() not in _BESIDE_RECORDINGS]


def _read_folder(folder: FilePath, dbc: str | Path | None, builder: RecordingBuilder) -> Recording:
    from driveprint.recordings.phones.reader import read_phone_folder

    if is_uah(folder):
        if builder.given.rules:
            raise builder.error(
                "a UAH-DriveSet folder has no columns to map; leave the mapping out"
            )
        return read_uah(folder, builder)
    if is_phone_export(folder):
        return read_phone_folder(folder, builder.given, builder)
    inside = entries(folder)
    if isinstance(folder, zipfile.Path) and len(inside) == 1:
        read = _read_folder if inside[0].is_dir() else _read_file
        return read(inside[0], dbc, builder)
    if not inside:
        raise builder.error("there is nothing in it; check the path")
    remedy = "unpack it" if isinstance(folder, zipfile.Path) else "name what is in it instead"
    raise builder.error(f"this is not one recording of {_FOLDERS}; {remedy}")


def _read_archive(path: FilePath, dbc: str | Path | None, builder: RecordingBuilder) -> Recording:
    if not isinstance(path, Path):
        raise builder.error("it holds another archive; unpack it")
    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
            if "[Content_Types].xml" in names or "mimetype" in names:
                unpacked = sum(entry.file_size for entry in archive.infolist())
                check_expansion(unpacked, path.stat().st_size, builder)
                return _read_workbook(path, builder)
            if len(names) > _MAX_ARCHIVE_ENTRIES or any(name.count("/") > 32 for name in names):
                raise builder.error(f"an archive may hold {_MAX_ARCHIVE_ENTRIES} files; unpack it")
            if any(entry.flag_bits & 1 for entry in archive.infolist()):
                raise builder.error("the archive needs a password; unpack it")
            return _read_folder(zipfile.Path(archive), dbc, builder)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeError) as error:
        raise builder.error(f"the archive cannot be read ({error}); export it again") from None


def _read_file(path: FilePath, dbc: str | Path | None, builder: RecordingBuilder) -> Recording:
    with open_stream(path, builder) as stream:
        head = stream.file.read(_HEAD_BYTES)
    if not head.strip():
        raise builder.error("the file is empty; check that the logger was recording")
    if head.startswith(_ZIP):
        return _read_archive(path, dbc, builder)
    if head.startswith(_OLD_EXCEL):
        return _read_workbook(path, builder)
    if head.startswith(_MF4):
        if not find_spec("asammdf"):
            raise builder.error(
                "MF4 needs asammdf, which has to be compiled on this machine; "
                "install a C compiler, then `pip install 'driveprint[mf4]'`"
            )
        from driveprint.recordings.can.mf4 import read_mf4

        return read_mf4(path, dbc, builder.given, builder)
    if head.startswith(_BLF):
        from driveprint.recordings.can.blf import read_blf

        return read_blf(path, dbc, builder.given, builder)
    if not head.startswith(_PARQUET) and head[8:12] != _FIT:
        from driveprint.recordings.can.text_formats import recognise

        if log := recognise(head.decode("utf-8-sig", "replace"), builder):
            from driveprint.recordings.can.text_logs import read_text_log

            return read_text_log(path, log, dbc, builder.given, builder)
    return _read_table_file(path, head, builder)


def _read_table_file(path: FilePath, head: bytes, builder: RecordingBuilder) -> Recording:
    """Every other format becomes a table, so that one reader and one mapping serve them all."""
    from driveprint.recordings import tracks
    from driveprint.recordings.tables.files import parquet_sheet
    from driveprint.recordings.tables.reader import read_table

    if head.startswith(_PARQUET):
        sheet = parquet_sheet(read_whole(path, builder), path.name, builder)
        return read_table(sheet, builder.given, builder, "parquet")
    if head[8:12] == _FIT:
        sheet = tracks.read_fit(read_whole(path, builder), path.name, builder)
        return read_table(sheet, builder.given, builder, "fit")
    if (
        b"<gpx" not in head
        and (cause := why_unsupported(head))
        and not _NMEA.search(head.decode("latin-1"))
    ):
        raise builder.error(cause)
    return _read_text(read_text(path, builder), path.name, "csv", builder)


def _read_workbook(path: FilePath, builder: RecordingBuilder) -> Recording:
    from driveprint.recordings.phones.reader import read_phone_export
    from driveprint.recordings.tables.files import main_sheet, workbook_texts

    texts = workbook_texts(read_whole(path, builder), builder)
    if len(texts) > 1 and names_sensors(texts):
        return read_phone_export(texts, builder.given, builder)
    return _read_text(main_sheet(texts, builder), path.name, "workbook", builder)


def _read_text(text: str, file_name: str, plain_name: str, builder: RecordingBuilder) -> Recording:
    from driveprint.recordings import tracks
    from driveprint.recordings.tables import delimited, freematics, vcds
    from driveprint.recordings.tables.reader import read_table

    # A logger that loses power leaves zeros at the end of its file, and some pad cells with them.
    text = text.rstrip("\0")
    head = text[:_HEAD_BYTES]
    if len(_NMEA.findall(head)) > 1:
        sheet = tracks.read_nmea(text, file_name, builder)
    elif not head or "\0" in head.partition("\n")[0] or len(_CONTROLS.findall(head, 0, 1000)) > 2:
        raise builder.error(
            "the file is binary, in a format that Driveprint does not know; export CSV"
        )
    elif head.lstrip().startswith("<") and "<gpx" in head:
        sheet = tracks.read_gpx(text, file_name, builder)
    elif vcds.is_vcds(head):
        sheet = vcds.vcds_sheet(text, file_name, builder)
    elif freematics.is_freematics(head):
        sheet = freematics.freematics_sheet(text, file_name, builder)
    else:
        sheet = delimited.read_sheet(text.replace("\0", ""), file_name, builder.given, builder)
    return read_table(sheet, builder.given, builder, plain_name)
