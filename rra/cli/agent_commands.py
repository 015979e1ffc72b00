"""The commands of an outside agent: `next`, `tool`, `submit`, `mcp` and `skill`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rra.base.errors import RraError
from rra.base.printable import printable
from rra.cli.options import FAIL_ON, FOLDER, JSON, PATH

if TYPE_CHECKING:
    from rra.cli.external_agent import Next


@click.command("next")
@click.argument("output", type=FOLDER, metavar="DIR")
@FAIL_ON
@JSON
def next_(output: str, fail_on: str, as_json: bool) -> int:
    """Take a build on to the next role for an agent, and print its whole brief, or the results.

    For a build or an audit that was started with --agent external.
    """
    from rra.cli.external_agent import next_role
    from rra.cli.live import live_progress

    with live_progress() as progress:
        found = next_role(output, progress)
    return _show(found, output, fail_on, as_json, {})


def _show(found: "Next", output: str, fail_on: str, as_json: bool, reply: dict[str, object]) -> int:
    from rra.base.keys import mask_json
    from rra.cli import terminal
    from rra.cli.audit_text import audit_status

    if as_json:
        results = found.results and found.results.model_dump(mode="json")
        said = reply | {"role": found.role, "brief": found.brief, "schema": found.schema}
        click.echo(mask_json(json.dumps(said | {"results": results}, indent=1)))
    elif not found.results:
        click.echo(printable(found.brief or "", keep="\t"))
    if not found.results:
        return audit_status(found.audit, fail_on) if found.audit else 0
    return terminal.conclude(
        found.results, Path(output), fail_on, plan_only=found.plan_only, quietly=as_json
    )


@click.command()
@click.argument("output", type=FOLDER, metavar="DIR")
@click.argument("name")
@click.argument("arguments", nargs=-1)
@JSON
def tool(output: str, name: str, arguments: tuple[str, ...], as_json: bool) -> int:
    """Call a tool of the open role, with KEY=VALUE pairs or one JSON object.

    KEY=@FILE takes the value from a file. The brief lists the tools.
    """
    from rra.agents.pairs import as_pairs

    if len(arguments) == 1 and arguments[0].lstrip().startswith("{"):
        return _call(output, name, arguments[0], as_json)
    return _call(output, name, as_pairs(dict(map(_pair, arguments))), as_json)


def _pair(argument: str) -> tuple[str, str]:
    key, equals, text = argument.partition("=")
    if not equals:
        raise RraError(f"{argument!r} is neither KEY=VALUE nor a JSON object.")
    if text.startswith("@") and (key != "old" or Path(text[1:]).is_file()):
        text = _read(text[1:])
    return key, text


def _read(name: str) -> str:
    from rra.base.files import decode
    from rra.base.inputs import read_bounded, read_stream

    try:
        if name == "-":
            return decode(read_stream(sys.stdin.buffer, "Standard input"))
        return decode(read_bounded(Path(name)))
    except OSError as error:
        raise RraError(f"Cannot read {name}: {error.strerror}.") from None


@click.command()
@click.argument("output", type=FOLDER, metavar="DIR")
@click.argument("file", type=PATH)
@JSON
def submit(output: str, file: str, as_json: bool) -> int:
    """Hand in the open role's answer, and print the next role's brief, or the results.

    FILE is JSON or YAML, or - for stdin. Exit status 1 means that the answer was refused, for the
    reasons printed.
    """
    from rra.agents.answers import parse_answer

    return _call(output, "submit", parse_answer(_read(file), file), as_json)


def _call(output: str, name: str, arguments: object, as_json: bool) -> int:
    from rra.base.keys import mask_json
    from rra.cli.external_agent import LastReply, call_tool, next_role
    from rra.cli.live import live_progress

    with live_progress() as progress:
        reply = call_tool(output, name, arguments, progress)
    said: dict[str, object] = {"ok": not reply.failed, "text": reply.with_paths}
    if not as_json:  # at once, since the runs that follow may outlast the caller
        click.echo(printable(reply.with_paths, keep="\t"))
    if isinstance(reply, LastReply):
        with live_progress() as progress:
            found = next_role(output, progress, is_fresh=False)
        _show(found, output, "never", as_json, said)
    elif as_json:
        click.echo(mask_json(json.dumps(said)))
    return int(reply.failed)


@click.command()
def mcp() -> int:
    """Serve hand_in and the tools of the roles to an MCP client, on standard input and output."""
    try:
        from rra.cli.mcp_server import server
    except ModuleNotFoundError as error:
        if error.name != "mcp":
            raise
        raise RraError(
            "The MCP server is not installed.", hint='In a clone of rra: pip install ".[mcp]"'
        ) from None
    server().run()
    return 0


@click.command()
@click.argument("folder", type=FOLDER, required=False)
def skill(folder: str | None) -> int:
    """Print the instructions for a coding agent, or install them as a skill in FOLDER.

    FOLDER is where your agent looks for skills, such as ~/.claude/skills or .agents/skills.
    """
    from rra.base import shipped
    from rra.base.files import write_file
    from rra.base.keeper import keep_beside

    text = (shipped.templates() / "skill" / "SKILL.md").read_text(encoding="utf-8")
    if not folder:
        click.echo(text, nl=False)
        return 0
    target = Path(folder).expanduser() / "rra" / "SKILL.md"
    if target.is_file() and target.read_bytes() != text.encode():
        click.echo(f"The earlier one is kept as {keep_beside(target)}.")
    write_file(target, text)
    click.echo(f"Installed {target}.")
    return 0
