"""`bench`: many papers, each given to a fresh Reproducer raw, refined, or less one component."""
