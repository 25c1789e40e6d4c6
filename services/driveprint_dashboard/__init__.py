"""The live page: it watches the bus, and turns what people do into requests."""
