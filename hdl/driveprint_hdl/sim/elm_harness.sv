// The clock and the bus masters, so that Python wakes once a transfer and not once a cycle.
// Python puts commands in one pipe and toggles `request`. The harness carries them out, puts what
// the core says in another pipe, and sets `done` equal to `request`.
`default_nettype none
/* verilator lint_off PROCASSINIT */  // nothing resets the harness
/* verilator lint_off BLKSEQ */  // $fread assigns at once

module elm_harness #(
    parameter int IN_BITS = 64,
    parameter int OUT_BITS = 64,
    parameter int ROWS = 1024
);
  localparam int TIMEOUT_CYCLES = ROWS + 1024;  // cycles with no handshake
  localparam logic [3:0] FINISH = 0, WRITE = 1, READ = 2, STREAM = 3;

  logic request  /*verilator public_flat_rw*/;
  logic done  /*verilator public_flat_rd*/ = 1'b0;
  int commands_pipe  /*verilator public_flat_rw*/;
  int replies_pipe  /*verilator public_flat_rw*/;
  int beat_bytes  /*verilator public_flat_rd*/ = IN_BITS / 8;
  int commands, replies;

  logic clk = 1'b0, rst_n = 1'b0;
  wire working = request === !done;
`ifdef VERILATOR
  // The clock ticks in delta cycles: a step of time costs cocotb more than a cycle of the core.
  always @(posedge clk, negedge clk, posedge working) if (clk || working) clk <= !clk;
`else
  // The models of a netlist's cells need delta cycles of their own.
  always @(clk, working) if (clk || working) clk <= #1 !clk;
`endif

  logic [3:0] operation_q = FINISH;
  logic [11:0] address_q = '0;
  logic [31:0] data_q = '0;  // what to write, or how many beats are left to send
  logic [IN_BITS-1:0] beat_q = '0, beat;
  logic [47:0] command;
  logic offering_q = 1'b0, begun_q = 1'b0, refused_q = 1'b0;
  int cycles_q = 0, packet_cycles_q = 0, waited_q = 0;

  wire wready, bvalid, arready, rvalid, tready, result_valid, result_last;
  wire unused_awready, unused_interrupt;
  wire [1:0] bresp, rresp;
  wire [31:0] rdata;
  wire [OUT_BITS-1:0] result;
  wire writing = offering_q && operation_q == WRITE;
  wire reading = offering_q && operation_q == READ;
  wire streaming = offering_q && operation_q == STREAM;

  driveprint_elm u_core (
      .aclk(clk), .aresetn(rst_n), .irq(unused_interrupt),
      .s_axil_awaddr(address_q), .s_axil_awvalid(writing), .s_axil_awready(unused_awready),
      .s_axil_wdata(data_q), .s_axil_wstrb(4'hF), .s_axil_wvalid(writing), .s_axil_wready(wready),
      .s_axil_bresp(bresp), .s_axil_bvalid(bvalid), .s_axil_bready(1'b1),
      .s_axil_araddr(address_q), .s_axil_arvalid(reading), .s_axil_arready(arready),
      .s_axil_rdata(rdata), .s_axil_rresp(rresp), .s_axil_rvalid(rvalid), .s_axil_rready(1'b1),
      .s_axis_tdata(beat_q), .s_axis_tlast(data_q == 1),
      .s_axis_tvalid(streaming), .s_axis_tready(tready),
      .m_axis_tdata(result), .m_axis_tlast(result_last),
      .m_axis_tvalid(result_valid), .m_axis_tready(1'b1)
  );

  task automatic next_beat;
    if ($fread(beat, commands) != 0) beat_q <= beat;
  endtask

  task automatic next_command;
    if ($fread(command, commands) != 0) {operation_q, address_q, data_q} <= command;
    if (command[47:44] == STREAM) next_beat();
    {offering_q, begun_q, waited_q} <= {2'b10, 32'b0};
  endtask

  task automatic finish(input logic stuck);
    $fwrite(replies, "%u%u%u", cycles_q + 1, packet_cycles_q,
            32'({stuck, refused_q || (bvalid && bresp != '0)}));
    $fflush(replies);
    {offering_q, refused_q, operation_q, cycles_q} <= '0;
    done <= request;
  endtask

  always @(posedge clk) begin
    rst_n <= 1'b1;
    cycles_q <= cycles_q + 1;
    waited_q <= waited_q + 1;
    if (!rst_n) begin
      commands = $fopen($sformatf("/proc/self/fd/%0d", commands_pipe), "rb");
      replies = $fopen($sformatf("/proc/self/fd/%0d", replies_pipe), "wb");
    end else begin
      if ((bvalid && bresp != '0) || (rvalid && rresp != '0)) refused_q <= 1'b1;
      if (reading && arready) offering_q <= 1'b0;
      if (begun_q) packet_cycles_q <= packet_cycles_q + 1;
      if (streaming && tready) begin
        if (!begun_q) {begun_q, packet_cycles_q} <= {1'b1, 32'b0};
        {data_q, waited_q} <= {data_q - 1'b1, 32'b0};
        if (data_q == 1) offering_q <= 1'b0;
        else next_beat();
      end
      if (rvalid) $fwrite(replies, "%u", rdata);
      if (result_valid) begin
        $fwrite(replies, "%u", result);
        waited_q <= 0;
      end

      if (offering_q && operation_q == FINISH) finish(1'b0);
      else if (operation_q == FINISH || wready || rvalid || (result_valid && result_last))
        next_command();
      else if (waited_q > TIMEOUT_CYCLES) finish(1'b1);
    end
  end
endmodule

`default_nettype wire
