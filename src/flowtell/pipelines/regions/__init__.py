"""Sections 4.1 and 4.2: each stage that finds regions, and averages the cases over them."""
