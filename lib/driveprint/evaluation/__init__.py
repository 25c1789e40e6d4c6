"""Splits, scores and baselines: how well each app does on driving that it has not seen."""
