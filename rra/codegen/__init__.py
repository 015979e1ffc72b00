"""The roles that write a codebase from a paper, and the checks that the engine makes of it."""
