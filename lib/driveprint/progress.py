"""Progress on standard error: a bar on a terminal, and a line now and then anywhere else."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

ItemT = TypeVar("ItemT")

_LINE_INTERVAL_S = 5.0


def progress(items: Iterable[ItemT], title: str, total: int) -> Iterator[ItemT]:
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import track

        yield from track(items, escape(title), total, console=Console(stderr=True), transient=True)
        return
    told_at = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if time.monotonic() - told_at > _LINE_INTERVAL_S:
            told_at = time.monotonic()
            print(f"{title}: {done} of {total}", file=sys.stderr, flush=True)
