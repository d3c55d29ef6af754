"""Corresponding points on the boundaries of 3D meshes."""
