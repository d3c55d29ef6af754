"""From a file's cells to a mesh."""
