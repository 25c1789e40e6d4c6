// Equation 2, one neuron a cycle. The activation follows its row by 5 + clog2(INPUTS) advances.
`default_nettype none

module elm_hidden_lane #(
    parameter int INPUTS = 8,
    parameter int ROWS = 32,
    parameter int ROW_BITS = 5,
    parameter int INPUT_BITS = 10,
    parameter int WEIGHT_BITS = 10,
    parameter int PRODUCT_BITS = 20,
    parameter int BIAS_BITS = 20,
    parameter int SUM_BITS = 24,
    parameter int ACTIVATION_BITS = 10,
    parameter int TERNARY = 0
) (
    input  wire                         clk_i,
    input  wire                         write_i,
    input  wire [             INPUTS:0] write_columns_i,  // one for each input, then the bias
    input  wire [         ROW_BITS-1:0] write_row_i,
    input  wire [      WEIGHT_BITS-1:0] weight_i,
    input  wire [        BIAS_BITS-1:0] bias_i,
    input  wire                         advance_i,
    input  wire [         ROW_BITS-1:0] row_i,
    input  wire [INPUTS*INPUT_BITS-1:0] inputs_i,  // one advance after the row
    input  wire [         ROW_BITS-1:0] bias_row_i,  // 1 + clog2(INPUTS) after it
    input  wire [           INPUTS-1:0] used_i,
    input  wire [ $clog2(SUM_BITS)-1:0] shift_i,
    output wire [  ACTIVATION_BITS-1:0] activation_o
);
  wire [INPUTS-1:0] group_used;
  wire [INPUTS*WEIGHT_BITS-1:0] weights;
  wire signed [PRODUCT_BITS+$clog2(INPUTS)-1:0] dot;
  wire signed [BIAS_BITS-1:0] bias;
  wire signed [SUM_BITS-1:0] sum = SUM_BITS'(dot) + SUM_BITS'(bias);
  wire unused_within_groups = ^used_i;

  for (genvar i = 0; i < INPUTS; i++) begin : g_input
    assign group_used[i] = i < 8 || used_i[i-i%8];

    elm_weight_memory #(.BITS(WEIGHT_BITS), .ROWS(ROWS), .ROW_BITS(ROW_BITS)) u_weights (
        .clk_i, .write_i, .selected_i(write_columns_i[i]), .write_row_i, .weight_i,
        .read_i(advance_i && group_used[i]), .read_row_i(row_i),
        .weight_o(weights[i*WEIGHT_BITS+:WEIGHT_BITS])
    );
  end

  elm_weight_memory #(.BITS(BIAS_BITS), .ROWS(ROWS), .ROW_BITS(ROW_BITS)) u_biases (
      .clk_i, .write_i, .selected_i(write_columns_i[INPUTS]), .write_row_i, .weight_i(bias_i),
      .read_i(advance_i), .read_row_i(bias_row_i), .weight_o(bias)
  );

  elm_dot_product #(
      .TERMS(INPUTS), .VALUE_BITS(INPUT_BITS), .WEIGHT_BITS(WEIGHT_BITS),
      .PRODUCT_BITS(PRODUCT_BITS), .TERNARY(TERNARY)
  ) u_dot (
      .clk_i, .advance_i, .used_i(group_used),
      .values_i(inputs_i), .weights_i(weights), .sum_o(dot)
  );

  elm_sigmoid #(.SUM_BITS(SUM_BITS), .BITS(ACTIVATION_BITS)) u_sigmoid (
      .clk_i, .advance_i, .sum_i(sum), .shift_i, .activation_o
  );
endmodule

`default_nettype wire
