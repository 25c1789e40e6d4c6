// Gathers an inference's inputs, from AXI4-Stream or from the registers, while the previous one
// is computed. TLAST ends an inference early, so a short packet cannot shift the ones after it.
`default_nettype none

module elm_inputs #(
    parameter int INPUTS = 8,
    parameter int PER_BEAT = 1,
    parameter int BITS = 10,
    parameter int INDEX_BITS = 3,
    parameter int DEEP_PIPELINE = 0
) (
    input  wire                    clk_i,
    input  wire                    rst_ni,
    input  wire  [ INDEX_BITS-1:0] last_input_i,
    input  wire  [     INPUTS-1:0] used_i,
    input  wire                    streaming_i,
    input  wire                    switching_i,  // begin no new packet
    input  wire                    clear_i,
    input  wire  [16*PER_BEAT-1:0] tdata_i,
    input  wire                    tlast_i,
    input  wire                    tvalid_i,
    output wire                    tready_o,
    input  wire                    write_i,
    input  wire  [ INDEX_BITS-1:0] index_i,
    input  wire  [       BITS-1:0] word_i,
    output wire                    full_o,
    output logic                   valid_o,
    output wire                    last_o,
    input  wire                    ready_i,
    output logic [INPUTS*BITS-1:0] inputs_o,  // 1 + DEEP_PIPELINE cycles after the handshake
    output wire                    busy_o,
    output wire                    short_packet_o
);
  localparam int BEAT_SHIFT = $clog2(PER_BEAT);
  localparam logic [INDEX_BITS-1:0] BEAT_MASK = INPUTS > PER_BEAT ? '1 >> BEAT_SHIFT : '0;

  logic [INDEX_BITS-1:0] beat_q;
  logic [INPUTS*BITS-1:0] gathered_q;  // an input that is absent or not in use stays 0
  logic in_packet_q;

  wire beat = tvalid_i && tready_o;
  wire final_beat = beat_q == last_input_i >> BEAT_SHIFT;
  wire taken = valid_o && ready_i;
  wire unused_upper_bits = ^tdata_i;
  wire [INPUTS-1:0] copy;  // in the deep pipeline: pass this input on, and make it 0

  if (DEEP_PIPELINE != 0) begin : g_late_copy
    logic copying_q;

    always_ff @(posedge clk_i) copying_q <= taken || clear_i;
    assign full_o = valid_o || copying_q;

    // Each input has a flip-flop of its own, so that no signal drives them all.
    for (genvar i = 0; i < INPUTS; i++) begin : g_input
      (* keep = "true" *) logic copy_q;
      (* keep *) always_ff @(posedge clk_i) copy_q <= taken || clear_i;
      assign copy[i] = copy_q;
    end
  end else begin : g_direct_copy
    assign full_o = valid_o;
    assign copy = '0;
  end

  assign tready_o = streaming_i && !full_o && (in_packet_q || !switching_i);
  assign last_o = !in_packet_q;
  assign busy_o = valid_o || in_packet_q;
  assign short_packet_o = beat && tlast_i && !final_beat;

  always_ff @(posedge clk_i) begin
    if (beat || write_i)
      for (int i = 0; i < INPUTS; i++)
        if (streaming_i ? beat_q == INDEX_BITS'(i / PER_BEAT) && used_i[i]
                        : index_i == INDEX_BITS'(i))
          gathered_q[i*BITS+:BITS] <= streaming_i ? tdata_i[16*(i%PER_BEAT)+:BITS] : word_i;
    if (DEEP_PIPELINE != 0) begin
      for (int i = 0; i < INPUTS; i++)
        if (copy[i]) {inputs_o[i*BITS+:BITS], gathered_q[i*BITS+:BITS]} <=
            {gathered_q[i*BITS+:BITS], BITS'(0)};
    end else begin
      if (taken) inputs_o <= gathered_q;
      if (taken || clear_i) gathered_q <= '0;
    end
  end

  always_ff @(posedge clk_i) begin
    if (taken) valid_o <= 1'b0;
    if (write_i) valid_o <= index_i == last_input_i;
    if (beat) begin
      valid_o <= final_beat || tlast_i;
      beat_q <= final_beat || tlast_i ? '0 : (beat_q + 1'b1) & BEAT_MASK;
      in_packet_q <= !tlast_i;
    end
    if (!rst_ni) {valid_o, beat_q, in_packet_q} <= '0;
  end
endmodule

`default_nettype wire
