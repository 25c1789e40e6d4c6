"""The functions that `import driveprint` offers, one module for each group of commands."""
