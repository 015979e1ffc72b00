"""The figures and pages of a paper, in whatever form it was given."""

import os

from rra.base.files import decode
from rra.paper.figure import Figure
from rra.paper.pictures import NoPicture, Picture, from_pdf
from rra.paper.reader import source_of
from rra.records.paper import Paper


def figures_of(source: str | os.PathLike[str], paper: Paper) -> list[Figure]:
    """`paper` is what `read_paper` made of `source`."""
    found = source_of(source, paper)
    if found.kind == "latex":
        from rra.paper.latex.figures import latex_figures

        return latex_figures(found.files, found.main)
    if found.kind == "pdf":
        from rra.paper.pdf.figures import pdf_figures

        return pdf_figures(found.data(), paper.name)
    from rra.paper.markdown.figures import markdown_figures

    return markdown_figures(decode(found.data()), paper.name, found.files, found.main)


def page_of(source: str | os.PathLike[str], paper: Paper, number: int) -> Picture:
    """A whole page, counted from 1. Raises NoPicture."""
    if paper.kind != "pdf":
        raise NoPicture("the paper was read from its source, which has no pages")
    return from_pdf(source_of(source, paper).data(), number)
