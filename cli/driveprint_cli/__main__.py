"""The `driveprint` program: tunes the process for short runs, and runs a command."""

import gc
import os
import signal
import sys

from driveprint_cli.main import main

_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def program() -> int:
    # The matrices are too small to repay starting threads; long work is spread over processes.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    _replace_closed_streams()
    if sys.argv[1:2] in (["up"], ["dashboard"]):
        from driveprint_supervisor.fork_server import split_off

        split_off()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # Unwinding removes the draft of an output, which the default action would leave behind.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    status = main()
    gc.freeze()  # Spares the exit a search through everything that was imported.
    return status


def _replace_closed_streams() -> None:
    """Otherwise the next file to be opened, such as the store, would get the stream's number."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            stream = open(os.devnull, mode, encoding="utf-8")  # noqa: PTH123, SIM115
            os.set_inheritable(stream.fileno(), True)
            setattr(sys, name, stream)


if __name__ == "__main__":
    raise SystemExit(program())
