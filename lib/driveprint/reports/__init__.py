"""Self-contained HTML pages: a trip, an evaluation or a study."""
