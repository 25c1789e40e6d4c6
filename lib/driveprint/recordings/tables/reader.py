"""Tables with a row for each moment and a column for each signal."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from driveprint.codec import Floats
from driveprint.errors import RecordingError
from driveprint.recordings.builder import RecordingBuilder
from driveprint.recordings.clock import DAY_US, Clock
from driveprint.recordings.mapping import Mapping, Rule, ask_for_unit
from driveprint.recordings.phones.axes import ACCELERATIONS, RATES, Motion, add_motion
from driveprint.recordings.positions import speeds_along
from driveprint.recordings.recording import MICROSECONDS, SEVERAL_DRIVERS, Recording
from driveprint.recordings.tables.calendar import with_calendar
from driveprint.recordings.tables.headers import find_column, position_columns, unit_of
from driveprint.recordings.tables.numbers import CellNumbers
from driveprint.recordings.tables.sheet import Sheet
from driveprint.recordings.tables.times import Times, counted_times
from driveprint.recordings.tables.written_times import clock_times
from driveprint.recordings.units import STANDARD_GRAVITY

_LATEST_US = 2e17
_FEW_DROPOUTS = 30


class TableReader:
    """Reads signals from a sheet's rows, oldest first, by a mapping that is already complete."""

    def __init__(
        self,
        sheet: Sheet,
        mapping: Mapping,
        builder: RecordingBuilder,
        also_read: Sequence[str] = (),
    ) -> None:
        assert mapping.time
        self._builder, self._mapping, self._time_rule = builder, mapping, mapping.time
        self._sheet, self._headers = sheet, sheet.headers
        rules = [choice for rule in mapping.rules.values() for choice in rule.choices]
        sources = [mapping.time.source, *(s for rule in rules for s in rule.inputs), *also_read]
        self._positions = position_columns(self._headers)
        wanted = [self._header(source) for source in sources]
        self._filled = np.any([sheet.filled(header) for header in wanted], axis=0)
        if not self._filled.any():
            raise builder.error("there are no rows below the header; check the export")
        if "speed" not in mapping.rules and "gps_speed" not in mapping.rules:
            wanted += self._positions
        self._numbers = CellNumbers(sheet.cells, wanted, mapping.decimal, builder)
        times = with_calendar(self._times(), sheet, mapping)
        self.clock_zero = times.clock_zero
        rows, stamps_us = self._timed_rows(times.microseconds)
        clock = Clock(builder.skipped)
        kept, self.times_us = clock.repair(stamps_us)
        if clock.steps_back > max(len(rows) / 5, 2):
            raise builder.error("the rows are not in order of time; sort them by time")
        builder.warnings += clock.warnings
        self._rows, self._restarts_us = rows[kept], clock.restarts_us

    def read(self, format_name: str) -> Recording:
        self.add_signals()
        self._turn_phone_axes()
        marked_us = self.times_us[self._rows_equal(self._mapping.restart, 1)].tolist()
        changes, names = self._drivers()
        resets_us = {*self._restarts_us, *marked_us}
        restarts_us = sorted({*resets_us, *self.times_us[changes].tolist()} - {self.times_us[0]})
        starts = self.times_us.searchsorted([self.times_us[0], *restarts_us])
        recording = self._builder.finish(
            format_name,
            clock_zero=self.clock_zero,
            restarts_us=restarts_us,
            drivers=tuple(names[bisect_right(changes, row) - 1] for row in starts if names),
        )
        logged_s = int(self.times_us[-1] - self.times_us[0]) / MICROSECONDS
        cuts = zip(restarts_us, recording.restarts_us, strict=True)
        return replace(
            recording,
            stands_alone=self.times_us[0] in marked_us,
            logged_s=logged_s,
            handovers_us=frozenset(at_us for cut_us, at_us in cuts if cut_us not in resets_us),
        )

    def add_signals(self) -> None:
        builder, times_us, dropout = self._builder, self.times_us, self._mapping.dropout
        starts = self._run_starts()
        age_us = times_us - np.repeat(times_us[starts], np.diff(starts, append=len(times_us)))
        failed = self._rows_equal(dropout.source, dropout.value) if dropout else age_us < 0
        if dropout and self._mapping.name and failed.sum() > max(len(failed) / 5, _FEW_DROPOUTS):
            raise builder.error(
                f"{dropout.source!r} is {dropout.value:g} in {failed.mean():.0%} of the rows, "
                f"which in a {self._mapping.name} table marks a failed reading; if the column "
                "was recoded, give it its signal's plain name, such as 'brake'"
            )
        builder.skipped["dropout row"] += int(failed.sum())
        for signal, choices in self._mapping.rules.items():
            for rule in choices.choices:
                if signal not in builder.samples:
                    values, present = self._signal(signal, rule)
                    values[failed | (age_us < rule.warm_up_s * MICROSECONDS)] = np.nan
                    builder.add(signal, rule.description, times_us[present], values[present])
        has_speed = bool({"speed", "gps_speed"} & {*builder.samples, *self._mapping.ignored})
        if self._positions and not has_speed:
            legs = speeds_along(times_us, *map(self.numbers, self._positions))
            builder.add("gps_speed", "distance between positions", *legs)

    def numbers(self, source: str) -> Floats:
        return self._numbers.read(self._header(source))[0][self._rows]

    def _header(self, source: str) -> str:
        return find_column(source, self._headers) or source

    def _run_starts(self) -> NDArray[np.intp]:
        return self.times_us.searchsorted([self.times_us[0], *self._restarts_us])

    def _times(self) -> Times:
        try:
            return self._times_in(self._header(self._time_rule.source))
        except RecordingError:
            # A spreadsheet may have rounded the logger's own clock to minutes.
            if not find_column(self._mapping.calendar or "", self._headers):
                raise
            return self._times_in(self._header(self._mapping.calendar or ""))

    def _times_in(self, header: str) -> Times:
        if times := clock_times(self._sheet, header, self._mapping.date_format, self._builder):
            return times
        counts, _ = self._numbers.read(header)
        return counted_times(counts, header, self._time_rule.unit or unit_of(header), self._builder)

    def _timed_rows(self, microseconds: Floats) -> tuple[NDArray[np.intp], NDArray[np.int64]]:
        timed = np.abs(microseconds) < _LATEST_US
        self._builder.skipped["row without a time"] += int((self._filled & ~timed).sum())
        rows = np.flatnonzero(timed)
        if not len(rows):
            raise self._builder.error("no row has a time; write seconds, or 2024-05-31 08:15:00")
        steps = np.diff(microseconds[rows])
        if ((steps < 0) & (steps > -DAY_US / 2)).sum() > 10 * (steps > 0).sum():
            rows = rows[::-1]
        elif self._mapping.readings and (steps < 0).any() and self._each_column_rises(microseconds):
            rows = rows[microseconds[rows].argsort(kind="stable")]
        return rows, microseconds[rows].round().astype(np.int64)

    def _each_column_rises(self, microseconds: Floats) -> bool:
        """As when the readings are listed one kind after the other."""
        headers = (self._header(rule.sources[0]) for rule in self._mapping.rules.values())
        runs = (microseconds[self._sheet.filled(header)] for header in headers)
        return not any((np.diff(run) < 0).any() for run in runs)

    def _signal(self, signal: str, rule: Rule) -> tuple[Floats, NDArray[np.bool_]]:
        """Values in SI units, and which rows have one. A blank cell is no sample."""
        columns, factors, present = [], [], np.ones(len(self._rows), bool)
        for source in rule.inputs:
            header = self._header(source)
            values, is_number = self._numbers.read(header, is_gear=signal == "gear")
            values = values[self._rows]
            factor = 1.0 if source == rule.sign else rule.factor(signal, unit_of(header))
            if factor is None and not np.isnan(values).all():
                raise self._builder.error(ask_for_unit(signal, header))
            columns.append(values)
            factors.append(factor or 1.0)
            present &= is_number[self._rows] if self._mapping.keep_nan else ~np.isnan(values)
        return rule.apply(columns, factors), present

    def _rows_equal(self, source: str | None, value: float) -> NDArray[np.bool_]:
        if not source or not find_column(source, self._headers):
            return np.zeros(len(self._rows), bool)
        return np.asarray(self.numbers(source) == value)

    def _turn_phone_axes(self) -> None:
        """Accelerations that hold gravity are a loose sensor's, whichever way it lay."""
        samples = self._builder.samples
        if not all(name in samples for name in ACCELERATIONS):
            return
        times_us = samples[ACCELERATIONS[0]].times_us
        force = np.column_stack([samples[name].held_at(times_us, 1) for name in ACCELERATIONS])
        known = ~np.isnan(force).any(axis=1)
        if known.any() and np.median(np.linalg.norm(force[known], axis=1)) > 0.8 * STANDARD_GRAVITY:
            rates = [samples[name].held_at(times_us, 1) for name in RATES if name in samples]
            rotation = np.column_stack(rates)[known].astype(float) if len(rates) == 3 else None
            source = ", ".join(self._builder.sources[name] for name in ACCELERATIONS)
            for name in ACCELERATIONS + RATES * (rotation is not None):
                del samples[name]
            motion = Motion(times_us[known], force[known].astype(float), rotation)
            add_motion(motion, source, self._builder)

    def _drivers(self) -> tuple[list[int], list[str]]:
        if not (source := self._mapping.driver):
            return [], []
        column = self._sheet.cells[self._header(source)].gather(self._rows)
        firsts, names = _named_drivers(column, self._run_starts())
        if (count := len(set(names) - {""})) > 1:
            self._builder.warnings.append(f"{source} names {count} {SEVERAL_DRIVERS}")
        return firsts, names


def _named_drivers(column: pl.Series, run_starts: NDArray[np.intp]) -> tuple[list[int], list[str]]:
    """The rows from which a name holds, and those names.

    A blank cell repeats the name above it, until the clock starts again at one of `run_starts`.
    """
    names = column.cast(pl.String).str.strip_chars().str.normalize("NFC").replace("", None)
    # Letter case does not make a new person.
    first_spelling = pl.first("name").over(pl.col("name").str.to_lowercase())
    names = names.to_frame("name").select(first_spelling).to_series()
    runs = np.split(np.arange(len(names)), run_starts[1:])
    names = pl.concat(names.gather(run).forward_fill().backward_fill() for run in runs)
    names = names.fill_null("")
    firsts = names.ne_missing(names.shift()).arg_true()
    return firsts.to_list(), names.gather(firsts).to_list()
