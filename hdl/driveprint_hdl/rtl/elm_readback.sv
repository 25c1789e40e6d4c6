// The stored word at COLUMN and NEURON. While no model is active, every memory reads that neuron's
// row, and all but the selected column give 0.
`default_nettype none

module elm_readback #(
    parameter int OUTPUTS = 11,
    parameter int LANES = 1,
    parameter int WEIGHT_BITS = 10
) (
    input  wire                                  clk_i,
    input  wire                                  moving_i,  // the address may be about to change
    input  wire  [                    LANES-1:0] lane_i,
    input  wire  [                 LANES*32-1:0] hidden_words_i,
    input  wire  [OUTPUTS*LANES*WEIGHT_BITS-1:0] output_words_i,
    output logic [                         31:0] word_o,
    output wire                                  valid_o  // a cycle before its word
);
  // The first row, the memories' row, their two registers, and `word_o`, less valid's lead.
  localparam int SETTLING_CYCLES = 4;

  logic [SETTLING_CYCLES-1:0] moved_q;
  logic [31:0] word;

  assign valid_o = moved_q == '0;

  always_comb begin
    word = '0;
    for (int lane = 0; lane < LANES; lane++)
      if (lane_i[lane]) begin
        word |= hidden_words_i[32*lane+:32];
        for (int i = 0; i < OUTPUTS; i++)
          word |= 32'(output_words_i[(i*LANES+lane)*WEIGHT_BITS+:WEIGHT_BITS]);
      end
  end

  always_ff @(posedge clk_i) begin
    moved_q <= {moved_q[SETTLING_CYCLES-2:0], moving_i};
    word_o <= word;
  end
endmodule

`default_nettype wire
