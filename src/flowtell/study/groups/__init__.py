"""Which cases belong on one side of a fold."""
