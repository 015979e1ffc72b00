"""Checks of the packages that the code declares, against those that it needs."""
