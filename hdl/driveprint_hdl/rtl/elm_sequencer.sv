// Walks through the active model's rows for each inference, with no gap between inferences,
// and follows them down the pipeline. A result may have nowhere to go. The short pipeline then
// stalls as a whole. The deep one never stalls: it starts only what it will have room for.
`default_nettype none

module elm_sequencer #(
    parameter int ROW_BITS = 5,
    parameter int DOT_STAGES = 4,  // of a hidden neuron's dot product
    parameter int LANE_STAGES = 1,  // of an output's dot product over the lanes
    parameter int DEEP_PIPELINE = 0
) (
    input  wire                 clk_i,
    input  wire                 rst_ni,
    input  wire  [ROW_BITS-1:0] first_row_i,
    input  wire  [ROW_BITS-1:0] last_row_i,
    input  wire                 reading_back_i,  // every memory reads the first row
    input  wire                 inputs_valid_i,
    input  wire                 inputs_last_i,
    output wire                 inputs_ready_o,
    output wire                 advance_o,
    output logic [ROW_BITS-1:0] hidden_row_o,
    output logic [ROW_BITS-1:0] bias_row_o,
    output logic [ROW_BITS-1:0] output_row_o,
    output wire                 restart_o,
    output wire                 accumulate_o,
    output wire                 totals_valid_o,
    output wire                 totals_last_o,
    input  wire                 totals_ready_i,
    output wire                 busy_o
);
  // How many advances after its hidden weights a row's other words are read, or summed.
  localparam int BIAS_STAGE = DOT_STAGES;
  localparam int OUTPUT_STAGE = BIAS_STAGE + 3 + 3 * DEEP_PIPELINE;
  localparam int TOTAL_STAGE = OUTPUT_STAGE + 1 + DEEP_PIPELINE + LANE_STAGES;

  logic walking_q, packet_ends_q;
  // Bit n marks the row that was read n advances ago.
  logic [TOTAL_STAGE:1] first_q;
  logic [TOTAL_STAGE+1:1] final_q, last_q;

  wire has_room;
  wire starting = inputs_valid_i && has_room && !walking_q;
  wire reading = starting || walking_q;
  wire finishing = reading && hidden_row_o == last_row_i;
  wire [TOTAL_STAGE:0] first = {first_q, starting};
  wire totals_wait = totals_valid_o && !totals_ready_i;

  assign busy_o = walking_q || final_q != '0;
  assign inputs_ready_o = advance_o && has_room && !walking_q;
  assign restart_o = first[TOTAL_STAGE];
  assign totals_valid_o = final_q[TOTAL_STAGE+1];
  assign totals_last_o = last_q[TOTAL_STAGE+1];

  if (DEEP_PIPELINE != 0) begin : g_never_stalls
    // There is room for two results: one in elm_results, and one in the accumulators.
    logic [1:0] under_way_q;
    logic accumulating_q;

    assign advance_o = 1'b1;
    assign has_room = under_way_q == 2'd0 || (under_way_q == 2'd1 && totals_ready_i);
    assign accumulate_o = accumulating_q;

    always_ff @(posedge clk_i) begin
      under_way_q <= under_way_q + 2'(starting) - 2'(totals_valid_o && totals_ready_i);
      accumulating_q <= first[TOTAL_STAGE-1] || (accumulating_q && !final_q[TOTAL_STAGE]);
      if (!rst_ni) {under_way_q, accumulating_q} <= '0;
    end
  end else begin : g_stalls
    assign advance_o = !totals_wait;
    assign has_room = 1'b1;
    assign accumulate_o = advance_o;
  end

  always_ff @(posedge clk_i) begin
    if (advance_o) begin
      walking_q <= reading && !finishing;
      hidden_row_o <= reading && !finishing ? hidden_row_o + 1'b1 : first_row_i;
      bias_row_o <= first[BIAS_STAGE-1] || reading_back_i ? first_row_i : bias_row_o + 1'b1;
      output_row_o <= first[OUTPUT_STAGE-1] || reading_back_i ? first_row_i : output_row_o + 1'b1;
      if (starting) packet_ends_q <= inputs_last_i;
      first_q <= first[TOTAL_STAGE-1:0];
      final_q[TOTAL_STAGE:1] <= {final_q[TOTAL_STAGE-1:1], finishing};
      last_q[TOTAL_STAGE:1] <= {last_q[TOTAL_STAGE-1:1], starting ? inputs_last_i : packet_ends_q};
    end
    if (!totals_wait)
      {final_q[TOTAL_STAGE+1], last_q[TOTAL_STAGE+1]} <= {final_q[TOTAL_STAGE], last_q[TOTAL_STAGE]};
    if (!rst_ni) {walking_q, first_q, final_q} <= '0;
  end
endmodule

`default_nettype wire
