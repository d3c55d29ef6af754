"""Sensors are laid on the reference, and read in each case."""
