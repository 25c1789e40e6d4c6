"""The export file: one driver's trips and labels in a zip, with nothing in it that can run.

`manifest.json` describes the trips, and `trips/N.msgpack` holds the samples of the Nth.
`journal.msgpack`, which release 0.1.0 neither wrote nor reads, holds results and alarms.
"""

import math
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path, PurePath
from typing import IO, Annotated, Literal, NamedTuple

import msgspec
import numpy as np

from driveprint.apps.base import Alert, Label
from driveprint.apps.registry import load_apps
from driveprint.codec import decode, encode
from driveprint.errors import ProfileError
from driveprint.recordings.recording import LONG_GAP_US, MICROSECONDS, Samples, check_declarations
from driveprint.recordings.trip import SignalBlock, Trip, TripInfo, digest
from driveprint.store.results import Result

VERSION = 1
MOST_BYTES = 1 << 30
MOST_MANIFEST_BYTES = 1 << 25
MOST_HOURS = 5000
_MANIFEST, _JOURNAL = "manifest.json", "journal.msgpack"


class LabelledTrip(NamedTuple):
    trip: Trip
    labels: tuple[Label, ...]


class JournalEntry(msgspec.Struct):
    info: TripInfo
    """Its `driver` is set if the trip was confirmed, and not only inferred."""
    digest: str
    duration_us: Annotated[int, msgspec.Meta(gt=0)]
    driving_s: Annotated[float, msgspec.Meta(ge=0, le=1e9)]
    alarms: list[Alert]
    dismissed: bool
    result: Result | None
    """None for a trip that is exported with its signals, from which its result is made again."""


class Archive(NamedTuple):
    driver: str
    trips: list[LabelledTrip]
    journal: list[JournalEntry]


class _Entry(msgspec.Struct):
    info: TripInfo
    duration_us: Annotated[int, msgspec.Meta(gt=0)]
    digest: str
    labels: tuple[Label, ...]


class _Header(msgspec.Struct):
    format: Literal["driveprint driver"]
    version: int


class _Manifest(_Header):
    driver: str
    trips: Annotated[list[_Entry], msgspec.Meta(min_length=1)]


def write_archive(
    file: IO[bytes], driver: str, trips: Iterable[LabelledTrip], journal: Iterable[JournalEntry]
) -> None:
    manifest = _Manifest("driveprint driver", VERSION, driver, [])
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for number, (trip, labels) in enumerate(trips):
            archive.writestr(_member(number), encode(trip.signals.samples))
            info = _without_folders(trip.info)
            content = digest(trip.signals.samples)
            # A simulated drive that was stopped early has labels for the rest of its plan.
            within = tuple(
                msgspec.structs.replace(label, end_s=min(label.end_s, trip.duration_s))
                for label in labels
                if label.start_s < trip.duration_s
            )
            manifest.trips.append(_Entry(info, trip.signals.until_us, content, within))
        entries = [msgspec.structs.replace(e, info=_without_folders(e.info)) for e in journal]
        archive.writestr(_JOURNAL, encode(entries))
        archive.writestr(_MANIFEST, msgspec.json.format(msgspec.json.encode(manifest)))
        if excess := _excess_bytes(archive) or _excess_hours(manifest):
            raise ProfileError(f"{driver}: {excess}; export one vehicle at a time, with --vehicle")


def read_archive(path: Path) -> Archive:
    """Everything is checked before any of it is returned."""
    if not path.is_file():
        raise ProfileError(f"{path}: no such file; name one that `drivers export` wrote")
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = _read_manifest(path, archive)
            trips = [
                _checked(entry, decode(_read(archive, _member(number)), dict[str, Samples]))
                for number, entry in enumerate(manifest.trips)
            ]
            has_journal = _JOURNAL in archive.namelist()
            journal = decode(_read(archive, _JOURNAL), list[JournalEntry]) if has_journal else []
            for each in journal:
                _check_journal_entry(each)
    except PermissionError as error:
        raise ProfileError(f"{path}: {error.strerror}; check its permissions") from None
    except (
        *(zipfile.BadZipFile, zlib.error, msgspec.DecodeError),
        *(AttributeError, EOFError, LookupError, OSError, RuntimeError, TypeError, ValueError),
    ) as error:
        cause = repr(str(error)[:120])[1:-1]
        raise ProfileError(
            f"{path}: not a sound export ({cause}); write it again with `drivers export`"
        ) from None
    return Archive(manifest.driver, trips, journal)


