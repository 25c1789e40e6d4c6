"""Pivots tables in long format, with a row for each reading, to a column for each signal."""

import msgspec
import polars as pl

from driveprint.recordings.builder import RecordingBuilder
from driveprint.recordings.mapping import Mapping, Readings
from driveprint.recordings.tables.columns import preset_for
from driveprint.recordings.tables.headers import coordinate_in, find_column, match_header, unit_of
from driveprint.recordings.tables.sheet import Sheet
from driveprint.recordings.units import factor_to

_MAX_COLUMNS = 100


def pivot_to_wide(sheet: Sheet, given: Mapping, builder: RecordingBuilder) -> tuple[Sheet, Mapping]:
    """The pivoted sheet, and the mapping with its preset. A wide table is returned unchanged."""
    preset = preset_for(sheet)
    mapping = given.over(preset) if preset and preset.readings else given
    readings = mapping.readings or _evident_readings(sheet.headers)
    if readings is None:
        return sheet, given
    wanted = [readings.name, readings.value, *filter(None, [readings.unit])]
    found = [find_column(source, sheet.headers) or "" for source in wanted]
    if not all(found):
        raise builder.error(f"there is no column {wanted[found.index('')]!r}; change the mapping")
    name, value, *unit = (sheet.cells[column] for column in found)
    labels = name.cast(pl.String).str.strip_chars()
    if unit:
        units = unit[0].cast(pl.String).str.strip_chars().fill_null("")
        labels = (labels + " (" + units + ")").str.strip_suffix(" ()")
    # Most readings are of no use here, and a column for each would be a large table of blanks.
    named = [source for rule in mapping.rules.values() for source in rule.inputs]
    distinct = labels.drop_nulls().unique(maintain_order=True).to_list()
    useful = [label for label in distinct if _is_useful(label, named)][:_MAX_COLUMNS]
    table = sheet.cells.drop(set(found)).with_columns(
        pl.when(labels == label).then(value).alias(label) for label in useful or distinct[:12]
    )
    wide = Sheet(table, sheet.title, sheet.file_name)
    return wide, msgspec.structs.replace(
        mapping, rules=given.rules, readings=readings, time=given.time or mapping.time
    )


def _is_useful(label: str, named: list[str]) -> bool:
    is_named = any(find_column(source, (label,)) for source in named)
    unit = unit_of(label) or ""
    return (
        is_named
        or bool(match_header(label) or coordinate_in(label))
        or bool(factor_to("m/s", unit) or factor_to("rad/s", unit))
    )


def _evident_readings(headers: tuple[str, ...]) -> Readings | None:
    name, value, unit = (
        next(filter(None, (find_column(word, headers) for word in words.split())), None)
        for words in ("signal name pid parameter channel sensor", "value", "unit units")
    )
    return Readings(name, value, unit) if name and value else None
