"""How quickly recirculation is learned, from simulated drivers."""
