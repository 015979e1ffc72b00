"""An audit's result as lines of text, and its exit status."""

from collections import Counter
from collections.abc import Iterator

import click

from rra.base.printable import one_line
from rra.base.units import counted, listed
from rra.cli.terminal import exit_status
from rra.records.audit import Audit
from rra.records.usage import show_usage

_COLOURS = {"valid": "green", "uncertain": "yellow", "invalid": "red"}


def audit_status(result: Audit, fail_on: str) -> int:
    findings = [*result.findings, *(each for task in result.tasks for each in task.findings)]
    return 1 if result.stopped else exit_status(findings, fail_on)


def audit_lines(result: Audit, *, coloured: bool = False) -> Iterator[str]:
    without_value, others = [], []
    for task in result.tasks:
        if {each.code for each in task.findings} == {"no-value"}:
            without_value.append(task.id)
        else:
            others.append(task)
    if without_value:
        yield f"{'no value':9} {one_line(listed(without_value, 3))}"
    for task in others:
        verdict = f"{task.verdict:9}"
        verdict = click.style(verdict, fg=_COLOURS[task.verdict]) if coloured else verdict
        yield f"{verdict} {one_line(task.id)}"
        for each in task.findings:
            kind = ", ".join(filter(None, (each.disposition, each.violation)))
            yield "  " + one_line(f"{each.place}: [{each.code}; {kind}] {each.message}")
            for said in each.account:
                yield f"    {one_line(said)}"
    for other in result.findings:
        place = f"{other.place}: " if other.path else ""
        yield one_line(f"{place}{other.severity} [{other.code}] {other.message} {other.mend or ''}")
    for usage in result.usage:
        yield show_usage(usage)
    counts = Counter[str](task.verdict for task in others)
    said = ", ".join(f"{counts[name]} {name}" for name in _COLOURS)
    if without_value:
        said += f", {len(without_value)} with no value to trace"
    paused = " The roles have paused." if result.stopped else ""
    yield f"{counted(len(result.tasks), 'task')}: {said}.{paused}"
