"""The user's own references: a paper, a folder of code, or both, on this machine."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from rra.base.errors import RraError
from rra.codebase.source import code_name
from rra.codebase.view import open_view
from rra.paper.reader import read_paper
from rra.records.lineage import CitedWork
from rra.records.paper import Paper, Reference
from rra.references.entries import has_title
from rra.references.essentials import README, Code, essential_files, has_code
from rra.references.licences import licence_of
from rra.references.shelf import Material
from rra.references.summary import shortened, summary_of, summary_of_readme

_FORMS = "Give PAPER, FOLDER or PAPER=FOLDER: a paper's file and a folder of code on this machine."


def read_local(local: Sequence[str]) -> list[Material]:
    """Raises RraError for a bad one, and writes nothing."""
    materials: list[Material] = []
    for given in dict.fromkeys(local):
        try:
            materials.append(_material(given))
        except RraError as error:
            raise RraError(f"--reference {given}: {error.message}", hint=error.hint) from None
        except OSError as error:
            raise RraError(
                f"--reference {given}: cannot read {error.filename}: {error.strerror}.", hint=_FORMS
            ) from None
    return materials


def keyed(materials: Sequence[Material], cited: Sequence[Reference]) -> Iterator[Material]:
    """Each under a key of its own. One that the paper cites has that entry's."""
    used: set[str] = set()
    for material in materials:
        entry = next((each for each in cited if has_title(each, material.work.title)), None)
        key = stem = entry.key if entry else material.work.key
        taken, number = used | {each.key for each in cited if each is not entry}, 1
        while key in taken:
            key = f"{stem}-{(number := number + 1)}"
        used.add(key)
        update = {"key": key, "arxiv": entry.arxiv if entry else None}
        yield replace(material, work=material.work.model_copy(update=update))


def _material(given: str) -> Material:
    first, second = _paths(given)
    paper: Paper | None = None
    code = _code(first, "") if first.is_dir() and not second else None
    if not code:
        paper = _paper(first, is_alone=not second)
    if second and not (code := _code(second, (paper and paper.title) or "")):
        raise RraError(f"{second} is not a folder with source files.", hint=_FORMS)
    texts = code.texts if code else {}
    title, summary = (paper.title, summary_of(paper)) if paper else (None, "")
    if not paper and (readme := next(filter(README.fullmatch, texts), None)):
        title, summary = summary_of_readme(texts[readme], readme)
    name = code.name if code and not paper else first.stem
    work = CitedWork(
        key=re.sub(r"[^\w.-]+", "-", name),
        title=shortened(title or name, 300),
        why="Given with --reference.",
        summary=summary,
        repository=code.name if code else None,
        commit=code.commit if code else None,
        licence=code.licence if code else None,
        files=tuple(texts),
    )
    return Material(work, paper, texts)


def _paths(given: str) -> tuple[Path, Path | None]:
    """A name may itself hold `=`, so what exists decides."""
    cuts = [(given[:at], given[at + 1 :]) for at, sign in enumerate(given) if sign == "="]
    readings: list[tuple[str, ...]] = [(given,), *cuts]
    for names in readings:
        if all(map(_exists, names)):
            paths = [Path(os.path.abspath(os.path.expanduser(name))) for name in names]
            return paths[0], paths[1] if paths[1:] else None
    missing = next(name for name in readings[-1] if not _exists(name))
    raise RraError(f"there is no file or folder {missing!r}.", hint=_FORMS)


def _exists(name: str) -> bool:
    return os.path.exists(os.path.expanduser(name))


def _paper(path: Path, *, is_alone: bool) -> Paper:
    try:
        paper = read_paper(path)
    except RraError:
        if is_alone and path.is_dir():
            raise RraError(f"{path} has neither source files nor a paper.", hint=_FORMS) from None
        raise
    if not paper.tables and not any(paper.passages()):
        raise RraError(f"no text could be read from {path.name}.", hint=_FORMS)
    return paper


def _code(folder: Path, title: str) -> Code | None:
    if not folder.is_dir():
        return None
    with open_view(str(folder)) as view:
        if not has_code(view.code):
            return None
        repository = view.repository
        commit = repository.find("HEAD") if repository else None
        if repository and commit and repository.differs(commit, view.code.tree):
            commit = None
        name = code_name(str(folder))
        texts = essential_files(view.code, f"{title} {name}")
        return Code(name, commit, licence_of(view.code), texts)
