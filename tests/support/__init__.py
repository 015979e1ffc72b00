"""What the tests share: small studies, scripted servers and agents."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
