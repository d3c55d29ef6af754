"""What sensors read in a simulated flow."""
