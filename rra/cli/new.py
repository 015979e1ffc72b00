"""`rra new`."""

import json
import os
import shlex
import shutil
import sys

import click

from rra.base.printable import one_line
from rra.cli.echo import echo
from rra.cli.options import FOLDER, JSON


@click.command()
@click.argument("folder", type=FOLDER, metavar="[DIR]", default=".")
@click.option(
    "--rra-source",
    metavar="URL",
    help="Where the workflow gets rra: git+https://HOST/PATH@COMMIT, or a wheel's address. "
    "Default: the git commit that this rra was installed from.",
)
@JSON
def new(folder: str, rra_source: str | None, as_json: bool) -> int:
    """Start a study in DIR (default: this folder). Overwrites nothing, and runs no code.

    A new or empty folder gets a starter that builds as it is. One that has files gets only
    rra.toml, with the commands found in it, and a GitHub workflow.
    """
    from rra.drafting.new import new

    started, program = new(folder, rra_source=rra_source), _program()
    commands = [shlex.join([*program, *w[1:]] if w[0] == "rra" else w) for w in started.next]
    if as_json:
        click.echo(json.dumps(started.model_dump() | {"next": commands}, indent=1))
        return 0
    echo(f"{'A new study' if started.kind == 'starter' else 'Your code'} in {started.folder}")
    for name in started.added:
        echo(f"  added  {name}")
    for name in started.kept:
        echo(f"  kept   {name}, which was there")
    for note in started.notes:
        echo(f"Note:  {one_line(note)}")
    echo("Next:")
    for command in commands:
        echo(f"  {command}")
    return 0


def _program() -> list[str]:
    """How this rra was started, since it may not be the one on PATH."""
    started, found = sys.argv[0], shutil.which("rra")
    if os.path.basename(started) != "rra":
        return [sys.executable, "-m", "rra"]
    return ["rra"] if found and os.path.realpath(found) == os.path.realpath(started) else [started]
