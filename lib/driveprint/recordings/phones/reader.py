"""The exports of Sensor Logger and phyphox: a table for each sensor, in a folder or a workbook."""

import csv
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np
from numpy.typing import NDArray

from driveprint.codec import Floats
from driveprint.recordings.builder import RecordingBuilder
from driveprint.recordings.mapping import Mapping, TimeRule
from driveprint.recordings.phones.axes import ACCELERATIONS, RATES, Motion
from driveprint.recordings.phones.exports import sensor_in, tables_in
from driveprint.recordings.recording import MICROSECONDS, Recording
from driveprint.recordings.streams import FilePath, read_text
from driveprint.recordings.tables.delimited import read_sheet
from driveprint.recordings.tables.headers import find_column, unit_of
from driveprint.recordings.tables.reader import TableReader
from driveprint.recordings.tables.sheet import Sheet
from driveprint.recordings.units import STANDARD_GRAVITY, factor_to

_BEYOND_SENSORS = 1000
_AXIS = re.compile(r"(?i)(?:(.*)\s)?([xyz])\s*(?:\(.*\))?")


@dataclass(frozen=True)
class _Vectors:
    times_us: NDArray[np.int64]
    rows: Floats

    def at(self, times_us: NDArray[np.int64]) -> Floats:
        return np.column_stack([np.interp(times_us, self.times_us, axis) for axis in self.rows.T])

    @property
    def has_gravity(self) -> bool:
        return bool(np.median(np.linalg.norm(self.rows, axis=1)) > 0.7 * STANDARD_GRAVITY)


def read_phone_folder(folder: FilePath, given: Mapping, builder: RecordingBuilder) -> Recording:
    texts = {
        name: read_text(file, builder)
        for name, file in tables_in(folder).items()
        if (name in ("time", "Metadata") or sensor_in(name)) and file.is_file()
    }
    return read_phone_export(texts, given, builder)


def read_phone_export(
    texts: dict[str, str], given: Mapping, builder: RecordingBuilder
) -> Recording:
    """`texts` are the tables as CSV, by name. A mapping applies to that of the locations."""
    starts = _phyphox_starts(texts.get("time") or texts.get("Metadata Time", ""))
    export = _Export(starts, given, builder)
    for name, text in texts.items():
        if kind := sensor_in(name):
            export.add(kind, f"{name}.csv", text)
    for signal in given.rules.keys() - builder.samples.keys():
        raise builder.error(f"no table of locations gives the mapping's {signal}; remove that line")
    if motion := _motion(export.vectors, -1 if _has_apples_signs(texts.get("Metadata", "")) else 1):
        # The plausibility stage finds that they hold gravity, and turns them to the car's axes.
        rotation = () if motion.rotation is None else motion.rotation.T
        for name, values in zip(ACCELERATIONS + RATES, (*motion.force.T, *rotation), strict=False):
            builder.add(name, "the phone's sensors", motion.times_us, values)
    elif export.vectors:
        builder.warnings.append(
            "nothing shows which way is up; record gravity or total acceleration"
        )
    if not builder.samples.keys() & {"speed", "gps_speed"} and not builder.track:
        builder.warnings.append("there is no speed; record the location too")
    return builder.finish(export.app, clock_zero=export.clock_zero)


