"""Recordings: reading them, cutting them into trips, and resampling their signals."""
