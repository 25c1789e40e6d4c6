"""Accuracy against word length, on held-out trips."""
