// One lane's part of a column of weights: a simple dual-port memory with a registered read.
// The deep pipeline adds a second register, in the form of a block RAM's own output register.
`default_nettype none

// Rows that nothing can address. They space the memories apart in a simulator's processor cache.
`ifndef ELM_SPARE_ROWS
`define ELM_SPARE_ROWS 0
`endif

module elm_weight_memory #(
    parameter int BITS = 16,
    parameter int ROWS = 32,
    parameter int ROW_BITS = 5,
    parameter int DEEP_PIPELINE = 0
) (
    input  wire                clk_i,
    input  wire                write_i,
    input  wire                selected_i,
    input  wire [ROW_BITS-1:0] write_row_i,
    input  wire [    BITS-1:0] weight_i,
    input  wire                read_i,
    input  wire [ROW_BITS-1:0] read_row_i,
    output wire [    BITS-1:0] weight_o
);
  // No inference reads a row while it is written, so the order of the two does not matter.
  (* no_rw_check *) logic [BITS-1:0] weights_q[ROWS+`ELM_SPARE_ROWS];
  logic [BITS-1:0] read_q;

  // A column that no model uses is multiplied by 0, which would leave an unknown value unknown.
  initial for (int row = 0; row < ROWS; row++) weights_q[row] = '0;

  // Only this process uses the array, and it reads first, so the blocking write races with nothing.
  // A simulator would check every column for a deferred write in every cycle, at half the speed.
  always @(posedge clk_i) begin
    if (read_i) read_q <= weights_q[32'(read_row_i)];
    /* verilator lint_off BLKSEQ */
    if (write_i) if (selected_i) weights_q[32'(write_row_i)] = weight_i;
    /* verilator lint_on BLKSEQ */
  end

  elm_delay #(.BITS(BITS), .STAGES(DEEP_PIPELINE)) u_output_register (
      .clk_i, .value_i(read_q), .value_o(weight_o)
  );
endmodule

`default_nettype wire
