"""Learns how each person drives a car, while they drive."""
