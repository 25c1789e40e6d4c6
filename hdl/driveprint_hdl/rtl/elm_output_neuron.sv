// Equation 1 for one output: accumulates every lane's activation times its weight.
`default_nettype none

module elm_output_neuron #(
    parameter int LANES = 1,
    parameter int ROWS = 32,
    parameter int ROW_BITS = 5,
    parameter int ACTIVATION_BITS = 10,
    parameter int WEIGHT_BITS = 10,
    parameter int TOTAL_BITS = 24,
    parameter int DEEP_PIPELINE = 0
) (
    input  wire                                     clk_i,
    input  wire         [                LANES-1:0] write_lanes_i,
    input  wire                                     column_i,
    input  wire         [             ROW_BITS-1:0] write_row_i,
    input  wire         [          WEIGHT_BITS-1:0] weight_i,
    output wire         [    LANES*WEIGHT_BITS-1:0] stored_o,  // each lane's word that was read
    input  wire                                     advance_i,
    input  wire         [             ROW_BITS-1:0] row_i,
    input  wire         [LANES*ACTIVATION_BITS-1:0] activations_i,  // in step with the weights
    input  wire                                     restart_i,  // with the first row's sum
    input  wire                                     accumulate_i,
    output logic signed [           TOTAL_BITS-1:0] total_o
);
  // No activation is the most negative word, which saves the product a bit.
  localparam int PRODUCT_BITS = ACTIVATION_BITS + WEIGHT_BITS - 1;

  wire [LANES*WEIGHT_BITS-1:0] weights;
  wire signed [PRODUCT_BITS+$clog2(LANES)-1:0] sum;
  wire signed [TOTAL_BITS-1:0] so_far = restart_i ? '0 : total_o;

  for (genvar lane = 0; lane < LANES; lane++) begin : g_lane
    elm_weight_memory #(
        .BITS(WEIGHT_BITS), .ROWS(ROWS), .ROW_BITS(ROW_BITS), .DEEP_PIPELINE(DEEP_PIPELINE)
    ) u_weights (
        .clk_i, .write_i(write_lanes_i[lane]), .selected_i(column_i), .write_row_i, .weight_i,
        .read_i(advance_i), .read_row_i(row_i), .weight_o(weights[lane*WEIGHT_BITS+:WEIGHT_BITS])
    );
  end

  elm_dot_product #(
      .TERMS(LANES), .VALUE_BITS(ACTIVATION_BITS), .WEIGHT_BITS(WEIGHT_BITS),
      .PRODUCT_BITS(PRODUCT_BITS)
  ) u_dot (
      .clk_i, .advance_i, .used_i({LANES{1'b1}}),
      .values_i(activations_i), .weights_i(weights), .sum_o(sum)
  );

  assign stored_o = column_i ? weights : '0;

  always_ff @(posedge clk_i) if (accumulate_i) total_o <= so_far + TOTAL_BITS'(sum);
endmodule

`default_nettype wire
