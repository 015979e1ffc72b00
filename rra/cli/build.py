"""`rra build`."""

from pathlib import Path
from typing import Any

import click

from rra.cli import options


@click.command()
@click.argument("code", type=options.PATH)
@options.OUTPUT
@click.option(
    "--paper",
    type=options.PATH,
    metavar="FILE",
    help="A PDF, LaTeX, Markdown or an arXiv id. Default: the one in CODE.",
)
@click.option(
    "--plan",
    type=options.PATH,
    metavar="FILE",
    help="What to run and read. Default: CODE's rra.toml, else a draft.",
)
@click.option(
    "--worked",
    type=options.PATH,
    metavar="COPY",
    help="Hand in your working copy of CODE, with its rra.toml. See `rra skill`.",
)
@click.option("--command", metavar="CMD", help="Run this command, not those that CODE gives.")
@options.CELLS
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
@click.option(
    "--env-from",
    type=options.PATH,
    metavar="PREFIX",
    multiple=True,
    help="Lock the versions of this virtual or conda environment.",
)
@click.option("--gpus", type=int, metavar="N", help="GPUs for each run, whatever the plan says.")
@options.LIMITS
@options.EXECUTION
@options.AGENTS
@click.option(
    "--reason", metavar="TEXT", help="Why the plan or src/ has changed since the last build."
)
@options.AGENT_GOALS
@options.cited_works(0)
@options.FAIL_ON
@options.JSON
def build(code: str, output: str, fail_on: str, as_json: bool, **given: Any) -> int:
    """Build a verified artifact from CODE: a folder, a git URL, or a zip or tar file.

    CODE is never written to. Run the same command again to resume.
    """
    from rra.api.build import build
    from rra.cli import terminal
    from rra.cli.live import live_progress

    with live_progress() as progress:
        results = build(code, output, progress=progress, **given)
    if as_json:
        terminal.print_json(results)
    return terminal.conclude(
        results, Path(output), fail_on, plan_only=given["plan_only"], quietly=as_json
    )
