"""Holds the store, and learns from confirmed trips."""
