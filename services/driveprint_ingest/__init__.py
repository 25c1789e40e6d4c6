"""Publishes the signals of a recording or of the virtual car."""
