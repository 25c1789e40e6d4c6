# NOT RUN: this script has never been run in Vivado. Treat it as a starting point.
# It puts the core on a Zynq's processor at 100 MHz, with its interrupt and a DMA engine, and
# writes driveprint.bit and driveprint.hwh. README.md says how to load them.
#
#   vivado -mode batch -source vivado.tcl                        for a PYNQ-Z2
#   vivado -mode batch -source vivado.tcl -tclargs BOARD_PART    for another of `get_board_parts`

set here [file dirname [file normalize [info script]]]
set board [expr {$argc > 0 ? [lindex $argv 0] : "tul.com.tw:pynq-z2:part0:1.0"}]
if {[llength [get_board_parts -quiet $board]] != 1} {
    error "Vivado does not know the board $board: install its board files first."
}
create_project -force driveprint $here/vivado -part [get_property PART_NAME [get_board_parts $board]]
set_property board_part $board [current_project]
add_files [glob $here/rtl/*]
update_compile_order -fileset sources_1

create_bd_design system
create_bd_cell -type module -reference driveprint_elm core

# The board's preset sets up the processor's memory and pins.
create_bd_cell -type ip -vlnv xilinx.com:ip:processing_system7 processor
apply_bd_automation -rule xilinx.com:bd_rule:processing_system7 \
    -config {make_external "FIXED_IO, DDR" apply_board_preset "1"} [get_bd_cells processor]
set_property -dict {
    CONFIG.PCW_FPGA0_PERIPHERAL_FREQMHZ 100
    CONFIG.PCW_USE_M_AXI_GP0 1
    CONFIG.PCW_USE_S_AXI_HP0 1
    CONFIG.PCW_USE_FABRIC_INTERRUPT 1
    CONFIG.PCW_IRQ_F2P_INTR 1
} [get_bd_cells processor]

# A simple DMA engine: one transfer in gives one transfer out.
create_bd_cell -type ip -vlnv xilinx.com:ip:axi_dma dma
set_property -dict [list \
    CONFIG.c_include_sg 0 \
    CONFIG.c_sg_include_stscntrl_strm 0 \
    CONFIG.c_sg_length_width 26 \
    CONFIG.c_m_axi_mm2s_data_width [expr {max(64, @{in_bits})}] \
    CONFIG.c_m_axis_mm2s_tdata_width @{in_bits} \
] [get_bd_cells dma]
connect_bd_intf_net [get_bd_intf_pins dma/M_AXIS_MM2S] [get_bd_intf_pins core/s_axis]
connect_bd_intf_net [get_bd_intf_pins core/m_axis] [get_bd_intf_pins dma/S_AXIS_S2MM]

foreach registers {core/s_axil dma/S_AXI_LITE} {
    apply_bd_automation -rule xilinx.com:bd_rule:axi4 \
        -config {Master "/processor/M_AXI_GP0" Clk "Auto"} [get_bd_intf_pins $registers]
}
apply_bd_automation -rule xilinx.com:bd_rule:axi4 \
    -config {Master "/dma/M_AXI_MM2S" Clk "Auto"} [get_bd_intf_pins processor/S_AXI_HP0]
apply_bd_automation -rule xilinx.com:bd_rule:axi4 \
    -config {Slave "/processor/S_AXI_HP0" Clk "Auto"} [get_bd_intf_pins dma/M_AXI_S2MM]
connect_bd_net [get_bd_pins core/irq] [get_bd_pins processor/IRQ_F2P]
assign_bd_address -force -offset 0x43C00000 -range 4K \
    -target_address_space [get_bd_addr_spaces processor/Data] [get_bd_addr_segs core/s_axil/*]
validate_bd_design
save_bd_design

add_files [make_wrapper -files [get_files system.bd] -top]
set_property top system_wrapper [current_fileset]
launch_runs impl_1 -to_step write_bitstream
wait_on_run impl_1
if {[get_property PROGRESS [get_runs impl_1]] ne "100%"} {
    error "The implementation failed: see $here/vivado."
}
if {[get_property STATS.WNS [get_runs impl_1]] < 0} {
    error "The design misses its timing: lower PCW_FPGA0_PERIPHERAL_FREQMHZ."
}

file copy -force $here/vivado/driveprint.runs/impl_1/system_wrapper.bit $here/driveprint.bit
file copy -force [lindex [glob $here/vivado/driveprint.*/sources_1/bd/system/hw_handoff/system.hwh] 0] \
    $here/driveprint.hwh
