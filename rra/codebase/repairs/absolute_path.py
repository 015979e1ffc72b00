"""Repair rule: a path on the authors' machine becomes one inside the code."""

import posixpath
import re

from rra.codebase.repairs.case import Case
from rra.codebase.repairs.output_folder import is_writing
from rra.records.edits import Edit

_LITERAL = re.compile(r"""(?<=["'=\s])(?:/|~/|[A-Z]:[/\\])[^"'\s{}%$]*""")


def repair(case: Case) -> Edit | None:
    missing = case.missing
    if not missing or not re.match(r"/|~/|<local>|[A-Z]:[/\\]", missing):
        return None
    literals = {found for path in case.files for found in _LITERAL.findall(case.code.text(path))}
    starts = [
        each for each in literals if len(each) > 3 and _plain(missing).startswith(_plain(each))
    ]
    if not starts:
        return None
    literal = max(starts, key=len)
    rest = _plain(missing).removeprefix(_plain(literal))
    target, certain = _counterpart(case, _plain(missing))
    if target is None and is_writing(case):
        name = posixpath.basename(_plain(literal).rstrip("/"))
        target = f"output/{name}{'/' * literal.endswith('/')}{rest}"
    if target is None or not f"/{target}".endswith(rest):
        return None
    stem = target.removesuffix(rest.lstrip("/")) if rest else target
    new = posixpath.relpath(stem or ".", case.folder) + "/" * literal.endswith(("/", "\\"))
    pattern = rf"""(?<=["'=\s]){re.escape(literal)}(?![^"'\s{{}}%$])"""
    return Edit(
        section="run",
        reason=f"{literal} is a path on the authors' machine. It now points into the code, at {new}"
        + ("." if certain else ", which was matched by its name alone."),
        trigger=case.error,
        moves_results=not certain,
        replacements=case.rewrite(case.files, pattern, lambda _: new),
    )


def _plain(path: str) -> str:
    return re.sub(r"\\+", "/", path)


def _counterpart(case: Case, missing: str) -> tuple[str | None, bool]:
    """The one shipped path with the longest same ending, and whether more than its name agrees."""
    parts = missing.strip("/").split("/")
    known = {*case.code.tree, *map(posixpath.dirname, case.code.tree)}
    for start in range(len(parts)):
        ending = "/".join(parts[start:])
        matches = [path for path in known if f"/{path}".endswith(f"/{ending}")]
        if matches:
            # A file that is being written is no input that happens to have the same name.
            is_usable = len(matches) == 1 and (start < len(parts) - 1 or not is_writing(case))
            return (matches[0], start < len(parts) - 1) if is_usable else (None, True)
    return None, True
