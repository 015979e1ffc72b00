"""A paper as it was read: text by section, tables as labelled cells, and references."""

from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from rra.base.record import Record


class Place(Record):
    """Where something is in a paper. A source file has lines, and a PDF has pages."""

    file: str = Field(description="The file, relative to the paper's folder or to the code.")
    line: int | None = Field(default=None, description="The line, counted from 1.")
    page: int | None = Field(default=None, description="The page, counted from 1.")

    def __str__(self) -> str:
        if self.page:
            return f"{self.file}, page {self.page}"
        return f"{self.file}:{self.line}" if self.line else self.file


class Cell(Record):
    """One entry of a table's body."""

    row: tuple[str, ...] = Field(description="Its row's labels, outermost first.")
    column: tuple[str, ...] = Field(description="Its column's labels, outermost first.")
    text: str = Field(description="The entry as plain text.")
    value: float | None = Field(default=None, description="Its number, if it plainly has one.")
    spread: float | None = Field(default=None, description="What follows ±.")
    printed: str | None = Field(
        default=None, description="Value and spread with their digits, as a plan's `reported`."
    )
    percent: bool = Field(default=False, description="Whether the entry has a percent sign.")
    bold: bool = Field(default=False, description="Whether it is set in bold.")


class Table(Record):
    number: str = Field(description="As printed, such as 2, 3a or A1. Without one: u1, u2.")
    caption: str = Field(description="Its caption; else the heading and sentence above it.")
    cells: tuple[Cell, ...] = Field(description="Row by row.")
    stub: tuple[str, ...] = Field(default=(), description="The headings over the row labels.")
    section: str = Field(default="", description="The title of the section that it is in.")
    appendix: bool = Field(default=False, description="Whether it is in an appendix.")
    place: Place = Field(description="Where it starts.")


class Tables(Record):
    """What `rra tables` prints."""

    format: Literal[1] = Field(default=1, description="The format version.")
    tables: tuple[Table, ...] = Field(description="In the paper's order.")


class Passage(Record):
    """A paragraph or list item as plain text, or a listing as it stands."""

    text: str = Field(description="From a source file, it keeps that file's line breaks.")
    place: Place = Field(description="Where it starts.")
    listing: bool = Field(default=False, description="Whether it is code or a program's output.")


class PaperSection(Record):
    title: str = Field(description="Empty for what comes before the first heading.")
    number: str | None = Field(default=None, description="As printed, such as 4.1 or B.")
    parents: tuple[str, ...] = Field(default=(), description="The titles above, outermost first.")
    appendix: bool = Field(default=False, description="Whether it is part of an appendix.")
    passages: tuple[Passage, ...] = Field(default=(), description="Without tables and references.")


class Reference(Record):
    key: str = Field(description="Its citation key, or its number in the list.")
    text: str = Field(description="The entry as plain text.")
    title: str | None = Field(default=None, description="The cited work's title, where known.")
    arxiv: str | None = Field(default=None, description="Its arXiv id.")
    doi: str | None = Field(default=None, description="Its DOI.")
    url: str | None = Field(default=None, description="Its address.")


class Paper(Record):
    name: str = Field(description="Its main file's name or path in the code, or its arXiv id.")
    kind: Literal["pdf", "latex", "markdown"] = Field(description="The form that was read.")
    title: str | None = Field(default=None, description="Its title.")
    sections: tuple[PaperSection, ...] = Field(default=(), description="In order, abstract first.")
    tables: tuple[Table, ...] = Field(default=(), description="In order.")
    references: tuple[Reference, ...] = Field(default=(), description="The works that it cites.")
    warnings: tuple[str, ...] = Field(default=(), description="What could not be read, and where.")

    @property
    def states_settings(self) -> bool:
        """A README tells how the code can be run, not how it was."""
        return not self.name.rpartition("/")[2].lower().startswith("readme")

    def passages(self) -> Iterator[tuple[PaperSection, Passage]]:
        return ((section, passage) for section in self.sections for passage in section.passages)
