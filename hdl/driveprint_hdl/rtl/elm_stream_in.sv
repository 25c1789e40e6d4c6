// Gathers an inference's inputs from AXI4-Stream, one a beat, while the previous one is computed.
// TLAST ends an inference early, so a short packet cannot shift the ones after it.
`default_nettype none

module elm_stream_in #(
    parameter int INPUTS = 8,
    parameter int BITS = 10,
    parameter int INDEX_BITS = 3
) (
    input  wire                    clk_i,
    input  wire                    rst_ni,
    input  wire  [ INDEX_BITS-1:0] last_input_i,
    input  wire                    pause_i,  // begin no new inference
    input  wire  [       BITS-1:0] tdata_i,
    input  wire                    tlast_i,
    input  wire                    tvalid_i,
    output wire                    tready_o,
    output logic                   valid_o,
    output logic                   last_o,
    input  wire                    ready_i,
    output logic [INPUTS*BITS-1:0] inputs_o,  // from the cycle after the handshake; unused ones are 0
    output wire                    busy_o
);
  logic [INDEX_BITS-1:0] index_q;
  logic [INPUTS*BITS-1:0] gathered_q;

  wire beat = tvalid_i && tready_o;
  wire complete = index_q == last_input_i || tlast_i;
  wire taken = valid_o && ready_i;

  assign tready_o = !valid_o && !(pause_i && index_q == '0);
  assign busy_o = valid_o || index_q != '0;

  always_ff @(posedge clk_i) begin
    if (beat) begin
      for (int i = 0; i < INPUTS; i++)
        if (index_q == INDEX_BITS'(i)) gathered_q[i*BITS+:BITS] <= tdata_i;
      index_q <= complete ? '0 : index_q + 1'b1;
      valid_o <= complete;
      last_o <= tlast_i;
    end
    if (taken) inputs_o <= gathered_q;
    if (taken || !rst_ni) begin
      gathered_q <= '0;
      index_q <= '0;
      valid_o <= 1'b0;
    end
  end
endmodule

`default_nettype wire
