"""Forwards topics and requests, and hands inference to the accelerators."""
