"""Results go to standard output, and everything else to standard error."""

import json
import sys
from collections.abc import Iterable, Sequence

import msgspec


def print_json(value: object) -> None:
    text = msgspec.json.encode(value).decode()
    if not text.isascii() and (sys.stdout.encoding or "utf-8").lower() != "utf-8":
        text = json.dumps(json.loads(text))  # It escapes what the stream could not encode.
    print(text, flush=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [[str(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
