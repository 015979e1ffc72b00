"""Whoever takes a role where the rules give out. Knows no role."""
