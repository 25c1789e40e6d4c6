"""Delivers events to people and to other systems."""
