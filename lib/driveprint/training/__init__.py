"""Chooses the confirmed trips for a model, summarises each once, and fits the model."""
