// sigmoid(sum >> shift) - 1/2 over -8 to 8, three advances later, or six in the deep pipeline.
// The function is odd, so the table holds its positive half.
`default_nettype none

module elm_sigmoid #(
    parameter int SUM_BITS = 24,
    parameter int BITS = 10,
    parameter int DEEP_PIPELINE = 0
) (
    input  wire                         clk_i,
    input  wire                         advance_i,
    input  wire  [        SUM_BITS-1:0] sum_i,
    input  wire  [$clog2(SUM_BITS)-1:0] shift_i,
    // Otherwise Yosys 0.72 moves the negation into one DSP's pre-adder, and starves the others.
    (* keep *)
    output logic [            BITS-1:0] activation_o
);
  localparam int FINE_BITS = ($clog2(SUM_BITS) + 1) / 2;
  localparam int COARSE_BITS = BITS - 2 + 2 ** FINE_BITS;
  localparam logic [BITS-2:0] LARGEST = '1;  // also the table's last entry, up to 12 bits

  // The shift is steady long before a sum arrives. Its two halves take a stage each.
  logic [SUM_BITS-1:0] sum_q, beyond_table_q;
  logic [COARSE_BITS-1:0] coarse_q;
  logic [BITS-2:0] step_q;
  logic negative_q, saturated_q;

  wire [SUM_BITS-1:0] sum;
  wire [SUM_BITS+COARSE_BITS-1:0] widened = {{COARSE_BITS{sum[SUM_BITS-1]}}, sum};
  wire negative = sum_q[SUM_BITS-1];
  wire [BITS-2:0] step = (BITS - 1)'(coarse_q >> shift_i[FINE_BITS-1:0]);
  wire [BITS-2:0] looked_up, entry;
  wire negate, saturated;
  wire [BITS-2:0] magnitude = saturated ? LARGEST : entry;

  elm_delay #(.BITS(SUM_BITS), .STAGES(DEEP_PIPELINE)) u_sum_register (
      .clk_i, .value_i(sum_i), .value_o(sum)
  );
  elm_sigmoid_table #(.BITS(BITS)) u_table (.step_i(step_q), .magnitude_o(looked_up));
  // Two, since the table may be a block RAM, whose read takes one.
  elm_delay #(.BITS(BITS + 1), .STAGES(2 * DEEP_PIPELINE)) u_table_registers (
      .clk_i, .value_i({negative_q, saturated_q, looked_up}), .value_o({negate, saturated, entry})
  );

  always_ff @(posedge clk_i) begin
    beyond_table_q <= {SUM_BITS{1'b1}} << (BITS - 1) << shift_i;
    if (advance_i) begin
      sum_q <= sum;
      coarse_q <= COARSE_BITS'(widened >> (shift_i >> FINE_BITS << FINE_BITS));

      step_q <= step ^ {(BITS - 1) {negative}};  // step -1 - i, which is ~i, mirrors step i
      saturated_q <= ((sum_q ^ {SUM_BITS{negative}}) & beyond_table_q) != '0;
      negative_q <= negative;

      activation_o <= (BITS'(magnitude) ^ {BITS{negate}}) + BITS'(negate);
    end
  end
endmodule

`default_nettype wire
