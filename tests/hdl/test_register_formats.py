import re
from pathlib import Path

import numpy as np
import pytest

from driveprint_hdl.parameters import SHIPPED, Parameters
from driveprint_hdl.presets import Topology
from driveprint_hdl.register_formats import markdown_tables
from driveprint_hdl.sources import ports
from driveprint_hdl.stimuli import random_inputs, random_network

PAGE = (Path(__file__).parents[2] / "docs/core-interface.md").read_text(encoding="utf-8")


def test_the_docs_show_the_present_map():
    assert markdown_tables() in PAGE, "paste in `python -m driveprint_hdl.register_formats`"


def test_the_docs_list_every_port_with_its_direction():
    for name, direction, _ in ports(SHIPPED):
        assert re.search(rf"^\|[^|]*`{name}`[^|]*\| {direction[:-3]} \|", PAGE, re.MULTILINE), name


@pytest.mark.parametrize("bits", [4, 10, 12])
def test_the_documented_arithmetic_is_the_models(bits):
    exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], defined := {})
    core = Parameters(activation_bits=bits)
    network, inputs = random_network(core, Topology(9, 500, 3)), random_inputs(core, 200, 9)
    hidden = network.hidden
    layers = hidden.weights, hidden.biases, hidden.shift, network.output_weights
    assert np.array_equal(defined["evaluate"](inputs, *layers, bits), network.evaluate(inputs))
