"""Regions that need no morph: stations on the way from inlet to outlet, walls and openings."""
