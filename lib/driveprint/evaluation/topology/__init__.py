"""The search for the best small network of the paper's kind, on a data set."""
