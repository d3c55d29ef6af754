"""What a case declares of its fluid and its forces."""
