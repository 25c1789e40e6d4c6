"""Turns features and the cores' outputs into decisions."""
