"""`rra run`."""

from pathlib import Path
from typing import Any

import click

from rra.cli.options import EXECUTION, FAIL_ON, JSON, LIMITS, NETWORK, OUTPUT, PATH


@click.command()
@click.argument("artifact", type=PATH)
@OUTPUT
@click.option(
    "--task", "tasks", metavar="ID", multiple=True, help="Only this task, or those like t2-*."
)
@click.option("--ref", metavar="REF", help="The git commit, tag or branch.")
@click.option("--contribute", is_flag=True, help="Add your observations to DIR/artifact.")
@click.option("--by", metavar="NAME", help="Whose they are.")
@click.option("--reason", metavar="TEXT", help="Why you have edited DIR/artifact/src.")
@LIMITS
@EXECUTION
@NETWORK
@FAIL_ON
@JSON
def run(artifact: str, output: str, fail_on: str, as_json: bool, **options: Any) -> int:
    """Reproduce ARTIFACT: a folder, a git URL, or a zip or tar file.

    Its environment is built again from the lock. Each task is compared with the artifact's own
    value, with the paper's beside it. ARTIFACT is never written to.
    """
    from rra.api.run import run
    from rra.cli import terminal
    from rra.cli.live import live_progress

    with live_progress() as progress:
        results = run(artifact, output, progress=progress, **options)
    if as_json:
        terminal.print_json(results)
    else:
        terminal.print_rerun(results, Path(output))
    return terminal.exit_status(results.findings, fail_on, failed=terminal.falls_short(results))
