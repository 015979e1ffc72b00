"""Parts that a plain clone leaves out: submodules, and the files that DVC keeps elsewhere."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from rra.codebase.revision import Revision


class Unfetched(NamedTuple):
    path: str
    named_in: str
    why: str
    fix: str
    is_code: bool


def submodules(code: Revision) -> list[str]:
    return re.findall(r'(?m)^\s*path\s*=\s*"?(.+?)"?\s*$', code.text(".gitmodules"))


def unfetched(code: Revision) -> Iterator[Unfetched]:
    def is_absent(path: str) -> bool:
        return path not in code.tree and not any(p.startswith(f"{path}/") for p in code.tree)

    for path in filter(is_absent, submodules(code)):
        fix = "Run `git submodule update --init --recursive` in a clone, and give it as CODE."
        yield Unfetched(path, ".gitmodules", "it is an empty git submodule", fix, is_code=True)
    for pointer in (name for name in code.tree if name.endswith(".dvc")):
        path = pointer.removesuffix(".dvc")
        is_pointer = posixpath.basename(path) and re.search(r"(?m)^outs:", code.text(pointer))
        if is_pointer and is_absent(path):
            fix = "Run `dvc pull`, name it in a [[data]] entry, and give that clone as --data."
            why = f"{pointer} is only a DVC pointer to it"
            yield Unfetched(path, pointer, why, fix, is_code=False)
