"""`rra audit`."""

from collections import Counter
from typing import TYPE_CHECKING, Any

import click

from rra.base.printable import one_line
from rra.cli.echo import echo
from rra.cli.options import AGENTS, EXECUTION, FAIL_ON, FOLDER, JSON, NETWORK

if TYPE_CHECKING:
    from rra.records.audit import Audit

_COLOURS = {"valid": "green", "uncertain": "yellow", "invalid": "red"}


@click.command()
@click.argument("folder", type=FOLDER, metavar="DIR")
@click.option(
    "--no-rerun", is_flag=True, help="Run none of the study's code; suspicions stay open."
)
@click.option("--timeout", metavar="TIME", help="The limit for each such run. Default: 10m.")
@EXECUTION
@NETWORK
@AGENTS
@FAIL_ON
@JSON
def audit(folder: str, no_rerun: bool, fail_on: str, as_json: bool, **options: Any) -> int:
    """Trace every value in DIR to its evidence: valid, invalid or uncertain.

    DIR is a build, a folder of rra run, or an artifact. Only DIR/audit and the report are written
    to. An invalid task gives exit status 1, and an uncertain one does with --fail-on warning.
    """
    from rra.api.audit import audit
    from rra.cli import terminal
    from rra.cli.live import live_progress

    with live_progress() as progress:
        result = audit(folder, rerun=not no_rerun, progress=progress, **options)
    if as_json:
        terminal.print_json(result)
    else:
        _print(result)
    findings = [*result.findings, *(each for task in result.tasks for each in task.findings)]
    return 1 if result.stopped else terminal.exit_status(findings, fail_on)


def _print(result: "Audit") -> None:
    from rra.base.units import counted, listed
    from rra.records.usage import show_usage

    without_value, others = [], []
    for task in result.tasks:
        if {each.code for each in task.findings} == {"no-value"}:
            without_value.append(task.id)
        else:
            others.append(task)
    if without_value:
        echo(f"{'no value':9} {one_line(listed(without_value, 3))}")
    for task in others:
        echo(f"{click.style(f'{task.verdict:9}', fg=_COLOURS[task.verdict])} {one_line(task.id)}")
        for each in task.findings:
            kind = ", ".join(filter(None, (each.disposition, each.violation)))
            echo("  " + one_line(f"{each.place}: [{each.code}; {kind}] {each.message}"))
            for said in each.account:
                echo(f"    {one_line(said)}")
    for other in result.findings:
        place = f"{other.place}: " if other.path else ""
        echo(one_line(f"{place}{other.severity} [{other.code}] {other.message} {other.mend or ''}"))
    for usage in result.usage:
        echo(show_usage(usage))
    counts = Counter[str](task.verdict for task in others)
    said = ", ".join(f"{counts[name]} {name}" for name in _COLOURS)
    if without_value:
        said += f", {len(without_value)} with no value to trace"
    paused = " The roles have paused." if result.stopped else ""
    echo(f"{counted(len(result.tasks), 'task')}: {said}.{paused}")
