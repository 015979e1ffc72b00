"""A script."""

from pathlib import Path

print("value:", Path("../data/x.txt").read_text())
