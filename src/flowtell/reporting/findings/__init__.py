"""What a study showed: whether each target was learned, where it errs, and what to doubt."""
