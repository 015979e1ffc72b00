"""Results and findings on standard output."""

import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from rra.base.files import to_json
from rra.base.keys import mask_json
from rra.base.layout import REPORT
from rra.base.printable import printable
from rra.base.record import Record
from rra.base.units import counted, listed
from rra.records.display import headline, rerun_headline, show_measured, show_value, show_values
from rra.records.results import SEVERITIES, Finding, Results, Validation
from rra.records.usage import show_cost, show_usage, total_cost

if TYPE_CHECKING:
    from rra.cli.diagnosis import Diagnosis

_COLOURS = {
    "reproduced": "green",
    "measured": "cyan",
    "inconclusive": "yellow",
    "warning": "yellow",
    "note": "dim",
}
_MOST_NOTES = 8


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
    return unfinished or bool(statuses - {"reproduced", "measured"})


def _print_stopped(results: Results, output: Path) -> None:
    console, finding = _console(), results.findings[0]
    _print_usage(console, results)
    _line(console, (f"Paused [{finding.code}]: ", "yellow"), finding.message)
    is_driven = results.stopped == "waiting-for-agent"
    _line(
        console, f"Next:  {f'rra next {shlex.quote(str(output))}' if is_driven else finding.mend}"
    )


def _print_usage(console: Console, results: Results) -> None:
    for each in results.usage:
        _line(console, (show_usage(each), "dim"))
    if results.usage:
        _line(console, f"Models in all: {show_cost(total_cost(results.usage))}.")


def print_json(record: Record) -> None:
    sys.stdout.write(mask_json(to_json(record)))


def _console() -> Console:
    """In a pipe nothing is cut or wrapped, so that it can be searched."""
    return Console(highlight=False, width=None if sys.stdout.isatty() else 100_000)


def _line(console: Console, *parts: str | tuple[str, str]) -> None:
    styled = [(part, "") if isinstance(part, str) else part for part in parts]
    console.print(Text.assemble(*((printable(t), style) for t, style in styled)), soft_wrap=True)


def _print_finding(console: Console, finding: Finding) -> None:
    place = f"{finding.place}: " if finding.path else ""
    severity = (finding.severity, _COLOURS.get(finding.severity, "red"))
    _line(console, place, severity, f" [{finding.code}] {finding.message}")
    if finding.quote:
        _line(console, (f"  {finding.paper_place}: “{' '.join(finding.quote.split())}”", "dim"))


def say(text: str) -> None:
    _line(_console(), text)


def say_report(output: Path) -> None:
    if (page := output / REPORT).is_file():
        say(f"Report: {page}")


def print_findings(findings: Sequence[Finding]) -> None:
    console = _console()
    for finding in findings:
        _print_finding(console, finding)


