"""Turns signals into each app's features."""
