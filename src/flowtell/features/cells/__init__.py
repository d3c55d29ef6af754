"""Which cells lie on a cut, along a wall or in a wake."""
