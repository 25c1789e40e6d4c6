// The read half of AXI4-Lite. No read has a side effect. A refused one gives 0 and SLVERR.
`default_nettype none

module elm_register_reads #(
    parameter int INPUTS = 8,
    parameter int NEURONS = 32,
    parameter int OUTPUTS = 11,
    parameter int LANES = 1,
    parameter int INPUT_BITS = 10,
    parameter int HIDDEN_WEIGHT_BITS = 10,
    parameter int BIAS_BITS = 20,
    parameter int ACTIVATION_BITS = 10,
    parameter int OUTPUT_WEIGHT_BITS = 10,
    parameter int TERNARY = 0,
    parameter int INPUTS_PER_BEAT = 1,
    parameter int OUTPUTS_PER_BEAT = 1,
    parameter int WIDE_INPUTS = 0,
    parameter int TERNARY_PER_WORD = 1,
    parameter int DEEP_PIPELINE = 0,
    parameter int READBACK = 0,
    parameter int INDEX_BITS = 4
) (
    input  wire                            clk_i,
    input  wire                            rst_ni,
    input  wire  [                   11:0] araddr_i,
    input  wire                            arvalid_i,
    output wire                            arready_o,
    output logic [                   31:0] rdata_o,
    output wire  [                    1:0] rresp_o,
    output logic                           rvalid_o,
    input  wire                            rready_i,
    input  wire                            running_i,
    input  wire                            switching_i,
    input  wire                            busy_i,
    input  wire                            result_held_i,
    input  wire  [elm_map::EVENT_BITS-1:0] events_i,
    input  wire  [elm_map::EVENT_BITS-1:0] interrupts_i,
    output wire  [         INDEX_BITS-1:0] output_index_o,
    input  wire  [                   63:0] output_i,  // a cycle after its index
    input  wire                            output_readable_i,
    input  wire  [                   31:0] stored_i,  // the word at COLUMN and NEURON
    input  wire                            stored_valid_i
);
  // A build with none of the later parameters has the first version of the map.
  localparam logic EXTENDED =
      WIDE_INPUTS != 0 || TERNARY_PER_WORD != 1 || DEEP_PIPELINE != 0 || READBACK != 0;

  logic [11:0] address_q;
  logic fetching_q, answering_q, refused_q;
  logic [elm_map::STATUS_BITS-1:0] status;

  wire from_output = address_q[11] == elm_map::OUTPUT[11] && address_q[1:0] == '0
      && 32'(address_q[10:3]) < OUTPUTS;
  wire from_weights = READBACK != 0 && address_q == elm_map::WEIGHT;
  wire waiting = fetching_q && from_weights && !stored_valid_i;

  assign arready_o = !(fetching_q || answering_q || rvalid_o);
  assign rresp_o = {refused_q, 1'b0};
  assign output_index_o = address_q[3+:INDEX_BITS];

  always_comb begin
    status[elm_map::STATUS_RUNNING] = running_i;
    status[elm_map::STATUS_SWITCHING] = switching_i;
    status[elm_map::STATUS_BUSY] = busy_i;
    status[elm_map::STATUS_RESULT] = result_held_i;
  end

  always_ff @(posedge clk_i) begin
    fetching_q <= (arvalid_i && arready_o) || waiting;
    answering_q <= fetching_q && !waiting;
    if (arvalid_i && arready_o) address_q <= araddr_i;
    if (rready_i) rvalid_o <= 1'b0;
    if (answering_q) begin
      {rvalid_o, refused_q} <= 2'b10;
      case (address_q)
        elm_map::ID: rdata_o <= EXTENDED ? elm_map::EXTENDED_CORE_ID : elm_map::CORE_ID;
        elm_map::STATUS: rdata_o <= 32'(status);
        elm_map::EVENTS: rdata_o <= 32'(events_i);
        elm_map::INTERRUPTS: rdata_o <= 32'(interrupts_i);
        elm_map::BUILD_INPUTS: rdata_o <= INPUTS;
        elm_map::BUILD_NEURONS: rdata_o <= NEURONS;
        elm_map::BUILD_OUTPUTS: rdata_o <= OUTPUTS;
        elm_map::BUILD_LANES: rdata_o <= LANES;
        elm_map::BUILD_INPUT_BITS: rdata_o <= INPUT_BITS;
        elm_map::BUILD_HIDDEN_WEIGHT_BITS: rdata_o <= HIDDEN_WEIGHT_BITS;
        elm_map::BUILD_BIAS_BITS: rdata_o <= BIAS_BITS;
        elm_map::BUILD_ACTIVATION_BITS: rdata_o <= ACTIVATION_BITS;
        elm_map::BUILD_OUTPUT_WEIGHT_BITS: rdata_o <= OUTPUT_WEIGHT_BITS;
        elm_map::BUILD_TERNARY: rdata_o <= TERNARY;
        elm_map::BUILD_INPUTS_PER_BEAT: rdata_o <= INPUTS_PER_BEAT;
        elm_map::BUILD_OUTPUTS_PER_BEAT: rdata_o <= OUTPUTS_PER_BEAT;
        default:
        if (from_output && output_readable_i)
          rdata_o <= address_q[2] ? output_i[63:32] : output_i[31:0];
        else if (from_weights && !running_i) rdata_o <= stored_i;
        else if (EXTENDED && address_q == elm_map::BUILD_WIDE_INPUTS) rdata_o <= WIDE_INPUTS;
        else if (EXTENDED && address_q == elm_map::BUILD_TERNARY_PER_WORD)
          rdata_o <= TERNARY_PER_WORD;
        else if (EXTENDED && address_q == elm_map::BUILD_DEEP_PIPELINE) rdata_o <= DEEP_PIPELINE;
        else if (EXTENDED && address_q == elm_map::BUILD_READBACK) rdata_o <= READBACK;
        else {refused_q, rdata_o} <= {1'b1, 32'b0};
      endcase
    end
    if (!rst_ni) {fetching_q, answering_q, rvalid_o} <= '0;
  end
endmodule

`default_nettype wire
