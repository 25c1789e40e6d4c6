// Holds an inference's result while the next one is computed, until AXI4-Stream has taken it or
// the processor releases it. A classifier's result is one word, the class.
`default_nettype none

module elm_results #(
    parameter int OUTPUTS = 11,
    parameter int PER_BEAT = 1,
    parameter int TOTAL_BITS = 25,
    parameter int WORD_BITS = 32,
    parameter int INDEX_BITS = 4
) (
    input  wire                           clk_i,
    input  wire                           rst_ni,
    input  wire  [        INDEX_BITS-1:0] last_output_i,
    input  wire  [           OUTPUTS-1:0] used_i,
    input  wire                           classify_i,
    input  wire                           by_registers_i,
    input  wire  [ OUTPUTS*WORD_BITS-1:0] totals_i,
    input  wire                           last_i,
    input  wire                           valid_i,
    output logic                          full_o,
    output wire  [PER_BEAT*WORD_BITS-1:0] tdata_o,
    output wire                           tlast_o,
    output logic                          tvalid_o,
    input  wire                           tready_i,
    output logic                          held_o,
    input  wire  [        INDEX_BITS-1:0] index_i,
    output wire  [         WORD_BITS-1:0] word_o,  // a cycle after its index
    output logic                          readable_o,
    input  wire                           release_i,
    output wire                           done_o
);
  localparam int BEAT_BITS = PER_BEAT * WORD_BITS;
  localparam int BEATS = (OUTPUTS + PER_BEAT - 1) / PER_BEAT;
  localparam int BEAT_SHIFT = $clog2(PER_BEAT);
  localparam logic [INDEX_BITS-1:0] BEAT_MASK = BEATS > 1 ? '1 >> BEAT_SHIFT : '0;

  logic [OUTPUTS*WORD_BITS-1:0] words_q;  // an output that is not in use is 0
  logic signed [TOTAL_BITS-1:0] word_q;
  logic [INDEX_BITS-1:0] beat_q, last_beat_q;
  logic last_q;

  wire [INDEX_BITS-1:0] candidate, winner;
  wire searching, classified;
  wire [INDEX_BITS-1:0] index = searching ? candidate : index_i;
  wire [BEATS*BEAT_BITS-1:0] beats = (BEATS * BEAT_BITS)'(words_q);
  wire capture = valid_i && !full_o;
  wire finished = capture && !classify_i || classified;
  wire final_beat = beat_q == last_beat_q;
  wire sent = tvalid_o && tready_i && final_beat;

  assign tdata_o = beats[32'(beat_q & BEAT_MASK)*BEAT_BITS+:BEAT_BITS];
  assign tlast_o = last_q && final_beat;
  assign word_o = WORD_BITS'(word_q);
  assign done_o = by_registers_i ? finished : sent && last_q;

  elm_arg_max #(.BITS(TOTAL_BITS), .INDEX_BITS(INDEX_BITS)) u_arg_max (
      .clk_i, .rst_ni, .start_i(capture && classify_i), .last_index_i(last_output_i),
      .index_o(candidate), .score_i(word_q), .busy_o(searching), .done_o(classified),
      .winner_o(winner)
  );

  always_ff @(posedge clk_i) begin
    word_q <= words_q[32'(index)*WORD_BITS+:TOTAL_BITS];
    readable_o <= held_o;
    if (capture) begin
      last_q <= last_i;
      last_beat_q <= classify_i ? '0 : last_output_i >> BEAT_SHIFT & BEAT_MASK;
    end
  end

  // In this form the zeros come from the flip-flops' own reset, and take no logic.
  for (genvar i = 0; i < OUTPUTS; i++) begin : g_word
    always_ff @(posedge clk_i)
      if (capture || classified)
        words_q[i*WORD_BITS+:WORD_BITS] <=
            i > 0 && (classified || !used_i[i]) ? '0
            : i == 0 && classified ? WORD_BITS'(winner) : totals_i[i*WORD_BITS+:WORD_BITS];
  end

  always_ff @(posedge clk_i) begin
    if (capture) full_o <= 1'b1;
    if (finished) {held_o, tvalid_o} <= {by_registers_i, !by_registers_i};
    if (tvalid_o && tready_i) beat_q <= (beat_q + 1'b1) & BEAT_MASK;
    if (sent || (held_o && release_i) || !rst_ni) {full_o, held_o, tvalid_o, beat_q} <= '0;
  end

`ifdef FORMAL
  // What the proof of the stream's rules rests on: a result is in one phase at a time.
  always @*
    if (rst_ni) assert (2'(full_o) == 2'(searching) + 2'(tvalid_o) + 2'(held_o));
`endif
endmodule

`default_nettype wire
