// Equation 1 for one output: accumulates every lane's activation times its weight.
`default_nettype none

module elm_output_neuron #(
    parameter int LANES = 1,
    parameter int ROW_BITS = 5,
    parameter int ACTIVATION_BITS = 10,
    parameter int WEIGHT_BITS = 10,
    parameter int TOTAL_BITS = 25
) (
    input  wire                              clk_i,
    input  wire  [                LANES-1:0] write_i,
    input  wire  [             ROW_BITS-1:0] write_row_i,
    input  wire  [          WEIGHT_BITS-1:0] weight_i,
    input  wire                              advance_i,
    input  wire  [             ROW_BITS-1:0] row_i,
    input  wire  [LANES*ACTIVATION_BITS-1:0] activations_i,  // one advance after the row
    input  wire                              restart_i,  // 2 + clog2(LANES) after the first row
    output logic [           TOTAL_BITS-1:0] total_o
);
  localparam int TERM_BITS = ACTIVATION_BITS + WEIGHT_BITS;

  wire [LANES*WEIGHT_BITS-1:0] weights;
  wire signed [TERM_BITS+$clog2(LANES)-1:0] sum;
  wire signed [TOTAL_BITS-1:0] addend = TOTAL_BITS'(sum);

  for (genvar lane = 0; lane < LANES; lane++) begin : g_lane
    elm_weight_memory #(.BITS(WEIGHT_BITS), .ROW_BITS(ROW_BITS)) u_weights (
        .clk_i, .write_i(write_i[lane]), .write_row_i, .weight_i,
        .read_i(advance_i), .read_row_i(row_i), .weight_o(weights[lane*WEIGHT_BITS+:WEIGHT_BITS])
    );
  end

  elm_dot_product #(
      .TERMS(LANES), .VALUE_BITS(ACTIVATION_BITS), .WEIGHT_BITS(WEIGHT_BITS), .TERM_BITS(TERM_BITS)
  ) u_sum (
      .clk_i, .advance_i, .values_i(activations_i), .weights_i(weights),
      .offset_i(TERM_BITS'(0)), .sum_o(sum)
  );

  always_ff @(posedge clk_i) if (advance_i) total_o <= (restart_i ? '0 : total_o) + addend;
endmodule

`default_nettype wire
