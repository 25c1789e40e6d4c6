"""Delimited text, however it was saved, as named columns of text cells."""

import csv
import re
from collections import Counter

import polars as pl

from driveprint.recordings.builder import RecordingBuilder
from driveprint.recordings.mapping import Mapping
from driveprint.recordings.tables.headers import match_header, stated_unit
from driveprint.recordings.tables.sheet import Sheet
from driveprint.recordings.units import is_unit, squash

MAX_HEADER_CHARACTERS = 100_000
_MAX_TITLE_LINES = 50
_MAX_HEADER_ROWS = 3
_MAX_SECTIONS = 1000
_STARRED_DEVICE = re.compile(r"(.+?)\s*(?:\(([^()]*)\))?\s\*(\w+)")
_SEPARATORS = ",;\t| "
_DATA_ROW = re.compile(r"[-+\s.,;:|\"]*\d[-+\d\s.,;:|\"]*")


def read_sheet(text: str, file_name: str, mapping: Mapping, builder: RecordingBuilder) -> Sheet:
    """The rows below the header."""
    lines = text.split("\n", _MAX_TITLE_LINES)
    row, separator, headers = _find_header(lines[:_MAX_TITLE_LINES], mapping, builder)
    below = lines[row + 1 :]
    above = (
        lines[row - 1]
        if row and lines[row - 1].count(separator) == lines[row].count(separator)
        else ""
    )
    headers = distinct_headers(_whole_headers(headers, above, below, separator))
    body = "\n".join(below)
    if separator == " ":
        body = re.sub(r"(?m)^ +| +$|(?<= ) +", "", body)
    whole, _, last = body.rpartition("\n")
    if (
        last.strip()
        and not last.startswith("# ")
        and _is_cut_off(last, whole[-2000:].split("\n")[1:], separator, len(headers))
    ):
        builder.skipped["cut-off line"] += 1
        body = whole
    title = "\n".join(lines[:row])
    return Sheet(_cells(body, lines[row], separator, headers, builder), title, file_name)


def _cells(
    body: str, header_line: str, separator: str, headers: list[str], builder: RecordingBuilder
) -> pl.DataFrame:
    # Torque writes its header again when it resumes, and its columns may then be others.
    opening = "\n" + separator.join(header_line.split(separator)[:2])
    first, *resumed = body.split(opening) if separator in opening else [body]
    if len(resumed) > _MAX_SECTIONS:
        raise builder.error(
            f"its header is repeated over {_MAX_SECTIONS} times; remove the repeats"
        )
    sections = [(headers, first)]
    for section in resumed:
        line, _, rows = (opening[1:] + section).partition("\n")
        own = headers if line == header_line else distinct_headers(split_line(line, separator))
        sections.append((own, rows))
    parts = [split_rows(rows, separator, own, builder) for own, rows in sections]
    return pl.concat(parts, how="diagonal") if resumed else parts[0]


def split_rows(
    body: str, separator: str, headers: list[str], builder: RecordingBuilder
) -> pl.DataFrame:
    # One column more than the header has catches the rows whose cells have slipped.
    numbered = separator.join(map(str, range(len(headers) + 1)))
    try:
        cells = pl.read_csv(
            "\n".join((numbered, body.rstrip("\n"), "")).encode(),
            separator=separator,
            infer_schema=False,
            comment_prefix="# " if "#" in body else None,
            truncate_ragged_lines=True,
        )
    except pl.exceptions.PolarsError:
        raise builder.error("a quotation mark is never closed; mend or remove it") from None
    surplus = cells.drop_in_place(str(len(headers)))
    if surplus.null_count() < len(surplus):
        slipped = surplus.str.strip_chars().fill_null("") != ""
        if slipped.sum() > len(slipped) / 2:
            raise builder.error("the rows have more cells than the header; name every column")
        builder.skipped["more cells than headers"] += int(slipped.sum())
        cells = cells.filter(~slipped)
    cells.columns = headers
    return cells


def _whole_headers(headers: list[str], above: str, below: list[str], separator: str) -> list[str]:
    """Join each header with what the rows around it add, and take those rows off `below`.

    They may hold its unit, its device as in `100: gps`, or the other half of its name.
    """
    blank = [""] * len(headers)
    units, devices, upper, lower = blank, blank, split_line(above, separator) + blank, blank
    if above and _is_units_row(upper):
        units, upper = upper, blank
    text_rows = 0
    while below and "\n" not in below[0] and text_rows < _MAX_HEADER_ROWS:
        if _DATA_ROW.fullmatch(below[0]):
            break
        cells = [cell.strip("-") for cell in split_line(below[0], separator)] + blank
        if _is_devices_row(cells):
            devices = cells
        elif _is_units_row(cells):
            units = cells
        elif any(re.match(r"[-+.,]?\d", cell) for cell in cells):
            break
        elif any(cells):
            lower, text_rows = lower if text_rows else cells, text_rows + 1
        del below[0]
    named = []
    for header, before, after, unit, device in zip(
        headers, upper, lower, units, devices, strict=False
    ):
        joined = (f"{before} {header}".strip(), f"{header} {after}".strip())
        header = next((name for name in joined if name != header and match_header(name)), header)
        if len(header) < 200 and (starred := _STARRED_DEVICE.fullmatch(header)):
            header, unit, device = starred[1], starred[2] or "", starred[3]
        name = f"{header} {device.rpartition(':')[2].strip()}".strip()
        named.append(f"{name} ({unit.strip('()[]')})" if unit and not stated_unit(header) else name)
    return named


