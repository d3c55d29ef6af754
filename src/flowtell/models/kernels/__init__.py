"""Gaussian processes and ridge regression."""
