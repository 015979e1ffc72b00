"""The figures and pages of a paper, in whatever form it was given."""

import os
from collections.abc import Container
from contextlib import suppress
from pathlib import Path

from rra.base.files import decode
from rra.paper.figure import Figure
from rra.paper.pictures import NoPicture, Picture, from_pdf
from rra.paper.reader import source_of
from rra.records.paper import Paper


def figures_of(
    source: str | os.PathLike[str], paper: Paper, root: Path | None = None
) -> list[Figure]:
    """`paper` is what `read_paper` made of `source`."""
    found = source_of(source, paper, root)
    if found.kind == "latex":
        from rra.paper.latex.figures import latex_figures

        return latex_figures(found.files, found.main)
    if found.kind == "pdf":
        from rra.paper.pdf.figures import pdf_figures

        return pdf_figures(found.data(), paper.name)
    from rra.paper.markdown.figures import markdown_figures

    return markdown_figures(decode(found.data()), paper.name, found.files, found.main)


def pictures_of(
    source: str, paper: Paper, numbers: Container[str], root: Path | None = None
) -> dict[str, list[Picture]]:
    """Of the figures with these numbers, each panel that can be shown."""
    found: dict[str, list[Picture]] = {}
    for figure in (each for each in figures_of(source, paper, root) if each.number in numbers):
        for panel in figure.panels:
            with suppress(NoPicture):
                found.setdefault(figure.number, []).append(panel.picture())
    return found


def page_of(source: str | os.PathLike[str], paper: Paper, number: int) -> Picture:
    """A whole page, counted from 1. Raises NoPicture."""
    if paper.kind != "pdf":
        raise NoPicture("the paper was read from its source, which has no pages")
    return from_pdf(source_of(source, paper).data(), number)
