"""`rra watch`."""

import json
from contextlib import suppress

import click

from rra.cli.options import FOLDER, JSON


@click.command()
@click.argument("folder", metavar="DIR", type=FOLDER)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    metavar="N",
    help="The port on 127.0.0.1. Default: a free one.",
)
@JSON
def watch(folder: str, port: int, as_json: bool) -> int:
    """Serve a live page of the build in DIR, or replay a finished one. Ctrl-C ends it.

    DIR is the folder of build, implement, run or bench, and is only read. The page is served to
    this machine alone, and only at the address that is printed, which has a token in it.
    """
    from rra.publish.watch.server import Server
    from rra.publish.watch.subject import checked, kind_of

    found = checked(folder)
    with Server(found, port) as server, suppress(KeyboardInterrupt):
        click.echo(json.dumps({"url": server.url}) if as_json else server.url)
        if kind_of(found):
            click.echo(f"Watching {folder}. Ctrl-C ends this, and not the build.", err=True)
        else:
            click.echo(
                f"There is no build in {folder} yet. Waiting for one; Ctrl-C ends.", err=True
            )
        server.serve_forever()
    return 0
