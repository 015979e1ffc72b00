"""Typed, frozen data, how it is read and written, and the error type."""
