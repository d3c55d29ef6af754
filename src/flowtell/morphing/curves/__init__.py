"""Corresponding points on the boundaries of 2D meshes."""
