"""The inputs of one implementation in a suite. All are read before anything is paid for."""

import os
import re
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from rra.artifact.documents import MANIFEST
from rra.auditor.stored_build import RESULTS, StoredBuild
from rra.base.errors import RraError
from rra.base.inputs import read_input
from rra.base.layout import MARKER, Layout
from rra.base.tree import is_litter, walk
from rra.bench.judge.exhibits import Submission
from rra.bench.judge.runs import Ran, what_ran
from rra.bench.papers import given_references
from rra.bench.rubrics import Node, counting, leaves, read_rubric
from rra.codebase.revision import Revision
from rra.codebase.source import local_path
from rra.codebase.view import open_view
from rra.paper.reader import read_paper
from rra.records.bench import SuiteImplementation
from rra.records.grades import Category, Measure
from rra.records.paper import Paper
from rra.verdict.scoring.rule import Reference, mean_of

JUDGED: tuple[Measure, ...] = ("rubric", "paper-level", "code-level", "mixed-level")


@dataclass(frozen=True)
class Entry:
    given: SuiteImplementation
    measures: tuple[Measure, ...]
    paper: Paper
    notes: str  # both addenda
    blacklist: tuple[str, ...]
    rubric: Node | None
    reference: Revision | None
    values: dict[str, float]
    submission: Submission | None  # None: it is to be implemented


def open_entry(
    given: SuiteImplementation, wanted: Sequence[Measure], stack: ExitStack, *, code_dev: bool
) -> Entry:
    """A measure is taken if it is wanted and has its inputs. `stack` keeps what was fetched."""
    inputs = {"rubric": given.rubric, "code-level": given.reference, "mixed-level": given.reference}
    measures = tuple(each for each in wanted if inputs.get(each, True))
    rubric = reference = None
    if given.rubric and "rubric" in measures:
        rubric = _judgeable(Path(given.rubric), code_dev=code_dev)
    if given.reference and {"code-level", "mixed-level"}.intersection(measures):
        reference = stack.enter_context(open_view(given.reference, given.ref)).code
    addenda = (read_input(Path(each)) for each in (given.addendum, given.judge_addendum) if each)
    return Entry(
        given,
        measures,
        read_paper(given.paper),
        "\n\n".join(addenda).strip(),
        _addresses(read_input(Path(given.blacklist))) if given.blacklist else (),
        rubric,
        reference,
        given.values or {each.task: mean_of(each.values) for each in _references(given)},
        _submitted(given.submission, stack) if given.submission else None,
    )


def _references(given: SuiteImplementation) -> list[Reference]:
    found = given_references(given)
    if given.references and not any(each.values for each in found):
        raise RraError(f"{given.references} has no value for {given.id}.")
    return [each for each in found if each.values]


def _judgeable(path: Path, *, code_dev: bool) -> Node:
    tree = counting(read_rubric(path), path, code_dev=code_dev)
    for leaf in leaves(tree):
        if leaf.node.category not in get_args(Category) or not leaf.node.requirements.strip():
            raise RraError(
                f"{path}: the leaf {leaf.node.id[:80]!r} cannot be judged.",
                hint=f"It needs requirements and a task_category: {', '.join(get_args(Category))}.",
            )
    return tree


def _addresses(text: str) -> tuple[str, ...]:
    """Without what differs between two spellings of one address."""
    lines = (line.strip().lower() for line in text.split("\n") if not line.lstrip().startswith("#"))
    bare = (re.sub(r"^(\w+://)?(www\.)?|(\.git)?/*$", "", line) for line in lines)
    return tuple(each for each in bare if "." in each)


def _submitted(given: str, stack: ExitStack) -> Submission:
    path = local_path(given)
    if path and (path.name == MANIFEST or path.is_dir()):
        folder = path if path.is_dir() else path.parent
        is_ours = (folder / MARKER).is_file()
        if _has_manifest(folder) or (is_ours and (folder / RESULTS).is_file()):
            return built(folder)
        if is_ours:
            raise RraError(
                f"{given} was made by rra, but holds no build that has ended.",
                hint="Let it finish, or submit its artifact/src as plain code.",
            )
    code = stack.enter_context(open_view(given)).code
    return built(code.raw) if _has_manifest(code.raw) else Submission(code)


def _has_manifest(folder: Path) -> bool:
    return (folder / MANIFEST).is_file() or (Layout(folder).artifact / MANIFEST).is_file()


def built(folder: Path) -> Submission:
    """An artifact, or a folder that rra worked in, where perhaps nothing could be built."""
    if not _has_manifest(folder):
        src = Layout(folder).src
        return Submission(
            Revision(src, dict.fromkeys(sorted(walk(src, is_litter)), "")), None, Ran()
        )
    stored = StoredBuild(Path(os.path.realpath(folder)))
    ran = None if stored.subject == "artifact" else what_ran(stored)
    return Submission(stored.code, stored, ran)
