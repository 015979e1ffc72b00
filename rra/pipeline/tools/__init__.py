"""The tools of agents that work in a build. None of them writes the record."""

from collections.abc import Iterable
from typing import Any

from rra.agents.code_tools import code_tools
from rra.agents.paper_tools import paper_tools
from rra.agents.tools import Tool
from rra.pipeline.tools import edit, guide, outputs, run_command
from rra.pipeline.tools.workbench import Workbench

__all__ = ["Workbench", "tools_for"]


def tools_for(bench: Workbench, names: Iterable[str]) -> list[Tool[Any]]:
    """Those with these names. A tool that has nothing to work on, such as no paper, is left out."""
    every = [*paper_tools(bench.given.paper), *code_tools(bench.code)]
    every += [tool for each in (guide, edit, run_command, outputs) for tool in each.tools(bench)]
    return [tool for tool in every if tool.name in names]
