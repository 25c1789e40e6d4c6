"""Starts, watches and scales the other services."""
