// One lane's part of a column of weights: a simple dual-port memory with a registered read.
`default_nettype none

module elm_weight_memory #(
    parameter int BITS = 16,
    parameter int ROWS = 32,
    parameter int ROW_BITS = 5
) (
    input  wire                 clk_i,
    input  wire                 write_i,
    input  wire                 selected_i,
    input  wire  [ROW_BITS-1:0] write_row_i,
    input  wire  [    BITS-1:0] weight_i,
    input  wire                 read_i,
    input  wire  [ROW_BITS-1:0] read_row_i,
    output logic [    BITS-1:0] weight_o
);
  // No inference reads a row while it is written, so the order of the two does not matter.
`ifdef VERILATOR
  // Faster to simulate: no write is deferred, and the columns share no cache sets.
  logic [BITS-1:0] weights_q[2**ROW_BITS+32];
  /* verilator lint_off BLKSEQ */
  always @(posedge clk_i) if (write_i) if (selected_i) weights_q[32'(write_row_i)] = weight_i;
  /* verilator lint_on BLKSEQ */
`else
  (* no_rw_check *) logic [BITS-1:0] weights_q[ROWS];
  always @(posedge clk_i) if (write_i && selected_i) weights_q[write_row_i] <= weight_i;
`endif

  // A column that no model uses is multiplied by 0, which would leave an unknown value unknown.
  initial for (int row = 0; row < ROWS; row++) weights_q[row] = '0;

  always_ff @(posedge clk_i) if (read_i) weight_o <= weights_q[32'(read_row_i)];
endmodule

`default_nettype wire
