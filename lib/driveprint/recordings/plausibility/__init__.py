"""The checks that every recording passes after its reader, whatever its format."""
