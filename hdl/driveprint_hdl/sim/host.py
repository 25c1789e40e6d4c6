"""The cocotb test that hosts a synchronous function, on the main thread, as if it were `main`."""

import json
import logging
import os
import pkgutil
import random
import sys
import traceback
from typing import Any, NoReturn

import cocotb
from cocotb.triggers import Timer
from greenlet import getcurrent, greenlet

from driveprint_hdl.sim.bus import HarnessBus, SimulatedCore
from driveprint_hdl.simulation import CALL_VARIABLE


@cocotb.test()
async def host(harness: Any) -> None:
    entry, argv = json.loads(os.environ.pop(CALL_VARIABLE))
    # cocotb takes over logging, and seeds instances that start in the same second alike.
    logging.root.handlers.clear()
    random.seed()
    await Timer(1)  # lets the harness's initial values settle before the first command
    bus = HarnessBus(harness, wait=getcurrent().switch)
    function = greenlet(lambda: _call_and_exit(entry, bus, argv))
    while True:
        await function.switch()


def _call_and_exit(entry: str, bus: HarnessBus, argv: list[str]) -> NoReturn:
    """Leaves without returning to cocotb, which would write a report and exit 0 on failure."""
    status = 0
    try:
        pkgutil.resolve_name(entry)(SimulatedCore(bus), argv)
    except SystemExit as stop:
        if isinstance(stop.code, int | None):
            status = stop.code or 0
        else:
            print(stop.code, file=sys.stderr)
            status = 1
    except BaseException:
        traceback.print_exc()
        status = 1
    try:
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        os._exit(status)
