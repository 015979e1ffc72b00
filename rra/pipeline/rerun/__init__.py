"""`rra run`: compare a new run with an artifact, and add to that artifact."""
