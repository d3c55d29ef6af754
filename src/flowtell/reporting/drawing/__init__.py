"""Figures as plain data, which a page shows as SVG and `sheet` as a PNG file."""
