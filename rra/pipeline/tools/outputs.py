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
from rra.base.errors import RraError
from rra.base.record import Record, Text
from rra.base.units import listed
from rra.extract import NoValue
from rra.extract.lines import read_lines
from rra.pipeline.context import BuildContext
from rra.pipeline.stage_results import Planned
from rra.pipeline.stages.plan_revision import as_plan, revised
from rra.pipeline.stages.table_routes import with_table_routes
from rra.pipeline.tools.workbench import Workbench
from rra.pipeline.trying.recorded import Recorded, chosen_tasks
from rra.pipeline.trying.text import as_text
from rra.records.expansion.compact import compact
from rra.records.ledger import RunEntry
from rra.records.plan import Extract

SET_UP = "setup"
_LINES = 150


class ReadOutput(Record):
    run: Text = Field(description="A run's id.")
    file: str = Field(default="stdout.log", description="stderr.log, or files/PATH that it wrote.")
    start: int | None = Field(default=None, ge=1, description="A line. Default: both ends.")
    find: str | None = Field(default=None, description="Only lines with this text; | separates.")


class TryExtracts(Record):
    run: Text | None = Field(default=None, description="A run's id. Default: those that fit.")
    extract: Extract | None = Field(default=None, description="As a task's `extract`.")
    toml: str = Field(default="", description="Tasks and [[table]]s, as you would submit them.")
    tasks: tuple[Text, ...] = Field(default=(), description="Ids of tasks or tables, or globs.")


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


def _try(bench: Workbench, asked: TryExtracts) -> str:
    ctx, given = bench.ctx, bench.given
    before = plan = given.written_plan if isinstance(given, Planned) else given.asked
    try:
        if asked.toml:
            text = given.written_text if isinstance(given, Planned) else ""
            written = compact(plan, text, given.paper)
            toml = with_table_routes(plan, asked.toml, written, given.paper)
            tables = revised(plan, toml, {}, (), written)
            plan = as_plan(tables, given.paper)
        tasks = [task for task in plan.task if before.tasks.get(task.id) != task]
        is_plain = not (asked.toml or asked.tasks or asked.extract)
        tasks = chosen_tasks(plan, asked.tasks) or (list(plan.task) if is_plain else tasks)
        recorded = Recorded(ctx.layout, ctx.ledger.runs.values(), is_masked=bench.is_blind)
        found = recorded.extraction(plan, tasks, asked.run, asked.extract, lists=is_plain)
    except RraError as error:
        raise ToolError(error.message) from None
    return ctx.engine.scrub(as_text(found))


def tools(bench: Workbench) -> Iterator[Tool[Any]]:
    yield Tool(
        "read_output",
        "Read a run's log, or a file that it wrote.",
        ReadOutput,
        partial(_read, bench),
    )
    yield Tool(
        "extract",
        "With no argument, list the numbers, keys and tags that the runs offer, each with an "
        "extract. Or see what an extract, a task or a [[table]] reads from them. Costs no run.",
        TryExtracts,
        partial(_try, bench),
    )
