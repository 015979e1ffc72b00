"""Tools that read what a run printed or wrote, and try an extractor on it."""

from collections import deque
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import Field

from rra.agents.code_tools import listing
from rra.agents.paper_tools import any_of
from rra.agents.tools import Tool, ToolError
from rra.base.record import Record, Text
from rra.base.units import listed
from rra.extract import NoValue, read_task
from rra.extract.lines import read_lines
from rra.pipeline.context import BuildContext
from rra.pipeline.tools.workbench import Workbench
from rra.records.ledger import RunEntry
from rra.records.plan import Extract

SET_UP = "setup"
_LINES = 150


class ReadOutput(Record):
    run: Text = Field(description="A run's id.")
    file: str = Field(default="stdout.log", description="stderr.log, or files/PATH that it wrote.")
    start: int | None = Field(default=None, ge=1, description="A line. Default: both ends.")
    find: str | None = Field(default=None, description="Only lines with this text; | separates.")


class TryExtract(Record):
    run: Text = Field(description="A run's id.")
    extract: Extract = Field(description="As a task's `extract`.")
    workdir: str = Field(default=".", description="The run's, if extract names a file.")


def excerpt(path: Path, head: int, tail: int, start: int = 1, find: str | None = None) -> str:
    """Numbered lines from both ends of a file of any size."""
    pattern = any_of(find) if find else None
    try:
        lines = (
            f"{number}\t{line[:400]}"
            for number, line in read_lines(path, is_stream=path.suffix == ".log")
            if number >= start and line.strip() and (not pattern or pattern.search(line))
        )
        first, last = list(islice(lines, head)), deque(enumerate(lines, 1), maxlen=max(tail, 1))
    except NoValue as error:
        raise ToolError(f"{path.name}: {error}.") from None
    skipped = last[-1][0] - min(tail, len(last)) if last else 0
    ending = [line for _, line in last] if tail else []
    return "\n".join([*first, *([f"[{skipped} lines left out.]"] if skipped else []), *ending])


def written(run: RunEntry) -> list[str]:
    return [path for path in run.outputs if path.startswith("files/")]


def telling_runs(ctx: BuildContext, most: int = 8) -> list[RunEntry]:
    """For a brief: of each command the latest run, or the latest that worked."""
    runs = [run for run in ctx.ledger.runs.values() if run.kind != "verify" and not run.hidden]
    by_command = {run.command: run for run in runs} | {r.command: r for r in runs if r.exit == 0}
    return [*by_command.values()][-most:]


def _run(bench: Workbench, name: str) -> RunEntry:
    runs = bench.ctx.ledger.runs
    if name not in runs:
        raise ToolError(f"There is no run {name!r}. The latest: {listed([*runs][::-1]) or 'none'}.")
    return runs[name]


def _read(bench: Workbench, asked: ReadOutput) -> str:
    layout = bench.ctx.layout
    if asked.run == SET_UP:
        folder, run = layout.record / SET_UP, None
        known = sorted(path.name for path in folder.glob("*.log"))
    else:
        run = _run(bench, asked.run)
        folder, known = layout.root / run.folder, list(run.outputs)
    name = next((each for each in (asked.file, f"files/{asked.file}") if each in known), None)
    if not name:
        raise ToolError(f"It has no file {asked.file!r}, only:\n{listing(known, 40)}")
    with (folder / name).open("rb") as file:
        if b"\0" in file.read(2000) and not name.endswith(".log"):
            return f"{name} is not text."
    head, tail = (_LINES, 0) if asked.start else (_LINES // 3, _LINES - _LINES // 3)
    text = excerpt(folder / name, head, tail, asked.start or 1, asked.find)
    text = text or ("No such line." if asked.find or asked.start else f"{name} is empty.")
    return bench.shown(text, command=run.command) if run else bench.ctx.engine.scrub(text)


def _try(bench: Workbench, asked: TryExtract) -> str:
    run = _run(bench, asked.run)
    folder, selector = bench.ctx.layout.root / run.folder, asked.extract.model_dump()
    if (
        not (folder / "files" / asked.workdir / (asked.extract.file or ""))
        .resolve()
        .is_relative_to(folder / "files")
    ):
        raise ToolError("extract.file must be a path inside the code.")
    try:
        reading = read_task(folder, selector, seed=run.seed, workdir=asked.workdir)
    except NoValue as error:
        raise ToolError(bench.shown(f"No value: {error}.", command=run.command)) from None
    said = f"It reads {reading.token} at {reading.path}, {reading.locator}: {reading.quote}"
    return bench.shown(said, command=run.command)


def tools(bench: Workbench) -> Iterator[Tool[Any]]:
    yield Tool(
        "read_output",
        "Read a run's log, or a file that it wrote.",
        ReadOutput,
        partial(_read, bench),
    )
    yield Tool(
        "try_extract",
        "See which number a task's extract takes from a run. Costs no run.",
        TryExtract,
        partial(_try, bench),
    )
