from dataclasses import replace

import pytest

from driveprint_hdl import lint
from driveprint_hdl.parameters import Parameters

pytestmark = pytest.mark.usefixtures("tools")

CORE = Parameters(inputs=2, neurons=8, outputs=2)


def test_good_parameters_give_no_warning():
    assert lint.warnings(CORE) == ""


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"outputs": 257}, "INPUTS and OUTPUTS must be from 1 to 256"),
        ({"lanes": 3, "neurons": 9}, "LANES must be a power of two"),
        ({"neurons": 7}, "NEURONS must be a multiple of LANES"),
        ({"hidden_weight_bits": 17}, "INPUT_BITS and HIDDEN_WEIGHT_BITS must be from 2 to 16"),
        ({"activation_bits": 13}, "ACTIVATION_BITS must be from 4 to 12"),
        ({"bias_bits": 8}, "BIAS_BITS must be from ACTIVATION_BITS to 32"),
        ({"output_weight_bits": 26}, "OUTPUT_WEIGHT_BITS must be from 2 to 25"),
        ({"ternary": True}, "TERNARY must be 0, or 1 with HIDDEN_WEIGHT_BITS = 2"),
        ({"readback": True}, "READBACK needs DEEP_PIPELINE"),
        ({"wide_inputs": 1}, "WIDE_INPUTS must be fewer than INPUTS, and need TERNARY"),
        ({"ternary_per_word": 17}, "TERNARY_PER_WORD must be from 1 to 16"),
        ({"inputs_per_beat": 3}, "must be powers of two"),
    ],
)
def test_bad_parameters_stop_elaboration_with_a_message(change, message):
    assert message in lint.warnings(replace(CORE, **change))
