"""The core: its RTL, its register map, and the tools that simulate it."""
