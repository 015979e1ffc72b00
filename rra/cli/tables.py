"""The `tables` command."""

import sys
from typing import TYPE_CHECKING

import click

from rra.base.printable import one_line
from rra.cli.options import JSON, PATH

if TYPE_CHECKING:
    from rich.table import Table as Drawn

    from rra.paper.table_parts import Part
    from rra.records.paper import Table


@click.command()
@click.argument("paper", type=PATH)
@click.option(
    "--table", "numbers", metavar="N", multiple=True, help="Only this table. May be repeated."
)
@JSON
def tables(paper: str, numbers: tuple[str, ...], as_json: bool) -> int:
    """Print PAPER's tables as labelled cells.

    PAPER is a PDF, LaTeX (a file, a folder or a source archive), Markdown, or an arXiv id or URL.
    """
    from rra.base.files import to_json
    from rra.cli.table_listing import tables

    found, warnings = tables(paper, numbers)
    for warning in warnings:
        click.echo(f"Warning: {one_line(warning)}", err=True)
    if as_json:
        sys.stdout.write(to_json(found))
    elif not found.tables:
        click.echo(f"No table was found in {one_line(paper)}.")
    else:
        _print(found.tables)
    return 0


def _print(found: "tuple[Table, ...]") -> None:
    from rich.console import Console
    from rich.text import Text

    from rra.paper.table_parts import arranged

    console = Console(highlight=False, width=None if sys.stdout.isatty() else 100_000)
    for table in found:
        title = (one_line(f"Table {table.number}"), "bold")
        console.print(
            Text.assemble(title, (f"  {one_line(str(table.place))}", "dim")), soft_wrap=True
        )
        if table.caption:
            console.print(Text(one_line(table.caption)), soft_wrap=True)
        for part in arranged(table):
            console.print(_drawn(table, part))
            console.print()
        if not table.cells:
            console.print("It has no cells that could be read.\n")


def _drawn(table: "Table", part: "Part") -> "Drawn":
    from rich import box
    from rich.table import Table as Drawn
    from rich.text import Text

    drawn = Drawn(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    drawn.add_column(Text(one_line(" / ".join(table.stub))), overflow="fold")
    for labels in part.columns:
        drawn.add_column(Text("\n".join(map(one_line, labels))), overflow="fold")
    for row, cells in part.rows:
        texts = (
            Text(one_line(cell.text), "bold" if cell.bold else "") if cell else "" for cell in cells
        )
        drawn.add_row(Text(one_line(" / ".join(row))), *texts)
    return drawn
