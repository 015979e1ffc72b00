"""The tool that shows the paper's figures and pages as images."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import Field

from rra.agents.tools import Reply, Tool, ToolError
from rra.base.errors import RraError
from rra.base.files import sha256_bytes, write_file
from rra.base.record import Record
from rra.records.paper import Paper

if TYPE_CHECKING:
    from rra.paper.figure import Figure
    from rra.paper.pictures import Picture

_MOST_PANELS = 6  # in one reply
_LISTED = 300  # characters of a caption in the list


class ViewFigure(Record):
    figure: str | int | None = Field(default=None, description="Its number.")
    page: int | None = Field(default=None, ge=1, description="A whole page of a PDF.")
    part: int = Field(default=1, ge=1, description="Of a figure with many images.")


class _Viewer:
    def __init__(self, source: str, paper: Paper, folder: Path) -> None:
        self._source, self._paper, self._folder = source, paper, folder

    @cached_property
    def _figures(self) -> list["Figure"]:
        from rra.paper.figures import figures_of

        return figures_of(self._source, self._paper)

    def view(self, asked: ViewFigure) -> str | Reply:
        if asked.figure and asked.page:
            raise ToolError("Give figure or page, not both.")
        try:
            if asked.page:
                return self._page(asked.page)
            return self._figure(str(asked.figure), asked.part) if asked.figure else self._list()
        except RraError as error:
            raise ToolError(f"The paper's file cannot be read again. {error.message}") from None

    def _list(self) -> str:
        lines = (
            f"Figure {each.number} [{each.place}]: {each.caption[:_LISTED]}"
            + ("…" if len(each.caption) > _LISTED else "")
            for each in self._figures
        )
        return "\n".join(lines) or "No figure was found in the paper."

    def _page(self, number: int) -> Reply:
        from rra.paper.figures import page_of
        from rra.paper.pictures import NoPicture

        try:
            picture = page_of(self._source, self._paper, number)
        except NoPicture as reason:
            raise ToolError(f"Page {number} cannot be shown: {reason}.") from None
        return Reply(f"Page {number} of {self._paper.name}.", images=(self._saved(picture),))

    def _figure(self, name: str, part: int) -> Reply:
        from rra.paper.pictures import NoPicture

        found = self._named(name)
        panels = [panel for each in found for panel in each.panels]
        parts = -(-len(panels) // _MOST_PANELS)
        if part > parts:
            raise ToolError(f"The last part is {parts}.")
        lines = [f"Figure {each.number} [{each.place}]: {each.caption}" for each in found]
        images: list[str] = []
        for panel in panels[(part - 1) * _MOST_PANELS : part * _MOST_PANELS]:
            try:
                images.append(self._saved(panel.picture()))
                lines.append(f"Image {len(images)}: {panel.name}.")
            except NoPicture as reason:
                lines.append(f"There is no image of {panel.name}: {reason}.")
        lines += [f"[Part {part} of {parts}.]"] if parts > 1 else []
        return Reply("\n".join(lines), images=tuple(images))

    def _named(self, name: str) -> list["Figure"]:
        """A number can be used twice, and `2b` is a part of figure 2."""
        number = re.sub(r"^fig(?:ure|\.)?|[\s()]", "", name.strip().casefold())
        for wanted in (number, re.sub(r"(?<=\d)[a-z]$", "", number)):
            if found := [each for each in self._figures if each.number.casefold() == wanted]:
                return found
        known = ", ".join(each.number for each in self._figures)
        raise ToolError(f"No such figure was found in the paper. It has: {known or 'none'}.")

    def _saved(self, picture: "Picture") -> str:
        """Named by its content, so that what a transcript refers to never changes."""
        path = self._folder.absolute() / f"image-{sha256_bytes(picture.data)[:12]}{picture.suffix}"
        write_file(path, picture.data)
        return str(path)


def figure_tools(source: str, paper: Paper, folder: Path) -> Iterator[Tool[Any]]:
    """Images are saved in `folder`. Nothing is read before the first call."""
    pages = " Look at a page to read a formula or an algorithm that is garbled as text."
    yield Tool(
        "view_figure",
        "See a figure of the paper as an image. With no argument: the figures and their captions."
        + (pages if paper.kind == "pdf" else ""),
        ViewFigure,
        _Viewer(source, paper, folder).view,
    )
