"""Answers from a few noisy readings, and where to take them."""
