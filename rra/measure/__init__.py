"""Run an artifact's experiments, and read their values."""
