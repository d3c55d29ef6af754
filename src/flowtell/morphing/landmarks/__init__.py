"""What stands in for landmarks where none are given: a flow's openings and bodies."""
