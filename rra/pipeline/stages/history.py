"""After a mismatch: the commit at which the paper's number first appeared."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress

from rra.base.errors import RraError
from rra.base.files import remove
from rra.base.units import listed
from rra.codebase.filenames import CODE_SUFFIXES, is_code, join
from rra.codebase.git import Repository
from rra.paper.discovery import papers_in
from rra.paper.reader import read_paper
from rra.pipeline.context import BuildContext
from rra.pipeline.stage_results import Measured
from rra.records.results import Finding

_MOST_VERSIONS = 20  # of a PDF, each of which has to be read
_MOST_TASKS = 50
_PROSE = (".tex", ".md", ".rst", ".Rmd")
_IDLE = (*_PROSE, ".pdf", ".png", ".jpg", ".svg", ".gif", ".bib", ".bbl", ".cff", ".sty", ".cls")


def earlier_commits(ctx: BuildContext, given: Measured) -> Iterator[Finding]:
    repository, head = given.pinned.repository, given.pinned.source.commit
    missed = [task for task in given.tasks if task.status == "mismatch" and not task.operands][
        :_MOST_TASKS
    ]
    if not (repository and head and missed):
        return
    search, planned = (
        _Search(ctx, given, repository, head),
        {task.id: task for task in given.plan.task},
    )
    groups: dict[tuple[str, str, str], list[str]] = {}
    for task in missed:
        number = re.search(r"\d[\d,]*(?:\.\d+)?", task.printed or "")
        if number and (found := search.first(number[0])):
            groups.setdefault((given.plan.experiment_id(planned[task.id]), *found), []).append(
                task.id
            )
    for (name, commit, path), tasks in groups.items():
        variants = given.plan.experiments[name].variants
        if any(repository.find(variant.ref) == commit for variant in variants if variant.ref):
            continue
        said = f"The value for {listed(tasks)} first appeared in {path} at commit {commit[:7]}"
        then, now = repository.blobs(commit), repository.blobs(head)
        changed = [
            p
            for p in then.keys() | now.keys()
            if then.get(p) != now.get(p) and not p.endswith(_IDLE)
        ]
        experiment = given.plan.experiments[name]
        named = {join(experiment.workdir, word) for word in experiment.line.split()}
        if later := sorted(p for p in named & (now.keys() - then.keys()) if is_code(p)):
            message = f"{said}. The code has changed since, and had no {later[0]} then."
            yield Finding(code="paper-commit", severity="warning", message=message)
        elif any(path.endswith(CODE_SUFFIXES) for path in then) and (
            changed or given.pinned.source.dirty
        ):
            yield Finding(
                code="paper-commit",
                severity="warning",
                message=f"{said}, and the code has changed since. To measure that commit as an "
                f"unscored variant, build again with --variant {name}={commit[:7]}",
                option=f"--variant {name}={commit[:7]}",
            )
        elif not changed:
            message = f"{said}. The code is the same as it was then."
            yield Finding(code="paper-commit", severity="note", message=message)


class _Search:
    def __init__(
        self, ctx: BuildContext, given: Measured, repository: Repository, head: str
    ) -> None:
        self._temporary, self._repository, self._head = ctx.layout.temporary, repository, head
        self._papers = papers_in(ctx.layout.raw, given.pinned.source.files)
        if given.paper:
            self._papers.sort(
                key=lambda name: not given.paper or not name.endswith(given.paper.name)
            )
        self._texts: dict[tuple[str, str], str] = {}

    def first(self, number: str) -> tuple[str, str] | None:
        """The commit and the file. A README shows `1.0` where the plan has `1.000`."""
        digits = re.sub(r"(?<=\.\d)0+$", "", number)
        digits = digits.replace(".", "[.]") + ("0*" if "." in digits else "")
        pattern = f"(^|[^0-9.]){digits}([^0-9.]|[.][^0-9]|[.]?$)"
        for paper in self._papers[:4]:
            if paper.lower().endswith(".pdf"):
                versions = self._repository.versions(self._head, paper)[:_MOST_VERSIONS]
                commit = next(
                    (c for c, path in versions if re.search(pattern, self._pdf(c, path))), None
                )
            else:
                folder = posixpath.dirname(paper)
                paths = [posixpath.join(folder, "*.tex") if paper.endswith(".tex") else paper]
                commit = self._repository.first_with(self._head, pattern, paths)
            if commit:
                return commit, paper
        return None

    def _pdf(self, commit: str, path: str) -> str:
        if (commit, path) not in self._texts:
            folder, text = self._temporary / "paper-version", ""
            self._repository.export(commit, folder, lambda name: name == path)
            with suppress(RraError):
                paper = read_paper(path, root=folder)
                cells = " | ".join(cell.text for table in paper.tables for cell in table.cells)
                text = " | ".join([cells, *(passage.text for _, passage in paper.passages())])
            remove(folder)
            self._texts[commit, path] = text
        return self._texts[commit, path]
