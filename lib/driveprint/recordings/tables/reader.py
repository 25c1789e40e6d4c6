"""Tables with a row for each moment and a column for each signal."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from driveprint.codec import Floats
from driveprint.recordings.builder import RecordingBuilder
from driveprint.recordings.mapping import Mapping
from driveprint.recordings.plausibility.samples import SPEEDS
from driveprint.recordings.plausibility.speeds import changes_too_fast
from driveprint.recordings.positions import Track
from driveprint.recordings.questions import Question, mapping_needed
from driveprint.recordings.recording import MICROSECONDS, SEVERAL_DRIVERS, Recording
from driveprint.recordings.tables.columns import complete_mapping, likely_speeds
from driveprint.recordings.tables.headers import find_column, position_columns
from driveprint.recordings.tables.long_format import pivot_to_wide
from driveprint.recordings.tables.numbers import CellNumbers
from driveprint.recordings.tables.sheet import Sheet
from driveprint.recordings.tables.signal_columns import SignalColumns
from driveprint.recordings.tables.timeline import Timeline, TimelineReader, time_columns
from driveprint.recordings.tables.times import time_unit_question

_FEW_DROPOUTS = 30
_VEHICLE_HEADERS = ("vehicle id", "veh id", "car id")


def read_table(
    sheet: Sheet, given: Mapping, builder: RecordingBuilder, plain_name: str
) -> Recording:
    """Read any table. Its format is called `plain_name`, unless a preset fits it."""
    builder.given = given
    table = TableReader(sheet, given, builder)
    table.add_signals()
    return table.finish(plain_name)


class TableReader:
    """Reads a sheet's rows, oldest first. `also_read` are columns that no mapping names."""

    def __init__(
        self, sheet: Sheet, given: Mapping, builder: RecordingBuilder, also_read: Sequence[str] = ()
    ) -> None:
        self._builder, self._given = builder, given
        sheet, given = pivot_to_wide(sheet, given, builder)
        self._mapping = mapping = complete_mapping(sheet, given, builder)
        self._sheet = sheet = _one_vehicle(sheet, mapping, self._given, builder)
        self._positions = position_columns(sheet.headers)
        rules = [mapping.rules[s] for s in sorted(mapping.rules, key=lambda s: s not in SPEEDS)]
        sources = [source for rule in rules for choice in rule.choices for source in choice.inputs]
        wanted = [*map(self._header, sources), *also_read] or [*self._positions]
        wanted = wanted or [*likely_speeds(sheet.headers), *sheet.headers][:20]
        times = [self._header(mapping.time.source)] if mapping.time else time_columns(sheet.headers)
        self._numbers = CellNumbers(sheet.cells, (*wanted, *times[:1]), mapping.decimal)
        self._questions = [self._numbers.question] if self._numbers.question else []
        filled = [sheet.cells.get_column(header) for header in (*wanted, *times[:1])]
        if all(column.null_count() == len(column) for column in filled):
            raise builder.error("there are no rows below the header; check the export")
        signal_rows = [~np.isnan(self._numbers.read(header).values) for header in wanted]
        everywhere = np.ones(len(sheet.cells), bool)
        signal_rows = [rows for rows in signal_rows if rows.any()] or [everywhere]
        try:
            reader = TimelineReader(sheet, mapping, self._numbers, signal_rows, builder)
            self._timeline = reader.read(is_mapped=bool(self._given.time))
        except Question as question:
            # The other questions are still worth finding, so the rows get a second each.
            self._questions.append(question)
            rows = np.arange(len(sheet.cells))
            self._timeline, self._positions = Timeline(rows, rows * MICROSECONDS, []), ()
        self.times_us, self.clock_zero = self._timeline.times_us, self._timeline.clock_zero
        builder.rows += len(self.times_us)

    def add_signals(self) -> None:
        """Give the builder the signals and the positions, or ask all that is unclear at once."""
        builder, rows = self._builder, self._timeline.rows
        if self._positions:
            builder.track = Track(
                self.times_us, *(self._numbers.degrees(h)[rows] for h in self._positions)
            )
        columns = SignalColumns(self._sheet, self._numbers, self._timeline, builder)
        columns.add(self._mapping, self._given, self._dropouts())
        self._questions += columns.questions
        speed, guessed = builder.samples.get("speed"), self._timeline.guessed_unit_of
        if guessed and speed and changes_too_fast(speed):
            self._questions.append(time_unit_question(guessed, "min"))
        if self._questions:
            raise mapping_needed(builder.name, self._questions + columns.remarks, self._given)
        builder.warnings += [question.as_warning for question in columns.remarks]

    def numbers(self, header: str) -> Floats:
        """A column's values in the rows of `times_us`."""
        if self._questions:
            raise mapping_needed(self._builder.name, self._questions, self._given)
        return self._numbers.read(header).values[self._timeline.rows]

    def finish(self, plain_name: str) -> Recording:
        times_us = self.times_us
        marked_us = times_us[self._rows_equal(self._mapping.restart, 1)].tolist()
        changes, names = self._drivers()
        resets_us = {*self._timeline.restarts_us, *marked_us}
        cuts_us = (*self._timeline.cuts_us, *times_us[changes].tolist())
        restarts_us = sorted({*resets_us, *cuts_us} - {times_us.item(0)})
        starts = times_us.searchsorted([times_us[0], *restarts_us])
        recording = self._builder.finish(
            self._mapping.name or plain_name,
            clock_zero=self.clock_zero,
            restarts_us=restarts_us,
            drivers=tuple(names[bisect_right(changes, row) - 1] for row in starts if names),
        )
        first_us = min(part.times_us.item(0) for part in self._builder.samples.values())
        cuts = zip(restarts_us, recording.restarts_us, strict=True)
        return replace(
            recording,
            stands_alone=times_us.item(0) in marked_us,
            logged_s=(times_us.item(-1) - times_us.item(0)) / MICROSECONDS,
            lead_in_s=(first_us - times_us.item(0)) / MICROSECONDS,
            handovers_us=frozenset(at_us for cut_us, at_us in cuts if cut_us not in resets_us),
        )

    def _header(self, source: str) -> str:
        return find_column(source, self._sheet.headers) or source

    def _dropouts(self) -> NDArray[np.bool_] | None:
        """The rows in which every signal is a failed reading."""
        if not (dropout := self._mapping.dropout):
            return None
        failed = self._rows_equal(dropout.source, dropout.value)
        if self._mapping.name and failed.sum() > max(len(failed) / 5, _FEW_DROPOUTS):
            raise self._builder.error(
                f"{dropout.source!r} is {dropout.value:g} in {failed.mean():.0%} of the rows, "
                f"which in a {self._mapping.name} table marks a failed reading; if the column "
                "was recoded, give it its signal's plain name, such as 'brake'"
            )
        self._builder.skipped["dropout row"] += int(failed.sum())
        return failed

    def _rows_equal(self, source: str | None, value: float) -> NDArray[np.bool_]:
        if not (header := find_column(source or "", self._sheet.headers)):
            return np.zeros(len(self.times_us), bool)
        return np.asarray(self._numbers.read(header).values[self._timeline.rows] == value)

    def _drivers(self) -> tuple[list[int], list[str]]:
        if not (source := self._mapping.driver):
            return [], []
        column = self._sheet.cells[self._header(source)].gather(self._timeline.rows)
        firsts, names = _named_drivers(column, self._timeline.run_starts)
        if (count := len(set(names) - {""})) > 1:
            self._builder.warnings.append(f"{source} names {count} {SEVERAL_DRIVERS}")
        return firsts, names


def _one_vehicle(
    sheet: Sheet, mapping: Mapping, given: Mapping, builder: RecordingBuilder
) -> Sheet:
    """The rows that the mapping's `only` picks. An app's table of several vehicles needs it."""
    if only := mapping.only:
        header = find_column(only.source, sheet.headers) or ""
        picked = CellNumbers(sheet.cells, [header], ".").read(header).values == only.value
        if not picked.any():
            raise builder.error(f"{header!r} is {only.value:g} in no row; change the mapping")
        return replace(sheet, cells=sheet.cells.filter(picked))
    named = (
        find_column(name, sheet.headers) for name in (mapping.vehicle or "", *_VEHICLE_HEADERS)
    )
    if header := next(filter(None, named), ""):
        ids = (
            CellNumbers(sheet.cells, [header], ".")
            .read(header)
            .numbers.drop_nulls()
            .unique()
            .sort()
        )
        if len(ids) > 1:
            first, *others = ({"source": header, "value": each} for each in ids.head(10))
            problem = f"{header!r} names {len(ids)} vehicles, and a recording should be of one"
            question = Question(problem, "only", first, others)
            if mapping.vehicle:
                raise mapping_needed(builder.name, [question], given)
            builder.warnings.append(question.as_warning)
    return sheet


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
