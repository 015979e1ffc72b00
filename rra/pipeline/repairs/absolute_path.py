"""Repair rule: a path on the authors' machine becomes one inside the code."""

import posixpath
import re

from rra.pipeline.repairs.case import Case
from rra.pipeline.repairs.output_folder import is_writing
from rra.pipeline.repairs.places import by_ending, folders, plain
from rra.records.edits import Edit

_LITERAL = re.compile(r"""(?<=["'=\s])(?:/|~/|[A-Z]:[/\\])[^"'\s{}%$]*""")
_MOVE = re.compile(r"\b(?:chdir|setwd)\(|(?<![\w-])(?:cd|pushd):? ")


def repair(case: Case) -> Edit | None:
    missing = case.missing
    if not missing or not re.match(r"/|~/|<local>|[A-Z]:[/\\]", missing):
        return None
    literals = {found for path in case.files for found in _LITERAL.findall(case.code.text(path))}
    starts = [each for each in literals if len(each) > 3 and plain(missing).startswith(plain(each))]
    if not starts:
        return None
    literal = max(starts, key=len)
    rest = plain(missing).removeprefix(plain(literal))
    name = posixpath.basename(plain(literal).rstrip("/"))
    matches, certain = by_ending(case, missing, {*case.code.tree, *folders(case)})
    target = matches[0] if len(matches) == 1 else None
    is_move = bool(_MOVE.search(f"{case.error} {case.stopped_at}"))
    # A file that is being written is no input that happens to have the same name.
    if is_writing(case) and not is_move and not (target and certain):
        target, certain = f"output/{name}{'/' if literal.endswith('/') else ''}{rest}", True
    if target is None or not f"/{target}".endswith(rest):
        return None
    stem = target.removesuffix(rest.lstrip("/")) if rest else target
    new = posixpath.relpath(stem or ".", case.folder) + (
        "/" if literal.endswith(("/", "\\")) else ""
    )
    if _has_a_twin(literal, literals, stem) or _is_ambiguous(case, new + rest):
        return None
    pattern = rf"""(?<=["'=\s]){re.escape(literal)}(?![^"'\s{{}}%$])"""
    return Edit(
        section="run",
        reason=f"{literal} is a path on the authors' machine. It now points into the code, at {new}"
        + ("." if certain else ", which was matched by its name alone."),
        trigger=case.error,
        moves_results=not certain,
        replacements=case.rewrite(case.files, pattern, lambda _: new),
    )


def _has_a_twin(literal: str, literals: set[str], stem: str) -> bool:
    """Two paths that differ only in what the repair drops would become one."""
    own, *others = (plain(each).rstrip("/") for each in (literal, *literals))
    kept = posixpath.commonpath(
        ["/".join(path.strip("/").split("/")[::-1]) for path in (own, stem)]
    )
    ending = "/" + "/".join(kept.split("/")[::-1])
    parent = posixpath.dirname(own)
    return any(
        other.endswith(ending)
        if kept
        else posixpath.dirname(other) == parent and not posixpath.splitext(other)[1]
        for other in others
        if other != own
    )


def _is_ambiguous(case: Case, relative: str) -> bool:
    """Where the code changes folder, a relative path is safe only if it can name just one file."""
    texts = [case.experiment.line, *map(case.code.text, case.files)]
    moves = sum(len(_MOVE.findall(text)) for text in texts)
    if moves <= bool(_MOVE.search(f"{case.error} {case.stopped_at}")):  # its only move failed
        return False
    ending = re.sub(r"^(\.\.?(/|$))+", "", posixpath.normpath(relative))
    shipped = {*case.code.tree, *folders(case)}
    return not ending or sum(f"/{path}".endswith(f"/{ending}") for path in shipped) > 1
