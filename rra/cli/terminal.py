"""Results and findings on standard output."""

import io
import shlex
import sys
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from rra.base.files import to_json
from rra.base.keys import mask_json
from rra.base.layout import REPORT, Layout
from rra.base.printable import printable
from rra.base.record import Record
from rra.base.units import counted, listed
from rra.records.display import (
    headline,
    rerun_headline,
    show_conclusion,
    show_measured,
    show_value,
    show_values,
)
from rra.records.next_steps import next_step
from rra.records.results import (
    NOT_IN_PAPER,
    SEVERITIES,
    SHIPPED_RESULT,
    ExperimentResult,
    Finding,
    Results,
    Validation,
)
from rra.records.shapes import LEVELS
from rra.records.table_display import (
    MOST_TOLD,
    ShownCell,
    ShownTable,
    joined,
    outside,
    shared_doubts,
    shown_tables,
    thinned,
)
from rra.records.usage import RoleUsage, show_cost, show_usage, total_cost

if TYPE_CHECKING:
    from rra.cli.diagnosis import Diagnosis

_COLOURS = {
    "reproduced": "green",
    "holds": "green",
    "measured": "cyan",
    "made": "cyan",
    "inconclusive": "yellow",
    "warning": "yellow",
    "note": "dim",
}
_MOST_NOTES = 8
_CELL_WIDTH = 20
_MOST_COLUMNS = 6  # in a pipe, which has no width of its own
_CAPTURE = ContextVar[io.StringIO | None]("capture", default=None)


def exit_status(findings: Sequence[Finding], fail_on: str, *, failed: bool = False) -> int:
    if fail_on not in SEVERITIES:
        return 0
    failing = SEVERITIES[: [*map(str, SEVERITIES)].index(fail_on) + 1]
    return int(failed or any(finding.severity in failing for finding in findings))


def conclude(
    results: Results, output: Path, fail_on: str, *, plan_only: bool, quietly: bool
) -> int:
    """Print how a build has ended, and give its exit status. A pause is never a success."""
    if not quietly:
        show = _print_stopped if results.stopped else print_planned if plan_only else print_results
        show(results, output)
    if results.stopped:
        return 1
    return exit_status(results.findings, fail_on, failed=falls_short(results) and not plan_only)


def falls_short(results: Results) -> bool:
    unfinished = any(each.status != "completed" for each in results.experiments)
    statuses = {status for t in results.tasks for status in (t.status, t.paper_status) if status}
    others = {each.status for each in results.claims} | {each.status for each in results.figures}
    return unfinished or bool({*statuses, *others} - {"reproduced", "measured", "holds", "made"})


def _print_stopped(results: Results, output: Path) -> None:
    finding = results.findings[0]
    print_usage(results.usage)
    say((f"Paused [{finding.code}]: ", "yellow"), finding.message)
    is_driven = results.stopped == "waiting-for-agent"
    say(f"Next:  {f'rra next {shlex.quote(str(output))}' if is_driven else finding.mend}")


def print_usage(usage: Sequence[RoleUsage]) -> None:
    for each in usage:
        say((show_usage(each), "dim"))
    if usage:
        say(f"Models in all: {show_cost(total_cost(usage))}.")


def print_json(record: Record) -> None:
    sys.stdout.write(mask_json(to_json(record)))


def _console() -> Console:
    """In a pipe nothing is cut or wrapped, so that it can be searched."""
    if capture := _CAPTURE.get():
        return Console(file=capture, highlight=False, width=100_000, color_system=None)
    return Console(highlight=False, width=None if sys.stdout.isatty() else 100_000)


def captured(show: Callable[[], object]) -> str:
    """What it would print. Other threads' output is not touched."""
    token = _CAPTURE.set(capture := io.StringIO())
    try:
        show()
    finally:
        _CAPTURE.reset(token)
    return capture.getvalue()


