"""What `hdl export` adds to the driver, for a board's own Python."""
