"""`rra export`."""

from typing import Any

import click

from rra.cli.options import FOLDER, JSON, PATH

FORMATS = (
    *("zip", "appendix", "checklist", "codecheck", "ro-crate"),
    *("paperbench", "notebook", "latex", "patch"),
)


@click.command()
@click.argument("folder", type=FOLDER, metavar="DIR")
@click.option(
    "--to", type=click.Choice(FORMATS), metavar="FORMAT", help="See above. With --anonymous: zip."
)
@click.option(
    "-o", "--output", type=PATH, required=True, metavar="PATH", help="The file or folder to make."
)
@click.option(
    "--author",
    "authors",
    metavar="NAME",
    multiple=True,
    help="'Family, Given', then optionally <address> and an ORCID.",
)
@click.option("--doi", metavar="DOI", help="The DOI of the artifact's archive.")
@click.option("--license", "licence", metavar="SPDX", help="The artifact's licence, such as MIT.")
@click.option("--withhold", is_flag=True, help="Leave out what was measured, for a blind trial.")
@click.option(
    "--anonymous",
    is_flag=True,
    help="For double-blind review: take out the authors, also those of --author.",
)
@click.option(
    "--keep",
    metavar="TEXT",
    multiple=True,
    help="With --anonymous: a file's path, or a text, that may stay.",
)
@JSON
def export(folder: str, to: str | None, output: str, as_json: bool, **options: Any) -> int:
    """Write a build or an artifact in a form that others ask for. Runs none of it.

    \b
    zip         the artifact, with citation and Zenodo metadata
    appendix    the LaTeX artifact appendix of ACM and cTuning
    checklist   the ML code completeness items, and results with commands
    codecheck   the author's half of codecheck.yml
    ro-crate    a Process Run Crate, with the runs' logs
    paperbench  a submission with reproduce.sh
    notebook    a walk-through that makes the runs again
    latex       macros and a table of the measured values
    patch       the repairs, for a pull request to the authors

    What is not known is marked TO FILL IN. PATH is replaced only if it is an unchanged export.
    """
    from rra.cli import terminal
    from rra.publish.export.main import export

    if not (to or options["anonymous"]):
        raise click.UsageError(f"Missing option '--to'. Choose from: {', '.join(FORMATS)}.")
    exported = export(folder, to or "zip", output, **options)
    if as_json:
        terminal.print_json(exported)
        return 0
    terminal.say(exported.headline)
    for place in sorted(exported.places, key=lambda place: place.action == "kept"):
        terminal.say(f"{place.action.capitalize()}: {place}")
    for note in exported.notes:
        terminal.say(f"Note:  {note}")
    for each in exported.open:
        terminal.say(f"Open:  {each.what}. {each.how}")
    terminal.say(f"Wrote: {exported.paths[0]}" if exported.paths else "Nothing was written.")
    if exported.next:
        terminal.say(f"Next:  {exported.next}")
    return 0
