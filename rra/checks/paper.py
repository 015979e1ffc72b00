"""The code against its paper: the one that is given, or the one that it holds."""

import posixpath
from dataclasses import dataclass, field
from pathlib import Path

from rra.base.errors import RraError
from rra.base.units import counted
from rra.checks.alignment import align_all
from rra.checks.alignment.restated import disagreements
from rra.checks.code.context import DocumentedCommand
from rra.codebase.dependencies.prose import is_readme
from rra.codebase.filenames import CODE_SUFFIXES
from rra.codebase.git import git
from rra.codebase.python.imports import ImportGraph
from rra.codebase.view import View
from rra.paper.discovery import linked_paper, papers_in
from rra.paper.reader import read_paper
from rra.records.checked import finding
from rra.records.paper import Paper
from rra.records.plan import PLACEHOLDER
from rra.records.results import Finding

_MOST_TRIED = 3


@dataclass
class FoundPaper:
    paper: Paper | None = None
    path: str | None = None  # in the code, if it lies there
    findings: list[Finding] = field(default_factory=list)


def given_paper(view: View, source: str) -> FoundPaper:
    """Raises RraError: a check that was asked for must not pass because it was not made."""
    paper, path, top = read_paper(source), Path(source).resolve(), view.code.raw
    inner = path.relative_to(top).as_posix() if path.is_relative_to(top) else None
    return FoundPaper(paper, inner if inner in view.code.tree else None)


def found_paper(view: View) -> FoundPaper:
    reading, top = FoundPaper(), view.code.raw
    papers = papers_in(top, view.code.tree)
    reading.findings += linked_paper(top, papers)
    for path in papers[:_MOST_TRIED]:
        try:
            return FoundPaper(read_paper(path, root=top), path, reading.findings)
        except RraError as error:
            message = f"This looks like the paper, but was not compared. {error.message}"
            fix = error.hint or "Give another form of it with --paper."
            if not is_readme(path):
                reading.findings.append(finding("paper-unread", "note", path, None, message, fix))
    return reading


def paper_findings(
    view: View, reading: FoundPaper, invocations: list[DocumentedCommand], graph: ImportGraph
) -> list[Finding]:
    if not (paper := reading.paper):
        return reading.findings
    planned = [each for each in invocations if each.origin == "plan"]
    planned = [each for each in planned if each.experiment.id != PLACEHOLDER]
    # A sample may lack the paper's point. In the whole, what the loops set is unknown.
    experiments = (each.sweep or each.experiment for each in planned or invocations)
    distinct = {(each.line, each.workdir): each for each in experiments}
    found = align_all(paper, view.code, distinct.values(), graph)

    def path_of(file: str) -> str | None:
        paths = (
            (posixpath.join(posixpath.dirname(reading.path), file), file) if reading.path else ()
        )
        return next((path for path in paths if path in view.code.tree), None)

    found += disagreements(paper, path_of)
    if paper.warnings and not is_readme(paper.name):
        others = len(paper.warnings) - 1
        more = f" ({counted(others, 'more place')})" if others else ""
        message = f"Part of {paper.name} was not read: {paper.warnings[0]}{more}"
        fix = "Give the whole source, or the PDF, with --paper."
        found.append(finding("paper-unread", "note", reading.path, None, message, fix))
    return [*reading.findings, *found, *_later_changes(view, reading.path)]


def _later_changes(view: View, path: str | None) -> list[Finding]:
    if not view.repository or not path or is_readme(path):
        return []
    folder = view.repository.folder
    parts = posixpath.dirname(path) if path.endswith(".tex") else ""
    paper = f":(literal){parts or path}"
    last = git(folder, "log", "-1", "--format=%h", view.commit, "--", paper).text
    patterns = (f"*{suffix}" for suffix in (*CODE_SUFFIXES, ".yaml", ".gin"))
    later = git(folder, "rev-list", "--count", f"{last}..{view.commit}", "--", *patterns).text
    if not last or not later.isdigit() or later == "0":
        return []
    message = (
        f"The code has changed in {counted(int(later), 'commit')} since this paper last did, "
        f"at {last}. It may no longer give the paper's numbers."
    )
    fix = "Tag the commit that gave them, and name it in the README."
    return [finding("code-after-paper", "note", path, None, message, fix)]
