"""What the tool takes on disk."""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from .rows import CHECKOUT, Row, fresh, measure, megabytes


def weight(folder: Path) -> Iterator[Row]:
    """After the README's install command, which compiles every module."""
    venv = fresh(folder / "venv")
    measure(sys.executable, "-m", "venv", venv)
    empty = megabytes(venv)
    measure(venv / "bin" / "pip", "install", "--quiet", CHECKOUT)
    size = megabytes(venv)
    shutil.rmtree(venv)
    beside = f"The venv with only pip: {empty:.0f} MB"
    yield Row("The installed tool, with its venv", f"{size:.0f} MB", beside, "300 MB", size <= 300)
