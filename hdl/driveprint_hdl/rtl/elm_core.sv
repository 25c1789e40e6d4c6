// An extreme learning machine that evaluates LANES hidden neurons a cycle.
// A row of the weight memories holds one neuron for each lane, and a model is a range of rows.
`default_nettype none

module elm_core #(
    parameter int INPUTS = 8,
    parameter int NEURONS = 32,  // shared by all resident models
    parameter int OUTPUTS = 11,
    parameter int LANES = 1,
    parameter int INPUT_BITS = 10,
    parameter int HIDDEN_WEIGHT_BITS = 10,
    parameter int BIAS_BITS = 20,
    parameter int ACTIVATION_BITS = 10,
    parameter int OUTPUT_WEIGHT_BITS = 10,
    parameter int TERNARY = 0,  // hidden weights of -1, 0 and 1 need no multipliers
    parameter int INPUTS_PER_BEAT = 1,
    parameter int OUTPUTS_PER_BEAT = 1,
    parameter int WIDE_INPUTS = 0,  // with TERNARY, so many inputs keep their multipliers
    parameter int TERNARY_PER_WORD = 1,  // ternary weights that share a word of memory
    parameter int DEEP_PIPELINE = 0,  // four more stages, and no stall signal
    parameter int READBACK = 0,  // the host can read the weights
    localparam int TOTAL_BITS = ACTIVATION_BITS + OUTPUT_WEIGHT_BITS - 1 + $clog2(NEURONS),
    localparam int WORD_BITS = TOTAL_BITS > 32 ? 64 : 32
) (
    input  wire                                  clk_i,
    input  wire                                  rst_ni,
    output wire                                  interrupt_o,
    input  wire [                          11:0] s_axil_awaddr,
    input  wire                                  s_axil_awvalid,
    output wire                                  s_axil_awready,
    input  wire [                          31:0] s_axil_wdata,
    input  wire [                           3:0] s_axil_wstrb,
    input  wire                                  s_axil_wvalid,
    output wire                                  s_axil_wready,
    output wire [                           1:0] s_axil_bresp,
    output wire                                  s_axil_bvalid,
    input  wire                                  s_axil_bready,
    input  wire [                          11:0] s_axil_araddr,
    input  wire                                  s_axil_arvalid,
    output wire                                  s_axil_arready,
    output wire [                          31:0] s_axil_rdata,
    output wire [                           1:0] s_axil_rresp,
    output wire                                  s_axil_rvalid,
    input  wire                                  s_axil_rready,
    input  wire [        16*INPUTS_PER_BEAT-1:0] s_axis_tdata,
    input  wire                                  s_axis_tlast,
    input  wire                                  s_axis_tvalid,
    output wire                                  s_axis_tready,
    output wire [WORD_BITS*OUTPUTS_PER_BEAT-1:0] m_axis_tdata,
    output wire                                  m_axis_tlast,
    output wire                                  m_axis_tvalid,
    input  wire                                  m_axis_tready
);
  function automatic int index_bits(input int count);
    index_bits = count > 1 ? $clog2(count) : 1;
  endfunction

  localparam int ROWS = NEURONS / LANES;
  localparam int COLUMNS = INPUTS + 1 + OUTPUTS;
  localparam int ROW_BITS = index_bits(ROWS);
  localparam int INPUT_INDEX_BITS = index_bits(INPUTS);
  localparam int OUTPUT_INDEX_BITS = index_bits(OUTPUTS);
  localparam int MULTIPLIED_INPUTS = TERNARY != 0 ? WIDE_INPUTS : INPUTS;
  localparam int PRODUCT_BITS = INPUT_BITS + (MULTIPLIED_INPUTS == 0 ? 1 : HIDDEN_WEIGHT_BITS);
  localparam int DOT_BITS = PRODUCT_BITS + $clog2(INPUTS);
  localparam int SUM_BITS = (DOT_BITS > BIAS_BITS ? DOT_BITS : BIAS_BITS) + 1;

  elm_parameter_checks #(
      .INPUTS(INPUTS), .NEURONS(NEURONS), .OUTPUTS(OUTPUTS), .LANES(LANES),
      .INPUT_BITS(INPUT_BITS), .HIDDEN_WEIGHT_BITS(HIDDEN_WEIGHT_BITS), .BIAS_BITS(BIAS_BITS),
      .ACTIVATION_BITS(ACTIVATION_BITS), .OUTPUT_WEIGHT_BITS(OUTPUT_WEIGHT_BITS), .TERNARY(TERNARY),
      .INPUTS_PER_BEAT(INPUTS_PER_BEAT), .OUTPUTS_PER_BEAT(OUTPUTS_PER_BEAT),
      .WIDE_INPUTS(WIDE_INPUTS), .TERNARY_PER_WORD(TERNARY_PER_WORD),
      .DEEP_PIPELINE(DEEP_PIPELINE), .READBACK(READBACK)
  ) u_checks ();

  // The active model.
  wire running, switching, classify, by_registers;
  wire [ROW_BITS-1:0] first_row, last_row;
  wire [INPUT_INDEX_BITS-1:0] last_input;
  wire [OUTPUT_INDEX_BITS-1:0] last_output;
  wire [INPUTS-1:0] inputs_used;
  wire [OUTPUTS-1:0] outputs_used;
  wire [$clog2(SUM_BITS)-1:0] shift;

  // What the processor writes and reads.
  wire [31:0] written;
  wire [LANES-1:0] write_lanes, selected_lane;
  wire [COLUMNS-1:0] columns;
  wire [ROW_BITS-1:0] write_row;
  wire [INPUT_INDEX_BITS-1:0] input_index;
  wire [OUTPUT_INDEX_BITS-1:0] output_index;
  wire signed [WORD_BITS-1:0] output_word;
  wire input_write, release_result, output_readable, result_held, switched, done, short_packet;
  wire [elm_map::EVENT_BITS-1:0] events, interrupts;
  wire [LANES*32-1:0] hidden_words;
  wire [OUTPUTS*LANES*OUTPUT_WEIGHT_BITS-1:0] output_words;
  wire [31:0] stored;
  wire stored_valid;

  // The pipeline.
  wire gathering, computing, holding, advance, restart, accumulate;
  wire inputs_full, inputs_valid, inputs_last, inputs_ready, totals_valid, totals_last;
  wire [ROW_BITS-1:0] hidden_row, bias_row, output_row;
  wire [INPUTS*INPUT_BITS-1:0] inputs;
  wire [LANES*ACTIVATION_BITS-1:0] activations;
  wire [OUTPUTS*WORD_BITS-1:0] totals;

  wire busy = gathering || computing || holding;
  // In the short pipeline, what the active model does not use stands still, which saves power.
  // The deep one does without those enables, each of which has hundreds of loads.
  wire [INPUTS-1:0] inputs_enabled = DEEP_PIPELINE != 0 ? '1 : inputs_used;
  wire [OUTPUTS-1:0] outputs_enabled = DEEP_PIPELINE != 0 ? '1 : outputs_used;

  assign s_axil_awready = s_axil_wready;

  elm_register_writes #(
      .INPUTS(INPUTS), .ROWS(ROWS), .OUTPUTS(OUTPUTS), .LANES(LANES), .SHIFTS(SUM_BITS),
      .ROW_BITS(ROW_BITS), .INPUT_INDEX_BITS(INPUT_INDEX_BITS),
      .OUTPUT_INDEX_BITS(OUTPUT_INDEX_BITS), .READBACK(READBACK)
  ) u_writes (
      .clk_i, .rst_ni,
      .awaddr_i(s_axil_awaddr), .awvalid_i(s_axil_awvalid), .wdata_i(s_axil_wdata),
      .wstrb_i(s_axil_wstrb), .wvalid_i(s_axil_wvalid), .wready_o(s_axil_wready),
      .bresp_o(s_axil_bresp), .bvalid_o(s_axil_bvalid), .bready_i(s_axil_bready),
      .busy_i(busy), .inputs_full_i(inputs_full), .result_held_i(result_held),
      .done_i(done), .short_packet_i(short_packet),
      .events_o(events), .interrupts_o(interrupts), .interrupt_o,
      .running_o(running), .switching_o(switching), .switched_o(switched),
      .first_row_o(first_row), .last_row_o(last_row), .last_input_o(last_input),
      .last_output_o(last_output), .inputs_used_o(inputs_used), .outputs_used_o(outputs_used),
      .shift_o(shift), .classify_o(classify),
      .by_registers_o(by_registers), .data_o(written), .lanes_o(write_lanes),
      .columns_o(columns), .selected_lane_o(selected_lane), .row_o(write_row),
      .input_write_o(input_write), .input_index_o(input_index), .release_o(release_result)
  );

  elm_register_reads #(
      .INPUTS(INPUTS), .NEURONS(NEURONS), .OUTPUTS(OUTPUTS), .LANES(LANES),
      .INPUT_BITS(INPUT_BITS), .HIDDEN_WEIGHT_BITS(HIDDEN_WEIGHT_BITS), .BIAS_BITS(BIAS_BITS),
      .ACTIVATION_BITS(ACTIVATION_BITS), .OUTPUT_WEIGHT_BITS(OUTPUT_WEIGHT_BITS), .TERNARY(TERNARY),
      .INPUTS_PER_BEAT(INPUTS_PER_BEAT), .OUTPUTS_PER_BEAT(OUTPUTS_PER_BEAT),
      .WIDE_INPUTS(WIDE_INPUTS), .TERNARY_PER_WORD(TERNARY_PER_WORD),
      .DEEP_PIPELINE(DEEP_PIPELINE), .READBACK(READBACK),
      .INDEX_BITS(OUTPUT_INDEX_BITS)
  ) u_reads (
      .clk_i, .rst_ni,
      .araddr_i(s_axil_araddr), .arvalid_i(s_axil_arvalid), .arready_o(s_axil_arready),
      .rdata_o(s_axil_rdata), .rresp_o(s_axil_rresp), .rvalid_o(s_axil_rvalid),
      .rready_i(s_axil_rready), .running_i(running), .switching_i(switching), .busy_i(busy),
      .result_held_i(result_held), .events_i(events), .interrupts_i(interrupts),
      .output_index_o(output_index), .output_i(64'(output_word)),
      .output_readable_i(output_readable), .stored_i(stored), .stored_valid_i(stored_valid)
  );

  elm_readback #(.OUTPUTS(OUTPUTS), .LANES(LANES), .WEIGHT_BITS(OUTPUT_WEIGHT_BITS)) u_readback (
      .clk_i, .moving_i(s_axil_wready || switched), .lane_i(selected_lane),
      .hidden_words_i(hidden_words), .output_words_i(output_words), .word_o(stored),
      .valid_o(stored_valid)
  );

  elm_inputs #(
      .INPUTS(INPUTS), .PER_BEAT(INPUTS_PER_BEAT), .BITS(INPUT_BITS), .INDEX_BITS(INPUT_INDEX_BITS),
      .DEEP_PIPELINE(DEEP_PIPELINE)
  ) u_inputs (
      .clk_i, .rst_ni, .last_input_i(last_input), .used_i(inputs_used),
      .streaming_i(running && !by_registers),
      .switching_i(switching), .clear_i(switched),
      .tdata_i(s_axis_tdata), .tlast_i(s_axis_tlast), .tvalid_i(s_axis_tvalid),
      .tready_o(s_axis_tready), .write_i(input_write), .index_i(input_index),
      .word_i(written[INPUT_BITS-1:0]), .full_o(inputs_full), .valid_o(inputs_valid),
      .last_o(inputs_last), .ready_i(inputs_ready), .inputs_o(inputs), .busy_o(gathering),
      .short_packet_o(short_packet)
  );

  elm_sequencer #(
      .ROW_BITS(ROW_BITS), .DOT_STAGES(1 + $clog2(INPUTS)), .LANE_STAGES(1 + $clog2(LANES)),
      .DEEP_PIPELINE(DEEP_PIPELINE)
  ) u_sequencer (
      .clk_i, .rst_ni, .first_row_i(first_row), .last_row_i(last_row),
      .reading_back_i(READBACK != 0 && !running), .accumulate_o(accumulate),
      .inputs_valid_i(inputs_valid), .inputs_last_i(inputs_last), .inputs_ready_o(inputs_ready),
      .advance_o(advance), .hidden_row_o(hidden_row), .bias_row_o(bias_row),
      .output_row_o(output_row), .restart_o(restart), .totals_valid_o(totals_valid),
      .totals_last_o(totals_last), .totals_ready_i(!holding), .busy_o(computing)
  );

  for (genvar lane = 0; lane < LANES; lane++) begin : g_lane
    elm_hidden_lane #(
        .INPUTS(INPUTS), .WIDE_INPUTS(MULTIPLIED_INPUTS), .TERNARY_PER_WORD(TERNARY_PER_WORD),
        .ROWS(ROWS), .ROW_BITS(ROW_BITS), .INPUT_BITS(INPUT_BITS), .WEIGHT_BITS(HIDDEN_WEIGHT_BITS),
        .BIAS_BITS(BIAS_BITS), .SUM_BITS(SUM_BITS), .ACTIVATION_BITS(ACTIVATION_BITS),
        .DEEP_PIPELINE(DEEP_PIPELINE)
    ) u_lane (
        .clk_i, .write_i(write_lanes[lane]), .columns_i(columns[INPUTS:0]), .write_row_i(write_row),
        .word_i(written), .stored_o(hidden_words[32*lane+:32]), .advance_i(advance),
        .row_i(hidden_row), .bias_row_i(bias_row), .inputs_i(inputs), .used_i(inputs_enabled),
        .shift_i(shift),
        .activation_o(activations[lane*ACTIVATION_BITS+:ACTIVATION_BITS])
    );
  end

  for (genvar i = 0; i < OUTPUTS; i++) begin : g_output
    wire signed [TOTAL_BITS-1:0] total;

    elm_output_neuron #(
        .LANES(LANES), .ROWS(ROWS), .ROW_BITS(ROW_BITS), .ACTIVATION_BITS(ACTIVATION_BITS),
        .WEIGHT_BITS(OUTPUT_WEIGHT_BITS), .TOTAL_BITS(TOTAL_BITS), .DEEP_PIPELINE(DEEP_PIPELINE)
    ) u_neuron (
        .clk_i, .write_lanes_i(write_lanes), .column_i(columns[INPUTS+1+i]),
        .write_row_i(write_row), .weight_i(written[OUTPUT_WEIGHT_BITS-1:0]),
        .stored_o(output_words[i*LANES*OUTPUT_WEIGHT_BITS+:LANES*OUTPUT_WEIGHT_BITS]),
        .advance_i(advance && outputs_enabled[i]), .accumulate_i(accumulate && outputs_enabled[i]),
        .row_i(output_row), .activations_i(activations), .restart_i(restart), .total_o(total)
    );
    assign totals[i*WORD_BITS+:WORD_BITS] = WORD_BITS'(total);
  end

  elm_results #(
      .OUTPUTS(OUTPUTS), .PER_BEAT(OUTPUTS_PER_BEAT), .TOTAL_BITS(TOTAL_BITS),
      .WORD_BITS(WORD_BITS), .INDEX_BITS(OUTPUT_INDEX_BITS)
  ) u_results (
      .clk_i, .rst_ni, .last_output_i(last_output), .used_i(outputs_used), .classify_i(classify),
      .by_registers_i(by_registers), .totals_i(totals), .last_i(totals_last),
      .valid_i(totals_valid), .full_o(holding), .tdata_o(m_axis_tdata), .tlast_o(m_axis_tlast),
      .tvalid_o(m_axis_tvalid), .tready_i(m_axis_tready), .held_o(result_held),
      .index_i(output_index), .word_o(output_word), .readable_o(output_readable),
      .release_i(release_result), .done_o(done)
  );

`ifdef FORMAL
  // Updates are atomic: while there is work, neither the model nor its weights can change.
  always @(posedge clk_i)
    if (rst_ni) begin
      if (busy) assert (running);
      if (running && write_lanes != '0) assert (write_row < first_row || write_row > last_row);
      if (busy && $past(rst_ni))
        assert ($stable({first_row, last_row, last_input, last_output, shift, classify}));
    end
`endif
endmodule

`default_nettype wire
