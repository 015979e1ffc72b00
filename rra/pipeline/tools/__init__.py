"""The one toolbox. Each role is given some of its tools, and none of them writes the record."""

from collections.abc import Iterable
from typing import Any

from rra.agents.tools import Tool
from rra.pipeline.tools import code, edit, outputs, paper, run_command
from rra.pipeline.tools.workbench import Workbench

__all__ = ["Workbench", "tools_for"]


def tools_for(bench: Workbench, names: Iterable[str]) -> list[Tool[Any]]:
    """Those with these names. A tool that has nothing to work on, such as no paper, is left out."""
    modules = (paper, code, edit, run_command, outputs)
    return [tool for module in modules for tool in module.tools(bench) if tool.name in names]