def _is_cut_off(last: str, before: list[str], separator: str, width: int) -> bool:
    """Whether a last line without a line end lacks cells, or digits of its last cell."""
    if last.count(separator) < width - 1 or last.count('"') % 2:
        return True
    cell, *earlier = (line.rpartition(separator)[2].strip() for line in (last, *before[-20:]))
    if len(earlier) < 5 or not all(re.fullmatch(r"-?\d+(\.\d+)?", each) for each in earlier):
        return False
    decimals = {len(each.partition(".")[2]) for each in earlier}
    is_padded = len(decimals) == 1 and any(each.endswith("0") for each in earlier)
    if is_padded and len(cell.partition(".")[2]) < min(decimals):
        return True
    whole_digits = min(len(each.partition(".")[0]) for each in earlier[-5:])
    return len(cell) < whole_digits and cell[:1] == earlier[-1][:1]


def split_line(line: str, separator: str) -> list[str]:
    text = line.strip(" ")[:MAX_HEADER_CHARACTERS]
    cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _find_header(
    lines: list[str], mapping: Mapping, builder: RecordingBuilder
) -> tuple[int, str, list[str]]:
    """The line and separator that give the most known columns, and failing that the most cells."""
    named = {squash(source) for rule in mapping.rules.values() for source in rule.inputs}
    named |= {squash(mapping.time.source)} if mapping.time else set()
    best, best_score = None, (0, 0)
    for row, line in enumerate(lines):
        if len(line) > MAX_HEADER_CHARACTERS:
            raise builder.error(f"line {row + 1} is too long for a table; export it as CSV")
        if _DATA_ROW.fullmatch(line):
            continue
        # Spaces also part the words of a title, so they separate only where nothing else does.
        for separator in [mark for mark in _SEPARATORS[:-1] if mark in line] or " ":
            cells = split_line(line, separator)
            following = next((later for later in lines[row + 1 :] if later.strip()), line)
            if separator == " " and len(split_line(following, " ")) != len(cells):
                continue
            known = sum(bool(match_header(cell)) or squash(cell) in named for cell in cells)
            numbers = sum(bool(_DATA_ROW.fullmatch(cell)) for cell in cells)
            # A row of units seems to name the speed and the engine's: km/h, rpm.
            known = 0 if len(cells) > 2 and sum(map(is_unit, cells)) > len(cells) / 2 else known
            score = (max(known - numbers, 0), sum(any(map(str.isalpha, cell)) for cell in cells))
            if score > best_score:
                best, best_score = (row, separator, cells), score
        if best and best_score[0] >= 3:
            break
    if best is None or not (best_score[0] or _heads_numbers(lines, *best)):
        raise builder.error(
            "no header was found, and this is no other format that Driveprint reads; "
            "if it is a table, add a first line such as: time (s),speed (km/h)"
        )
    return best


def _heads_numbers(lines: list[str], row: int, separator: str, headers: list[str]) -> bool:
    """Whether a line of unknown words is a header: it has few numbers, and later lines some."""
    below = [cell for line in lines[row + 1 :] for cell in split_line(line, separator)]
    numbers = sum(bool(_DATA_ROW.fullmatch(cell)) for cell in headers)
    return numbers < len(headers) / 3 and any(re.match(r"[-+]?\d", cell) for cell in below)


def _is_units_row(cells: list[str]) -> bool:
    return any(map(is_unit, cells)) and not any(
        re.search(r"^[-+]?\d[\d.,:]*$|\d:\d", c) for c in cells
    )


def _is_devices_row(cells: list[str]) -> bool:
    named = [cell for cell in cells if cell]
    devices = [cell for cell in named if re.fullmatch(r"calc|\d+: ?[A-Za-z][\w ]*", cell)]
    return len(devices) > len(named) / 2


def distinct_headers(headers: list[str]) -> list[str]:
    """A repeated header is told apart as `name#2`."""
    seen: Counter[str] = Counter()
    names = []
    for header in headers:
        name = header
        while seen[name]:
            seen[header] += 1
            name = f"{header}#{seen[header]}"
        seen[name] += 1
        names.append(name)
    return names
