"""`rra implement`."""

from pathlib import Path
from typing import Any

import click

from rra.cli import options


@click.command()
@click.argument("paper", type=options.PATH)
@options.OUTPUT
@click.option(
    "--mode",
    type=click.Choice(["fast", "deepplan"]),
    help="A round's plan names only its files, or also interfaces and checks. Default: deepplan.",
)
@click.option(
    "--max-rounds", type=int, metavar="N", help="Default: twice the blueprint's files, and six."
)
@options.cited_works(3)
@options.CELLS
@options.AGENTS
@options.AGENT_GOALS
@options.LIMITS
@options.EXECUTION
@click.option("--reason", metavar="TEXT", help="Why the plan has changed since the last call.")
@options.FAIL_ON
@options.JSON
def implement(paper: str, output: str, fail_on: str, as_json: bool, **given: Any) -> int:
    """Have a model or an agent write the code of PAPER, and build a verified artifact from it.

    PAPER is a PDF, LaTeX, Markdown or an arXiv id. --data names a folder with its datasets.
    Run the same command again to resume.
    """
    from rra.api.implement import implement
    from rra.cli import terminal
    from rra.cli.live import live_progress

    with live_progress() as progress:
        results = implement(paper, output, progress=progress, **given)
    if as_json:
        terminal.print_json(results)
    return terminal.conclude(results, Path(output), fail_on, plan_only=False, quietly=as_json)
