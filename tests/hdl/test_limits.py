from dataclasses import replace

import numpy as np
import pytest
from msgspec.structs import replace as changed

from driveprint.errors import CoreError
from driveprint_hdl.limits import check_fits, check_inputs
from driveprint_hdl.parameters import SHIPPED
from driveprint_hdl.presets import Topology
from driveprint_hdl.stimuli import random_network

NETWORK = random_network(SHIPPED, Topology(3, 4, 2))


def with_hidden(**change):
    return changed(NETWORK, hidden=changed(NETWORK.hidden, **change))


@pytest.mark.parametrize(
    ("network", "message"),
    [
        (random_network(SHIPPED, Topology(65, 4, 1)), "65 inputs, the core holds 64"),
        (random_network(SHIPPED, Topology(1, 2049, 1)), "2049 neurons, the core holds 2048"),
        (changed(NETWORK, output_weights=np.full((4, 1), 1 << 17)), "output weights .* 18 bits"),
        (changed(NETWORK, output_weights=np.ones((4, 1))), "output weights .* integers"),
        (changed(NETWORK, output_weights=np.ones((5, 1), int)), "differ in size"),
        (changed(NETWORK, output_weights=np.ones((4, 0), int)), "empty"),
        (with_hidden(activation_bits=8), "activations of 8 bits"),
        (with_hidden(shift=-1), "shift is negative"),
    ],
)
def test_a_network_that_does_not_fit_is_refused_with_the_limit(network, message):
    with pytest.raises(CoreError, match=message):
        check_fits(network)


def test_a_ternary_core_refuses_other_weights():
    ternary = replace(SHIPPED, hidden_weight_bits=2, ternary=True)
    check_fits(with_hidden(weights=np.full((3, 4), -1)), ternary)
    with pytest.raises(CoreError, match="ternary"):
        check_fits(with_hidden(weights=np.full((3, 4), -2)), ternary)


def test_inputs_must_have_the_networks_width_and_the_cores_word_length():
    with pytest.raises(CoreError, match="send rows of 3"):
        check_inputs(NETWORK, np.zeros(3, np.int16))
    with pytest.raises(CoreError, match="10 bits"):
        check_inputs(NETWORK, np.full((1, 3), 512, np.int16), replace(SHIPPED, input_bits=10))
