"""`rra audit`."""

from pathlib import Path
from typing import Any

import click

from rra.base.printable import printable
from rra.cli.echo import echo
from rra.cli.options import AGENTS, EXECUTION, FAIL_ON, FOLDER, JSON, NETWORK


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

    DIR is a build, a folder of rra run, or an artifact. An invalid task gives exit status 1, and
    an uncertain one does with --fail-on warning. What a model or an agent decides enters the
    results and the guide; otherwise only DIR/audit and the report are written to.
    """
    from rra.agents.outside import WAITING, ExternalAgent
    from rra.api.audit import audit
    from rra.cli import terminal
    from rra.cli.audit_text import audit_lines, audit_status
    from rra.cli.external_audit import audit_step
    from rra.cli.live import live_progress

    with live_progress() as progress:
        result = audit(folder, rerun=not no_rerun, progress=progress, **options)
    if as_json:
        terminal.print_json(result)
    elif result.stopped == WAITING and (
        step := audit_step(Path(folder).resolve(), ExternalAgent())
    ):
        click.echo(printable(step.text, keep="\t"))
    else:
        for line in audit_lines(result, coloured=True):
            echo(line)
    return audit_status(result, fail_on)
