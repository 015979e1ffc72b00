"""Intake for an agent: which numbers of the paper are to be reproduced."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic import ConfigDict, Field

from rra.agents.citations import misquoted, place_of
from rra.agents.tools import ToolError
from rra.base.errors import RraError
from rra.base.record import Name, Record, Text
from rra.base.units import counted
from rra.pipeline.stage_agents.base import Answer, StageAgent, refuse
from rra.pipeline.stage_results import Targets
from rra.pipeline.stages.intake import Intake, TaskChanges
from rra.pipeline.tools import Workbench
from rra.records.blocked import OPENINGS
from rra.records.paper import Paper
from rra.records.plan import Statistic, Task
from rra.records.planchecks import matching
from rra.records.printed import parse_printed
from rra.records.results import Printed

_NUMBER = re.compile(r"(?<![\w.])\d[\d,]*(?:\.\d+)?(?:\s*(?:[eE]|[·⋅×x]\s*10\^?)\{?[-−+]?\d+\}?)?")


class Wanted(Record):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: Name = Field(description="A new one, or a drafted task's to correct it.")
    reported: Text = Field(description="As printed, with any ± and no unit: `97.2 ± 0.4`.")
    location: Text = Field(description="For readers: `Table 2, Ours, Cora`, or the section.")
    table: str | None = Field(default=None, description="The number of the table that has it.")
    quote: str | None = Field(default=None, description="Without a table: its sentence's words.")
    dataset: str | None = None
    metric: Text
    statistic: Statistic = Field(
        default="single", description="Over the paper's runs; single if it says nothing of runs."
    )
    paper_runs: int | None = Field(default=None, ge=1, description="If the paper says how many.")


class Dropped(Record):
    tasks: tuple[Text, ...] = Field(min_length=1, description="Ids, or globs such as t3-*.")
    reason: Text = Field(description="From the paper or the user's words, never from the code.")


class Tasks(Answer):
    tasks: tuple[Wanted, ...] = Field(default=(), description="Those to add or to correct.")
    drop: tuple[Dropped, ...] = Field(default=(), description="Drafted ones that do not belong.")
    data: str = Field(default="", description="For the Planner: the data needed, and where it is.")


class IntakeAgent(StageAgent[Targets, TaskChanges, Tasks]):
    role = "intake"
    stage_type = Intake
    answer_type = Tasks
    has_runs_in_its_gate = False
    tools = ("read_paper", "search_paper", "list_files")

    def open_work(self) -> list[str]:
        given, tasks = self.given, self.given.asked.task
        if not given.is_unedited_draft:
            return []
        if self.ctx.options.requirements:
            return ["The user has said what is wanted, and rules cannot read that."]
        if given.user_chose_tasks or not given.paper:
            return []
        if not any(task.reported for task in tasks):
            return ["Rules found no number to reproduce."]
        blocked = sum(bool(task.blocked) for task in tasks)
        said = f"Rules chose {counted(len(tasks), 'task')}, and could not link {blocked}."
        return [f"{said} Their choice may be wrong."] if blocked else []

    def facts(self) -> dict[str, Any]:
        chosen = (f for f in self.given.findings.get("drafter", ()) if f.code == "tasks-chosen")
        return {
            "tasks": [self.given.with_protocol(t) for t in self.given.asked.task],
            "chosen": [each.message for each in chosen],
        }

    def proposal(self, answer: Tasks, bench: Workbench) -> TaskChanges:
        given, standing = (
            self.given,
            self.cache.standing.proposal if self.cache.standing else TaskChanges(),
        )
        asked = {task.id: task for task in given.asked.task}
        try:
            dropped = {n: each.reason for each in answer.drop for n in matching(each.tasks, asked)}
        except RraError as error:
            raise ToolError(f"- drop: {error.message}") from None
        # A glob may sweep up a task that the same answer keeps.
        dropped = {n: why for n, why in dropped.items() if n not in {t.id for t in answer.tasks}}
        refusals = [
            f"task {each.id!r}: {why}" for each in answer.tasks for why in self._faults(each)
        ]
        if len({each.id for each in answer.tasks}) < len(answer.tasks):
            refusals.append("Two tasks have the same id.")
        is_users = given.user_chose_tasks or not given.is_unedited_draft
        if dropped and (is_users or self.ctx.has_results):
            why = "The user chose these tasks" if is_users else "Scored runs have been made"
            refusals.append(f"{why}, so none can be dropped. One that cannot run stays, blocked.")
        planned = {task.id: task for task in given.plans.plan.task}
        if not given.is_unedited_draft:
            own = (each.id for each in answer.tasks if each.id in planned)
            refusals += [f"task {name!r} is the user's, and stays as it is." for name in own]
        refuse(refusals)
        settled = {task.id: task for task in standing.settled if task.id not in dropped}
        settled |= {each.id: _task(each, asked.get(each.id)) for each in answer.tasks}
        dropped = {n: why for n, why in (standing.dropped | dropped).items() if n not in settled}
        return TaskChanges(
            settled=tuple(settled.values()),
            dropped={name: why for name, why in dropped.items() if name in planned},
            data=answer.data or standing.data,
        )

    def _faults(self, wanted: Wanted) -> Iterator[str]:
        paper = self.given.paper
        try:
            printed = parse_printed(wanted.reported)
        except ValueError as error:
            yield f"{error}."
            return
        said = " ".join((self.ctx.options.requirements or "").split())
        if wanted.quote and wanted.quote in said and _holds(wanted.quote, printed):
            return  # the user's own value, as a plan of theirs would give it
        if not paper or not (wanted.table or wanted.quote):
            yield "give the table that has the value, or a quote from the text."
        elif wanted.table:
            yield from _table_faults(paper, wanted.table, printed)
        elif wanted.quote and not place_of(paper, wanted.quote):
            yield misquoted(wanted.quote)
        elif not _holds(wanted.quote or "", printed):
            yield f"the quote does not hold {wanted.reported}, digit for digit."


def _table_faults(paper: Paper, number: str, printed: Printed) -> Iterator[str]:
    number = number.lower().removeprefix("table").strip()
    tables = [table for table in paper.tables if table.number.lower() == number]
    cells = [cell for table in tables for cell in table.cells]
    if not tables:
        yield f"no table {number} was read. If the text has the value, give quote instead."
    elif not any(
        parse_printed(cell.printed) == printed if cell.printed else _holds(cell.text, printed)
        for cell in cells
    ):
        near = [cell.printed for cell in cells if cell.printed and cell.value == printed.value]
        advice = f" It has {near[0]!r}: give every digit, and the spread." if near else ""
        yield f"no cell of table {number} has that value.{advice}"


def _holds(text: str, printed: Printed) -> bool:
    """With the same digits, since fewer would make a miss look exact."""
    found = []
    for token in _NUMBER.findall(text):
        with suppress(ValueError):
            found.append(parse_printed(token.rstrip(",")))
    has_value = any(
        f.value == abs(printed.value) and f.precision == printed.precision for f in found
    )
    return has_value and printed.spread in (None, *(each.value for each in found))


def _task(wanted: Wanted, drafted: Task | None) -> Task:
    """A drafted task that is still the same number keeps its route."""
    keys = wanted.model_dump(exclude={"table", "quote"})
    same = (wanted.reported, wanted.statistic, None)
    if drafted and (drafted.reported, drafted.statistic, drafted.blocked) == same:
        return drafted.model_copy(update=keys)
    return Task(**keys, blocked=OPENINGS["not-planned"])
