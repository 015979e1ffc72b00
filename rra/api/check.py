"""`check`: what an author can learn about the code in seconds, with none of it run."""

import os
from itertools import chain
from pathlib import Path

from rra.base.errors import RraError
from rra.base.files import decode
from rra.base.limits import check_input_size
from rra.base.record import StrPath
from rra.checks.absent import absent_values
from rra.checks.all_checks import static_findings
from rra.checks.code.context import CheckContext, DocumentedCommand
from rra.checks.code.suppressions import apply_suppressions, read_suppressions
from rra.checks.needs import needs_of, unread_files
from rra.checks.paper import FoundPaper, found_paper, given_paper, paper_findings
from rra.codebase.commands import find_commands
from rra.codebase.revision import Revision
from rra.codebase.view import View, open_view
from rra.drafting.sources import papers_of
from rra.pipeline.plan_paper import has_table, paper_for
from rra.pipeline.plan_store import PlanText
from rra.records.checked import Checked, finding
from rra.records.plan import Plan
from rra.records.planfile import read_plan_text
from rra.records.results import SEVERITIES, Finding

_PLAN = "rra.toml"
_MOST_UNROLLED = 100  # commands of one grid of nested loops. Of more, a sample is checked


def check(
    code: StrPath = ".",
    *,
    paper: StrPath | None = None,
    plan: StrPath | None = None,
    find_paper: bool = True,
    ref: str | None = None,
) -> Checked:
    """Check a folder, a git URL or an archive. It is neither run nor written to.

    `paper` is a file, a folder of LaTeX, or an arXiv id or URL. Without it, the paper inside the
    code is used, unless `find_paper` is false. `plan` is a file to take in place of the code's
    rra.toml. `ref` is a git commit, tag or branch. Raises RraError for bad input; whatever is
    wrong with the code is a finding.
    """
    try:
        with open_view(os.fspath(code), ref) as view:
            name = _PLAN if plan is None else _add_plan(view.code, Path(plan), Path(code))
            return _check(view, None if paper is None else os.fspath(paper), find_paper, name)
    except PermissionError as error:
        raise RraError(f"Cannot read {error.filename}.", hint="Check its permissions.") from None


def _add_plan(code: Revision, plan: Path, folder: Path) -> str:
    """Its name in findings: as every path there, it leads from the code's folder."""
    name = os.path.relpath(plan.resolve(), folder.resolve()) if folder.is_dir() else plan.name
    code.altered[name] = read_plan_text(plan).encode()
    return name


def _check(view: View, paper: str | None, find_paper: bool, plan_name: str) -> Checked:
    if paper is not None:
        reading = given_paper(view, paper)
    else:
        reading = found_paper(view) if find_paper else FoundPaper()
    plan, findings = _plan(view.code, plan_name, reading, is_given=paper is not None)
    invocations = _invocations(view, plan, plan_name)
    context = CheckContext(view, invocations, plan, plan_name)
    findings += static_findings(context)
    findings += paper_findings(view, reading, invocations, context.graph)
    if plan and reading.paper and reading.paper.states_settings:
        absent = absent_values(reading.paper, plan)
        findings += [each.model_copy(update={"path": plan_name}) for each in absent]

    commented = [*context.readmes, *context.scripts, *context.python]
    commented += [each.path for each in findings if each.path and each.line]
    left, silenced = apply_suppressions(
        dict.fromkeys(findings), read_suppressions(view.code, commented)
    )
    return Checked(
        findings=tuple(sorted((_placed(context, each) for each in left), key=_order)),
        silenced=tuple(
            each.model_copy(
                update={
                    "finding": _placed(context, each.finding),
                    "line": _in_file(context, each.path, each.line)[1],
                }
            )
            for each in silenced
        ),
        paper=reading.paper.name if reading.paper else None,
        paper_found=paper is None and reading.paper is not None,
        files=len(context.python) + len(context.scripts),
        commands=sum(each.origin != "entry" for each in context.invocations),
        needs=tuple(
            each.model_copy(update={"line": _in_file(context, each.path, each.line)[1]})
            if each.line
            else each
            for each in needs_of(context)
        ),
        unread=tuple(unread_files(context)),
        read_alone=tuple(context.overflow),
    )


def _plan(
    code: Revision, name: str, reading: FoundPaper, *, is_given: bool
) -> tuple[Plan | None, list[Finding]]:
    if name not in code.tree and name not in code.altered:
        return None, []
    try:
        if name not in code.altered:
            check_input_size(name, (code.raw / name).lstat().st_size)
        written = PlanText(decode(code.read(name) or b""), name, None)
        if not (plan := written.screened()).tables:
            return plan, []
        if paper := reading.paper:
            others = () if is_given else papers_of(code.raw, code.tree, [])
            paper = paper_for(written.text, name, chain([paper], others))
        if paper and (is_given or paper.states_settings or has_table(paper, written.text)):
            return written.screened(paper), []
        message = "The labels of its [[table]] were not checked, since the paper is not at hand."
        return plan, [finding("paper-unread", "note", name, None, message, "Give --paper.")]
    except RraError as error:
        faults = (line.removeprefix(f"{name}: ") for line in error.message.split("\n"))
        fix = error.hint or "docs/reference/plan.md describes every key."
        return None, [finding("plan-invalid", "error", name, None, each, fix) for each in faults]


def _invocations(view: View, plan: Plan | None, name: str) -> list[DocumentedCommand]:
    found, code = [], view.code
    lines = code.text(name).split("\n")
    written = {each.id: each for each in plan.grids} if plan else {}
    for experiment in plan.covering if plan else ():
        source = written.get(experiment.launcher_id, experiment)
        start = (source.command or source.notebook or "").strip().split("\n")[0]
        number = next((n for n, line in enumerate(lines, 1) if start in line), None)
        found.append(DocumentedCommand(experiment, name, number, "plan"))
    return found + [
        DocumentedCommand(
            each.experiment(),
            each.path,
            each.number,
            each.origin,
            each.script,
            each.has_blanks,
            each.whole.experiment() if each.is_sample and each.whole else None,
        )
        for each in find_commands(code, view.libraries, _MOST_UNROLLED)
    ]


def _in_file(context: CheckContext, path: str, line: int) -> tuple[int | None, int]:
    """A line of a notebook's code as its cell, and its line in the .ipynb file."""
    notebook = context.module(path).notebook if path.endswith(".ipynb") else None
    cell = notebook.cell_at(line) if notebook else None
    return (cell.number, cell.file_lines[line - cell.first]) if cell else (None, line)


def _placed(context: CheckContext, found: Finding) -> Finding:
    cell, line = _in_file(context, found.path or "", found.line or 0)
    moved = {"line": line, "message": f"Cell {cell}: {found.message}"}
    return found.model_copy(update=moved) if cell else found


def _order(found: Finding) -> tuple[int, str, int, str, str]:
    severity = SEVERITIES.index(found.severity)
    return severity, found.path or "", found.line or 0, found.code, found.message
