"""Runs the test vectors through a core. On PYNQ: python3 -m driveprint_elm.self_test ADDRESS"""

import json
import sys
from importlib import import_module
from pathlib import Path

import numpy as np

from driveprint.errors import CoreError
from driveprint_hdl.board.model import Model
from driveprint_hdl.driver import Driver


def self_test(driver: Driver, folder: Path = Path(__file__).parents[1]) -> int:
    """The number of vectors, all of which passed."""
    model = Model(folder / "model.json")
    vectors = json.loads((folder / "vectors.json").read_bytes())
    inputs = model.inputs(vectors["rows"])
    outputs = driver.infer(model.network, inputs)
    for name, found in (
        ("inputs", inputs),
        ("outputs", outputs),
        ("scores", model.scores(outputs)),
    ):
        if not np.array_equal(found, vectors[name]):
            raise CoreError(f"The {name} differ from those in vectors.json.")
    return len(inputs)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("Give the core's base address, as in 0x43C00000.")
    window = import_module("pynq").MMIO(int(sys.argv[1], 0), 0x1000)
    print(self_test(Driver(window)), "vectors passed.")
