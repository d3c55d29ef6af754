"""What every other package uses: array types, errors, settings and printing."""
