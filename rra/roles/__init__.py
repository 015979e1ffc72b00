"""One module for each role: its rules, its typed output and its gate."""
