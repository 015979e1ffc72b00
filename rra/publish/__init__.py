"""A finished build for other people: exports, the report and the live view."""
