// Stops elaboration when the core's parameters make no sense.
`default_nettype none

module elm_parameter_checks #(
    parameter int INPUTS = 8,
    parameter int NEURONS = 32,
    parameter int OUTPUTS = 11,
    parameter int LANES = 1,
    parameter int INPUT_BITS = 10,
    parameter int HIDDEN_WEIGHT_BITS = 10,
    parameter int BIAS_BITS = 20,
    parameter int ACTIVATION_BITS = 10,
    parameter int OUTPUT_WEIGHT_BITS = 10,
    parameter int TERNARY = 0,
    parameter int INPUTS_PER_BEAT = 1,
    parameter int OUTPUTS_PER_BEAT = 1,
    parameter int WIDE_INPUTS = 0,
    parameter int TERNARY_PER_WORD = 1,
    parameter int DEEP_PIPELINE = 0,
    parameter int READBACK = 0
);
  function automatic logic between(input int value, input int least, input int most);
    between = least <= value && value <= most;
  endfunction

  function automatic logic power_of_two(input int value, input int most);
    power_of_two = between(value, 1, most) && (value & (value - 1)) == 0;
  endfunction

  if (!between(INPUTS, 1, 256) || !between(OUTPUTS, 1, 256)) begin : g_ports
    $error("INPUTS and OUTPUTS must be from 1 to 256");
  end
  if (!power_of_two(LANES, 64)) begin : g_lanes
    $error("LANES must be a power of two, at most 64");
  end else if (!between(NEURONS, 2 * LANES, 32768) || NEURONS % LANES != 0) begin : g_neurons
    $error("NEURONS must be a multiple of LANES, from twice LANES to 32768");
  end
  if (!between(INPUT_BITS, 2, 16) || !between(HIDDEN_WEIGHT_BITS, 2, 16)) begin : g_hidden_words
    $error("INPUT_BITS and HIDDEN_WEIGHT_BITS must be from 2 to 16");
  end
  if (!between(ACTIVATION_BITS, 4, 12)) begin : g_activations
    $error("ACTIVATION_BITS must be from 4 to 12");
  end
  if (!between(BIAS_BITS, ACTIVATION_BITS, 32)) begin : g_biases
    $error("BIAS_BITS must be from ACTIVATION_BITS to 32");
  end
  if (!between(OUTPUT_WEIGHT_BITS, 2, 25)) begin : g_output_weights
    $error("OUTPUT_WEIGHT_BITS must be from 2 to 25");
  end
  if (TERNARY != 0 && (TERNARY != 1 || (WIDE_INPUTS == 0 && HIDDEN_WEIGHT_BITS != 2)))
  begin : g_ternary
    $error("TERNARY must be 0, or 1 with HIDDEN_WEIGHT_BITS = 2 or with WIDE_INPUTS");
  end
  if (!power_of_two(INPUTS_PER_BEAT, 64) || !power_of_two(OUTPUTS_PER_BEAT, 16)) begin : g_beats
    $error("INPUTS_PER_BEAT and OUTPUTS_PER_BEAT must be powers of two, at most 64 and 16");
  end
  if (!between(DEEP_PIPELINE, 0, 1) || !between(READBACK, 0, DEEP_PIPELINE)) begin : g_pipeline
    $error("DEEP_PIPELINE and READBACK must be 0 or 1, and READBACK needs DEEP_PIPELINE");
  end
  if (!between(WIDE_INPUTS, 0, TERNARY * DEEP_PIPELINE * (INPUTS - 1))) begin : g_wide_inputs
    $error("WIDE_INPUTS must be fewer than INPUTS, and need TERNARY and DEEP_PIPELINE");
  end
  if (!between(TERNARY_PER_WORD, 1, 16)) begin : g_ternary_words
    $error("TERNARY_PER_WORD must be from 1 to 16");
  end
endmodule

`default_nettype wire
