"""Tables: finding the header, recognising the columns, and reading times and numbers."""
