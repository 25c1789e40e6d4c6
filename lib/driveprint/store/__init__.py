"""Everything that is stored, and all of the SQL."""
