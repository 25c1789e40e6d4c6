// sigmoid(sum >> shift) - 1/2 over -8 to 8, three advances later.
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
    // Otherwise Yosys 0.72 moves the negation into one DSP's pre-adder, and starves the others.
    (* keep *)
    output logic [            BITS-1:0] activation_o
);
  localparam int HALF = 2 ** (BITS - 1);
  localparam int FINE_BITS = ($clog2(SUM_BITS) + 1) / 2;
  localparam int COARSE_BITS = BITS - 2 + 2 ** FINE_BITS;
  localparam logic [BITS-2:0] LARGEST = '1;  // also the table's last entry, up to 12 bits

  function automatic logic [BITS-2:0] clipped(input int value);
    clipped = value < HALF ? (BITS - 1)'(value) : LARGEST;
  endfunction

  logic [BITS-2:0] magnitudes[HALF];
  initial
    for (int i = 0; i < HALF; i++)
      magnitudes[i] = clipped(
          $rtoi(2.0 * HALF / (1.0 + $exp(-(i + 0.5) * 8.0 / HALF)) + 0.5) - HALF);

  // The shift is steady long before a sum arrives. Its two halves take a stage each.
  logic [SUM_BITS-1:0] sum_q, beyond_table_q;
  logic [COARSE_BITS-1:0] coarse_q;
  logic [BITS-2:0] step_q;
  logic negative_q, saturated_q;

  wire [SUM_BITS+COARSE_BITS-1:0] widened = {{COARSE_BITS{sum_i[SUM_BITS-1]}}, sum_i};
  wire negative = sum_q[SUM_BITS-1];
  wire [BITS-2:0] step = (BITS - 1)'(coarse_q >> shift_i[FINE_BITS-1:0]);
  wire [BITS-2:0] magnitude = saturated_q ? LARGEST : magnitudes[step_q];

  always_ff @(posedge clk_i) begin
    beyond_table_q <= {SUM_BITS{1'b1}} << (BITS - 1) << shift_i;
    if (advance_i) begin
      sum_q <= sum_i;
      coarse_q <= COARSE_BITS'(widened >> (shift_i >> FINE_BITS << FINE_BITS));

      step_q <= step ^ {(BITS - 1) {negative}};  // step -1 - i, which is ~i, mirrors step i
      saturated_q <= ((sum_q ^ {SUM_BITS{negative}}) & beyond_table_q) != '0;
      negative_q <= negative;

      activation_o <= (BITS'(magnitude) ^ {BITS{negative_q}}) + BITS'(negative_q);
    end
  end
endmodule

`default_nettype wire
