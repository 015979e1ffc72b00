"""The templates and schemas that ship with the package."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent.parent


def _folder(name: str) -> Path:
    """Inside the package when installed from a wheel; beside it in a checkout."""
    packed = PACKAGE / f"_{name}"
    return packed if packed.is_dir() else PACKAGE.parent / name


def templates() -> Path:
    return _folder("templates")


def schemas() -> Path:
    return _folder("schemas")