def _without_folders(info: TripInfo) -> TripInfo:
    """A path's folders say more of this machine than of the trip."""
    name = "".join(filter(str.isprintable, PurePath(info.recording).name))
    return msgspec.structs.replace(info, recording=name)


def _member(number: int) -> str:
    return f"trips/{number}.msgpack"


def _read(archive: zipfile.ZipFile, name: str) -> bytes:
    """No more is unpacked than the declared size, which has been held against the limit."""
    member = archive.getinfo(name)
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("it is compressed in another way")
    with archive.open(member) as file:
        return file.read(member.file_size + 1)


def _read_manifest(path: Path, archive: zipfile.ZipFile) -> _Manifest:
    if excess := _excess_bytes(archive):
        raise ProfileError(f"{path}: {excess}; export fewer trips at a time")
    text = _read(archive, _MANIFEST)
    if (version := msgspec.json.decode(text, type=_Header).version) > VERSION:
        raise ProfileError(
            f"{path}: written in format {version} by a newer Driveprint, and this one reads up "
            f"to format {VERSION}; upgrade Driveprint"
        )
    manifest = msgspec.json.decode(text, type=_Manifest)
    if excess := _excess_hours(manifest):
        raise ProfileError(f"{path}: {excess}; export fewer trips at a time")
    return manifest


def _excess_bytes(archive: zipfile.ZipFile) -> str | None:
    if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
        return f"an export holds at most {MOST_BYTES >> 20} MiB once unpacked"
    if archive.getinfo(_MANIFEST).file_size > MOST_MANIFEST_BYTES:
        return f"an export's manifest holds at most {MOST_MANIFEST_BYTES >> 20} MiB"
    return None


def _excess_hours(manifest: _Manifest) -> str | None:
    if sum(entry.duration_us for entry in manifest.trips) > MOST_HOURS * 3600 * MICROSECONDS:
        return f"an export holds at most {MOST_HOURS:,} hours"
    return None


def _checked(entry: _Entry, samples: dict[str, Samples]) -> LabelledTrip:
    """A trip as a reader could have made it, or `ValueError`."""
    info = entry.info
    if digest(samples) != entry.digest:
        raise ValueError("a trip's samples have changed")
    if not samples or not samples.keys() <= info.signals.keys():
        raise ValueError("a trip has unknown signals")
    check_declarations(info.signals)
    for name, part in samples.items():
        signal, values = info.signals[name].signal(name), part.values
        edges_us = np.concatenate(([0], part.times_us, [entry.duration_us]))
        if (edges_us[1:] < edges_us[:-1]).any():
            raise ValueError(f"the times of {name} are out of order")
        if ((values < np.float32(signal.low)) | (values > np.float32(signal.high))).any():
            raise ValueError(f"{name} is out of range")
    if entry.duration_us > LONG_GAP_US * sum(len(part.values) for part in samples.values()):
        raise ValueError("a trip lasts longer than its samples")
    _check_description(info)
    if not all(0 <= label.start_s <= label.end_s < math.inf for label in entry.labels):
        raise ValueError("a label's times are impossible")
    return LabelledTrip(Trip(info, SignalBlock(0, entry.duration_us, samples)), entry.labels)


def _check_description(info: TripInfo) -> None:
    if not 0 <= info.offset_us < 2**62 or any(o.rate_hz < 0 for o in info.signals.values()):
        raise ValueError("a trip's start or rate is impossible")
    texts = (info.id, info.recording, info.started_at or "")
    if not info.id or not all(text.isprintable() for text in texts):
        raise ValueError("a trip's description is not printable")


def _check_journal_entry(entry: JournalEntry) -> None:
    """Raise `ValueError`, or what an app raises over a summary that it cannot have made."""
    _check_description(entry.info)
    result, longest_s = entry.result, MOST_HOURS * 3600
    alerts = [*entry.alarms, *(result.outcome.alerts if result else ())]
    times_s = [entry.duration_us / MICROSECONDS, *(t for a in alerts for t in (a.start_s, a.end_s))]
    if not all(abs(t) <= longest_s for t in times_s) or not all(
        a.kind.isprintable() for a in alerts
    ):
        raise ValueError("a trip's length or alerts are impossible")
    if result is None:
        return
    if not all(math.isfinite(value or 0) for value in result.values.values()):
        raise ValueError("a result is impossible")
    if any(len(set(map(len, columns.values()))) > 1 for columns in result.timeline.values()):
        raise ValueError("a timeline is uneven")
    for app in load_apps():
        if app.name in result.outcome.summaries:
            app.describe_summary(result.outcome.summaries[app.name])
