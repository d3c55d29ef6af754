"""How far to trust an answer: probabilities, conformal ranges and the flag on unlike cases."""
