"""`rra build`: order the stages, cache their results, and resume."""
