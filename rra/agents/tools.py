"""Tools with typed arguments. Whoever plays a role acts through these, and through nothing else."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from pydantic import ValidationError

from rra.base.record import Record
from rra.records.planchecks import suggestion

A = TypeVar("A", bound=Record)

LONGEST_REPLY = 16_000  # characters; every later request pays for a reply again


class ToolError(Exception):
    """The call was wrong or was refused. The message goes back to the caller."""


@dataclass(frozen=True)
class Reply:
    text: str
    failed: bool = False
    malformed: bool = False  # no such tool, or arguments that do not fit it
    images: tuple[str, ...] = ()  # PNG or JPEG files in the turn's folder, by absolute path

    @property
    def with_paths(self) -> str:
        """For an agent that opens images itself."""
        files = (f"Open image {at} at {path}" for at, path in enumerate(self.images, 1))
        return "\n".join([self.text, *files])


@dataclass(frozen=True)
class Tool(Generic[A]):
    name: str
    description: str
    arguments: type[A]
    run: Callable[[A], str | Reply]

    @property
    def schema(self) -> dict[str, Any]:
        """With no references and no titles: some servers take neither, and all are paid for."""
        schema = self.arguments.model_json_schema()
        plain: dict[str, Any] = _inlined(schema, schema.get("$defs", {}))
        return {"properties": {}} | {k: v for k, v in plain.items() if k != "description"}


def _inlined(node: Any, definitions: dict[str, Any]) -> Any:
    if isinstance(node, list):
        return [_inlined(item, definitions) for item in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        node = definitions[node["$ref"].rpartition("/")[2]] | node
    return {
        key: {name: _inlined(each, definitions) for name, each in value.items()}
        if key == "properties"
        else _inlined(value, definitions)
        for key, value in node.items()
        if key not in ("$ref", "$defs", "title", "pattern")
    }


def trimmed(text: str, longest: int = LONGEST_REPLY) -> str:
    if len(text) <= longest:
        return text
    half = longest // 2
    return f"{text[:half]}\n[… {len(text) - 2 * half:,} characters left out …]\n{text[-half:]}"


class Toolbox:
    def __init__(self, tools: Iterable[Tool[Any]]) -> None:
        self.tools = {tool.name: tool for tool in tools}

    def call(self, name: str, arguments: object) -> Reply:
        """`arguments` is a JSON object, or its text. A bad call gets a reply, and never raises."""
        if name not in self.tools:
            said = f"This role has no tool {name[:80]!r}; {suggestion(name, self.tools)}"
            return Reply(said, failed=True, malformed=True)
        tool = self.tools[name]
        try:
            text = arguments if isinstance(arguments, str) else json.dumps(arguments)
            checked = tool.arguments.model_validate_json(text.strip() or "{}")
        except ValidationError as error:
            faults = (
                f"- {'.'.join(map(str, each['loc'])) or 'The arguments'}: {each['msg']}"
                for each in error.errors()[:20]
            )
            said = "\n".join([f"The arguments do not fit {name}, so nothing was done.", *faults])
            return Reply(trimmed(said), failed=True, malformed=True)
        try:
            answer = tool.run(checked)
        except ToolError as error:
            return Reply(trimmed(str(error)), failed=True)
        reply = Reply(answer) if isinstance(answer, str) else answer
        return replace(reply, text=trimmed(reply.text))
