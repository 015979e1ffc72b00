"""The tool that reads the artifact's guide and change record."""

from collections.abc import Iterator
from functools import partial
from typing import Any, Literal

from pydantic import Field

from rra.agents.code_tools import numbered
from rra.agents.tools import Tool
from rra.artifact.documents import CHANGE_LOG, GUIDE
from rra.base.files import read_text
from rra.base.record import Record
from rra.pipeline.tools.workbench import Workbench


class ReadGuide(Record):
    page: Literal["guide", "changes"] = Field(default="guide", description="Which page.")
    start: int = Field(default=1, ge=1, description="The first line.")


def _read(bench: Workbench, asked: ReadGuide) -> str:
    name = GUIDE if asked.page == "guide" else CHANGE_LOG
    page = bench.given.pages.get(name) or read_text(bench.ctx.layout.artifact / name)
    return numbered(page, asked.start)


def tools(bench: Workbench) -> Iterator[Tool[Any]]:
    yield Tool(
        "read_guide",
        "Read the artifact's reproduction guide or its change record.",
        ReadGuide,
        partial(_read, bench),
    )
