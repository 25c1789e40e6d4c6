// A self-checking testbench. It plays the bus transfers in vectors.txt, one a line, and ends with
// PASSED or with $fatal. `+vectors=PATH` names another file.
`timescale 1ns / 1ps
`default_nettype none

module driveprint_elm_tb;
  localparam int IN_BITS = @{in_bits}, OUT_BITS = @{out_bits}, DATA_BITS = 1024;
  localparam int TIMEOUT_CYCLES = 100000;
  // A line is "operation address data" in hexadecimal. For a stream, the address is TLAST.
  localparam int WRITE = 0, EXPECT = 1, WAIT_FOR = 2, SEND = 3, RECEIVE = 4;

  logic aclk = 1'b0, aresetn = 1'b0;
  logic writing = 1'b0, reading = 1'b0, sending = 1'b0, receiving = 1'b0;
  logic [11:0] address = '0;
  logic [DATA_BITS-1:0] data = '0;
  int file, operation, line = 0, checks = 0, waited = 0;
  string path;

  wire wready, bvalid, arready, rvalid, tready, result_valid, result_last;
  wire [1:0] bresp, rresp;
  wire [31:0] rdata;
  wire [OUT_BITS-1:0] result;

  driveprint_elm u_core (
      .aclk, .aresetn, .irq(),
      .s_axil_awaddr(address), .s_axil_awvalid(writing), .s_axil_awready(),
      .s_axil_wdata(data[31:0]), .s_axil_wstrb(4'hF), .s_axil_wvalid(writing),
      .s_axil_wready(wready), .s_axil_bresp(bresp), .s_axil_bvalid(bvalid), .s_axil_bready(1'b1),
      .s_axil_araddr(address), .s_axil_arvalid(reading), .s_axil_arready(arready),
      .s_axil_rdata(rdata), .s_axil_rresp(rresp), .s_axil_rvalid(rvalid), .s_axil_rready(1'b1),
      .s_axis_tdata(data[IN_BITS-1:0]), .s_axis_tlast(address[0]), .s_axis_tvalid(sending),
      .s_axis_tready(tready), .m_axis_tdata(result), .m_axis_tlast(result_last),
      .m_axis_tvalid(result_valid), .m_axis_tready(receiving)
  );

  always #5 aclk = !aclk;

  // Signals are driven and sampled at the falling edge, so that nothing races the core.
  task automatic next_cycle;
    @(negedge aclk);
    waited++;
    if (waited > TIMEOUT_CYCLES) $fatal(1, "FAILED: the core does not answer at line %0d", line);
  endtask

  task automatic check(input logic holds);
    if (holds !== 1'b1) $fatal(1, "FAILED: the core's answer is wrong at line %0d", line);
    checks++;
  endtask

  task automatic write_register;
    writing = 1'b1;
    while (!wready) next_cycle();
    next_cycle();
    writing = 1'b0;
    check(bvalid && bresp == '0);
  endtask

  task automatic read_register;
    reading = 1'b1;
    while (!arready) next_cycle();
    next_cycle();
    reading = 1'b0;
    while (!rvalid) next_cycle();
    check(rresp == '0);
  endtask

  initial begin
    if (!$value$plusargs("vectors=%s", path)) path = "vectors.txt";
    file = $fopen(path, "r");
    if (file == 0) $fatal(1, "FAILED: cannot open %s", path);
    repeat (4) next_cycle();
    aresetn = 1'b1;
    while ($fscanf(file, "%h %h %h\n", operation, address, data) == 3) begin
      line++;
      waited = 0;
      case (operation)
        WRITE: write_register();
        EXPECT: begin
          read_register();
          check(rdata == data[31:0]);
        end
        WAIT_FOR: do read_register(); while (rdata !== data[31:0]);
        SEND: begin
          sending = 1'b1;
          while (!tready) next_cycle();
          next_cycle();
          sending = 1'b0;
        end
        RECEIVE: begin
          receiving = 1'b1;
          while (!result_valid) next_cycle();
          check(result == data[OUT_BITS-1:0] && result_last == address[0]);
          next_cycle();
          receiving = 1'b0;
        end
        default: $fatal(1, "FAILED: line %0d has no operation", line);
      endcase
    end
    if (checks == 0 || !$feof(file)) $fatal(1, "FAILED: %s is damaged after line %0d", path, line);
    $display("PASSED: %0d checks", checks);
    $finish;
  end
endmodule

`default_nettype wire
