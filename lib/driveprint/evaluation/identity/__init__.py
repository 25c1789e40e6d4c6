"""How well drivers are named and strangers caught, on held-out trips and beside baselines."""
