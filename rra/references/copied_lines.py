"""Find runs of lines that a written file shares with a reference's code."""

import re
from collections.abc import Iterator, Mapping

from rra.base.layout import Layout
from rra.codebase.python.cells import notebook_code
from rra.records.lineage import CitedWork, Lineage
from rra.records.results import Finding
from rra.references.shelf import Shelf

_RUN = 8  # lines
_LEAST_TEXT = 200  # characters in them; a run of short lines is an idiom
_EMPTY = re.compile(r"\W*|(?:import|from|library|#include)\b.*|else:|try:|pass|end|return")

_Lines = list[tuple[int, str]]


def copied(layout: Layout, lineage: Lineage, texts: Mapping[str, str]) -> list[Finding]:
    """For each written file and each work, the longest run that they share."""
    shelf, findings = Shelf(layout), []
    written = {
        path: _lines(notebook_code(text) or text if path.endswith(".ipynb") else text)
        for path, text in sorted(texts.items())
    }
    for work in lineage.works:
        theirs = {
            window: (path, number)
            for path in reversed(work.files)
            for _, number, window in _windows(_lines(shelf.text(work, path)))
        }
        for path, lines in written.items():
            shared = {at: theirs[each] for at, _, each in _windows(lines) if each in theirs}
            runs = [
                (at, length)
                for at, length in _runs(set(shared))
                if sum(len(line) for _, line in lines[at : at + length]) >= _LEAST_TEXT
            ]
            if runs:
                at, length = max(runs, key=lambda run: run[1])
                span = lines[at][0], lines[at + length - 1][0]
                findings.append(_finding(work, path, span, shared[at], len(runs) - 1))
    return findings


def _lines(text: str) -> _Lines:
    """Without what costs nothing to change, or what everyone writes alike."""
    bare = (re.sub(r"(?:^|\s)#(?!include).*", "", line).strip() for line in text.split("\n"))
    return [
        (number, "".join(line.split()).replace("'", '"'))
        for number, line in enumerate(bare, 1)
        if not _EMPTY.fullmatch(line)
    ]


def _windows(lines: _Lines) -> Iterator[tuple[int, int, tuple[str, ...]]]:
    for at in range(len(lines) - _RUN + 1):
        yield at, lines[at][0], tuple(line for _, line in lines[at : at + _RUN])


def _runs(starts: set[int]) -> Iterator[tuple[int, int]]:
    for first in sorted(at for at in starts if at - 1 not in starts):
        last = first
        while last + 1 in starts:
            last += 1
        yield first, last - first + _RUN


def _finding(
    work: CitedWork, path: str, span: tuple[int, int], source: tuple[str, int], more: int
) -> Finding:
    terms = f"Its licence is {work.licence}" if work.licence else "No licence was found for it"
    also = f", and {more} more of this file's passages repeat that code" if more else ""
    return Finding(
        code="reference-copied",
        severity="warning",
        message=f"Lines {span[0]} to {span[1]} repeat {source[0]}:{source[1]} of “{work.title}” "
        f"({work.repository}){also}. {terms}.",
        path=path,
        line=span[0],
        mend="Write it yourself, or credit it and meet its licence."
        if work.licence
        else "Write it yourself, or ask its authors for permission.",
    )
