"""Finds the column that keeps a table's time, puts the rows in order by it, and dates them."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
from numpy.typing import NDArray

from driveprint.codec import Floats
from driveprint.errors import RecordingError
from driveprint.recordings.builder import RecordingBuilder
from driveprint.recordings.clock import DAY_US, Clock, later_by, without_daylight_saving
from driveprint.recordings.mapping import Mapping, TimeRule, toml_line
from driveprint.recordings.questions import Question
from driveprint.recordings.recording import MICROSECONDS
from driveprint.recordings.tables.headers import find_column, listed, match_header, unit_of
from driveprint.recordings.tables.numbers import CellNumbers
from driveprint.recordings.tables.sheet import Sheet
from driveprint.recordings.tables.times import Times, counted_times
from driveprint.recordings.tables.written_times import clock_times, on_their_days, parse_moment
from driveprint.recordings.units import squash

_NAMED_TIME = re.compile(r"(20\d\d)-?(\d\d)-?(\d\d)(?:[ _T-](\d\d)[-_.]?(\d\d)[-_.]?(\d\d))?")
_NEARLY_US = 3600 * MICROSECONDS
_FIRST_MINUTE_US = 60 * MICROSECONDS
_LATEST_US = 2e17
_MOST_SEARCHED_COLUMNS = 300
_TRIP_HEADERS = ("trip", "tripid", "tripnumber", "tripname")
_LEAST_ROWS_A_TRIP = 10
"""On average. A column that changes faster is a trip meter."""


@dataclass(frozen=True)
class Timeline:
    """The rows that have a time, oldest first."""

    rows: NDArray[np.intp]
    times_us: NDArray[np.int64]
    restarts_us: list[int]
    clock_zero: datetime | None = None
    guessed_unit_of: str | None = None
    """The time column, if its unit was guessed."""
    cuts_us: tuple[int, ...] = ()
    """Where the trip column begins a new trip, while the clock runs on."""

    @property
    def run_starts(self) -> NDArray[np.intp]:
        """The first row, and each at which the clock starts again or another trip begins."""
        starts_us = sorted((self.times_us[0], *self.restarts_us, *self.cuts_us))
        return self.times_us.searchsorted(starts_us)

    @property
    def since_restart_us(self) -> NDArray[np.int64]:
        lengths = np.diff(self.run_starts, append=len(self.times_us))
        return self.times_us - self.times_us[self.run_starts].repeat(lengths)


@dataclass(frozen=True)
class _Candidate:
    header: str
    times: Times
    notes: RecordingBuilder
    """What reading this column skipped or warned of. It counts only if the column is chosen."""
    is_coarse: bool
    """Several rows share each whole second."""

    @property
    def span_us(self) -> float:
        return float(np.nanmax(self.times.microseconds) - np.nanmin(self.times.microseconds))


class TimelineReader:
    """`signal_rows` say which rows hold each signal, the most important first."""

    def __init__(
        self,
        sheet: Sheet,
        mapping: Mapping,
        numbers: CellNumbers,
        signal_rows: list[NDArray[np.bool_]],
        builder: RecordingBuilder,
    ) -> None:
        self._sheet, self._mapping, self._numbers = sheet, mapping, numbers
        self._signal_rows, self._builder = signal_rows, builder

    def read(self, *, is_mapped: bool) -> Timeline:
        """A time column that the user has mapped is used, or this fails. Raises `Question` too."""
        named = [find_column(self._mapping.calendar or "", self._sheet.headers)]
        named += time_columns(self._sheet.headers)
        own = self._mapping.time
        first = find_column(own.source, self._sheet.headers) if own else None
        headers = [header for header in dict.fromkeys((first, *named)) if header]
        chosen = self._choose(headers, is_mapped=is_mapped)
        self._builder.warnings += chosen.notes.warnings
        self._builder.skipped.update(chosen.notes.skipped)
        zero = chosen.times.clock_zero or self._calendar(chosen, headers)
        zero = zero.replace(tzinfo=UTC) if zero and self._mapping.utc and not zero.tzinfo else zero
        trips = [self._repaired(chosen, rows, zero) for rows in self._rows_by_trip(chosen.times)]
        guessed = chosen.header if chosen.times.unit_is_guessed else None
        if chosen.times.clock_zero:
            trips.sort(key=lambda trip: trip.times_us.item(0))
        return replace(_joined(trips), clock_zero=zero, guessed_unit_of=guessed)

    def _rows_by_trip(self, times: Times) -> list[NDArray[np.intp]]:
        """The timed rows, for each value in the trip column. A blank repeats the value above."""
        timed = np.abs(times.microseconds) < _LATEST_US
        if not timed.all():
            untimed = np.any(self._signal_rows, axis=0) & ~timed
            self._builder.skipped["row without a time"] += int(untimed.sum())
        rows, named, headers = np.flatnonzero(timed), self._builder.given.trip, self._sheet.headers
        usual = (header for header in headers if squash(header) in _TRIP_HEADERS)
        header = find_column(named, headers) if named else next(usual, None)
        if named is False or not header:
            return [rows]
        names = self._sheet.cells[header].gather(rows)
        names = names.str.strip_chars().replace("", None) if names.dtype == pl.String else names
        table = pl.DataFrame({"trip": names.forward_fill().backward_fill(), "row": rows})
        groups = table.group_by("trip", maintain_order=True).agg("row")["row"]
        if len(groups) > 1 + len(rows) / _LEAST_ROWS_A_TRIP:
            self._builder.warnings.append(
                f"{header} changes too often to name trips; it was ignored"
            )
            return [rows]
        return [group.to_numpy() for group in groups]

    def _repaired(
        self, chosen: _Candidate, rows: NDArray[np.intp], zero: datetime | None
    ) -> Timeline:
        rows, stamps_us = self._in_order(chosen.times, rows)
        if zero and not zero.tzinfo and (chosen.times.clock_zero or chosen.times.is_time_of_day):
            stamps_us = without_daylight_saving(stamps_us)
        clock = Clock(self._builder.skipped)
        kept, times_us = clock.repair(_spread(stamps_us) if chosen.is_coarse else stamps_us)
        if not len(times_us) or clock.steps_back > max(len(rows) / 5, 2):
            raise self._builder.error("the rows are not in order of time; sort them by time")
        rises, moves = (np.count_nonzero(each[1:] > each[:-1]) for each in (stamps_us, times_us))
        if rises > 5 + 5 * moves:
            raise self._builder.error(
                f"{chosen.header!r} keeps falling back, like a counter that loops; "
                "export a time that runs on"
            )
        self._builder.warnings += clock.warnings
        return Timeline(rows[kept], times_us, clock.restarts_us)

    def _choose(self, headers: list[str], *, is_mapped: bool) -> _Candidate:
        """The first column whose clock runs, or a later one that is finer and agrees with it."""
        chosen, faults = None, list[RecordingError | Question]()
        for header in headers:
            try:
                candidate = self._candidate(header)
            except (RecordingError, Question) as fault:
                faults.append(fault)
                continue
            if not chosen or (
                not candidate.is_coarse and abs(candidate.span_us - chosen.span_us) < 3e6
            ):
                chosen = candidate
            if not chosen.is_coarse or is_mapped:
                break
        if faults and is_mapped and chosen:
            cause = str(faults[0]).removeprefix(f"{self._builder.name}: ").partition("; ")[0]
            if isinstance(faults[0], RecordingError):
                raise Question(f"{cause}, but {chosen.header!r} runs", "time", chosen.header)
        if faults and is_mapped:
            raise faults[0]
        return chosen or self._unnamed(faults)

    def _unnamed(self, faults: list[RecordingError | Question]) -> _Candidate:
        """A column of dates or times of day shows itself under any name. A count is offered."""
        rising = []
        for header in self._sheet.headers[:_MOST_SEARCHED_COLUMNS]:
            try:
                candidate = self._candidate(header)
            except Question as question:
                rising += [question.answer] * (question.key == "time" and self._rises(header))
                continue
            except RecordingError:
                continue
            known = candidate.times.microseconds[~np.isnan(candidate.times.microseconds)]
            if len(known) > 2 and (known[1:] > known[:-1]).mean() > 0.8:
                if candidate.times.clock_zero or candidate.times.is_time_of_day:
                    return candidate
                rising.append({"source": header, "unit": unit_of(header) or "s"})
        if faults:
            raise faults[0]
        problem = f"no column of times among {listed(self._sheet.headers)}"
        rising = [each for each in rising if not match_header(each["source"])]
        likeliest, *others = rising or [{"source": "COLUMN", "unit": "s"}]
        raise Question(problem, "time", likeliest, others[:3])

    def _rises(self, header: str) -> bool:
        steps = np.diff(self._numbers.read(header).values.clip(-1e20, 1e20))
        return bool(np.count_nonzero(steps > 0) > 0.8 * len(steps))

    def _candidate(self, header: str) -> _Candidate:
        notes, own = RecordingBuilder(self._builder.name), self._mapping.time
        if not own or find_column(own.source, self._sheet.headers) != header:
            own = TimeRule(header)
        times = clock_times(self._sheet.cells.get_column(header), self._mapping.date_format, notes)
        if times is None:
            column = self._numbers.read(header)
            rule = TimeRule(header, own.unit or column.unit or unit_of(header), own.steps)
            times = counted_times(column.values, rule, notes)
        times = on_their_days(times, self._sheet, header, self._mapping.date_format, notes)
        known = times.microseconds[self._signal_rows[0]]
        known = known[np.abs(known) < _LATEST_US]
        if not len(known):
            raise notes.error("no row has a time; write seconds, or 2024-05-31 08:15:00")
        as_steps = {"source": header, "unit": "s", "steps": True}
        steps = np.abs(known[1:] - known[:-1])
        moves = steps[steps > 0]
        if len(known) >= 5 and len(moves) < len(steps) / 2 and (moves >= 10 * MICROSECONDS).all():
            fault = "moves only now and then" if len(moves) else "stands still"
            raise notes.error(
                f"the clock in {header!r} {fault}, as when a spreadsheet has rounded it; "
                "use the logger's own file, or if each cell is the time since the row before, "
                f"say so in a --mapping file with a line such as: {toml_line('time', as_steps)}"
            )
        is_coarse = len(moves) < 0.8 * len(steps) > 5 and not (known % MICROSECONDS).any()
        return _Candidate(header, times, notes, is_coarse and not self._mapping.readings)

    def _in_order(
        self, times: Times, rows: NDArray[np.intp]
    ) -> tuple[NDArray[np.intp], NDArray[np.int64]]:
        microseconds = times.microseconds
        steps = np.diff(microseconds[rows])
        if falls := np.count_nonzero(steps < 0):
            is_shuffled = falls > max(len(rows) / 5, 2) and times.clock_zero
            if ((steps < 0) & (steps > -DAY_US / 2)).sum() > 10 * (steps > 0).sum():
                rows = rows[::-1]
            elif self._mapping.sort or is_shuffled or self._is_listed_by_signal(microseconds):
                rows = rows[microseconds[rows].argsort(kind="stable")]
        return rows, microseconds[rows].round().astype(np.int64)

    def _is_listed_by_signal(self, microseconds: Floats) -> bool:
        """As when a table with a row for each reading lists one kind after the other."""
        rises = (not (np.diff(microseconds[rows]) < 0).any() for rows in self._signal_rows)
        return bool(self._mapping.readings) and all(rises)

    def _calendar(self, chosen: _Candidate, headers: list[str]) -> datetime | None:
        """When a clock without dates read zero, by another column, the title or the file's name."""
        mapping, sheet, own_us = self._mapping, self._sheet, chosen.times.microseconds
        timed = np.flatnonzero(np.abs(own_us) < 1e15)
        if sheet.clock_zero or not len(timed):
            return sheet.clock_zero
        if column := find_column(mapping.calendar or "", sheet.headers):
            cells = sheet.cells[column].cast(str).gather(timed)
            for place in cells.str.contains(r"\d:\d").arg_true().head(1):
                if moment := parse_moment(cells[place], mapping.date_format):
                    return later_by(moment, -own_us[timed[place]])
        found = re.search(mapping.title, sheet.title) if mapping.title else None
        if found and found.groups() and (zero := parse_moment(found[1] or "", mapping.date_format)):
            return zero
        for header in [header for header in headers if header not in (chosen.header, column)]:
            with suppress(RecordingError, Question):
                other = self._candidate(header).times
                apart_us = (other.microseconds - own_us)[timed[:20]]
                if other.clock_zero and np.ptp(apart_us) < 2 * MICROSECONDS:
                    return later_by(other.clock_zero, apart_us[0])
        if mapping.dated_by_name:
            return _zero_by_name(sheet.file_name, own_us[timed[0]], chosen.times.is_time_of_day)
        return None


