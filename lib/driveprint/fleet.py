"""A fleet's manifest, and the one table of all its trips."""

import glob
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from driveprint.analysis import Analysis, TripAnalysis, analyze_many
from driveprint.apps.registry import app_classes
from driveprint.errors import DriveprintError, RecordingError
from driveprint.journal import journal_columns
from driveprint.names import checked_name, name_key
from driveprint.outputs import Output, OutputKind
from driveprint.recordings.text import decode_text
from driveprint.store.listing import list_drivers
from driveprint.store.store import open_store
from driveprint.words import clock, counted, fault

if TYPE_CHECKING:
    import polars as pl

_EXAMPLE = 'write a section for each vehicle, as in: [vehicles.van] files = ["van/*.log"]'
_FIRST_COLUMNS = {
    **dict.fromkeys(("vehicle", "trip", "recording", "started_at", "ended_at"), str),
    **dict.fromkeys(("start_s", "duration_s", "driving_s", "distance_km", "max_speed_mps"), float),
    **dict.fromkeys(("status", "driver", "best_match"), str),
    **dict.fromkeys(("confidence", "normal_s", "drowsy_s", "aggressive_s"), float),
    "trained_on": bool,
    "not_a_car": str,
    "alarm": bool,
    **dict.fromkeys(("alarm_start_s", "alarm_s"), float),
}


def _columns() -> dict[str, type]:
    return _FIRST_COLUMNS | {column.key: float for column in journal_columns()}


def _is_trip_table(path: Path) -> bool:
    """One to which somebody has added a column is their own work."""
    from driveprint.table_files import written_columns

    columns = written_columns(path)
    return columns[:3] == list(_FIRST_COLUMNS)[:3] and set(columns) <= set(_columns())


TRIP_TABLE = OutputKind("a table of trips", _is_trip_table)


class _Entry(msgspec.Struct, forbid_unknown_fields=True):
    files: str | list[str]
    dbc: str | None = None
    mapping: str | None = None
    drivers: str | list[str] = []


class _Manifest(msgspec.Struct, forbid_unknown_fields=True):
    vehicles: dict[str, _Entry]
    dbc: str | None = None
    mapping: str | None = None


@dataclass(frozen=True)
class Vehicle:
    name: str
    recordings: list[str]
    """A pattern that matches nothing stays in the list, to be reported like any absent file."""
    dbc: str | Path | None = None
    mapping: str | Path | None = None
    drivers: tuple[str, ...] = ()
    """Who may have driven it. With none, anyone who is enrolled in it."""

    def unenrolled(self, home: str | Path | None = None) -> list[str]:
        """Those of its drivers of whom nothing has been learned in it."""
        if not self.drivers:
            return []
        with open_store(home) as store:
            enrolled = {name_key(driver.name) for driver in list_drivers(store, self.name)}
        return [name for name in self.drivers if name_key(name) not in enrolled]

    def analyze(
        self, *, home: str | Path | None = None, every_decision: bool = False
    ) -> Iterator[Analysis | RecordingError]:
        return analyze_many(
            self.recordings,
            vehicle=self.name,
            dbc=self.dbc,
            mapping=self.mapping,
            home=home,
            every_decision=every_decision,
            candidates=self.drivers,
        )


def load_manifest(path: str | Path) -> list[Vehicle]:
    """Its paths count from its own folder."""
    try:
        entries = tomllib.loads(decode_text(Path(path).read_bytes()))
        manifest = msgspec.convert(entries, _Manifest)
    except OSError as error:
        raise DriveprintError(f"{path}: {error.strerror}; check the manifest's path") from None
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise DriveprintError(f"{path}: {fault(error)}; in TOML, {_EXAMPLE}") from None
    try:
        vehicles = [
            _vehicle(*entry, manifest, Path(path).parent) for entry in manifest.vehicles.items()
        ]
        _check_files(vehicles)
    except DriveprintError as error:
        raise DriveprintError(f"{path}: {error}") from None
    return vehicles


def _vehicle(name: str, entry: _Entry, manifest: _Manifest, folder: Path) -> Vehicle:
    recordings = [file for pattern in _listed(entry.files) for file in _matches(pattern, folder)]
    dbc, mapping = (
        _located(file, folder) if file else None
        for file in (entry.dbc or manifest.dbc, entry.mapping or manifest.mapping)
    )
    for file in (dbc, mapping):
        if file and not file.is_file():
            raise DriveprintError(f"there is no file {file}; correct it for {name}")
    drivers = tuple(checked_name(driver, of="driver") for driver in _listed(entry.drivers))
    return Vehicle(
        checked_name(name, of="vehicle"), list(dict.fromkeys(recordings)), dbc, mapping, drivers
    )


