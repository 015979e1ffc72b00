"""Print a line, in colour unless NO_COLOR is set."""

import os

import click


def echo(text: str) -> None:
    click.echo(text, color=False if os.environ.get("NO_COLOR") else None)
