"""What a solver's arrays mean: their names, roles and units, and their means over time."""
