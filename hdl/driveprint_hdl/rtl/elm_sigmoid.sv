// sigmoid(sum >> shift) - 1/2 over -8 to 8, two advances later.
// The function is odd, so the table holds its positive half.
`default_nettype none

module elm_sigmoid #(
    parameter int SUM_BITS = 24,
    parameter int BITS = 10
) (
    input  wire                         clk_i,
    input  wire                         advance_i,
    input  wire  [        SUM_BITS-1:0] sum_i,
    input  wire  [$clog2(SUM_BITS)-1:0] shift_i,
    output logic [            BITS-1:0] activation_o
);
  localparam int HALF = 2 ** (BITS - 1);

  function automatic logic [BITS-2:0] clipped(input int value);
    clipped = (BITS - 1)'(value < HALF ? value : HALF - 1);
  endfunction

  logic [BITS-2:0] magnitudes[HALF];
  initial
    for (int i = 0; i < HALF; i++)
      magnitudes[i] = clipped($rtoi(2.0 * HALF / (1.0 + $exp(-(i + 0.5) * 8.0 / HALF)) + 0.5) - HALF);

  // Step -1 - i mirrors step i, and -1 - i is ~i.
  wire negative = sum_i[SUM_BITS-1];
  wire [SUM_BITS-2:0] mirrored = sum_i[SUM_BITS-2:0] ^ {(SUM_BITS - 1) {negative}};
  wire [SUM_BITS-2:0] beyond_table = {(SUM_BITS - 1) {1'b1}} << (BITS - 1) << shift_i;
  logic [BITS-2:0] step_q;
  logic negative_q;

  always_ff @(posedge clk_i)
    if (advance_i) begin
      step_q <= (mirrored & beyond_table) != '0 ? '1 : (BITS - 1)'(mirrored >> shift_i);
      negative_q <= negative;
      activation_o <= (BITS'(magnitudes[step_q]) ^ {BITS{negative_q}}) + BITS'(negative_q);
    end
endmodule

`default_nettype wire
