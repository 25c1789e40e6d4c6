"""The process around a command. Most commands are short, so starting and ending count."""

import gc
import os

from driveprint_cli.main import main

_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def program() -> int:
    # The matrices are too small to repay starting threads; long work is spread over processes.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    status = main()
    gc.freeze()  # Spares the exit a search through everything that was imported.
    return status


if __name__ == "__main__":
    raise SystemExit(program())
