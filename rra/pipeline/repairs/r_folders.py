"""Repair rules: R code goes on moving to the folder that it means. No move is switched off."""

import json
import posixpath
import re
from functools import partial

from rra.pipeline.repairs.case import Case, first_sign
from rra.pipeline.repairs.places import ABSOLUTE, CODE_ROOT, by_ending, folders, named_files, plain
from rra.records.edits import Edit, Replacement

_STUDIO = r"(?<![\w.:$])(?:rstudioapi:::?)?"
_CONTEXT = rf"{_STUDIO}get(?:ActiveDocument|SourceEditor)Context\(\)"
_OWN_PATH = (
    rf"{_STUDIO}documentPath\(\)"
    r"|(?:(?<=dirname\()|(?<=normalizePath\())(?:sys|parent)\.frames?\(\d*\)(?:\[\[1\]\])?\$ofile"
)
_SETWD = rf"""(?<![\w.])setwd\(\s*(?:dir\s*=\s*)?(["'])({ABSOLUTE}[^"']*)\1\s*\)"""
_READS = r"(?i)read|load|source|scan|list\.|\bdir\(|glob|import|file\(|exists|system"


def own_folder(case: Case) -> Edit | None:
    """RStudio knows the open script's path, and Rscript does not."""
    scripts = _scripts(case)
    replacements: tuple[Replacement, ...] = ()
    for path in scripts:
        others = (each for each in scripts if posixpath.dirname(each) != posixpath.dirname(path))
        name = re.escape(posixpath.basename(path))
        if any(re.search(rf"source\(.*\b{name}", case.code.text(each)) for each in others):
            continue  # the open script may be the one that calls it
        answer = partial(_answer, _in_the_code(case, path))
        replacements += case.rewrite([path], rf"({_CONTEXT})|{_OWN_PATH}", answer)
    if not replacements:
        return None
    return Edit(
        section="run",
        reason="It asked the editor for its own path. It is now given that path.",
        trigger=first_sign(replacements),
        moves_results=False,
        replacements=replacements,
    )


def authors_folder(case: Case) -> Edit | None:
    """Where the folder is not certain, the line stays, and the run fails at it."""
    scripts = _scripts(case)
    code = re.sub(r"(?m)^\s*#.*", "", "\n".join(map(case.code.text, scripts)))
    wanted = {_folder(found[2]) for found in re.finditer(_SETWD, code)}
    targets = {path: _target(case, path, code, is_alone=len(wanted) == 1) for path in wanted}
    chosen = list(targets.values())
    known = {path: each for path, each in targets.items() if each and chosen.count(each) == 1}

    def move(found: re.Match[str]) -> str:
        target = known.get(_folder(found[2]))
        return f"setwd({_in_the_code(case, target)})" if target else found[0]

    replacements = case.rewrite(scripts, _SETWD, move)
    if not replacements:
        return None
    return Edit(
        section="run",
        reason="It moved to a folder of the authors' machine. It now moves to that folder of the "
        f"code: {', '.join(sorted(known.values()))}",
        trigger=first_sign(replacements),
        moves_results=False,
        replacements=replacements,
    )


def project_root(case: Case) -> Edit | None:
    """The package `here` finds the top by .git, which a run's copy lacks."""
    uses = r"\bhere::|\b(?:library|require)\(\W?here\b"
    user = next((path for path in _scripts(case) if re.search(uses, case.code.text(path))), None)
    marks = (path for path in case.code.tree if re.fullmatch(r"\.here|[^/]*\.Rproj", path))
    if not user or any(marks):
        return None
    mark = Replacement(path=".here", find="", replace="The top of the code.\n")
    return Edit(
        section="run",
        reason="The package here takes the top of a git clone as the start of its paths. This file "
        "marks the same folder.",
        trigger=f"{user} uses the package here",
        moves_results=False,
        replacements=(mark,),
    )


def _answer(path: str, question: re.Match[str]) -> str:
    return f"list(path = {path})" if question[1] else path


def _scripts(case: Case) -> list[str]:
    return [path for path in case.files if case.code.is_r(path)]


def _folder(path: str) -> str:
    return plain(path).rstrip("/")


def _in_the_code(case: Case, path: str) -> str:
    """R for a path that holds after any change of folder."""
    top = json.dumps(posixpath.relpath(".", case.folder))
    return f'file.path(Sys.getenv("{CODE_ROOT}", {top}), {json.dumps(path, ensure_ascii=False)})'


def _target(case: Case, path: str, code: str, *, is_alone: bool) -> str | None:
    """By the folder's name, or as the only one from which the code's own paths are found."""
    named, _ = by_ending(case, path, folders(case))
    starts = [each for word, each in named_files(case).items() if word in code]
    fitting = set.intersection(*starts) if starts else set()
    if len(named) == 1 and (named[0] in fitting or not fitting):
        return named[0]
    if is_alone and len(fitting) == 1 and code.count("setwd(") == 1:
        return fitting.pop()
    is_idle = not re.search(_READS, re.sub(_SETWD, "", code)) or folders(case) == {"."}
    return case.folder if is_alone and is_idle else None
