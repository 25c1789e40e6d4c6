"""A simulated car and its drivers."""
