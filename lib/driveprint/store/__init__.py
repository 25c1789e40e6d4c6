"""All SQL: trips, who drove them, settings, cached summaries and models, erasure and export."""
