// Finds the first of the highest scores, one score a cycle.
`default_nettype none

module elm_arg_max #(
    parameter int BITS = 25,
    parameter int INDEX_BITS = 4
) (
    input  wire                          clk_i,
    input  wire                          rst_ni,
    input  wire                          start_i,
    input  wire         [INDEX_BITS-1:0] last_index_i,
    output logic        [INDEX_BITS-1:0] index_o,
    input  wire  signed [      BITS-1:0] score_i,  // a cycle after its index
    output wire                          busy_o,
    output logic                         done_o,
    output logic        [INDEX_BITS-1:0] winner_o
);
  logic signed [BITS-1:0] best_q;
  logic [INDEX_BITS-1:0] compared_q;
  logic fetching_q, comparing_q;

  assign busy_o = fetching_q || comparing_q || done_o;

  always_ff @(posedge clk_i) begin
    fetching_q <= start_i || (fetching_q && index_o != last_index_i);
    index_o <= fetching_q && !start_i ? index_o + 1'b1 : '0;
    comparing_q <= fetching_q;
    compared_q <= index_o;
    if (comparing_q && (compared_q == '0 || score_i > best_q))
      {best_q, winner_o} <= {score_i, compared_q};
    done_o <= comparing_q && !fetching_q;
    if (!rst_ni) {fetching_q, comparing_q, done_o} <= '0;
  end

`ifdef FORMAL
  always @* if (rst_ni && done_o) assert (!fetching_q && !comparing_q);
`endif
endmodule

`default_nettype wire
