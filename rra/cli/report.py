"""`rra report`."""

import json

import click

from rra.cli.options import FOLDER, JSON, PATH


@click.command()
@click.argument("folder", metavar="DIR", type=FOLDER)
@click.option("-o", "--output", metavar="FILE", type=PATH, help="Default: DIR/report.html.")
@click.option("--paper", metavar="FILE", type=PATH, help="For its tables. Default: the build's.")
@JSON
def report(folder: str, output: str | None, paper: str | None, as_json: bool) -> int:
    """Write the report of DIR as one HTML file. Runs none of the code.

    DIR is an artifact, or the folder of a build, implement, run or bench.
    """
    from rra.cli import terminal
    from rra.cli.live import live_progress
    from rra.publish.report.main import report

    with live_progress() as progress:
        path = report(folder, output, paper, progress=progress)
    if as_json:
        click.echo(json.dumps({"format": 1, "path": str(path)}))
    else:
        terminal.say(f"Report: {path}")
    return 0
