// Sends an inference's outputs on AXI4-Stream, one a beat, while the next one is computed.
`default_nettype none

module elm_stream_out #(
    parameter int OUTPUTS = 11,
    parameter int BITS = 25,
    parameter int INDEX_BITS = 4
) (
    input  wire                     clk_i,
    input  wire                     rst_ni,
    input  wire  [  INDEX_BITS-1:0] last_output_i,
    input  wire  [OUTPUTS*BITS-1:0] totals_i,
    input  wire                     last_i,
    input  wire                     valid_i,
    output wire                     ready_o,
    output wire  [        BITS-1:0] tdata_o,
    output wire                     tlast_o,
    output logic                    tvalid_o,
    input  wire                     tready_i
);
  logic [OUTPUTS*BITS-1:0] totals_q;
  logic [INDEX_BITS-1:0] remaining_q;
  logic last_q;

  assign ready_o = !tvalid_o || (tready_i && remaining_q == '0);
  assign tdata_o = totals_q[BITS-1:0];
  assign tlast_o = last_q && remaining_q == '0;

  always_ff @(posedge clk_i) begin
    if (valid_i && ready_o) begin
      totals_q <= totals_i;
      remaining_q <= last_output_i;
      last_q <= last_i;
    end else if (tvalid_o && tready_i) begin
      totals_q <= totals_q >> BITS;
      remaining_q <= remaining_q - 1'b1;
    end
    if (ready_o) tvalid_o <= valid_i;
    if (!rst_ni) tvalid_o <= 1'b0;
  end
endmodule

`default_nettype wire
