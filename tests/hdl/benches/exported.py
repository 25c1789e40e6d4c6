"""Drives the simulated core with an exported folder's own driver, as a board would."""

import sys
from importlib import import_module


def self_test(core, argv):
    for name in [name for name in sys.modules if name.startswith("driveprint")]:
        sys.modules[name] = None  # importing it now fails
    sys.path.insert(0, argv[0])
    driver = import_module("driveprint_elm.driver").Driver
    check = import_module("driveprint_elm.self_test").self_test
    print(check(driver(core.bus)), check(driver(core.bus, core.bus.stream)))
