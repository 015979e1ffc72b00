"""A notebook's code cells, and where each line of its code stands in the .ipynb file."""

import json
import re
from bisect import bisect_right
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from rra.extract.chunks import chunks_of

_SOURCE = re.compile(r'(?<!\\)"(?:source|input)"\s*:\s*')
_STRING = re.compile(r'"(?>(?:[^"\\]++|\\.)*)"')
_FOREIGN = re.compile(r"\s*%%(?!time|capture|prun)")  # a cell in another language
_MALFORMED = (ValueError, KeyError, IndexError, TypeError, AttributeError, RecursionError)


@dataclass(frozen=True)
class CodeCell:
    number: int  # among all cells, from 1, as an editor shows them
    first: int  # its first line in `Revision.text`
    source: str
    file_lines: tuple[int, ...]  # for each of its lines
    tags: tuple[str, ...]
    count: int | None  # the stored execution count
    has_output: bool
    error: str | None  # the name of a stored exception

    @property
    def last(self) -> int:
        return self.first + self.source.count("\n")


@dataclass(frozen=True)
class Notebook:
    cells: tuple[CodeCell, ...]
    kernel: str
    is_python: bool

    def cell_at(self, line: int) -> CodeCell | None:
        index = bisect_right(self.cells, line, key=lambda cell: cell.first)
        return self.cells[index - 1] if index and line <= self.cells[index - 1].last else None


def notebook_code(text: str) -> str:
    """The code cells in order. IPython's own lines become `pass  # line`."""
    try:
        cells = _cells(json.loads(text))
        sources = ["".join(_written(cell) or "") for cell in cells if cell["cell_type"] == "code"]
    except _MALFORMED:
        return ""
    return _as_python(sources)


def quarto_code(text: str) -> str:
    """The Python chunks, each on its own lines. All other lines are empty."""
    code = ""
    for chunk in chunks_of(text):
        if chunk.language == "python":
            code += "\n" * (chunk.first - 1 - code.count("\n")) + _as_python([chunk.source])
    return code + "\n"


def _as_python(sources: list[str]) -> str:
    sources = [re.sub(r"(?m)^", "# ", each) if _FOREIGN.match(each) else each for each in sources]
    return re.sub(r"(?m)^([ \t]*)([%!](?![ =]).*|! .*)", r"\1pass  # \2", "\n".join(sources))


def _cells(document: Any) -> Any:
    return document["cells"] if "cells" in document else document["worksheets"][0]["cells"]


def _written(cell: dict[str, Any]) -> Any:
    return cell.get("source", cell.get("input"))


def read_notebook(text: str) -> Notebook | None:
    """None if the text is no notebook."""
    with suppress(*_MALFORMED):
        document = json.loads(text)
        metadata = document.get("metadata") or {}
        kernel = metadata.get("kernelspec") or {}
        language = kernel.get("language") or (metadata.get("language_info") or {}).get("name")
        return Notebook(
            cells=tuple(_code_cells(_cells(document), text)),
            kernel=str(kernel.get("name") or ""),
            is_python="python" in str(language or "python").lower(),
        )
    return None


def _code_cells(cells: list[dict[str, Any]], text: str) -> list[CodeCell]:
    found, first, offset, line = [], 1, 0, 1
    for number, cell in enumerate(cells, 1):
        written = _written(cell)
        source, lines = "".join(written or ""), []
        # Outputs and metadata may have a key of the same name, so the value must agree too.
        for key in _SOURCE.finditer(text, offset) if written is not None else ():
            value, end = json.JSONDecoder().raw_decode(text, key.end())
            if value == written:
                starts_line = True
                for piece in _STRING.finditer(text, key.end(), end):
                    line, offset = line + text.count("\n", offset, piece.start()), piece.start()
                    part = json.loads(piece[0])
                    lines += [line] * (starts_line + part[:-1].count("\n"))
                    starts_line = part.endswith("\n")
                line, offset = line + text.count("\n", offset, end), end
                break
        if cell["cell_type"] == "code":
            outputs = cell.get("outputs") or ()
            count = cell.get("execution_count", cell.get("prompt_number"))
            found.append(
                CodeCell(
                    number=number,
                    first=first,
                    source=source,
                    file_lines=(*lines, *[line] * (source.count("\n") + 1 - len(lines))),
                    tags=tuple((cell.get("metadata") or {}).get("tags") or ()),
                    count=count if isinstance(count, int) else None,
                    has_output=bool(outputs),
                    error=next((str(o["ename"]) for o in outputs if "ename" in o), None),
                )
            )
            first = found[-1].last + 1
    return found
