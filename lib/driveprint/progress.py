"""Progress on standard error: a bar on a terminal, and a line now and then anywhere else."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

ItemT = TypeVar("ItemT")

is_shown = ContextVar("is_shown", default=True)
"""False in a worker process, whose parent shows the progress of all."""

_LINE_INTERVAL_S, _BAR_INTERVAL_S = 5.0, 0.1


def progress(items: Iterable[ItemT], title: str, total: int) -> Iterator[ItemT]:
    if not is_shown.get():
        yield from items
        return
    display, interval_s = (
        (_bar, _BAR_INTERVAL_S) if sys.stderr.isatty() else (_lines, _LINE_INTERVAL_S)
    )
    with display(title, total) as show:
        shown_at = time.monotonic()
        for done, item in enumerate(items, 1):
            yield item
            if time.monotonic() - shown_at > interval_s:
                shown_at = time.monotonic()
                show(done)


@contextmanager
def _lines(title: str, total: int) -> Iterator[Callable[[int], None]]:
    yield lambda done: print(f"{title}: {done} of {total}", file=sys.stderr, flush=True)


@contextmanager
def _bar(title: str, total: int) -> Iterator[Callable[[int], None]]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    # A thread that refreshed it would keep `parallel` from forking.
    with Progress(console=Console(stderr=True), transient=True, auto_refresh=False) as bar:
        task = bar.add_task(escape(title), total=total)
        yield lambda done: bar.update(task, completed=done, refresh=True)
