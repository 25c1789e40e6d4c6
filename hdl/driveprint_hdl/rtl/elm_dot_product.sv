// values · weights, all signed, 1 + LEVELS advances later.
// The products are registered, and so is every level of the adder tree. Terms are used in groups
// of eight: a group that is not used counts as 0 and stands still, which saves power.
// With ternary weights, a node holds its sum or the negative of that, and says which. Its parent
// then adds or subtracts, so that only the first term needs logic to negate it.
`default_nettype none

module elm_dot_product #(
    parameter int TERMS = 8,
    parameter int LEVELS = $clog2(TERMS),  // or more, to keep in step with a larger tree
    parameter int VALUE_BITS = 10,
    parameter int WEIGHT_BITS = 10,
    parameter int PRODUCT_BITS = 20,
    parameter int TERNARY = 0
) (
    input  wire                           clk_i,
    input  wire                           advance_i,
    input  wire [              TERMS-1:0] used_i,
    input  wire [   TERMS*VALUE_BITS-1:0] values_i,
    input  wire [  TERMS*WEIGHT_BITS-1:0] weights_i,
    output wire [PRODUCT_BITS+LEVELS-1:0] sum_o
);
  localparam int GROUP_LEVEL = 3;  // the level at which a node sums one group

  for (genvar level = 0; level <= LEVELS; level++) begin : g_level
    localparam int BITS = PRODUCT_BITS + level;

    for (genvar node = 0; (node << level) < TERMS; node++) begin : g_node
      logic signed [BITS-1:0] sum_d, sum_q;
      logic negated_d, negated_q;
      wire in_use = level > GROUP_LEVEL || used_i[node << level];

      if (level == 0) begin : g_product
        wire signed [VALUE_BITS-1:0] value = values_i[node*VALUE_BITS+:VALUE_BITS];
        wire signed [WEIGHT_BITS-1:0] weight = weights_i[node*WEIGHT_BITS+:WEIGHT_BITS];

        if (TERNARY == 0) begin : g_multiply
          assign sum_d = BITS'(value) * BITS'(weight);
        end else if (node == 0) begin : g_negate
          wire [BITS-1:0] flipped = BITS'(value) ^ {BITS{weight[1]}};
          assign sum_d = weight[0] ? flipped + BITS'(weight[1]) : '0;
        end else begin : g_select
          assign sum_d = weight[0] ? BITS'(value) : '0;
        end
        assign negated_d = TERNARY != 0 && node > 0 && weight[1];
      end else if (((2 * node + 1) << level) < 2 * TERMS) begin : g_pair
        wire signed [BITS-2:0] left = g_level[level-1].g_node[2*node].sum_q;
        wire signed [BITS-2:0] right = g_level[level-1].g_node[2*node+1].sum_q;
        wire subtract = negated_d != g_level[level-1].g_node[2*node+1].negated_q;

        assign negated_d = g_level[level-1].g_node[2*node].negated_q;
        if (TERNARY != 0) begin : g_add_or_subtract
          // To add is to subtract ~right and a borrow. In this form it takes one LUT a bit.
          wire unused_borrow;
          assign {sum_d, unused_borrow} =
              {BITS'(left), 1'b0} - ({BITS'(right), 1'b0} ^ {(BITS + 1) {!subtract}});
        end else begin : g_add
          wire unused_subtract = subtract;
          assign sum_d = BITS'(left) + BITS'(right);
        end
      end else begin : g_odd_one
        wire signed [BITS-2:0] left = g_level[level-1].g_node[2*node].sum_q;
        assign sum_d = BITS'(left);
        assign negated_d = g_level[level-1].g_node[2*node].negated_q;
      end

      always_ff @(posedge clk_i)
        if (advance_i) begin
          if (in_use) sum_q <= sum_d;
          else if (level == GROUP_LEVEL) sum_q <= '0;
        end

      if (TERNARY != 0 && node > 0) begin : g_sign
        always_ff @(posedge clk_i) if (advance_i) negated_q <= in_use && negated_d;
      end else begin : g_no_sign
        wire unused_sign = negated_d;
        assign negated_q = 1'b0;
      end
    end
  end

  wire unused_root_sign = g_level[LEVELS].g_node[0].negated_q;

  assign sum_o = g_level[LEVELS].g_node[0].sum_q;
endmodule

`default_nettype wire
