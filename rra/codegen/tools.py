"""The editing tools, for code that is the agents' own and so has no change record yet."""

from collections.abc import Callable, Iterator
from typing import Any

from pydantic import Field

from rra.agents.tools import Tool, ToolError
from rra.base.files import decode
from rra.base.record import InnerPath, Record, Text
from rra.codegen.problems import unreadable
from rra.pipeline.tools import Workbench
from rra.pipeline.tools.edit import EditFile, WriteFile, edit_file, replace_file

_ENTRY = {"kind": "run", "trigger": "The paper."}


class WriteCode(Record):
    path: InnerPath
    text: Text = Field(description="The whole file.")


class EditCode(Record):
    diagnosis: Text = Field(description="First, what is wrong and why.")
    path: InnerPath
    start: int | None = Field(default=None, ge=1, description="The first line to replace.")
    end: int | None = Field(default=None, ge=1, description="The last. Default: start.")
    old: str | None = Field(default=None, description="In place of lines: text that occurs once.")
    new: str = Field(description="What takes its place.")


def writing_tools(bench: Workbench, refusal: Callable[[str], str | None]) -> Iterator[Tool[Any]]:
    """`refusal` says why a path is not this turn's to change."""

    def done(path: str, change: Callable[[], str]) -> str:
        if why := refusal(path):
            raise ToolError(why)
        said = change()
        problem = unreadable(path, decode(bench.code().read(path) or b""))
        return f"{said}\nIt does not parse: {problem}" if problem else said

    def write(asked: WriteCode) -> str:
        if asked.path in bench.base.tree:
            raise ToolError(f"{asked.path} is an earlier round's. Change its lines with edit.")
        whole = WriteFile.model_validate(asked.model_dump() | _ENTRY | {"reason": "It is new."})
        return done(asked.path, lambda: replace_file(bench, whole))

    def edit(asked: EditCode) -> str:
        keys = asked.model_dump(exclude={"diagnosis"}) | _ENTRY | {"reason": asked.diagnosis}
        return done(asked.path, lambda: edit_file(bench, EditFile.model_validate(keys)))

    yield Tool("write_file", "Write a new file, or one of this turn's again.", WriteCode, write)
    yield Tool("edit", "Say what is wrong, then replace a range of lines.", EditCode, edit)
