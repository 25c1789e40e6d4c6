// Walks through the active model's rows for each inference, with no gap between inferences,
// and follows them down the pipeline. The whole pipeline waits while a result has nowhere to go.
`default_nettype none

module elm_sequencer #(
    parameter int ROW_BITS = 5,
    parameter int DOT_STAGES = 4,  // of a hidden neuron's dot product
    parameter int LANE_STAGES = 1  // of an output's dot product over the lanes
) (
    input  wire                 clk_i,
    input  wire                 rst_ni,
    input  wire  [ROW_BITS-1:0] first_row_i,
    input  wire  [ROW_BITS-1:0] last_row_i,
    input  wire                 inputs_valid_i,
    input  wire                 inputs_last_i,
    output wire                 inputs_ready_o,
    output wire                 advance_o,
    output logic [ROW_BITS-1:0] hidden_row_o,
    output logic [ROW_BITS-1:0] bias_row_o,
    output logic [ROW_BITS-1:0] output_row_o,
    output wire                 restart_o,
    output wire                 totals_valid_o,
    output wire                 totals_last_o,
    input  wire                 totals_ready_i,
    output wire                 busy_o
);
  // How many advances after its hidden weights a row's other words are read, or summed.
  localparam int BIAS_STAGE = DOT_STAGES;
  localparam int OUTPUT_STAGE = BIAS_STAGE + 3;
  localparam int TOTAL_STAGE = OUTPUT_STAGE + 1 + LANE_STAGES;

  logic walking_q, packet_ends_q;
  // Bit n marks the row that was read n advances ago.
  logic [TOTAL_STAGE:1] first_q;
  logic [TOTAL_STAGE+1:1] final_q, last_q;

  wire starting = inputs_valid_i && !walking_q;
  wire reading = inputs_valid_i || walking_q;
  wire finishing = reading && hidden_row_o == last_row_i;
  wire [TOTAL_STAGE:0] first = {first_q, starting};

  assign busy_o = walking_q || final_q != '0;
  assign advance_o = !totals_valid_o || totals_ready_i;
  assign inputs_ready_o = advance_o && !walking_q;
  assign restart_o = first[TOTAL_STAGE];
  assign totals_valid_o = final_q[TOTAL_STAGE+1];
  assign totals_last_o = last_q[TOTAL_STAGE+1];

  always_ff @(posedge clk_i) begin
    if (advance_o) begin
      walking_q <= reading && !finishing;
      hidden_row_o <= reading && !finishing ? hidden_row_o + 1'b1 : first_row_i;
      bias_row_o <= first[BIAS_STAGE-1] ? first_row_i : bias_row_o + 1'b1;
      output_row_o <= first[OUTPUT_STAGE-1] ? first_row_i : output_row_o + 1'b1;
      if (starting) packet_ends_q <= inputs_last_i;
      first_q <= first[TOTAL_STAGE-1:0];
      final_q <= {final_q[TOTAL_STAGE:1], finishing};
      last_q <= {last_q[TOTAL_STAGE:1], starting ? inputs_last_i : packet_ends_q};
    end
    if (!rst_ni) {walking_q, first_q, final_q} <= '0;
  end
endmodule

`default_nettype wire
