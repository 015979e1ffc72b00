"""`rra implement`."""

from pathlib import Path
from typing import Any

import click

from rra.cli.options import (
    CELLS,
    FAIL_ON,
    JSON,
    LIMITS,
    OUTPUT,
    PATH,
    PLAYERS,
    VENUE,
    WISHES,
    cited_works,
)


@click.command()
@click.argument("paper", type=PATH)
@OUTPUT
@click.option(
    "--mode",
    type=click.Choice(["fast", "deepplan"]),
    help="A round's plan names only its files, or also interfaces and checks. Default: deepplan.",
)
@click.option(
    "--max-rounds", type=int, metavar="N", help="Default: twice the blueprint's files, and six."
)
@cited_works(3)
@CELLS
@PLAYERS
@WISHES
@LIMITS
@VENUE
@click.option("--reason", metavar="TEXT", help="Why the plan has changed since the last call.")
@FAIL_ON
@JSON
def implement(paper: str, output: str, fail_on: str, as_json: bool, **options: Any) -> int:
    """Have a model or an agent write the code of PAPER, and build a verified artifact from it.

    PAPER is a PDF, LaTeX, Markdown or an arXiv id. --data names a folder with its datasets.
    Run the same command again to resume.
    """
    from rra.api.implement import implement
    from rra.cli import printing
    from rra.cli.live import live_progress

    with live_progress() as progress:
        results = implement(paper, output, progress=progress, **options)
    if as_json:
        printing.print_json(results)
    return printing.conclude(results, Path(output), fail_on, plan_only=False, quietly=as_json)
