"""How closely, and how safely, cruise control follows in closed loop."""
