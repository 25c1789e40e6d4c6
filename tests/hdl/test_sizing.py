import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from driveprint.errors import CoreError
from driveprint.learning.network import Network
from driveprint_hdl.limits import check_fits
from driveprint_hdl.parameters import Parameters
from driveprint_hdl.presets import Topology
from driveprint_hdl.sizing import size_core
from driveprint_hdl.stimuli import random_network

TERNARY = Parameters(hidden_weight_bits=2, ternary=True, bias_bits=12)


def test_ternary_networks_need_no_multiplier_for_their_inputs():
    core = size_core({"identity": [random_network(TERNARY, Topology(20, 1024, 3))]})
    assert (core.inputs, core.neurons, core.multipliers, core.ternary_per_word) == (20, 1024, 3, 9)


def test_only_the_inputs_of_a_network_with_full_weights_get_multipliers(mixed_networks):
    core = size_core({name: [network] for name, network in mixed_networks.items()})
    assert (core.inputs, core.wide_inputs, core.outputs, core.neurons) == (14, 3, 16, 64)


def test_a_model_takes_room_for_one_of_its_networks_at_a_time():
    networks = [random_network(TERNARY, Topology(4, 100, 1), seed) for seed in range(5)]
    assert size_core({"comfort": networks}).neurons == 128


def test_a_model_that_has_learned_nothing_yet_still_fits_once_it_has():
    trained = random_network(TERNARY, Topology(4, 16, 2))
    untrained = Network(trained.hidden, np.zeros_like(trained.output_weights))
    check_fits(trained, size_core({"new": [untrained]}))


def test_a_network_beyond_any_build_is_refused_by_name():
    with pytest.raises(CoreError, match="huge: The network has 300 inputs, the core holds 256"):
        size_core({"huge": [random_network(TERNARY, Topology(300, 2, 1))]})


@settings(max_examples=30, derandomize=True)
@given(
    st.lists(
        st.tuples(*(st.integers(2, most) for most in (40, 70, 20, 16, 25))), min_size=1, max_size=4
    )
)
def test_the_build_holds_every_model_at_once(shapes):
    models = {}
    for number, (*shape, weight_bits, output_bits) in enumerate(shapes):
        words = Parameters(
            hidden_weight_bits=weight_bits, output_weight_bits=output_bits, ternary=weight_bits == 2
        )
        models[str(number)] = [random_network(words, Topology(*shape))]
    core = size_core(models)
    assert core.neurons >= sum(
        neurons * -(-outputs // core.outputs) for _, neurons, outputs, *_ in shapes
    )
    for (network,) in models.values():
        check_fits(network, core)
