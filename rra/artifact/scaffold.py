"""The files that a cookiecutter template gives. No hook runs, and no replay file is left."""

import threading
from collections.abc import Mapping
from pathlib import Path

from rra.base.tree import walk

_CHANGES_FOLDER = threading.Lock()  # cookiecutter changes the process's working folder


def scaffold(template: Path, context: Mapping[str, object], staging: Path) -> Path:
    """The folder that it makes in `staging`. The context's values are never read as templates."""
    from cookiecutter.generate import generate_files

    with _CHANGES_FOLDER:
        folder = generate_files(
            template, {"cookiecutter": context}, output_dir=staging, accept_hooks=False
        )
    return Path(folder)


def scaffolded(folder: Path) -> dict[str, bytes]:
    # Dot files are kept as _name in the template, where git would otherwise obey them.
    named = {("." + path[1:] if path.startswith("_") else path): path for path in walk(folder)}
    return {name: (folder / path).read_bytes() for name, path in named.items()}
