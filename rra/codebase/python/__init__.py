"""Read Python source without running it: syntax, imports and the index of names."""
