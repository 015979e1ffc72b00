"""`rra run`."""

from pathlib import Path
from typing import Any

import click

from rra.cli.options import FAIL_ON, JSON, LIMITS, NETWORK, OUTPUT, PATH, VENUE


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
@VENUE
@NETWORK
@FAIL_ON
@JSON
def run(artifact: str, output: str, fail_on: str, as_json: bool, **options: Any) -> int:
    """Reproduce ARTIFACT: a folder, a git URL, or a zip or tar file.

    Its environment is built anew from the lock. Each task is held against the artifact's own
    value, with the paper's beside it. ARTIFACT is never written to.
    """
    from rra.api.run import run
    from rra.cli import printing
    from rra.cli.live import live_progress

    with live_progress() as progress:
        results = run(artifact, output, progress=progress, **options)
    if as_json:
        printing.print_json(results)
    else:
        printing.print_rerun(results, Path(output))
    return printing.exit_status(results.findings, fail_on, failed=printing.falls_short(results))
