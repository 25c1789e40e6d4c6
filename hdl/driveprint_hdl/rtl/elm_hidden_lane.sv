// Equation 2, one neuron a cycle. The first WIDE_INPUTS inputs have multipliers, and the rest have
// ternary weights. The activation follows its row by 5 + clog2(INPUTS) advances, or by 4 more in
// the deep pipeline.
`default_nettype none

module elm_hidden_lane #(
    parameter int INPUTS = 8,
    parameter int WIDE_INPUTS = 8,
    parameter int TERNARY_PER_WORD = 1,
    parameter int ROWS = 32,
    parameter int ROW_BITS = 5,
    parameter int INPUT_BITS = 10,
    parameter int WEIGHT_BITS = 10,
    parameter int BIAS_BITS = 20,
    parameter int SUM_BITS = 24,
    parameter int ACTIVATION_BITS = 10,
    parameter int DEEP_PIPELINE = 0
) (
    input  wire                          clk_i,
    input  wire                          write_i,
    input  wire  [             INPUTS:0] columns_i,  // one for each input, then the bias
    input  wire  [         ROW_BITS-1:0] write_row_i,
    input  wire  [                 31:0] word_i,
    output logic [                 31:0] stored_o,  // the word that was read in `columns_i`
    input  wire                          advance_i,
    input  wire  [         ROW_BITS-1:0] row_i,
    input  wire  [INPUTS*INPUT_BITS-1:0] inputs_i,  // as the row's weights leave the memories
    input  wire  [         ROW_BITS-1:0] bias_row_i,  // 1 + clog2(INPUTS) advances after the row
    input  wire  [           INPUTS-1:0] used_i,
    input  wire  [ $clog2(SUM_BITS)-1:0] shift_i,
    output wire  [  ACTIVATION_BITS-1:0] activation_o
);
  localparam int LEVELS = $clog2(INPUTS);
  localparam int TERNARY_INPUTS = INPUTS - WIDE_INPUTS;
  // Ternary weights that do not fill a last word have a column each.
  localparam int FIRST_LEFT_OVER = INPUTS - TERNARY_INPUTS % TERNARY_PER_WORD;
  localparam int WIDE_BITS = WIDE_INPUTS * WEIGHT_BITS;

  wire [INPUTS-1:0] group_used;
  wire [WIDE_BITS+2*TERNARY_INPUTS-1:0] weights;
  wire [32*INPUTS-1:0] words;
  wire signed [BIAS_BITS-1:0] bias;
  wire signed [SUM_BITS-1:0] wide_sum, ternary_sum;
  wire unused_bits = ^{used_i, word_i};

  for (genvar i = 0; i < INPUTS; i++) begin : g_input
    localparam int TERNARY_INDEX = i - WIDE_INPUTS;
    localparam int SHARING = i >= WIDE_INPUTS && i < FIRST_LEFT_OVER ? TERNARY_PER_WORD : 1;

    assign group_used[i] = i < 8 || used_i[i-i%8];

    // Ternary weights that share a word are all in the column of the first.
    if (TERNARY_INDEX % SHARING == 0) begin : g_column
      localparam int BITS = i < WIDE_INPUTS ? WEIGHT_BITS : 2 * SHARING;
      localparam int FIRST_BIT = i < WIDE_INPUTS ? i * WEIGHT_BITS : WIDE_BITS + 2 * TERNARY_INDEX;

      wire [BITS-1:0] word;

      elm_weight_memory #(
          .BITS(BITS), .ROWS(ROWS), .ROW_BITS(ROW_BITS), .DEEP_PIPELINE(DEEP_PIPELINE)
      ) u_weights (
          .clk_i, .write_i, .selected_i(columns_i[i]), .write_row_i, .weight_i(word_i[BITS-1:0]),
          .read_i(advance_i && group_used[i]), .read_row_i(row_i), .weight_o(word)
      );
      assign weights[FIRST_BIT+:BITS] = word;
      assign words[32*i+:32] = 32'(word);
    end else begin : g_no_column
      assign words[32*i+:32] = '0;
    end
  end

  elm_weight_memory #(
      .BITS(BIAS_BITS), .ROWS(ROWS), .ROW_BITS(ROW_BITS), .DEEP_PIPELINE(DEEP_PIPELINE)
  ) u_biases (
      .clk_i, .write_i, .selected_i(columns_i[INPUTS]), .write_row_i,
      .weight_i(word_i[BIAS_BITS-1:0]), .read_i(advance_i), .read_row_i(bias_row_i), .weight_o(bias)
  );

  always_comb begin
    stored_o = columns_i[INPUTS] ? 32'($unsigned(bias)) : '0;
    for (int i = 0; i < INPUTS; i++) stored_o |= columns_i[i] ? words[32*i+:32] : '0;
  end

  if (WIDE_INPUTS > 0) begin : g_wide
    wire signed [INPUT_BITS+WEIGHT_BITS+LEVELS-1:0] dot;

    elm_dot_product #(
        .TERMS(WIDE_INPUTS), .LEVELS(LEVELS), .VALUE_BITS(INPUT_BITS), .WEIGHT_BITS(WEIGHT_BITS),
        .PRODUCT_BITS(INPUT_BITS + WEIGHT_BITS)
    ) u_dot (
        .clk_i, .advance_i, .used_i(group_used[0+:WIDE_INPUTS]),
        .values_i(inputs_i[0+:WIDE_INPUTS*INPUT_BITS]), .weights_i(weights[0+:WIDE_BITS]),
        .sum_o(dot)
    );
    assign wide_sum = SUM_BITS'(dot);
  end else begin : g_no_wide
    assign wide_sum = '0;
  end

  if (TERNARY_INPUTS > 0) begin : g_ternary
    wire signed [INPUT_BITS+LEVELS:0] dot;

    elm_dot_product #(
        .TERMS(TERNARY_INPUTS), .LEVELS(LEVELS), .VALUE_BITS(INPUT_BITS), .WEIGHT_BITS(2),
        .PRODUCT_BITS(INPUT_BITS + 1), .TERNARY(1)
    ) u_dot (
        .clk_i, .advance_i, .used_i(group_used[WIDE_INPUTS+:TERNARY_INPUTS]),
        .values_i(inputs_i[WIDE_INPUTS*INPUT_BITS+:TERNARY_INPUTS*INPUT_BITS]),
        .weights_i(weights[WIDE_BITS+:2*TERNARY_INPUTS]), .sum_o(dot)
    );
    assign ternary_sum = SUM_BITS'(dot);
  end else begin : g_no_ternary
    assign ternary_sum = '0;
  end

  elm_sigmoid #(
      .SUM_BITS(SUM_BITS), .BITS(ACTIVATION_BITS), .DEEP_PIPELINE(DEEP_PIPELINE)
  ) u_sigmoid (
      .clk_i, .advance_i, .sum_i(wide_sum + ternary_sum + SUM_BITS'(bias)), .shift_i, .activation_o
  );
endmodule

`default_nettype wire
