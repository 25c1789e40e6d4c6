"""Evaluates networks on one core: simulated, modelled or on a board."""
