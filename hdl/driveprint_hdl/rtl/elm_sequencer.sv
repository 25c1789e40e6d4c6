// Walks through the active model's rows for each inference, with no gap between inferences,
// and follows them down the pipeline. The whole pipeline waits while a result is not taken.
`default_nettype none

module elm_sequencer #(
    parameter int ROW_BITS = 5,
    parameter int HIDDEN_STAGES = 6,  // from the hidden weights' row to the output weights' row
    parameter int OUTPUT_STAGES = 2   // from there to the accumulators' input
) (
    input  wire                 clk_i,
    input  wire                 rst_ni,
    input  wire  [ROW_BITS-1:0] first_row_i,
    input  wire  [ROW_BITS-1:0] last_row_i,
    input  wire                 inputs_valid_i,
    input  wire                 inputs_last_i,
    output wire                 inputs_ready_o,
    output wire                 advance_o,
    output wire  [ROW_BITS-1:0] hidden_row_o,
    output logic [ROW_BITS-1:0] output_row_o,
    output wire                 restart_o,
    output wire                 totals_valid_o,
    output wire                 totals_last_o,
    input  wire                 totals_ready_i,
    output wire                 busy_o
);
  localparam int STAGES = HIDDEN_STAGES + OUTPUT_STAGES;

  logic walking_q, packet_ends_q;
  logic [ROW_BITS-1:0] row_q;
  // Bit n marks the row that was read n + 1 advances ago.
  logic [STAGES-1:0] first_q;
  logic [STAGES:0] final_q, last_q;

  wire starting = inputs_valid_i && !walking_q;
  wire reading = inputs_valid_i || walking_q;
  wire finishing = reading && hidden_row_o == last_row_i;

  assign busy_o = reading || final_q != '0;
  assign advance_o = busy_o && (!totals_valid_o || totals_ready_i);
  assign inputs_ready_o = advance_o && !walking_q;
  assign hidden_row_o = walking_q ? row_q : first_row_i;
  assign restart_o = first_q[STAGES-1];
  assign totals_valid_o = final_q[STAGES];
  assign totals_last_o = last_q[STAGES];

  always_ff @(posedge clk_i) begin
    if (advance_o) begin
      walking_q <= reading && !finishing;
      row_q <= hidden_row_o + 1'b1;
      output_row_o <= first_q[HIDDEN_STAGES-2] ? first_row_i : output_row_o + 1'b1;
      if (starting) packet_ends_q <= inputs_last_i;
      first_q <= {first_q[STAGES-2:0], starting};
      final_q <= {final_q[STAGES-1:0], finishing};
      last_q <= {last_q[STAGES-1:0], starting ? inputs_last_i : packet_ends_q};
    end
    if (!rst_ni) begin
      walking_q <= 1'b0;
      first_q <= '0;
      final_q <= '0;
    end
  end
endmodule

`default_nettype wire