def _joined(trips: list[Timeline]) -> Timeline:
    """One after the other. A trip that would begin before the last one ends is moved later."""
    if len(trips) == 1:
        return trips[0]
    times, restarts_us, cuts_us, shift_us = [trips[0].times_us], [*trips[0].restarts_us], [], 0
    for trip in trips[1:]:
        start_us, end_us = trip.times_us.item(0), times[-1].item(-1)
        if start_us + shift_us > end_us:
            cuts_us.append(start_us + shift_us)
        else:
            shift_us = end_us + MICROSECONDS - start_us
            restarts_us.append(start_us + shift_us)
        restarts_us += [at_us + shift_us for at_us in trip.restarts_us]
        times.append(trip.times_us + shift_us)
    rows = np.concatenate([trip.rows for trip in trips])
    return Timeline(rows, np.concatenate(times), restarts_us, cuts_us=tuple(cuts_us))


def time_columns(headers: tuple[str, ...]) -> list[str]:
    """The headers that name a time, the best first."""
    matches = {h: match for h in headers if (match := match_header(h)) and match.signal == "time"}
    return sorted(matches, key=lambda header: matches[header].rank)


def _spread(stamps_us: NDArray[np.int64]) -> NDArray[np.int64]:
    """Spread the rows that share a whole second evenly over it."""
    starts = np.flatnonzero(np.diff(stamps_us, prepend=stamps_us[0] - 1))
    counts = np.diff(starts, append=len(stamps_us))
    slots = counts.copy()
    # The first and the last second are seldom whole.
    slots[[0, -1]] = np.maximum(counts[[0, -1]], int(np.median(counts)))
    places = np.arange(len(stamps_us)) - starts.repeat(counts)
    places[: counts[0]] += slots[0] - counts[0]
    return np.asarray(stamps_us + places * MICROSECONDS // slots.repeat(counts))


def _zero_by_name(name: str, first_us: float, is_time_of_day: bool) -> datetime | None:
    found = _NAMED_TIME.search(name)
    if not found:
        return None
    try:
        named = datetime.strptime("".join(found.groups("00")), "%Y%m%d%H%M%S")
    except ValueError:
        return None
    midnight = datetime.combine(named, datetime.min.time())
    if not found[4]:
        return midnight if is_time_of_day else None
    # Seconds that start near zero count from the log's start, also if that was close to midnight.
    if not is_time_of_day and first_us < _FIRST_MINUTE_US:
        return named
    late_us = (first_us - (named - midnight) / timedelta(microseconds=1)) % DAY_US
    if min(late_us, DAY_US - late_us) < _NEARLY_US:
        late_us -= DAY_US * (late_us > _NEARLY_US)
        return later_by(named, late_us - first_us)
    return named if not is_time_of_day and first_us < _NEARLY_US else None
