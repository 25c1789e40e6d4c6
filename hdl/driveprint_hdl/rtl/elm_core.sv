// An extreme learning machine that evaluates LANES hidden neurons a cycle.
// A row of the weight memories holds one neuron for each lane, and a model is a range of rows.
`default_nettype none

module elm_core #(
    parameter int INPUTS = 8,
    parameter int NEURONS = 32,
    parameter int OUTPUTS = 11,
    parameter int LANES = 1,
    parameter int INPUT_BITS = 10,
    parameter int HIDDEN_WEIGHT_BITS = 10,
    parameter int BIAS_BITS = 20,
    parameter int ACTIVATION_BITS = 10,
    parameter int OUTPUT_WEIGHT_BITS = 10,
    parameter int TERNARY = 0
) (
    input  wire        clk_i,
    input  wire        rst_ni,
    input  wire [ 7:0] s_axil_awaddr,
    input  wire        s_axil_awvalid,
    output wire        s_axil_awready,
    input  wire [31:0] s_axil_wdata,
    input  wire [ 3:0] s_axil_wstrb,
    input  wire        s_axil_wvalid,
    output wire        s_axil_wready,
    output wire [ 1:0] s_axil_bresp,
    output wire        s_axil_bvalid,
    input  wire        s_axil_bready,
    input  wire [ 7:0] s_axil_araddr,
    input  wire        s_axil_arvalid,
    output wire        s_axil_arready,
    output wire [31:0] s_axil_rdata,
    output wire [ 1:0] s_axil_rresp,
    output wire        s_axil_rvalid,
    input  wire        s_axil_rready,
    input  wire [15:0] s_axis_tdata,
    input  wire        s_axis_tlast,
    input  wire        s_axis_tvalid,
    output wire        s_axis_tready,
    output wire [63:0] m_axis_tdata,
    output wire        m_axis_tlast,
    output wire        m_axis_tvalid,
    input  wire        m_axis_tready
);
  localparam int NEURON_BITS = $clog2(NEURONS);
  localparam int LANE_BITS = $clog2(LANES);
  localparam int ROW_BITS = NEURON_BITS - LANE_BITS;
  localparam int COLUMNS = INPUTS + 1 + OUTPUTS;
  localparam int COLUMN_BITS = $clog2(COLUMNS + 1);
  localparam int INPUT_INDEX_BITS = INPUTS > 1 ? $clog2(INPUTS) : 1;
  localparam int OUTPUT_INDEX_BITS = OUTPUTS > 1 ? $clog2(OUTPUTS) : 1;
  localparam int PRODUCT_BITS = INPUT_BITS + HIDDEN_WEIGHT_BITS;
  localparam int TERM_BITS = (PRODUCT_BITS > BIAS_BITS ? PRODUCT_BITS : BIAS_BITS) + 1;
  localparam int SUM_BITS = TERM_BITS + $clog2(INPUTS);
  localparam int TOTAL_BITS = ACTIVATION_BITS + OUTPUT_WEIGHT_BITS + NEURON_BITS;

  if (2 ** LANE_BITS != LANES || 2 ** NEURON_BITS != NEURONS || ROW_BITS < 1) begin : g_bad_lanes
    $error("LANES and NEURONS must be powers of two, with fewer lanes than neurons");
  end
  if (INPUT_BITS > 16 || HIDDEN_WEIGHT_BITS > 32 || BIAS_BITS > 32 || OUTPUT_WEIGHT_BITS > 32
      || TOTAL_BITS > 64) begin : g_bad_words
    $error("The buses carry inputs of 16 bits, weights of 32 and outputs of 64 at most");
  end
  if (TERNARY != 0 && HIDDEN_WEIGHT_BITS != 2) begin : g_bad_ternary
    $error("TERNARY needs HIDDEN_WEIGHT_BITS = 2");
  end

  wire [ROW_BITS-1:0] first_row, last_row, hidden_row, output_row;
  wire [INPUT_INDEX_BITS-1:0] last_input;
  wire [OUTPUT_INDEX_BITS-1:0] last_output;
  wire [$clog2(SUM_BITS)-1:0] shift;
  wire [NEURON_BITS-1:0] neuron;
  wire [COLUMN_BITS-1:0] column;
  wire [31:0] weight;
  wire weight_write, switching, gathering, computing, advance, restart;
  wire inputs_valid, inputs_last, inputs_ready, totals_valid, totals_last, totals_ready;
  wire [INPUTS*INPUT_BITS-1:0] inputs;
  wire [LANES*ACTIVATION_BITS-1:0] activations;
  wire [OUTPUTS*TOTAL_BITS-1:0] totals;
  wire signed [TOTAL_BITS-1:0] total;

  wire [ROW_BITS-1:0] write_row = neuron[NEURON_BITS-1:LANE_BITS];
  wire [LANES-1:0] write_lanes = LANES'(weight_write) << (neuron & NEURON_BITS'(LANES - 1));
  wire [COLUMNS-1:0] write_columns = column == '1 ? '1 : COLUMNS'(1) << column;
  wire unused_upper_bits = ^{weight, s_axis_tdata};

  assign s_axil_awready = s_axil_wready;
  assign m_axis_tdata = 64'(total);

  elm_registers #(
      .ROW_BITS(ROW_BITS), .NEURON_BITS(NEURON_BITS), .INPUT_INDEX_BITS(INPUT_INDEX_BITS),
      .OUTPUT_INDEX_BITS(OUTPUT_INDEX_BITS), .SHIFT_BITS($clog2(SUM_BITS)), .COLUMN_BITS(COLUMN_BITS)
  ) u_registers (
      .clk_i, .rst_ni,
      .awaddr_i(s_axil_awaddr), .awvalid_i(s_axil_awvalid),
      .wdata_i(s_axil_wdata), .wstrb_i(s_axil_wstrb),
      .wvalid_i(s_axil_wvalid), .wready_o(s_axil_wready),
      .bresp_o(s_axil_bresp), .bvalid_o(s_axil_bvalid), .bready_i(s_axil_bready),
      .araddr_i(s_axil_araddr), .arvalid_i(s_axil_arvalid), .arready_o(s_axil_arready),
      .rdata_o(s_axil_rdata), .rresp_o(s_axil_rresp),
      .rvalid_o(s_axil_rvalid), .rready_i(s_axil_rready),
      .busy_i(gathering || computing || m_axis_tvalid), .switching_o(switching),
      .first_row_o(first_row), .last_row_o(last_row), .shift_o(shift),
      .last_input_o(last_input), .last_output_o(last_output),
      .weight_write_o(weight_write), .weight_o(weight), .neuron_o(neuron), .column_o(column)
  );

  elm_stream_in #(.INPUTS(INPUTS), .BITS(INPUT_BITS), .INDEX_BITS(INPUT_INDEX_BITS)) u_in (
      .clk_i, .rst_ni, .last_input_i(last_input), .pause_i(switching),
      .tdata_i(s_axis_tdata[INPUT_BITS-1:0]), .tlast_i(s_axis_tlast),
      .tvalid_i(s_axis_tvalid), .tready_o(s_axis_tready),
      .valid_o(inputs_valid), .last_o(inputs_last), .ready_i(inputs_ready),
      .inputs_o(inputs), .busy_o(gathering)
  );

  elm_sequencer #(
      .ROW_BITS(ROW_BITS), .HIDDEN_STAGES(3 + $clog2(INPUTS)), .OUTPUT_STAGES(2 + LANE_BITS)
  ) u_sequencer (
      .clk_i, .rst_ni, .first_row_i(first_row), .last_row_i(last_row),
      .inputs_valid_i(inputs_valid), .inputs_last_i(inputs_last), .inputs_ready_o(inputs_ready),
      .advance_o(advance), .hidden_row_o(hidden_row), .output_row_o(output_row),
      .restart_o(restart), .totals_valid_o(totals_valid), .totals_last_o(totals_last),
      .totals_ready_i(totals_ready), .busy_o(computing)
  );

  for (genvar lane = 0; lane < LANES; lane++) begin : g_lane
    elm_hidden_lane #(
        .INPUTS(INPUTS), .ROW_BITS(ROW_BITS), .INPUT_BITS(INPUT_BITS),
        .WEIGHT_BITS(HIDDEN_WEIGHT_BITS), .BIAS_BITS(BIAS_BITS), .SUM_BITS(SUM_BITS),
        .ACTIVATION_BITS(ACTIVATION_BITS), .TERNARY(TERNARY)
    ) u_lane (
        .clk_i, .write_i(write_lanes[lane] ? write_columns[INPUTS:0] : '0), .write_row_i(write_row),
        .weight_i(weight[HIDDEN_WEIGHT_BITS-1:0]), .bias_i(weight[BIAS_BITS-1:0]),
        .advance_i(advance), .row_i(hidden_row), .inputs_i(inputs), .shift_i(shift),
        .activation_o(activations[lane*ACTIVATION_BITS+:ACTIVATION_BITS])
    );
  end

  for (genvar i = 0; i < OUTPUTS; i++) begin : g_output
    elm_output_neuron #(
        .LANES(LANES), .ROW_BITS(ROW_BITS), .ACTIVATION_BITS(ACTIVATION_BITS),
        .WEIGHT_BITS(OUTPUT_WEIGHT_BITS), .TOTAL_BITS(TOTAL_BITS)
    ) u_neuron (
        .clk_i, .write_i(write_columns[INPUTS+1+i] ? write_lanes : '0), .write_row_i(write_row),
        .weight_i(weight[OUTPUT_WEIGHT_BITS-1:0]), .advance_i(advance), .row_i(output_row),
        .activations_i(activations), .restart_i(restart), .total_o(totals[i*TOTAL_BITS+:TOTAL_BITS])
    );
  end

  elm_stream_out #(.OUTPUTS(OUTPUTS), .BITS(TOTAL_BITS), .INDEX_BITS(OUTPUT_INDEX_BITS)) u_out (
      .clk_i, .rst_ni, .last_output_i(last_output), .totals_i(totals), .last_i(totals_last),
      .valid_i(totals_valid), .ready_o(totals_ready), .tdata_o(total), .tlast_o(m_axis_tlast),
      .tvalid_o(m_axis_tvalid), .tready_i(m_axis_tready)
  );
endmodule

`default_nettype wire
