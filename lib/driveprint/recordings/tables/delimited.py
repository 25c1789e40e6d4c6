"""Delimited text, however it was saved, as named columns of text cells."""

import csv
import re
from collections import Counter
from pathlib import Path

import polars as pl

from driveprint.recordings.assembling import Draft
from driveprint.recordings.mapping import Mapping
from driveprint.recordings.tables.headers import meaning_of
from driveprint.recordings.units import is_unit, squash

MAX_BYTES = 500_000_000
MAX_HEADER_CHARACTERS = 100_000
_MAX_TITLE_LINES = 50
_SEPARATORS = ",;\t| "
_DATA_ROW = re.compile(r"[-+\d\s.,;:|\"]*\d[-+\d\s.,;:|\"]*")


def read_cells(path: Path, mapping: Mapping, draft: Draft) -> pl.DataFrame:
    """The rows below the header. A repeated header is told apart as `name#2`."""
    if path.stat().st_size > MAX_BYTES:
        raise draft.error(f"a table may have {MAX_BYTES // 10**6} MB at most; split it")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    lines = text.split("\n", _MAX_TITLE_LINES)
    row, separator, headers = _find_header(lines[:_MAX_TITLE_LINES], mapping, draft)
    below = lines[row + 1 :]
    if below and _is_units_row(units := _split(below[0], separator)):
        units += [""] * len(headers)
        headers = [f"{h} ({u})" if u else h for h, u in zip(headers, units, strict=False)]
        del below[0]
    body = "\n".join(below)
    if separator == " ":
        body = re.sub(r"(?m)^ +| +$|(?<= ) +", "", body)
    whole, _, last = body.rpartition("\n")
    if last.strip() and last.count(separator) < len(headers) - 1:
        draft.skipped["cut-off line"] += 1
        body = whole
    return _parse(body, separator, _distinct(headers), draft)


def _split(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _find_header(lines: list[str], mapping: Mapping, draft: Draft) -> tuple[int, str, list[str]]:
    """The line and separator that give the most known columns, and failing that the most cells."""
    named = {squash(source) for rule in mapping.rules.values() for source in rule.sources}
    named |= {squash(mapping.time.source)} if mapping.time else set()
    best, best_score = None, (0, 0)
    for row, line in enumerate(lines):
        if len(line) > MAX_HEADER_CHARACTERS:
            raise draft.error(f"line {row + 1} is too long for a table; export it as CSV")
        if _DATA_ROW.fullmatch(line):
            continue
        # Spaces also part the words of a title, so they separate only where nothing else does.
        for separator in [mark for mark in _SEPARATORS[:-1] if mark in line] or " ":
            cells = _split(line, separator)
            following = next((later for later in lines[row + 1 :] if later.strip()), line)
            if separator == " " and len(_split(following, " ")) != len(cells):
                continue
            known = sum(bool(meaning_of(cell)) or squash(cell) in named for cell in cells)
            score = (known, sum(any(map(str.isalpha, cell)) for cell in cells))
            if score > best_score:
                best, best_score = (row, separator, cells), score
        if best and best_score[0] >= 3:
            break
    if best is None:
        raise draft.error("no header was found; add a first line such as: time (s),speed (km/h)")
    return best


def _is_units_row(cells: list[str]) -> bool:
    return any(map(is_unit, cells)) and not any(re.match(r"[-+]?\d[\d.,:]*$", c) for c in cells)


def _distinct(headers: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    names = []
    for header in headers:
        seen[header] += 1
        names.append(header if seen[header] == 1 else f"{header}#{seen[header]}")
    return names


def _parse(body: str, separator: str, headers: list[str], draft: Draft) -> pl.DataFrame:
    # One column more than the header has catches the rows whose cells have slipped.
    numbered = separator.join(map(str, range(len(headers) + 1)))
    try:
        cells = pl.read_csv(
            f"{numbered}\n{body}\n".encode(),
            separator=separator,
            infer_schema=False,
            truncate_ragged_lines=True,
        )
    except pl.exceptions.PolarsError:
        raise draft.error("a quotation mark is never closed; mend or remove it") from None
    surplus = cells.drop_in_place(str(len(headers)))
    if surplus.null_count() < len(surplus):
        slipped = surplus.str.strip_chars().fill_null("") != ""
        if slipped.sum() > len(slipped) / 2:
            raise draft.error("the rows have more cells than the header; name every column")
        draft.skipped["more cells than headers"] += int(slipped.sum())
        cells = cells.filter(~slipped)
    cells.columns = headers
    return cells
