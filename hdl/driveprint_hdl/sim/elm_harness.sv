// The clock and the bus masters, so that Python wakes once a transfer and not once a cycle.
// Python fills the mailbox and toggles `request`; `done` follows when the reply is ready.
`default_nettype none
/* verilator lint_off PROCASSINIT */  // nothing resets the harness

module elm_harness #(
    parameter int INPUTS = 8,
    parameter int NEURONS = 32,
    parameter int OUTPUTS = 11,
    parameter int LANES = 1,
    parameter int INPUT_BITS = 10,
    parameter int HIDDEN_WEIGHT_BITS = 10,
    parameter int BIAS_BITS = 20,
    parameter int ACTIVATION_BITS = 10,
    parameter int OUTPUT_WEIGHT_BITS = 10,
    parameter int TERNARY = 0
);
  localparam int PAGES = 64, PAGE_BITS = 1024;
  localparam logic [1:0] WRITE = 0, READ = 1, STREAM = 2;

  // Pages, because a VPI access costs far more than the bits that it moves.
  logic [PAGE_BITS-1:0] words[PAGES]  /*verilator public_flat_rw*/;
  logic [PAGE_BITS-1:0] replies[PAGES]  /*verilator public_flat_rd*/;
  logic [22:0] command  /*verilator public_flat_rw*/ = '0;
  logic done  /*verilator public_flat_rd*/ = 1'b0;
  logic refused  /*verilator public_flat_rd*/ = 1'b0;

  logic clk = 1'b0, rst_n = 1'b0;
  initial forever #1 clk = !clk;

  // Only registers read the mailbox: logic fed by a public signal is evaluated at every step.
  logic request_q = 1'b0;
  logic [1:0] operation_q;
  logic [7:0] address_q;
  logic [11:0] count_q, sent_q;
  logic [9:0] received_q;
  logic [31:0] word_q;
  logic offering_q = 1'b0;

  wire wready, bvalid, arready, rvalid, tready, output_valid, output_last, unused_awready;
  wire [1:0] bresp, rresp;
  wire [31:0] rdata;
  wire [63:0] output_word;
  wire writing = offering_q && operation_q == WRITE;
  wire reading = offering_q && operation_q == READ;
  wire streaming = offering_q && operation_q == STREAM;

  elm_core #(
      .INPUTS(INPUTS), .NEURONS(NEURONS), .OUTPUTS(OUTPUTS), .LANES(LANES),
      .INPUT_BITS(INPUT_BITS), .HIDDEN_WEIGHT_BITS(HIDDEN_WEIGHT_BITS), .BIAS_BITS(BIAS_BITS),
      .ACTIVATION_BITS(ACTIVATION_BITS), .OUTPUT_WEIGHT_BITS(OUTPUT_WEIGHT_BITS), .TERNARY(TERNARY)
  ) u_core (
      .clk_i(clk), .rst_ni(rst_n),
      .s_axil_awaddr(address_q), .s_axil_awvalid(writing), .s_axil_awready(unused_awready),
      .s_axil_wdata(word_q), .s_axil_wstrb('1), .s_axil_wvalid(writing), .s_axil_wready(wready),
      .s_axil_bresp(bresp), .s_axil_bvalid(bvalid), .s_axil_bready(1'b1),
      .s_axil_araddr(address_q), .s_axil_arvalid(reading), .s_axil_arready(arready),
      .s_axil_rdata(rdata), .s_axil_rresp(rresp), .s_axil_rvalid(rvalid), .s_axil_rready(1'b1),
      .s_axis_tdata(word_q[15:0]), .s_axis_tlast(sent_q == count_q),
      .s_axis_tvalid(streaming), .s_axis_tready(tready),
      .m_axis_tdata(output_word), .m_axis_tlast(output_last),
      .m_axis_tvalid(output_valid), .m_axis_tready(1'b1)
  );

  always_ff @(posedge clk) begin
    rst_n <= 1'b1;
    if (rst_n && command[22] != request_q) begin
      {request_q, operation_q, address_q, count_q} <= command;
      {offering_q, word_q, sent_q} <= {1'b1, words[0][31:0], 12'd1};
      {received_q, refused} <= '0;
    end
    if ((writing && wready) || (reading && arready) || (streaming && tready)) begin
      offering_q <= sent_q != count_q;
      word_q <= words[sent_q[10:5]][32*sent_q[4:0]+:32];
      sent_q <= sent_q + 1'b1;
    end
    if (rst_n && (rvalid || output_valid)) begin
      replies[received_q[9:4]][64*received_q[3:0]+:64] <= rvalid ? 64'(rdata) : output_word;
      received_q <= received_q + 1'b1;
    end
    if (rst_n && ((bvalid && bresp != '0) || (rvalid && rresp != '0))) refused <= 1'b1;
    if ((bvalid && !offering_q) || rvalid || (output_valid && output_last)) done <= request_q;
  end
endmodule

`default_nettype wire
