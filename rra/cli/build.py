"""`rra build`."""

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
@click.argument("code", type=PATH)
@OUTPUT
@click.option(
    "--paper",
    type=PATH,
    metavar="FILE",
    help="A PDF, LaTeX, Markdown or an arXiv id. Default: the one in CODE.",
)
@click.option(
    "--plan",
    type=PATH,
    metavar="FILE",
    help="What to run and read. Default: CODE's rra.toml, else a draft.",
)
@click.option("--command", metavar="CMD", help="Run this command, not those that CODE gives.")
@CELLS
@click.option("--draft", is_flag=True, help="Draft a plan even though CODE has an rra.toml.")
@click.option("--plan-only", is_flag=True, help="Stop when the plan is written, to edit it.")
@click.option(
    "--variant",
    "variants",
    metavar="[EXPERIMENT=]REF",
    multiple=True,
    help="Measure another commit too, unscored.",
)
@click.option("--ref", metavar="REF", help="The git commit, tag or branch.")
@LIMITS
@VENUE
@PLAYERS
@click.option("--reason", metavar="TEXT", help="Why the plan has changed since the last build.")
@WISHES
@cited_works(0)
@FAIL_ON
@JSON
def build(code: str, output: str, fail_on: str, as_json: bool, **options: Any) -> int:
    """Build a verified artifact from CODE: a folder, a git URL, or a zip or tar file.

    CODE is never written to. Run the same command again to resume.
    """
    from rra.api.build import build
    from rra.cli import printing
    from rra.cli.live import live_progress

    with live_progress() as progress:
        results = build(code, output, progress=progress, **options)
    if as_json:
        printing.print_json(results)
    return printing.conclude(
        results, Path(output), fail_on, plan_only=options["plan_only"], quietly=as_json
    )
