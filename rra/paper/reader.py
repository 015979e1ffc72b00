"""Read a paper in whatever form it is given."""

import os
from pathlib import Path

from rra.base.errors import RraError
from rra.base.files import decode
from rra.paper.source import PaperSource, find_source, on_arxiv, source_in_file
from rra.records.paper import Paper


def read_paper(source: str | os.PathLike[str], *, root: Path | None = None) -> Paper:
    """With `root`, a relative `source` starts there, and nothing outside it is read."""
    given = os.fspath(source)
    if identifier := on_arxiv(given, root):
        return _read_arxiv(identifier)
    return _read(find_source(given, root))


def source_of(
    source: str | os.PathLike[str], paper: Paper, root: Path | None = None
) -> PaperSource:
    """What `read_paper` read for this paper."""
    given = os.fspath(source)
    if not (identifier := on_arxiv(given, root)):
        return find_source(given, root)
    from rra.paper import remote

    packed = remote.arxiv_source(identifier) if paper.kind == "latex" else None
    return source_in_file(packed or remote.arxiv_pdf(identifier), paper.name, None)


def _read_arxiv(identifier: str) -> Paper:
    from rra.paper import remote

    name, paper, warnings = f"arXiv:{identifier}", None, []
    if source := remote.arxiv_source(identifier):
        try:
            paper = _read(source_in_file(source, name, None))
        except RraError as error:
            warnings.append(f"The PDF was read, since the source could not be: {error.message}")
    # A source may be a few lines around a PDF, or the placeholder of a withdrawn paper.
    is_stub = paper and paper.kind != "pdf" and not paper.tables and len(paper.sections) < 2
    if paper is None or is_stub or paper.kind == "markdown":
        paper = _read_pdf(remote.arxiv_pdf(identifier), name)
    return paper.model_copy(update={"name": name, "warnings": (*warnings, *paper.warnings)})


def _read(source: PaperSource) -> Paper:
    if source.kind == "latex":
        from rra.paper.latex.document import read_latex

        return read_latex(source.files, source.main)
    if source.kind == "pdf":
        return _read_pdf(source.content, source.name)
    from rra.paper.markdown import read_markdown

    return read_markdown(decode(source.data()), source.name)


def _read_pdf(file: Path | bytes, name: str) -> Paper:
    from rra.paper.pdf import read_pdf

    return read_pdf(file, name)
