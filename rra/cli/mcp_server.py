"""`rra mcp`: the commands of an agent that drives a build, as MCP tools."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mcp.server import MCPServer
from mcp.server.mcpserver import Image
from mcp.server.mcpserver.exceptions import ToolError

import rra
from rra.agents.outside import EXTERNAL
from rra.api.build import build
from rra.base import shipped
from rra.base.errors import RraError
from rra.base.files import to_json
from rra.base.progress import Progress
from rra.cli import terminal
from rra.cli.external_agent import LastReply, call_tool, next_role
from rra.cli.mcp_calls import LongCalls, tool_name
from rra.pipeline.trying.main import extract_from
from rra.pipeline.trying.text import as_text
from rra.records.display import headline
from rra.records.implementation import Mode

_OVER_MCP = """Here the tool hand_in is that `rra build` command. With no
shell, call start, or implement, and do each role from its brief with tool and submit. If a
call times out, the work goes on: repeat the call to wait for it."""


def _instructions() -> str:
    skill = (shipped.templates() / "skill" / "SKILL.md").read_text(encoding="utf-8")
    return f"{skill.split('---', 2)[2].strip()}\n\n{_OVER_MCP}"


@contextmanager
def _explained() -> Iterator[None]:
    """Only a ToolError's text reaches the client."""
    try:
        yield
    except RraError as error:
        raise ToolError(f"{error.message} {error.hint or ''}".strip()) from None


def hand_in(
    code: str,
    worked: str,
    directory: str,
    env_from: str | None = None,
    paper: str | None = None,
    ref: str | None = None,
    data: str | None = None,
    jobs: int = 1,
    *,
    progress: Progress,
) -> str:
    """Turn your finished work into a verified artifact in `directory`, and get the verdicts.

    `worked` is your copy of the untouched `code`, with an rra.toml; the server's instructions have
    an example. `env_from` is the virtual or conda environment that worked. Call again after a fix.
    """
    given: dict[str, Any] = {"paper": paper, "ref": ref, "data": data, "jobs": jobs}
    with _explained():
        results = build(
            code, directory, worked=worked, env_from=env_from or (), progress=progress, **given
        )
    return terminal.captured(lambda: terminal.print_results(results, Path(directory)))


def start(
    code: str,
    directory: str,
    paper: str | None = None,
    plan: str | None = None,
    ref: str | None = None,
    requirements: str | None = None,
    timeout: str | None = None,
    *,
    progress: Progress,
) -> str:
    """Begin a build of `code` (a folder, git URL or archive) in the new folder `directory`.

    `requirements` is what the user wants, in words; `timeout` is for each run, such as 30m.
    """
    given: dict[str, Any] = {"paper": paper, "plan": plan, "ref": ref, "timeout": timeout}
    with _explained():
        build(
            code, directory, agent=EXTERNAL, requirements=requirements, progress=progress, **given
        )
    return next_(directory, progress=progress)


def implement(
    paper: str,
    directory: str,
    requirements: str | None = None,
    data: str | None = None,
    mode: Mode | None = None,
    lineage: int = 3,
    timeout: str | None = None,
    *,
    progress: Progress,
) -> str:
    """In place of start, for a paper with no code: begin to write it in the folder `directory`.

    `data` is a folder of datasets. `lineage` cited works are fetched from arXiv and GitHub.
    """
    given: dict[str, Any] = {"data": data, "mode": mode, "lineage": lineage, "timeout": timeout}
    with _explained():
        rra.implement(
            paper,
            directory,
            agent=EXTERNAL,
            requirements=requirements,
            progress=progress,
            **given,
        )
    return next_(directory, progress=progress)


def next_(directory: str, *, progress: Progress) -> str:
    """Take the build on, and get the open role's whole brief or the results. It may take long."""
    return _next(directory, progress, is_fresh=True)


def _next(directory: str, progress: Progress, *, is_fresh: bool) -> str:
    with _explained():
        found = next_role(directory, progress, over_mcp=True, is_fresh=is_fresh)
    if not found.results:
        return found.brief or ""
    shown = found.results.model_dump(mode="json", exclude={"tasks": {"__all__": {"evidence"}}})
    return f"The build has ended. {headline(found.results)}\n{to_json(shown)}"


def tool(
    directory: str, name: str, arguments: dict[str, Any] | None = None, *, progress: Progress
) -> list[str | Image]:
    """Call one of the tools that the open role's brief lists."""
    with _explained():
        reply = call_tool(directory, name, arguments or {}, progress, over_mcp=True)
    after = _next(directory, progress, is_fresh=False) if isinstance(reply, LastReply) else ""
    text = f"{reply.with_paths}\n\n{after}" if after else reply.with_paths
    if reply.failed:
        raise ToolError(text)
    return [text, *map(Image, reply.images)]


def submit(directory: str, answer: dict[str, Any], *, progress: Progress) -> list[str | Image]:
    """Hand in the open role's answer. You get the next brief, the results or a refusal."""
    return tool(directory, "submit", answer, progress=progress)


def extract(
    directory: str,
    extract: str | None = None,
    plan: str | None = None,
    tasks: list[str] | None = None,
    run: str | None = None,
) -> str:
    """List what the recorded runs offer, or try an `extract` (TOML) or the plan in a file on them.

    `tasks` are ids of tasks or tables, or globs. It makes no run, and changes nothing.
    """
    with _explained():
        return as_text(
            extract_from(directory, plan=plan, tasks=tasks or (), run=run, extract=extract)
        )


def server() -> MCPServer[Any]:
    made: MCPServer[Any] = MCPServer("rra", instructions=_instructions())
    long = LongCalls().tool
    for function in (
        long(hand_in),
        long(start),
        long(implement),
        long(next_, follows=True),
        long(tool),
        long(submit),
        extract,
    ):
        made.tool(name=tool_name(function), structured_output=False)(function)
    return made
