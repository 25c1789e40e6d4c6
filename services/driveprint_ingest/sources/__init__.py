"""Live sources. Each is a module with a subclass of `base.Source`, found by entry point."""
