"""The Python code that runs inside the simulator's process."""
