"""`rra score`: the published scoring rules, and the files that they read."""
