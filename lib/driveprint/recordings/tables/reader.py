"""Tables with a row for each moment and a column for each signal."""

from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from driveprint.codec import Floats
from driveprint.recordings.assembling import Draft
from driveprint.recordings.clock import Clock
from driveprint.recordings.mapping import Mapping, Rule, ask_for_unit
from driveprint.recordings.recording import MICROSECONDS, Recording
from driveprint.recordings.tables.delimited import read_cells
from driveprint.recordings.tables.headers import complete_mapping, find_column, unit_of
from driveprint.recordings.tables.numbers import Numbers
from driveprint.recordings.tables.times import Times, counted_times, is_clock_text, written_times

_LATEST_US = 2e17


def read_csv(path: Path, mapping: Mapping, draft: Draft) -> Recording:
    return Table(read_cells(path, mapping, draft), mapping, draft).read()


class Table:
    """Named columns of text cells, from whichever kind of file."""

    def __init__(self, cells: pl.DataFrame, given: Mapping, draft: Draft) -> None:
        self._draft = draft
        self._cells = cells
        self._headers = cells.columns
        self._mapping = mapping = complete_mapping(self._headers, given, draft)
        assert mapping.time
        self._time_rule = mapping.time
        sources = [source for rule in mapping.rules.values() for source in rule.sources]
        columns = [self._column(source) for source in (mapping.time.source, *sources)]
        self._filled = np.any([column.is_not_null().to_numpy() for column in columns], axis=0)
        if not self._filled.any():
            raise draft.error("there are no rows below the header; check the export")
        self._numbers = Numbers(columns, mapping.decimal, draft)

    def read(self) -> Recording:
        draft, times = self._draft, self._times()
        rows, stamps_us = self._timed_rows(times.microseconds)
        clock = Clock(draft.skipped)
        kept, times_us = clock.mend(stamps_us)
        if clock.steps_back > max(len(rows) / 5, 2):
            raise draft.error("the rows are not in order of time; sort them by time")
        rows = rows[kept]
        draft.warnings += clock.warnings
        starts = times_us.searchsorted([times_us[0], *clock.restarts_us])
        age_us = times_us - np.repeat(times_us[starts], np.diff(starts, append=len(rows)))
        failed = self._dropouts(rows)
        for signal, rule in self._mapping.rules.items():
            values, present = self._signal(signal, rule, rows)
            values[failed | (age_us < rule.warm_up_s * MICROSECONDS)] = np.nan
            draft.add(signal, rule.description, times_us[present], values[present])
        return draft.finish(
            self._mapping.name,
            clock_zero=times.clock_zero,
            restarts_us=clock.restarts_us,
            drivers=self._drivers(rows[starts]),
        )

    def _column(self, source: str) -> pl.Series:
        return self._cells.get_column(find_column(source, self._headers) or source)

    def _times(self) -> Times:
        column = self._column(self._time_rule.source)
        if not is_clock_text(column):
            unit = self._time_rule.unit or unit_of(column.name)
            return counted_times(self._numbers.read(column), column.name, unit, self._draft)
        date = find_column("date", self._headers)
        has_date = column.str.contains(r"\d[\sT]+\d+:").any()
        if date and not has_date:
            dated = self._column(date).str.strip_chars() + " " + column.str.strip_chars()
            column = dated.rename(column.name)
        return written_times(column, self._mapping.date_format, self._draft)

    def _timed_rows(self, microseconds: Floats) -> tuple[NDArray[np.intp], NDArray[np.int64]]:
        """The rows that have a time, oldest first."""
        timed = np.abs(microseconds) < _LATEST_US
        self._draft.skipped["row without a time"] += int((self._filled & ~timed).sum())
        rows = np.flatnonzero(timed)
        if not len(rows):
            raise self._draft.error("no row has a time; write seconds, or 2024-05-31 08:15:00")
        steps = np.diff(microseconds[rows])
        if (steps < 0).sum() > 10 * (steps > 0).sum():
            rows = rows[::-1]
        return rows, microseconds[rows].round().astype(np.int64)

    def _signal(
        self, signal: str, rule: Rule, rows: NDArray[np.intp]
    ) -> tuple[Floats, NDArray[np.bool_]]:
        """Values in SI units, and which rows have one. A blank cell is no sample."""
        columns, factors = [], []
        for column in map(self._column, rule.sources):
            values = self._numbers.read(column, is_gear=signal == "gear")[rows]
            factor = rule.factor(signal, unit_of(column.name))
            if factor is None and not np.isnan(values).all():
                raise self._draft.error(ask_for_unit(signal, column.name))
            columns.append(values)
            factors.append(factor or 1.0)
        return rule.apply(columns, factors), np.asarray(~np.isnan(columns).any(axis=0))

    def _dropouts(self, rows: NDArray[np.intp]) -> NDArray[np.bool_]:
        dropout = self._mapping.dropout
        if not dropout or not find_column(dropout.source, self._headers):
            return np.zeros(len(rows), bool)
        values = self._numbers.read(self._column(dropout.source))[rows]
        failed: NDArray[np.bool_] = values == dropout.value
        self._draft.skipped["dropout row"] += int(failed.sum())
        return failed

    def _drivers(self, first_rows: NDArray[np.intp]) -> tuple[str, ...]:
        source = self._mapping.driver
        if not source or not find_column(source, self._headers):
            return ()
        drivers = tuple(self._column(source).gather(first_rows).fill_null("").str.strip_chars())
        if len(set(drivers)) > 1:
            self._draft.warnings.append(f"{source} names {len(set(drivers))} different drivers")
        return drivers
