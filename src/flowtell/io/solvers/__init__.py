"""Solvers' own files and settings, where no library reads them well enough."""
