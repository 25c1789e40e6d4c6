"""How well the state app tells drowsy and aggressive driving from normal."""
