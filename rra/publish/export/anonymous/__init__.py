"""`--anonymous`: an artifact for double-blind review. `main.py` has the order of the steps."""
