"""The tool that reads a cited work."""

import posixpath
from collections.abc import Iterator
from typing import Any

from pydantic import Field

from rra.agents.code_tools import numbered
from rra.agents.paper_tools import ReadPaper, paper_tools, title_of
from rra.agents.tools import Reply, Tool, ToolError
from rra.base.layout import Layout
from rra.base.record import Record
from rra.records.lineage import CitedWork, Lineage
from rra.references.entries import letters
from rra.references.shelf import Shelf


class ReadReference(Record):
    work: str | None = Field(default=None, description="Its key. With none, all are listed.")
    section: str | None = Field(default=None, description="Of its paper: a number, or a title.")
    table: str | None = Field(default=None, description="Of its paper: a number, or `all`.")
    part: int = Field(default=1, ge=1, description="Of a text that is too long for one reply.")
    file: str | None = Field(default=None, description="One of its kept files.")
    start: int = Field(default=1, ge=1, description="The file's first line.")
    end: int | None = Field(default=None, ge=1, description="The file's last line.")


def reference_tools(layout: Layout, lineage: Lineage) -> Iterator[Tool[Any]]:
    if lineage.works:
        yield Tool(
            "read_reference",
            "Read a cited work: its summary and what there is of it, a section or table of its "
            "paper, or a file of its code. Learn from that code, and write your own.",
            ReadReference,
            lambda asked: _read(Shelf(layout), lineage, asked),
        )


def _read(shelf: Shelf, lineage: Lineage, asked: ReadReference) -> str | Reply:
    if not (asked.work or asked.file or asked.section or asked.table):
        return "\n".join(f"{each.key}: {each.title}. {each.why}" for each in lineage.works)
    work = _work(lineage, asked.work or "")
    if asked.file and (asked.section or asked.table):
        raise ToolError("Ask for a file or for a part of the paper, one at a time.")
    if asked.file:
        if (path := posixpath.normpath(asked.file)) not in work.files:
            kept = ", ".join(work.files) or "none"
            raise ToolError(f"No file {path!r} of {work.key} was kept. Those kept: {kept}.")
        if asked.end and asked.end < asked.start:
            raise ToolError("`end` is before `start`.")
        return numbered(shelf.text(work, path), asked.start, asked.end)
    if not (asked.section or asked.table):
        return _overview(shelf, work)
    for tool in paper_tools(shelf.paper(work)):
        if tool.arguments is ReadPaper:
            return tool.run(ReadPaper(section=asked.section, table=asked.table, part=asked.part))
    raise ToolError(f"The paper of {work.key} is not at hand; ask for its summary.")


def _work(lineage: Lineage, name: str) -> CitedWork:
    keyed = [each for each in lineage.works if each.key in (name, name.strip("[]"))]
    titled = [each for each in lineage.works if letters(name) in letters(each.title)]
    if len(found := keyed or titled) != 1:
        keys = ", ".join(each.key for each in lineage.works)
        raise ToolError(f"Give `work` as one of these keys: {keys}.")
    return found[0]


def _overview(shelf: Shelf, work: CitedWork) -> str:
    lines = [f"{work.key}: {work.title}", work.why, "", work.summary, ""]
    if paper := shelf.paper(work):
        lines.append(f"Sections: {'; '.join(map(title_of, paper.sections))}")
        lines.append(f"Tables: {', '.join(table.number for table in paper.tables) or 'none'}")
    if not work.repository:
        return "\n".join([*lines, "Its code is not at hand."])
    lines.append(f"Code: {work.repository}. Licence: {work.licence or 'none found'}. Files:")
    sizes = (f"{p} ({len(shelf.text(work, p).splitlines())} lines)" for p in work.files)
    return "\n".join([*lines, *sizes])
