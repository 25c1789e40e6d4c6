"""Checks a core against the export's test vectors: python3 -m driveprint_elm.self_test DEVICE"""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np

from driveprint.errors import CoreError
from driveprint.learning.network import HiddenLayer, Network
from driveprint_hdl.board.devices import DEVICE_FORMS, open_core
from driveprint_hdl.driver import Driver

EXPORT_FOLDER = Path(__file__).parents[1]


def load_network(saved: dict[str, Any]) -> Network:
    """From one entry of networks.json."""
    weights, biases = (
        np.array(saved["hidden_weights"], np.int16),
        np.array(saved["biases"], np.int32),
    )
    hidden = HiddenLayer(weights, biases, saved["shift"], saved["activation_bits"])
    return Network(hidden, np.array(saved["output_weights"], np.int32))


def self_test(driver: Driver, folder: Path = EXPORT_FOLDER) -> int:
    """The number of vectors, all of which passed."""
    networks = json.loads((folder / "networks.json").read_bytes())
    for name, saved in networks.items():
        outputs = driver.infer(load_network(saved), np.array(saved["test_inputs"], np.int16))
        if not np.array_equal(outputs, saved["test_outputs"]):
            raise CoreError(f"The outputs of {name} differ from those in networks.json.")
    return sum(len(saved["test_inputs"]) for saved in networks.values())


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(f"Name the core: {DEVICE_FORMS}.")
    try:
        print(self_test(open_core(sys.argv[1])), "vectors passed.")
    except (CoreError, OSError) as error:
        sys.exit(str(error))