def print_rows(heads: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    table = Table(*heads, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    _console().print(table)


def print_validation(validation: Validation, name: str) -> None:
    console = _console()
    for finding in validation.findings:
        _print_finding(console, finding)
    errors = sum(finding.severity == "error" for finding in validation.findings)
    _line(console, f"{name} " + (f"has {counted(errors, 'fault')}." if errors else "is valid."))


def print_diagnosis(diagnosis: "Diagnosis") -> None:
    console = _console()
    for each in diagnosis.abilities:
        mark = ("yes", "green") if each.works else ("no ", "red" if each.required else "yellow")
        _line(console, mark, f"  {each.name:<12}{each.detail}")
        if each.mend:
            _line(console, f"{'':17}to add it: {each.mend}")


def print_planned(results: Results, output: Path) -> None:
    console = _console()
    for finding in results.findings:
        _print_finding(console, finding)
    unlinked = [task for task in results.tasks if task.reason_code != "not-run"]
    for reason in dict.fromkeys(task.reason for task in unlinked):
        names = listed([task.id for task in unlinked if task.reason == reason], 3)
        _line(console, (f"{names}: ", "yellow"), reason or "")
    _print_usage(console, results)
    linked = len(results.tasks) - len(unlinked)
    counts = f"{counted(len(results.tasks), 'task')}: {linked} linked, {len(unlinked)} left open."
    _line(console, (f"{counted(len(results.experiments), 'experiment')}. {counts}", "bold"))
    _line(console, f"Plan:  {output / 'record' / 'plan.toml'}")
    _line(console, "Next:  read and edit it, then run the same command without --plan-only")


def print_rerun(results: Results, output: Path) -> None:
    console = _console()
    _print_outcome(console, results, output)
    _line(console, (rerun_headline(results), "bold"))
    say_report(output)
    _line(console, f"Record: {output / 'record' / 'results.json'}")


def _print_outcome(console: Console, results: Results, output: Path) -> bool:
    """Findings, the table and the reasons. Returns whether there was a reason to give."""
    notes = [finding for finding in results.findings if finding.severity == "note"]
    for finding in results.findings[: len(results.findings) - len(notes) + _MOST_NOTES]:
        _print_finding(console, finding)
    if len(notes) > _MOST_NOTES:
        _line(console, f"{len(notes) - _MOST_NOTES} more notes are in record/results.json.")
    if results.tasks:
        console.print(_table(results))

    told = set()
    for experiment in results.experiments:
        if experiment.reason:
            told.add(experiment.reason)
            _line(console, (f"{experiment.id} {experiment.status}: ", "red"), experiment.reason)
        if experiment.log:
            _line(console, f"  log: {output / experiment.log}")
    alike: dict[str | None, list[str]] = {}
    for task in results.tasks:
        alike.setdefault(task.reason, []).append(task.id)
    for task in results.tasks:
        if task.reason and task.reason not in told:
            told.add(task.reason)
            names = listed(alike[task.reason], 3)
            _line(console, (f"{names}: ", _COLOURS.get(task.status, "red")), task.reason)
        if task.value is None and task.values:
            _line(console, f"  {task.id}: values obtained, and not averaged: {show_values(task)}")
        for variant in task.variants:
            if variant.reason and variant.reason != task.reason:
                _line(console, f"{task.id}, variant {variant.id}: {variant.reason}")
    return bool(told)


def print_results(results: Results, output: Path) -> None:
    console, codes = _console(), {finding.code for finding in results.findings}
    if "nothing-built" in codes:
        _print_usage(console, results)
        _line(console, ("Nothing was built: ", "red"), results.findings[0].message)
        if (output / "artifact" / "src").is_dir():
            _line(console, f"Code so far: {output / 'artifact' / 'src'}")
        _line(console, f"Next:  {results.findings[0].mend}")
        return
    told = _print_outcome(console, results, output)
    _print_usage(console, results)
    _line(
        console, "A reimplementation. " * ("reimplementation" in codes), (headline(results), "bold")
    )
    say_report(output)
    _line(console, f"Guide: {output / 'artifact' / 'reproduction_guideline.md'}")
    has_fault = any(task.value is None for task in results.tasks) or told
    if "secret" in codes:
        _line(console, "Next:  take out the keys named above, then run the same command again")
    elif options := [finding.option for finding in results.findings if finding.option]:
        again = shlex.join(sys.argv[1:]) if "build" in sys.argv[1:2] else "build …"
        _line(console, f"Next:  rra {again} {' '.join(options)}")
    elif has_fault:
        plan, src = output / "record" / "plan.toml", output / "artifact" / "src"
        _line(console, f"Next:  edit {src} or {plan}, then run the same command again")
    else:
        _line(console, f"Next:  bash {shlex.quote(str(output / 'artifact' / 'verify.sh'))}")


def _table(results: Results) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    is_rerun = any(task.recorded is not None for task in results.tasks)
    more = ("artifact", "against the paper") if is_rerun else ()
    for name in ("task", "paper", *more[:1], "measured", "n", "verdict", "basis", *more[1:]):
        table.add_column(name, overflow="fold")
    has_doubts = any(task.doubts for task in results.tasks)
    if has_doubts:
        table.add_column("doubts", overflow="fold", style="yellow")
    for task in results.tasks:
        recorded = "" if task.recorded is None else show_value(task.recorded, task.printed)
        cells = (
            task.id,
            task.printed or "",
            *[recorded] * is_rerun,
            show_measured(task),
            str(task.n or ""),
        )
        verdict = Text(task.status, _COLOURS.get(task.status, "red"))
        table.add_row(
            *(Text(printable(cell)) for cell in cells),
            verdict,
            task.basis or "",
            *[task.paper_status or ""] * is_rerun,
            *([Text(printable(", ".join(task.doubts)))] if has_doubts else []),
        )
        for variant in task.variants:
            value = "none" if variant.value is None else show_value(variant.value, task.printed)
            label = "not scored, post hoc" if variant.post_hoc else "not scored"
            table.add_row(f"  variant {variant.id}", "", value, "", label, "", style="dim")
    return table