def _listed(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


def _located(file: str, folder: Path) -> Path:
    return folder / Path(file.replace("\\", "/")).expanduser()


def _matches(pattern: str, folder: Path) -> list[str]:
    literal = _located(pattern, folder)
    if literal.exists():
        return [str(literal)]
    wild = _located(pattern, Path(glob.escape(str(folder))))
    return sorted(glob.glob(str(wild), recursive=True)) or [str(literal)]  # noqa: PTH207


def _check_files(vehicles: list[Vehicle]) -> None:
    owners: dict[Path, str] = {}
    for vehicle in vehicles:
        for file in vehicle.recordings:
            if (owner := owners.setdefault(Path(file).resolve(), vehicle.name)) != vehicle.name:
                raise DriveprintError(f"{file} is listed for {owner} and {vehicle.name}; keep one")
    if not owners:
        raise DriveprintError(f"it names no file; {_EXAMPLE}")


class TripTable:
    """A row for each trip, however many files it runs through."""

    def __init__(self, analyses: Iterable[Analysis] = ()) -> None:
        self._rows: dict[str, dict[str, dict[str, Any]]] = {}
        self._copies: set[tuple[str, str]] = set()
        for analysis in analyses:
            self.add(analysis)

    def add(self, analysis: Analysis) -> None:
        for each in analysis.trips:
            info = each.trip.info
            self._rows.setdefault(info.vehicle, {}).setdefault(info.id, _row(each))
            if each.copy_of:
                self._copies.add((info.vehicle, info.id))

    @property
    def rows(self) -> list[dict[str, Any]]:
        """By vehicle, and then by calendar time. Undated trips come last, as they were given."""
        return [
            row
            for trips in self._rows.values()
            for row in sorted(trips.values(), key=lambda row: row["started_at"] or "~")
        ]

    def describe(self) -> list[str]:
        """The totals, who drove how far, and the trips with an alarm."""
        every, lines = self.rows, []
        distinct = [row for row in every if (row["vehicle"], row["trip"]) not in self._copies]
        rows = [row for row in distinct if not row["not_a_car"]]

        def total(own: list[dict[str, Any]]) -> str:
            km, driving_s = (sum(r[key] or 0 for r in own) for key in ("distance_km", "driving_s"))
            return f"{counted(len(own), 'trip')}, {km:.1f} km, {clock(driving_s)} on the move"

        by_driver: dict[str, list[dict[str, Any]]] = {}
        for row in rows:
            nobody = "(a stranger)" if row["status"] == "unknown" else "(not sure)"
            by_driver.setdefault(row["driver"] or nobody, []).append(row)
        for name in sorted(by_driver, key=lambda name: (name.startswith("("), name)):
            lines.append(f"{name}: {total(by_driver[name])}")
        for column in (c for app in app_classes().values() for c in app.journal_columns):
            if measured := [row[column.key] for row in rows if row[column.key] is not None]:
                amount = sum(measured) / (len(measured) if column.total == "mean" else 1)
                shown = clock(amount) if column.unit == "s" else f"{amount:g} {column.unit}".strip()
                some = f" (measured on {counted(len(measured), 'trip')})"
                lines.append(f"{column.title}: {shown}{some if len(measured) < len(rows) else ''}")
        if copies := len(every) - len(distinct):
            lines.append(f"Left out, as also in a longer log: {counted(copies, 'trip')}")
        if others := len(distinct) - len(rows):
            lines.append(f"Left out, as not in a car: {counted(others, 'trip')}")
        alarmed = [row for row in every if row["alarm"]]
        lines.append(f"Trips with an alarm: {len(alarmed)}")
        lines += [
            f"  {row['recording']}, at {clock(row['alarm_start_s'])} for {clock(row['alarm_s'])}"
            for row in alarmed
        ]
        return [f"In all: {total(rows)}", *(f"  {line}" for line in lines)]

    def frame(self) -> "pl.DataFrame":
        import polars as pl

        return pl.DataFrame(self.rows, _columns())

    def csv(self) -> str:
        from driveprint.table_files import inert

        return inert(self.frame()).write_csv()

    def write(self, output: Output) -> None:
        """As CSV or Parquet, whichever the name ends in."""
        from driveprint.table_files import write_table

        write_table([self.frame()], output)


def _row(analysis: TripAnalysis) -> dict[str, Any]:
    info, summary = analysis.trip.info, analysis.summary()
    naming = (name for name, app in app_classes().items() if app.identifies)
    alarms = analysis.alarms
    start = datetime.fromisoformat(info.started_at) if info.started_at else None
    end = start + timedelta(seconds=analysis.trip.duration_s) if start else None
    row = {
        **summary,
        **analysis.summaries.get(next(naming, ""), {}),
        **analysis.values,
        "alarm": bool(alarms),
        "alarm_start_s": alarms[0].start_s if alarms else None,
        "alarm_s": round(sum(alarm.end_s - alarm.start_s for alarm in alarms), 3),
        "vehicle": info.vehicle,
        "recording": info.recording,
        "started_at": start and start.isoformat(timespec="seconds"),
        "ended_at": end and end.isoformat(timespec="seconds"),
        "not_a_car": info.not_a_car,
    }
    return {column: row.get(column) for column in _columns()}
