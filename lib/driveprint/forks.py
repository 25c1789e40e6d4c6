"""`map` in forked processes, which start in milliseconds with everything imported and loaded."""

import fcntl
import gc
import math
import multiprocessing
import os
import signal
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, TypeVar

from driveprint import progress
from driveprint.errors import DriveprintError

ItemT = TypeVar("ItemT")
ResultT = TypeVar("ResultT")

_THREAD_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS")
_PLACE_BYTES, _PIPE_BYTES, _LARGE_BLOCK_BYTES = 8, 1 << 20, 16 << 20


def can_fork() -> bool:
    """Only on Linux, and while there is no other thread, whose locks a child would wait on.

    Importing polars starts threads, so a command that means to fork leaves reading to its workers.
    """
    try:
        return sys.platform == "linux" and len(list(Path("/proc/self/task").iterdir())) == 1
    except OSError:
        return False


def usable_cores() -> int:
    """Those that this process may run on, within its container's quota."""
    cores = len(os.sched_getaffinity(0))
    with suppress(OSError, ValueError):
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        return min(cores, math.ceil(quota / period))
    return cores


def forked_map(
    work: Callable[[ItemT], ResultT], items: Sequence[ItemT], processes: int
) -> Iterator[ResultT]:
    """The results in order. Only they are pickled; the workers inherit `work` and the items.

    An error is raised in its item's turn. The workers end with the iterator, or with this process.
    """
    # Once it has freed a block this large, glibc reuses freed arrays instead of unmapping each.
    # That spares the workers a third of their page faults.
    bytes(_LARGE_BLOCK_BYTES)
    with ExitStack() as cleanup:
        # This pipe holds the place of the next item. Whoever takes it puts the following one back.
        counter = os.pipe()
        for end in counter:
            cleanup.callback(os.close, end)
        os.write(counter[1], bytes(_PLACE_BYTES))
        readers: list[Connection] = []
        for _ in range(processes):
            reader, writer = _pipe()
            readers.append(cleanup.enter_context(reader))
            worker = multiprocessing.get_context("fork").Process(
                target=_serve, args=(work, items, counter, writer, readers), daemon=True
            )
            with writer:
                worker.start()
            cleanup.callback(worker.join)
            cleanup.callback(worker.kill)
        outcomes: dict[int, tuple[Any, Exception | None]] = {}
        for place in range(len(items)):
            while place not in outcomes:
                _receive(readers, outcomes)
            result, error = outcomes.pop(place)
            if error:
                raise error
            if place == len(items) - 1:
                cleanup.close()  # The caller may never ask for the end.
            yield result


def _pipe() -> tuple[Connection, Connection]:
    """A roomy one, so that a worker goes on while this process is busy with earlier results."""
    reader, writer = multiprocessing.Pipe(duplex=False)
    if sys.platform == "linux":
        with suppress(PermissionError):
            fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    return reader, writer


def _receive(readers: list[Connection], outcomes: dict[int, Any]) -> None:
    """Wait for more outcomes. A worker that has finished is taken off `readers`."""
    ready = wait(readers)
    for reader in [each for each in readers if each in ready]:
        try:
            message = reader.recv()
        except (EOFError, OSError):
            raise DriveprintError(
                "a worker process died, perhaps for lack of memory; try again with --jobs 1"
            ) from None
        if message is None:
            readers.remove(reader)
        else:
            outcomes.update(message)


def _serve(
    work: Callable[[ItemT], object],
    items: Sequence[ItemT],
    counter: tuple[int, int],
    writer: Connection,
    readers: Sequence[Connection],
) -> None:
    _become_worker()
    for reader in readers:
        reader.close()  # So that sending fails once the parent is gone.
    with suppress(BrokenPipeError):
        while (place := _claim(*counter)) < len(items):
            outcome = _outcome(work, items[place])
            sys.stdout.flush()
            writer.send({place: outcome})
        writer.send(None)


def _become_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent ends its workers.
    gc.freeze()  # A collection would copy every inherited page.
    progress.is_shown.set(False)
    os.environ.update(dict.fromkeys(_THREAD_SETTINGS, "1"))
    # It comes with scikit-learn, whose OpenMP has then read the environment already.
    if threadpoolctl := sys.modules.get("threadpoolctl"):
        threadpoolctl.threadpool_limits(1)


def _claim(reading_end: int, writing_end: int) -> int:
    place = int.from_bytes(os.read(reading_end, _PLACE_BYTES))
    os.write(writing_end, (place + 1).to_bytes(_PLACE_BYTES))
    return place


def _outcome(work: Callable[[ItemT], object], item: ItemT) -> tuple[object, Exception | None]:
    try:
        return work(item), None
    except Exception as error:
        if not isinstance(error, DriveprintError):
            error.add_note(f"In a worker process:\n{traceback.format_exc()}")
        return None, error
