// sigmoid(sum >> shift) - 1/2 from a table over -8 to 8, two advances later.
`default_nettype none

module elm_sigmoid #(
    parameter int SUM_BITS = 24,
    parameter int BITS = 10
) (
    input  wire                          clk_i,
    input  wire                          advance_i,
    input  wire  [         SUM_BITS-1:0] sum_i,
    input  wire  [$clog2(SUM_BITS)-1:0] shift_i,
    output logic [             BITS-1:0] activation_o
);
  localparam int SIZE = 2 ** BITS;
  localparam int LARGEST = SIZE / 2 - 1;

  function automatic logic [BITS-1:0] clipped(input int value);
    clipped = BITS'(value > LARGEST ? LARGEST : value < -LARGEST ? -LARGEST : value);
  endfunction

  logic [BITS-1:0] activations[SIZE];
  initial
    for (int i = 0; i < SIZE; i++)
      activations[i] = clipped(
          $rtoi(SIZE / (1.0 + $exp((LARGEST + 0.5 - i) * 16.0 / SIZE)) + 0.5) - SIZE / 2);

  wire [SUM_BITS-1:0] argument = $signed(sum_i) >>> shift_i;
  wire negative = sum_i[SUM_BITS-1];
  wire saturated = argument[SUM_BITS-1:BITS-1] != {(SUM_BITS - BITS + 1) {negative}};
  logic [BITS-1:0] index_q;

  always_ff @(posedge clk_i)
    if (advance_i) begin
      index_q <= saturated ? {BITS{!negative}} : {!negative, argument[BITS-2:0]};
      activation_o <= activations[index_q];
    end
endmodule

`default_nettype wire
