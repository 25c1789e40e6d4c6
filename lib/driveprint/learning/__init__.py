"""Extreme learning machines, in floating point and in the core's integers."""