class _Export:
    """The files read so far. Speeds go to the builder, and vectors wait to be turned."""

    def __init__(
        self, starts: NDArray[np.int64], given: Mapping, builder: RecordingBuilder
    ) -> None:
        self.app = "phyphox"
        self.vectors: dict[str, _Vectors] = {}
        self.clock_zero = datetime.fromtimestamp(0, UTC) if len(starts) else None
        self._starts, self._given, self._builder = starts, given, builder

    def add(self, kind: str, file_name: str, text: str) -> None:
        builder = self._builder
        if text.strip().count("\n") < 2:
            builder.warnings.append(f"{file_name} holds no readings, and was left out")
            return
        part = RecordingBuilder(f"{builder.name}: {file_name}", builder.skipped, builder.warnings)
        sheet = read_sheet(text.rstrip("\0"), file_name, self._given, part)
        if find_column("seconds_elapsed", sheet.headers):
            self.app = "sensor_logger"
        is_location = kind == "location" or (kind == "any" and not _axes(sheet))
        table = (
            self._add_location(sheet, part) if is_location else self._add_vectors(kind, sheet, part)
        )
        self.clock_zero = self.clock_zero or table.clock_zero
        builder.rows += part.rows

    def _add_location(self, sheet: Sheet, part: RecordingBuilder) -> TableReader:
        table = TableReader(sheet, self._given, part)
        table.times_us[:] = _with_pauses(table.times_us, self._starts)
        table.add_signals()
        for signal, samples in part.samples.items():
            self._builder.keep(signal, f"{sheet.file_name}: {part.sources[signal]}", samples)
        self._builder.track = part.track
        return table

    def _add_vectors(self, kind: str, sheet: Sheet, part: RecordingBuilder) -> TableReader:
        if not (axes := _axes(sheet)):
            raise part.error("it has no columns x, y and z; export it again")
        columns, headers = [axis[0] for axis in axes], sheet.headers
        time = TimeRule(find_column("time", headers) or headers[0])
        timed = replace(sheet, preset=Mapping(name=self.app, time=time))
        table = TableReader(timed, Mapping(decimal=self._given.decimal), part, columns)
        rows = np.column_stack([table.numbers(column) * _factor(column) for column in columns])
        if (known := (np.abs(rows) < _BEYOND_SENSORS).all(axis=1)).any():
            found = _Vectors(_with_pauses(table.times_us[known], self._starts), rows[known])
            kind = sensor_in(axes[0][1] or "") or kind
            # Sensor Logger's "Accelerometer" is without gravity, and phyphox's with it.
            self.vectors["linear" if kind == "force" and not found.has_gravity else kind] = found
        return table


def _axes(sheet: Sheet) -> list[re.Match[str]]:
    """The headers of x, y and z, or nothing."""
    matches = filter(None, map(_AXIS.fullmatch, sheet.headers))
    by_axis = {found[2].lower(): found for found in matches}
    return [by_axis[axis] for axis in "xyz"] if len(by_axis) == 3 else []


def _factor(column: str) -> float:
    unit = unit_of(column) or ""
    return factor_to("m/s²", unit) or factor_to("rad/s", unit) or 1.0


def _motion(vectors: dict[str, _Vectors], sign: int) -> Motion | None:
    force, linear, gravity = (vectors.get(kind) for kind in ("force", "linear", "gravity"))
    leading = force or (linear if gravity else None)
    if leading is None:
        return None
    times_us = leading.times_us
    total = sign * (leading.rows + (gravity.at(times_us) if gravity and not force else 0))
    rotation = vectors["gyroscope"].at(times_us) if "gyroscope" in vectors else None
    return Motion(times_us, total, rotation)


def _metadata(text: str) -> list[dict[str, str]]:
    lines = text.strip().splitlines()[:1000] or [""]
    separator = max(",;\t", key=lines[0].count)
    with suppress(csv.Error):
        return list(csv.DictReader(lines, delimiter=separator, restval=""))
    return []


def _has_apples_signs(metadata: str) -> bool:
    """Sensor Logger passes on iOS's negated accelerations, unless it is told to standardise."""
    return any(
        row.get("platform", "").lower() == "ios"
        and row.get("standardisation", "").lower() != "true"
        for row in _metadata(metadata)
    )


def _phyphox_starts(events: str) -> NDArray[np.int64]:
    """For each start and resumption, the experiment's time and the Unix time."""
    starts = []
    for row in _metadata(events):
        with suppress(KeyError, ValueError):
            times = [
                float(row[key].replace(",", ".")) for key in ("experiment time", "system time")
            ]
            starts += [times] * (row["event"] == "START" and 0 <= times[0] < times[1] < 1e10)
    return np.array(np.round(np.array(starts) * MICROSECONDS), np.int64)


def _with_pauses(times_us: NDArray[np.int64], starts: NDArray[np.int64]) -> NDArray[np.int64]:
    """phyphox stops its clock while it is paused."""
    if not len(starts):
        return times_us
    run = np.maximum(starts[:, 0].searchsorted(times_us, "right") - 1, 0)
    return np.asarray(np.maximum.accumulate(times_us + (starts[:, 1] - starts[:, 0])[run]))
