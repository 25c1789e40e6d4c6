# NOT RUN: this script has never been run in Vivado. Treat it as a starting point.
# It puts the core's registers and interrupt on a Zynq-7020's processor, at 100 MHz.
#
#   vivado -mode batch -source vivado.tcl

set here [file dirname [file normalize [info script]]]
create_project driveprint $here/vivado -part xc7z020clg400-1
add_files [glob $here/rtl/*]
update_compile_order -fileset sources_1

create_bd_design system
create_bd_cell -type module -reference driveprint_elm core
create_bd_cell -type ip -vlnv xilinx.com:ip:processing_system7 processor
apply_bd_automation -rule xilinx.com:bd_rule:processing_system7 \
    -config {make_external "FIXED_IO, DDR" apply_board_preset "1"} [get_bd_cells processor]
set_property -dict {
    CONFIG.PCW_FPGA0_PERIPHERAL_FREQMHZ 100
    CONFIG.PCW_USE_FABRIC_INTERRUPT 1
    CONFIG.PCW_IRQ_F2P_INTR 1
} [get_bd_cells processor]
apply_bd_automation -rule xilinx.com:bd_rule:axi4 \
    -config {Master "/processor/M_AXI_GP0" Clk "Auto"} [get_bd_intf_pins core/s_axil]
connect_bd_net [get_bd_pins core/irq] [get_bd_pins processor/IRQ_F2P]
# For batches, connect an AXI DMA engine to core/s_axis and core/m_axis here.
set_property offset 0x43C00000 [get_bd_addr_segs -of_objects [get_bd_addr_spaces processor/Data]]
validate_bd_design

add_files [make_wrapper -files [get_files system.bd] -top]
set_property top system_wrapper [current_fileset]
launch_runs impl_1 -to_step write_bitstream
wait_on_run impl_1
