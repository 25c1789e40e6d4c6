// One column of weights: a simple dual-port memory with a registered read.
`default_nettype none

module elm_weight_memory #(
    parameter int BITS = 16,
    parameter int ROW_BITS = 5
) (
    input  wire                 clk_i,
    input  wire                 write_i,
    input  wire  [ROW_BITS-1:0] write_row_i,
    input  wire  [    BITS-1:0] weight_i,
    input  wire                 read_i,
    input  wire  [ROW_BITS-1:0] read_row_i,
    output logic [    BITS-1:0] weight_o
);
  logic [BITS-1:0] weights_q[2**ROW_BITS];

  always_ff @(posedge clk_i) if (write_i) weights_q[write_row_i] <= weight_i;
  always_ff @(posedge clk_i) if (read_i) weight_o <= weights_q[read_row_i];
endmodule

`default_nettype wire
