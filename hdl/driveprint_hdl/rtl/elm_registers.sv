// The AXI4-Lite registers. A model is staged in them and made active by one write, between
// inferences. A refused access changes nothing and is answered with SLVERR.
`default_nettype none

module elm_registers #(
    parameter int ROW_BITS = 5,
    parameter int NEURON_BITS = 5,
    parameter int INPUT_INDEX_BITS = 3,
    parameter int OUTPUT_INDEX_BITS = 4,
    parameter int SHIFT_BITS = 5,
    parameter int COLUMN_BITS = 5
) (
    input  wire                          clk_i,
    input  wire                          rst_ni,
    input  wire  [                  7:0] awaddr_i,
    input  wire                          awvalid_i,
    input  wire  [                 31:0] wdata_i,
    input  wire  [                  3:0] wstrb_i,
    input  wire                          wvalid_i,
    output logic                         wready_o,  // address and data are taken together
    output logic [                  1:0] bresp_o,
    output logic                         bvalid_o,
    input  wire                          bready_i,
    input  wire  [                  7:0] araddr_i,
    input  wire                          arvalid_i,
    output wire                          arready_o,
    output logic [                 31:0] rdata_o,
    output logic [                  1:0] rresp_o,
    output logic                         rvalid_o,
    input  wire                          rready_i,
    input  wire                          busy_i,
    output logic                         switching_o,
    output logic [         ROW_BITS-1:0] first_row_o,
    output logic [         ROW_BITS-1:0] last_row_o,
    output logic [ INPUT_INDEX_BITS-1:0] last_input_o,
    output logic [OUTPUT_INDEX_BITS-1:0] last_output_o,
    output logic [       SHIFT_BITS-1:0] shift_o,
    output logic                         weight_write_o,
    output logic [                 31:0] weight_o,
    output logic [      NEURON_BITS-1:0] neuron_o,
    output logic [      COLUMN_BITS-1:0] column_o
);
  localparam logic [1:0] OKAY = 2'b00, SLVERR = 2'b10;

  logic [ROW_BITS-1:0] first_row_q, last_row_q;
  logic [INPUT_INDEX_BITS-1:0] last_input_q;
  logic [OUTPUT_INDEX_BITS-1:0] last_output_q;
  logic [SHIFT_BITS-1:0] shift_q;

  always_ff @(posedge clk_i) begin
    wready_o <= awvalid_i && wvalid_i && !wready_o && (!bvalid_o || bready_i);
    if (bready_i) bvalid_o <= 1'b0;
    weight_write_o <= 1'b0;
    if (weight_write_o) neuron_o <= neuron_o + 1'b1;

    if (wready_o) begin
      bvalid_o <= 1'b1;
      bresp_o <= OKAY;
      if (wstrb_i != '1 || switching_o) bresp_o <= SLVERR;
      else
        case (awaddr_i)
          elm_map::FIRST_ROW: first_row_q <= wdata_i[ROW_BITS-1:0];
          elm_map::LAST_ROW: last_row_q <= wdata_i[ROW_BITS-1:0];
          elm_map::LAST_INPUT: last_input_q <= wdata_i[INPUT_INDEX_BITS-1:0];
          elm_map::LAST_OUTPUT: last_output_q <= wdata_i[OUTPUT_INDEX_BITS-1:0];
          elm_map::SHIFT: shift_q <= wdata_i[SHIFT_BITS-1:0];
          elm_map::SWITCH: switching_o <= 1'b1;
          elm_map::COLUMN: column_o <= wdata_i[COLUMN_BITS-1:0];
          elm_map::NEURON: neuron_o <= wdata_i[NEURON_BITS-1:0];
          elm_map::WEIGHT: {weight_write_o, weight_o} <= {1'b1, wdata_i};
          default: bresp_o <= SLVERR;
        endcase
    end

    if (switching_o && !busy_i) begin
      {first_row_o, last_row_o, shift_o} <= {first_row_q, last_row_q, shift_q};
      {last_input_o, last_output_o} <= {last_input_q, last_output_q};
      switching_o <= 1'b0;
    end

    if (!rst_ni) begin
      {wready_o, bvalid_o, switching_o, weight_write_o} <= '0;
      {first_row_o, last_row_o, shift_o, last_input_o, last_output_o} <= '0;
    end
  end

  assign arready_o = !rvalid_o;

  always_ff @(posedge clk_i) begin
    if (rready_i) rvalid_o <= 1'b0;
    if (arvalid_i && arready_o) begin
      rvalid_o <= 1'b1;
      rresp_o <= OKAY;
      case (araddr_i)
        elm_map::BUSY: rdata_o <= 32'(busy_i);
        elm_map::SWITCH: rdata_o <= 32'(switching_o);
        default: {rresp_o, rdata_o} <= {SLVERR, 32'b0};
      endcase
    end
    if (!rst_ni) rvalid_o <= 1'b0;
  end
endmodule

`default_nettype wire
