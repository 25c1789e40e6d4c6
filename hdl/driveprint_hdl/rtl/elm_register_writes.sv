// The write half of AXI4-Lite, and the registers behind it. A write is judged in one cycle and
// takes effect in the next; a refused one changes nothing and is answered with SLVERR.
// Updates are atomic: a model is staged, one command makes it active between two packets, and
// the active model's rows refuse writes.
`default_nettype none

module elm_register_writes #(
    parameter int INPUTS = 8,
    parameter int ROWS = 32,
    parameter int OUTPUTS = 11,
    parameter int LANES = 1,
    parameter int SHIFTS = 24,
    parameter int ROW_BITS = 5,
    parameter int INPUT_INDEX_BITS = 3,
    parameter int OUTPUT_INDEX_BITS = 4,
    parameter int READBACK = 0
) (
    input  wire                            clk_i,
    input  wire                            rst_ni,
    input  wire  [                   11:0] awaddr_i,
    input  wire                            awvalid_i,
    input  wire  [                   31:0] wdata_i,
    input  wire  [                    3:0] wstrb_i,
    input  wire                            wvalid_i,
    output logic                           wready_o,  // address and data are taken together
    output wire  [                    1:0] bresp_o,
    output logic                           bvalid_o,
    input  wire                            bready_i,
    input  wire                            busy_i,
    input  wire                            inputs_full_i,
    input  wire                            result_held_i,
    input  wire                            done_i,
    input  wire                            short_packet_i,
    output logic [elm_map::EVENT_BITS-1:0] events_o,
    output logic [elm_map::EVENT_BITS-1:0] interrupts_o,
    output logic                           interrupt_o,
    output logic                           running_o,
    output logic                           switching_o,
    output logic                           switched_o,
    output logic [           ROW_BITS-1:0] first_row_o,
    output logic [           ROW_BITS-1:0] last_row_o,
    output logic [   INPUT_INDEX_BITS-1:0] last_input_o,
    output logic [  OUTPUT_INDEX_BITS-1:0] last_output_o,
    output logic [             INPUTS-1:0] inputs_used_o,
    output logic [            OUTPUTS-1:0] outputs_used_o,
    output logic [     $clog2(SHIFTS)-1:0] shift_o,
    output logic                           classify_o,
    output logic                           by_registers_o,
    output logic [                   31:0] data_o,
    output logic [              LANES-1:0] lanes_o,  // the weight's lane, for one cycle
    output logic [       INPUTS+OUTPUTS:0] columns_o,
    output wire  [              LANES-1:0] selected_lane_o,
    output wire  [           ROW_BITS-1:0] row_o,
    output logic                           input_write_o,
    output wire  [   INPUT_INDEX_BITS-1:0] input_index_o,
    output wire                            release_o
);
  localparam int COLUMNS = INPUTS + 1 + OUTPUTS;
  localparam int COLUMN_BITS = $clog2(COLUMNS + 1);
  localparam int LANE_BITS = $clog2(LANES);
  localparam int NEURON_BITS = ROW_BITS + LANE_BITS;

  // value < limit, with a comparator no wider than the limit.
  function automatic logic below(input logic [31:0] value, input int limit);
    below = value >> $clog2(limit) == 0 && (value & (2 ** $clog2(limit) - 1)) < limit;
  endfunction

  logic [ROW_BITS-1:0] first_row_q, last_row_q;
  logic [INPUT_INDEX_BITS-1:0] last_input_q;
  logic [OUTPUT_INDEX_BITS-1:0] last_output_q;
  logic [$clog2(SHIFTS)-1:0] shift_q;
  logic [elm_map::MODE_BITS-1:0] mode_q;
  logic [NEURON_BITS:0] neuron_q;  // the top bit keeps it from wrapping round
  logic [11:0] address_q;
  logic accepted_q, refused_q, starting_q;

  wire arriving = awvalid_i && wvalid_i && !wready_o && (!bvalid_o || bready_i);
  wire to_input = awaddr_i[11:10] == elm_map::INPUT[11:10] && awaddr_i[1:0] == '0;
  wire row_is_active = running_o && row_o >= first_row_o && row_o <= last_row_o;
  wire [31:0] input_index = 32'(awaddr_i[9:2]);
  logic allowed;

  always_comb begin
    case (awaddr_i)
      elm_map::COMMAND:
      case (wdata_i)
        elm_map::COMMAND_START: allowed = !switching_o && first_row_q <= last_row_q;
        elm_map::COMMAND_STOP: allowed = !switching_o;
        elm_map::COMMAND_RELEASE: allowed = result_held_i;
        default: allowed = 1'b0;
      endcase
      elm_map::EVENTS, elm_map::INTERRUPTS: allowed = 1'b1;
      elm_map::FIRST_ROW, elm_map::LAST_ROW: allowed = !switching_o && below(wdata_i, ROWS);
      elm_map::LAST_INPUT: allowed = !switching_o && below(wdata_i, INPUTS);
      elm_map::LAST_OUTPUT: allowed = !switching_o && below(wdata_i, OUTPUTS);
      elm_map::SHIFT: allowed = !switching_o && below(wdata_i, SHIFTS);
      elm_map::MODE: allowed = !switching_o && below(wdata_i, 2 ** elm_map::MODE_BITS);
      elm_map::COLUMN: allowed = below(wdata_i, COLUMNS + 1);
      elm_map::NEURON: allowed = below(wdata_i, ROWS * LANES);
      elm_map::WEIGHT:
      allowed = !switching_o && !row_is_active && below(32'(neuron_q), ROWS * LANES);
      default:
      allowed = to_input && running_o && by_registers_o && !switching_o && !inputs_full_i
          && below(input_index, INPUTS) && input_index[INPUT_INDEX_BITS-1:0] <= last_input_o;
    endcase
  end

  wire accepting = arriving && allowed && wstrb_i == '1;
  wire commanded = accepted_q && address_q == elm_map::COMMAND;
  wire [1:0] command = data_o[1:0];

  assign bresp_o = {refused_q, 1'b0};
  assign row_o = neuron_q[LANE_BITS+:ROW_BITS];
  assign selected_lane_o = LANES'(1) << (32'(neuron_q) % LANES);
  assign input_index_o = address_q[2+:INPUT_INDEX_BITS];
  assign release_o = commanded && command == 2'(elm_map::COMMAND_RELEASE);

  always_ff @(posedge clk_i) begin
    wready_o <= arriving;
    accepted_q <= accepting;
    input_write_o <= accepting && to_input;
    lanes_o <= accepting && awaddr_i == elm_map::WEIGHT ? selected_lane_o : '0;
    if (arriving) {address_q, data_o} <= {awaddr_i, wdata_i};
    if (bready_i) bvalid_o <= 1'b0;
    if (wready_o) {bvalid_o, refused_q} <= {1'b1, !accepted_q};
    if (!rst_ni) {wready_o, accepted_q, input_write_o, lanes_o, bvalid_o} <= '0;
  end

  always_ff @(posedge clk_i) begin
    if (accepted_q)
      case (address_q)
        elm_map::INTERRUPTS: interrupts_o <= data_o[elm_map::EVENT_BITS-1:0];
        elm_map::FIRST_ROW: first_row_q <= data_o[ROW_BITS-1:0];
        elm_map::LAST_ROW: last_row_q <= data_o[ROW_BITS-1:0];
        elm_map::LAST_INPUT: last_input_q <= data_o[INPUT_INDEX_BITS-1:0];
        elm_map::LAST_OUTPUT: last_output_q <= data_o[OUTPUT_INDEX_BITS-1:0];
        elm_map::SHIFT: shift_q <= data_o[$clog2(SHIFTS)-1:0];
        elm_map::MODE: mode_q <= data_o[elm_map::MODE_BITS-1:0];
        elm_map::COLUMN:
        for (int i = 0; i < COLUMNS; i++)
          columns_o[i] <= data_o[COLUMN_BITS-1:0] == COLUMN_BITS'(COLUMNS)
              || data_o[COLUMN_BITS-1:0] == COLUMN_BITS'(i);
        elm_map::NEURON: neuron_q <= data_o[NEURON_BITS:0];
        elm_map::WEIGHT: neuron_q <= neuron_q + 1'b1;
        default: ;
      endcase
    if (!rst_ni) begin
      {first_row_q, last_row_q, last_input_q, last_output_q, shift_q, mode_q} <= '0;
      {interrupts_o, columns_o, neuron_q} <= '0;
    end
  end

  always_ff @(posedge clk_i) begin
    // While it is switching the core begins no packet, so once idle it stays idle.
    switched_o <= switching_o && !busy_i && !switched_o;
    if (commanded && !release_o) begin
      switching_o <= 1'b1;
      starting_q <= command == 2'(elm_map::COMMAND_START);
    end
    if (READBACK != 0 && !running_o) first_row_o <= row_o;  // the row that the memories read
    if (switched_o) begin
      {switching_o, running_o} <= {1'b0, starting_q};
      {first_row_o, last_row_o, shift_o} <= {first_row_q, last_row_q, shift_q};
      {last_input_o, last_output_o} <= {last_input_q, last_output_q};
      inputs_used_o <= ~({INPUTS{1'b1}} << 1 << last_input_q);
      outputs_used_o <= ~({OUTPUTS{1'b1}} << 1 << last_output_q);
      classify_o <= mode_q[elm_map::MODE_CLASSIFY];
      by_registers_o <= mode_q[elm_map::MODE_REGISTERS];
    end
    if (!rst_ni) {switching_o, switched_o, running_o} <= '0;
  end

  always_ff @(posedge clk_i) begin
    if (accepted_q && address_q == elm_map::EVENTS)
      events_o <= events_o & ~data_o[elm_map::EVENT_BITS-1:0];
    if (done_i) events_o[elm_map::EVENT_DONE] <= 1'b1;
    if (switched_o) events_o[elm_map::EVENT_SWITCHED] <= 1'b1;
    if (short_packet_i) events_o[elm_map::EVENT_SHORT_PACKET] <= 1'b1;
    interrupt_o <= (events_o & interrupts_o) != '0;
    if (!rst_ni) {events_o, interrupt_o} <= '0;
  end
endmodule

`default_nettype wire
