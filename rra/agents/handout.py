"""An assignment as one text, for an agent that calls the tools from a shell or over MCP."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rra.agents.backend import Assignment
from rra.agents.room import Room
from rra.artifact.rendering import render


def _kind(schema: dict[str, Any]) -> str:
    if "anyOf" in schema:
        return " or ".join(_kind(each) for each in schema["anyOf"])
    if choices := schema.get("enum") or ([schema["const"]] if "const" in schema else None):
        return "|".join(map(str, choices))
    if schema.get("type") == "array":
        return f"list of {_kind(schema.get('items', {}))}"
    return str(schema.get("format") or schema.get("type", "any"))


def fields(schema: dict[str, Any], depth: int = 1) -> Iterator[str]:
    """A JSON Schema as an indented list, in few words. `*` marks what is required."""
    for name, each in schema.get("properties", {}).items():
        is_required = name in schema.get("required", ())
        kind = _kind(each) if is_required else _kind(each).removesuffix(" or null")
        default = each.get("default") and f"default {each['default']}"
        how = "; ".join(filter(None, [kind if kind != "string" else "", default]))
        head = f"{'  ' * max(depth, 1)}{name}{'*' * is_required}{f' ({how})' if how else ''}"
        yield ": ".join(filter(None, [head, each.get("description")]))
        for inner in each.get("anyOf", [each]):
            yield from fields(inner.get("items", inner), max(depth, 1) + 1)


def handout(
    assignment: Assignment, root: Path, *, room: Room | None = None, over_mcp: bool = False
) -> str:
    """`room` is where the agent works, if rra has started it for this one role."""
    tools = dict(assignment.toolbox.tools)
    answer = tools.pop("submit")
    if room:  # it may write only in its own folder
        tools.pop("record_edits", None)
    return render(
        "briefs/handout.md.j2",
        assignment=assignment,
        root=shlex.quote(str(root)),
        tools=[(tool, "\n".join(fields(tool.schema))) for tool in tools.values()],
        answer="\n".join(fields(answer.schema, 0)),
        rra=shlex.quote(str(room.launcher if room else "rra")),
        # Gemini refuses a path outside its folder once a reply has shown it, as a log may.
        at=shlex.quote(str(room.desk if room else root)),
        can_edit="record_edits" in tools,
        is_started=bool(room),
        over_mcp=over_mcp,
    ).decode()
