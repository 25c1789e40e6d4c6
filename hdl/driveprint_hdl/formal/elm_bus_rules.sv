// The handshake rules of AXI4-Lite and AXI4-Stream: assumed of the other side, proved of the core.
`default_nettype none

module elm_bus_rules #(
    parameter int IN_BITS = 16,
    parameter int OUT_BITS = 32
) (
    input wire aclk, aresetn,
    input wire [11:0] s_axil_awaddr, s_axil_araddr,
    input wire [31:0] s_axil_wdata,
    input wire [3:0] s_axil_wstrb,
    input wire s_axil_awvalid, s_axil_wvalid, s_axil_bready, s_axil_arvalid, s_axil_rready,
    input wire [IN_BITS-1:0] s_axis_tdata,
    input wire s_axis_tlast, s_axis_tvalid, m_axis_tready
);
  wire irq, s_axil_awready, s_axil_wready, s_axil_bvalid, s_axil_arready, s_axil_rvalid;
  wire s_axis_tready, m_axis_tlast, m_axis_tvalid;
  wire [1:0] s_axil_bresp, s_axil_rresp;
  wire [31:0] s_axil_rdata;
  wire [OUT_BITS-1:0] m_axis_tdata;

  driveprint_elm u_core (.*);

  logic begun = 1'b0;
  logic [1:0] read_age;  // cycles since the unanswered read was taken, up to 3; otherwise 0

  wire written = s_axil_awvalid && s_axil_awready && s_axil_wvalid && s_axil_wready;

  always @(posedge aclk) begin
    begun <= 1'b1;
    if (s_axil_arvalid && s_axil_arready) read_age <= 2'd1;
    else if (read_age == 2'd1 || read_age == 2'd2) read_age <= read_age + 1'b1;
    if ((s_axil_rvalid && s_axil_rready) || !aresetn) read_age <= '0;
  end

  always @* if (!begun) assume (!aresetn);

  always @(posedge aclk)
    if (begun && !$past(aresetn)) begin
      assert (!s_axil_bvalid && !s_axil_rvalid && !m_axis_tvalid && !irq);
    end else if (begun && aresetn) begin
      // An offer stands, unchanged, until it is taken.
      if ($past(s_axil_awvalid && !s_axil_awready))
        assume (s_axil_awvalid && $stable(s_axil_awaddr));
      if ($past(s_axil_wvalid && !s_axil_wready))
        assume (s_axil_wvalid && $stable({s_axil_wdata, s_axil_wstrb}));
      if ($past(s_axil_bvalid && !s_axil_bready)) assert (s_axil_bvalid && $stable(s_axil_bresp));
      if ($past(s_axil_rvalid && !s_axil_rready))
        assert (s_axil_rvalid && $stable({s_axil_rdata, s_axil_rresp}));
      if ($past(m_axis_tvalid && !m_axis_tready))
        assert (m_axis_tvalid && $stable({m_axis_tdata, m_axis_tlast}));

      // Each write gets one response, in the next cycle, and no write waits without a reason.
      assert (s_axil_awready == written && s_axil_wready == written);
      assert (s_axil_bvalid == $past(written || (s_axil_bvalid && !s_axil_bready)));
      if (written) assert (!s_axil_bvalid);
      if ($past(s_axil_awvalid && s_axil_wvalid && !written && !s_axil_bvalid)) assert (written);

      // Each read gets one response, three cycles later, and the next read is then welcome.
      assert (s_axil_rvalid == (read_age == 2'd3));
      assert (s_axil_arready == (read_age == 2'd0));
    end
endmodule

`default_nettype wire
