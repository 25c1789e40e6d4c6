"""One core: the RTL under cocotb, or its bit-exact model."""
