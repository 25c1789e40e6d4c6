"""Per-sample and windowed features."""
