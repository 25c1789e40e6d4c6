"""Simulation models of the ECP5's multiplier and block RAM, which Yosys lacks.

They cover the modes that Yosys uses for the core, and stop the simulation in any other.
"""


def _pins(name: str, count: int) -> str:
    return ", ".join(f"{name}{i}" for i in reversed(range(count)))


def _memory_port(port: str) -> str:
    return f"""
  wire [13:0] address_{port} = {{{_pins(f"AD{port}", 14)}}};
  wire [17:0] mask_{port} = lanes(DATA_WIDTH_{port}, address_{port}[3:0]);
  wire [4:0] first_{port} = first_bit(DATA_WIDTH_{port}, address_{port}[3:0]);
  wire [17:0] written_{port} = {{{_pins(f"DI{port}", 18)}}} << first_{port};
  reg [17:0] read_{port} = 0;
  assign {{{_pins(f"DO{port}", 18)}}} = read_{port};
  always @(posedge CLK{port})
    if (CE{port}) begin
      read_{port} <= RST{port} ? 18'd0 : words[address_{port}[13:4]] >> first_{port};
      if (WE{port})
        words[address_{port}[13:4]] <=
            words[address_{port}[13:4]] & ~mask_{port} | written_{port} & mask_{port};
    end
"""


_CONTENTS = [f"INITVAL_{i:02X}" for i in reversed(range(64))]

MODELS = f"""\
module MULT18X18D (
    input wire {_pins("A", 18)}, {_pins("B", 18)}, {_pins("C", 18)},
    input wire SIGNEDA, SIGNEDB, SOURCEA, SOURCEB,
    output wire {_pins("P", 36)}
);
  wire [35:0] a = {{{{18{{SIGNEDA & A17}}}}, {_pins("A", 18)}}};
  wire [35:0] b = {{{{18{{SIGNEDB & B17}}}}, {_pins("B", 18)}}};
  assign {{{_pins("P", 36)}}} = a * b;
endmodule

module DP16KD (
    input wire CLKA, CEA, OCEA, WEA, RSTA, {_pins("CSA", 3)},
    input wire {_pins("ADA", 14)}, {_pins("DIA", 18)},
    input wire CLKB, CEB, OCEB, WEB, RSTB, {_pins("CSB", 3)},
    input wire {_pins("ADB", 14)}, {_pins("DIB", 18)},
    output wire {_pins("DOA", 18)}, {_pins("DOB", 18)}
);
  parameter DATA_WIDTH_A = 18, DATA_WIDTH_B = 18, REGMODE_A = "NOREG", REGMODE_B = "NOREG";
  parameter CLKAMUX = "CLKA", CLKBMUX = "CLKB", CSDECODE_A = "0b000", CSDECODE_B = "0b000";
  parameter RESETMODE = "SYNC", ASYNC_RESET_RELEASE = "SYNC", GSR = "AUTO";
  parameter WRITEMODE_A = "NORMAL", WRITEMODE_B = "NORMAL";
  parameter [319:0] {", ".join(f"{name} = 0" for name in _CONTENTS)};

  reg [17:0] words[0:1023];
  reg [20479:0] contents;
  initial begin
    if (DATA_WIDTH_A > 18 || DATA_WIDTH_B > 18 || REGMODE_A != "NOREG" || REGMODE_B != "NOREG")
      $fatal(1, "This mode of DP16KD has no model");
    contents = {{{", ".join(_CONTENTS)}}};
    for (int i = 0; i < 1024; i++) words[i] = contents[20*i+:18];
  end

  // A word is two bytes of 9 bits. Narrower ports leave out each byte's ninth bit.
  function automatic [4:0] first_bit(input int width, input [3:0] low);
    first_bit = width == 18 ? 0 : 9 * low[3] + (width == 9 ? 0 : low[2:0] / width * width);
  endfunction

  // At 18 bits, the lowest address bits are byte enables.
  function automatic [17:0] lanes(input int width, input [3:0] low);
    lanes = width == 18 ? {{{{9{{low[1]}}}}, {{9{{low[0]}}}}}}
        : ((1 << width) - 1) << first_bit(width, low);
  endfunction
{_memory_port("A")}{_memory_port("B")}endmodule
"""
