"""Judge runs and the values read from them."""
