"""Whether what an agent cites is there: a line of a file, or the words of the paper."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import groupby

from pydantic import Field

from rra.base.record import Record, Text
from rra.codebase.revision import Revision
from rra.records.paper import Paper, Place, Table

_SHORTEST = 4  # characters of a cited line; fewer would be found on any line


class Citation(Record):
    path: Text = Field(description="As list_files shows it.")
    line: int = Field(ge=1, description="Counted from 1.")
    text: Text = Field(description="That line, or the telling part of it, exactly.")


def misread(
    code: Revision, path: str, line: int | None, text: str | None, *, required: bool
) -> str | None:
    """Why this is not a line of the code."""
    if path not in code.tree:
        return f"the code has no file {path!r}."
    if not (line and text and text.strip()):
        return "give line, and code: the text of that line." if required else None
    lines = ["".join(each.split()) for each in code.text(path).split("\n")]
    wanted = "".join(text.strip().split("\n")[0].split())
    found = [number for number, each in enumerate(lines, 1) if wanted in each]
    if line in found:
        return None
    where = f" Line {found[0]} has it." if found else ""
    return f"{path}:{line} does not have {text[:120]!r}.{where}"


def line_at(files: Revision, cited: Citation) -> str:
    return "".join(files.text(cited.path).split("\n")[cited.line - 1 : cited.line])


def miscited(files: Revision, evidence: Iterable[Citation]) -> Iterator[str]:
    for each in evidence:
        quoted = each.text.strip().split("\n")[0]
        if len("".join(quoted.split())) < _SHORTEST and quoted != line_at(files, each).strip():
            yield f"quote more of {each.path}:{each.line}."
        elif fault := misread(files, each.path, each.line, each.text, required=True):
            yield fault


def table_text(table: Table) -> str:
    lines, last = [f"Table {table.number} [{table.place}]: {table.caption}"], None
    for row, group in groupby(table.cells, key=lambda cell: cell.row):
        cells = list(group)
        if (columns := [" / ".join(cell.column) for cell in cells]) != last:
            lines.append(" | ".join([f"({' / '.join(table.stub)})", *(last := columns)]))
        lines.append(" | ".join([" / ".join(row), *(cell.text for cell in cells)]))
    return "\n".join(lines)


def texts_of(paper: Paper) -> Iterator[tuple[Place, str]]:
    yield from ((passage.place, passage.text) for _, passage in paper.passages())
    yield from ((table.place, table_text(table)) for table in paper.tables)


def _letters(text: str) -> str:
    """Spacing, quotation marks and dashes are lost or changed in copying."""
    plain = unicodedata.normalize("NFKC", text).casefold()
    return re.sub(r"[^\w.±%=<>]|_", "", plain).strip(".")


def place_of(paper: Paper, quote: str) -> Place | None:
    """Where the paper has these very words. An ellipsis may stand for others between them."""
    pieces = [piece for each in re.split(r"\.\.\.|…", quote) if (piece := _letters(each))]
    for place, text in texts_of(paper) if len("".join(pieces)) >= 6 else ():
        rest = _letters(text)
        for piece in pieces:
            _, found, rest = rest.partition(piece)
            if not found:
                break
        else:
            return place
    return None


def misquoted(quote: str) -> str:
    return (
        f"The paper does not say {quote[:200]!r}. Copy a few words from one paragraph or table "
        "row, exactly as read_paper shows them."
    )
