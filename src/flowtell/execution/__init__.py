"""Running work in other processes, and keeping its results."""
