"""The file memory: all that a later round is told of earlier ones, in place of their talk."""

import ast
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from rra.base.files import read_text
from rra.base.layout import Layout
from rra.codebase.python.syntax import parse
from rra.codebase.revision import Revision
from rra.codegen.interfaces import interface
from rra.records.implementation import Writing

_ROOM = 24_000  # characters of interfaces in one brief


@dataclass(frozen=True)
class Remembered:
    path: str
    purpose: str
    uses: list[str]
    interface: list[str]
    notes: list[str]


def summary_file(layout: Layout, sha256: str) -> Path:
    """Named by the content that it describes, so that an outdated one is never shown."""
    return layout.record / "summaries" / f"{sha256}.txt"


def memory(
    state: Writing,
    code: Revision,
    uses: Mapping[str, list[str]],
    layout: Layout,
    focus: Collection[str] = (),
) -> list[Remembered]:
    """Where room is short, the files in `focus` and those that they use keep their interfaces."""
    planned = {each.path: each.purpose for each in state.design.files}
    near = {*focus, *(used for path in focus for used in uses.get(path, ()))}
    found, room = [], _ROOM
    for path in sorted(state.files.keys() & code.tree.keys(), key=lambda p: (p not in near, p)):
        tree = parse(code.text(path)) if path.endswith(".py") else None
        said = (ast.get_docstring(tree) if tree else None) or planned.get(path, "")
        lines = list(interface(tree.body)) if tree else []
        room -= sum(map(len, lines))
        summary = summary_file(layout, code.tree[path])
        notes = [state.notes.get(path), read_text(summary) if summary.is_file() else None]
        found.append(
            Remembered(
                path,
                purpose=said.partition("\n\n")[0],
                uses=sorted(set(uses.get(path, ()))),
                interface=lines if room >= 0 else [],
                notes=[each for each in notes if each],
            )
        )
    return found
