"""Add files to a user's folder: all of them or none, over nothing, and through no link."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from rra.base.errors import RraError


def add_files(root: Path, files: Mapping[str, bytes]) -> None:
    for name in files:
        for folder in (root / step for step in Path(name).parents[:-1]):
            if folder.is_symlink() or (folder.exists() and not folder.is_dir()):
                what = "a link" if folder.is_symlink() else "not a folder"
                raise RraError(
                    f"{folder} is {what}, so {name} cannot be added. Nothing was written.",
                    hint="Make it a real folder, or move it aside, and run this again.",
                )
    made: list[Path] = []
    try:
        for name, content in files.items():
            _create(root / name, content, made)
    except BaseException as error:
        for path in reversed(made):
            with suppress(OSError):
                (path.rmdir if path.is_dir() else path.unlink)()
        if not isinstance(error, OSError):
            raise
        raise RraError(
            f"Cannot write {error.filename or root}: {error.strerror}. Nothing was added.",
            hint="Fix that, or give another folder.",
        ) from None


def _create(path: Path, content: bytes, made: list[Path]) -> None:
    for folder in reversed(path.parents):
        if not os.path.lexists(folder):
            folder.mkdir()
            made.append(folder)
    with path.open("xb") as file:  # this refuses a link too, even one that dangles
        made.append(path)
        file.write(content)
