// Equation 2, one neuron a cycle. The activation follows its row by 4 + clog2(INPUTS) advances.
`default_nettype none

module elm_hidden_lane #(
    parameter int INPUTS = 8,
    parameter int ROW_BITS = 5,
    parameter int INPUT_BITS = 10,
    parameter int WEIGHT_BITS = 10,
    parameter int BIAS_BITS = 20,
    parameter int SUM_BITS = 24,
    parameter int ACTIVATION_BITS = 10,
    parameter int TERNARY = 0
) (
    input  wire                         clk_i,
    input  wire [             INPUTS:0] write_i,  // a bit for each input's column, then the bias
    input  wire [         ROW_BITS-1:0] write_row_i,
    input  wire [      WEIGHT_BITS-1:0] weight_i,
    input  wire [        BIAS_BITS-1:0] bias_i,
    input  wire                         advance_i,
    input  wire [         ROW_BITS-1:0] row_i,
    input  wire [INPUTS*INPUT_BITS-1:0] inputs_i,  // one advance after the row
    input  wire [ $clog2(SUM_BITS)-1:0] shift_i,
    output wire [  ACTIVATION_BITS-1:0] activation_o
);
  localparam int TERM_BITS = SUM_BITS - $clog2(INPUTS);

  wire [INPUTS*WEIGHT_BITS-1:0] weights;
  wire signed [BIAS_BITS-1:0] bias;
  wire signed [TERM_BITS-1:0] offset = TERM_BITS'(bias);
  wire [SUM_BITS-1:0] sum;

  for (genvar i = 0; i < INPUTS; i++) begin : g_input
    elm_weight_memory #(.BITS(WEIGHT_BITS), .ROW_BITS(ROW_BITS)) u_weights (
        .clk_i, .write_i(write_i[i]), .write_row_i, .weight_i,
        .read_i(advance_i), .read_row_i(row_i), .weight_o(weights[i*WEIGHT_BITS+:WEIGHT_BITS])
    );
  end

  elm_weight_memory #(.BITS(BIAS_BITS), .ROW_BITS(ROW_BITS)) u_biases (
      .clk_i, .write_i(write_i[INPUTS]), .write_row_i, .weight_i(bias_i),
      .read_i(advance_i), .read_row_i(row_i), .weight_o(bias)
  );

  elm_dot_product #(
      .TERMS(INPUTS), .VALUE_BITS(INPUT_BITS), .WEIGHT_BITS(WEIGHT_BITS),
      .TERNARY(TERNARY), .TERM_BITS(TERM_BITS)
  ) u_sum (
      .clk_i, .advance_i, .values_i(inputs_i), .weights_i(weights), .offset_i(offset), .sum_o(sum)
  );

  elm_sigmoid #(.SUM_BITS(SUM_BITS), .BITS(ACTIVATION_BITS)) u_sigmoid (
      .clk_i, .advance_i, .sum_i(sum), .shift_i, .activation_o
  );
endmodule

`default_nettype wire