def say(*parts: str | tuple[str, str]) -> None:
    """One line, of texts and of pairs of a text and its style."""
    styled = [(part, "") if isinstance(part, str) else part for part in parts]
    _console().print(Text.assemble(*((printable(t), style) for t, style in styled)), soft_wrap=True)


def say_report(output: Path) -> None:
    if (page := output / REPORT).is_file():
        say(f"Report: {page}")


def print_findings(findings: Sequence[Finding]) -> None:
    for finding in findings:
        place = f"{finding.place}: " if finding.path else ""
        severity = (finding.severity, _COLOURS.get(finding.severity, "red"))
        say(place, severity, f" [{finding.code}] {finding.message}")
        if finding.quote:
            say((f"  {finding.paper_place}: “{' '.join(finding.quote.split())}”", "dim"))


def print_rows(heads: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    table = Table(*heads, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    _console().print(table)


def print_validation(validation: Validation, name: str) -> None:
    print_findings(validation.findings)
    errors = sum(finding.severity == "error" for finding in validation.findings)
    say(f"{name} " + (f"has {counted(errors, 'fault')}." if errors else "is valid."))


def print_diagnosis(diagnosis: "Diagnosis") -> None:
    for each in diagnosis.abilities:
        mark = ("yes", "green") if each.works else ("no ", "red" if each.required else "yellow")
        say(mark, f"  {each.name:<12}{each.detail}")
        if each.mend:
            say(f"{'':17}to add it: {each.mend}")


def print_planned(results: Results, output: Path) -> None:
    print_findings(results.findings)
    unlinked = [task for task in results.tasks if task.reason_code != "not-run"]
    for reason in dict.fromkeys(task.reason for task in unlinked):
        names = listed([task.id for task in unlinked if task.reason == reason], 3)
        say((f"{names}: ", "yellow"), reason or "")
    print_usage(results.usage)
    linked = len(results.tasks) - len(unlinked)
    counts = f"{counted(len(results.tasks), 'task')}: {linked} linked, {len(unlinked)} left open."
    say((f"{counted(len(results.experiments), 'experiment')}. {counts}", "bold"))
    say(f"Plan:  {output / 'record' / 'plan.toml'}")
    say("Next:  read and edit it, then run the same command without --plan-only")


def print_rerun(results: Results, output: Path) -> None:
    _print_outcome(results, output)
    say((rerun_headline(results), "bold"))
    say_report(output)
    say(f"Record: {output / 'record' / 'results.json'}")


def _print_outcome(results: Results, output: Path) -> bool:
    """Findings, the table and the reasons. Returns whether there was a reason to give."""
    findings = thinned(results.findings, has_grid=bool(results.tables))
    notes = [finding for finding in findings if finding.severity == "note"]
    print_findings(findings[: len(findings) - len(notes) + _MOST_NOTES])
    if len(notes) > _MOST_NOTES:
        say(f"{len(notes) - _MOST_NOTES} more notes are in record/results.json.")
    tables = shown_tables(joined(results.tables), results.tasks)
    for table in tables:
        _print_cells(table)
    if own := outside(tables, results.tasks):
        _console().print(_table(results.model_copy(update={"tasks": tuple(own)})))

    told: set[str | None] = set()
    ends: dict[object, list[ExperimentResult]] = {}
    for end in results.experiments:
        why = end.reason_code if tables and end.status == "blocked" else end.reason
        ends.setdefault((end.status, why), []).append(end)
    for same in ends.values():
        if reason := same[0].reason:
            told.update(each.reason for each in same)
            names = listed([each.id for each in same], 3)
            first = "" if all(each.reason == reason for each in same) else "The first: "
            say((f"{names} {same[0].status}: ", "red"), first, reason)
        for log in filter(None, dict.fromkeys(each.log for each in same[:3])):
            say(f"  log: {output / log}")
    alike: dict[str | None, list[str]] = {}
    for task in results.tasks:
        alike.setdefault(task.reason, []).append(task.id)
    lacking = ([task for task in table.tasks if task.value is None] for table in tables)
    cells = [
        *(t for each in tables for t in each.explained),
        *(t for each in lacking for t in each[:MOST_TOLD]),
    ]
    for task in (*cells, *own):
        if task.reason and task.reason not in told:
            told.add(task.reason)
            names = listed(alike[task.reason], 3)
            say((f"{names}: ", _COLOURS.get(task.status, "red")), task.reason)
        if task.value is None and task.values:
            say(f"  {task.id}: values obtained, and not averaged: {show_values(task)}")
        for variant in task.variants:
            if variant.reason and variant.reason != task.reason:
                say(f"{task.id}, variant {variant.id}: {variant.reason}")
    _print_next_steps(results)
    for claim in results.claims:
        say(f"claim {claim.id}: ", _coloured(claim.status), f". {show_conclusion(claim)}")
    for figure in results.figures:
        files = listed([str(output / path) for path in figure.files], 1)
        say(
            f"figure {figure.id}: ",
            _coloured(figure.status),
            f". {show_conclusion(figure)} {files}".rstrip(),
        )
    return bool(told) or any(each.reason for each in results.figures)


def _print_next_steps(results: Results) -> None:
    alike: dict[str, list[str]] = {}
    reasons = {task.reason for task in results.tasks}
    steps = [(task.id, next_step(task)) for task in results.tasks]
    steps += [(end.id, next_step(end)) for end in results.experiments if end.reason not in reasons]
    for name, step in steps:
        if step:
            alike.setdefault(step, []).append(name)
    for step, names in alike.items():
        say((f"What to do about {listed(names, 3)}: ", "bold"), step)


def _coloured(status: str) -> tuple[str, str]:
    return status, _COLOURS.get(status, "red")


def print_results(results: Results, output: Path) -> None:
    codes = {finding.code for finding in results.findings}
    if "nothing-built" in codes:
        print_usage(results.usage)
        say(("Nothing was built: ", "red"), results.findings[0].message)
        if (output / "artifact" / "src").is_dir():
            say(f"Code so far: {output / 'artifact' / 'src'}")
        say(f"Next:  {results.findings[0].mend}")
        return
    told = _print_outcome(results, output)
    if is_handed_in := Layout(output.expanduser()).hand_in.is_file():
        _print_changes(output.expanduser())
    print_usage(results.usage)
    say("A reimplementation. " if "reimplementation" in codes else "", (headline(results), "bold"))
    say_report(output)
    say(f"Guide: {output / 'artifact' / 'reproduction_guideline.md'}")
    has_fault = any(task.value is None for task in results.tasks) or told
    if "secret" in codes:
        say("Next:  take out the keys named above, then run the same command again")
    elif is_handed_in and not _can_be_fixed(results):
        say("Next:  report these verdicts as they are. The artifact is complete")
    elif options := [finding.option for finding in results.findings if finding.option]:
        again = shlex.join(sys.argv[1:]) if "build" in sys.argv[1:2] else "build …"
        say(f"Next:  rra {again} {' '.join(options)}")
    elif is_handed_in:
        say("Next:  fix the working copy or its plan, and give the same command; or report this")
    elif has_fault:
        plan, src = output / "record" / "plan.toml", output / "artifact" / "src"
        say(f"Next:  edit {src} or {plan}, then run the same command again")
    else:
        say(f"Next:  bash {shlex.quote(str(output / 'artifact' / 'reproduce.sh'))}")


def _can_be_fixed(results: Results) -> bool:
    """Unlike a mismatch, which is a result."""
    ended = {task.status for task in results.tasks} | {each.status for each in results.figures}
    return (
        bool(ended & {"blocked", "invalid"})
        or any(each.status != "completed" for each in results.experiments)
        or any(task.reason_code in (SHIPPED_RESULT, NOT_IN_PAPER) for task in results.tasks)
        or any(task.value is None for task in results.tasks)
        or any(finding.severity == "error" for finding in results.findings)
    )


def _print_changes(output: Path) -> None:
    from rra.artifact.documents import MANIFEST
    from rra.base.saved import read_saved
    from rra.records.manifest import Manifest

    if manifest := read_saved(Layout(output).artifact / MANIFEST, Manifest):
        for change in manifest.changes:
            paths = listed(manifest.names_of(change.files), 4)
            say(f"Change {change.id}, by a {change.maker}: {paths}. {change.reason}")
        if manifest.environment:
            say(f"Environment: {manifest.environment.recipe.summary}.")


def _without_shared_levels(heads: Sequence[str]) -> tuple[str, list[str]]:
    """The outer levels that all columns have, and what is left of each."""
    levels = [head.split(LEVELS) for head in heads]
    count = 0
    while levels[1:] and all(e[count + 1 :] and e[count] == levels[0][count] for e in levels):
        count += 1
    return LEVELS.join(levels[0][:count]), [LEVELS.join(each[count:]) for each in levels]


def _print_cells(shown: ShownTable) -> None:
    """In as many pieces as the screen's width asks for. What all cells share is said once."""
    shared = shared_doubts(shown.tasks)

    def text(cell: ShownCell | None) -> Text:
        if not cell:
            return Text()
        own = tuple(each for each in cell.task.doubts if each not in shared)
        remarks = ShownCell(cell.task.model_copy(update={"doubts": own})).remarks
        verdict = printable(", ".join([cell.task.status, *remarks]))
        return Text.assemble(
            printable(cell.values), "\n", (verdict, _COLOURS.get(cell.task.status, "red"))
        )

    say((f"{shown.title}: ", "bold"), f"measured (paper), and the verdict. {shown.untried}".strip())
    over, labels = _without_shared_levels(shown.heads[1:])
    if over:
        say(f"In every column: {over}")
    if shared:
        say((f"In every cell, doubt: {', '.join(shared)}", "yellow"))
    console = _console()
    stub, *heads = (Text(printable(head)) for head in (shown.heads[0], *labels))
    most = max(1, console.width // _CELL_WIDTH - 1) if console.is_terminal else _MOST_COLUMNS
    for start in range(0, len(heads), most):
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
        for head in (stub, *heads[start : start + most]):
            table.add_column(head, overflow="fold")
        for label, cells in shown.rows:
            table.add_row(Text(printable(label)), *map(text, cells[start : start + most]))
        console.print(table)
        console.print()


def _table(results: Results) -> Table:
    columns = ["task", "paper", "measured", "n", "verdict", "basis"]
    if any(task.recorded is not None for task in results.tasks):
        columns.insert(2, "artifact")
        columns.append("against the paper")
    if any(task.doubts for task in results.tasks):
        columns.append("doubts")
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for name in columns:
        table.add_column(name, overflow="fold")
    for task in results.tasks:
        cells = {
            "task": task.id,
            "paper": task.printed,
            "artifact": None if task.recorded is None else show_value(task.recorded, task.printed),
            "measured": show_measured(task),
            "n": str(task.n or ""),
            "verdict": task.status,
            "basis": task.basis or task.reason_code,
            "against the paper": task.paper_status,
            "doubts": ", ".join(task.doubts),
        }
        styles = {"verdict": _COLOURS.get(task.status, "red"), "doubts": "yellow"}
        table.add_row(*(Text(printable(cells[c] or ""), styles.get(c, "")) for c in columns))
        for variant in task.variants:
            value = "none" if variant.value is None else show_value(variant.value, task.printed)
            label = "not scored, post hoc" if variant.post_hoc else "not scored"
            cells = {"task": f"  variant {variant.id}", "measured": value, "verdict": label}
            table.add_row(*(cells.get(name) for name in columns), style="dim")
    return table
