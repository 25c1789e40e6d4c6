// Pipeline registers that only the deep pipeline has. That one never stalls, so they have no enable.
`default_nettype none

module elm_delay #(
    parameter int BITS = 1,
    parameter int STAGES = 0
) (
    input  wire            clk_i,
    input  wire [BITS-1:0] value_i,
    output wire [BITS-1:0] value_o
);
  if (STAGES > 0) begin : g_registers
    logic [STAGES*BITS-1:0] values_q;

    always_ff @(posedge clk_i) values_q <= (STAGES * BITS)'({values_q, value_i});
    assign value_o = values_q[(STAGES-1)*BITS+:BITS];
  end else begin : g_wire
    wire unused_clock = clk_i;
    assign value_o = value_i;
  end
endmodule

`default_nettype wire
