"""Intake: the numbers to be reproduced, as the paper prints them."""

import re
from collections.abc import Iterator, Sequence

from rra.base.files import digest, is_lfs_pointer
from rra.base.record import Record
from rra.base.units import counted, listed
from rra.pipeline.plan_store import DRAFTED
from rra.pipeline.stage import Role
from rra.records.ledger import Maker
from rra.records.paper import Paper
from rra.records.plan import Task
from rra.records.printed import parse_printed
from rra.records.results import Finding


class Targets(Record):
    """How the tasks differ from those that the user gave, or that rules chose."""

    settled: tuple[Task, ...] = ()  # new ones, and corrected ones
    dropped: dict[str, str] = {}  # with the reason
    data: str = ""  # what data exists, for the Planner


class Intake(Role[Targets]):
    name = "intake"
    stage = "Reading the tasks"
    output = Targets

    def inputs(self) -> object:
        study = self.study
        paper = digest(study.paper) if study.paper else None
        return [study.planbook.plan.task, paper, study.options.requirements]

    def by_rules(self) -> Iterator[Targets]:
        handoff, drafted = self.study.options.handoff, self.study.planbook.plan.task
        if not handoff or self.study.planbook.chosen.name != DRAFTED:
            yield Targets()
            return
        dropped = {task.id for task in drafted} - {task.id for task in handoff.tasks}
        yield Targets(
            settled=tuple(_routed(task, handoff.tasks, drafted) for task in handoff.tasks),
            dropped=dict.fromkeys(sorted(dropped), "The benchmark does not ask for them."),
        )

    def gate(self, proposal: Targets, maker: Maker) -> list[str]:
        study, plan = self.study, self.study.planbook.plan
        tasks = {task.id: task for task in (*plan.task, *proposal.settled)}
        kept = {name: task for name, task in tasks.items() if name not in proposal.dropped}
        lacking = study.lacking_data() if study.planbook.chosen.name == DRAFTED else {}
        for name in lacking.keys() & kept.keys():
            kept[name] = kept[name].model_copy(update={"blocked": lacking[name]})
        ambiguities = [
            each.model_copy(update={"tasks": tuple(name for name in each.tasks if name in kept)})
            for each in plan.ambiguity
        ]
        is_same = not (proposal.settled or proposal.dropped or lacking)
        study.asked = (
            plan if is_same else plan.altered(task=[*kept.values()], ambiguity=ambiguities)
        )
        study.printed = {
            task.id: parse_printed(task.reported)
            for task in kept.values()
            if task.reported is not None
        }
        if not is_same:
            drafted = study.findings.get("drafter", [])
            drafted[:] = [each for each in drafted if each.code not in ("tasks-chosen", "no-tasks")]
        study.findings[self.name] = list(self._findings(proposal))
        return []

    def _findings(self, proposal: Targets) -> Iterator[Finding]:
        study, source = self.study, self.study.pinned.source
        for path, why in source.left_out.items():
            message = f"Not taken: {why}."
            yield Finding(code="file-left-out", severity="note", message=message, path=path)
        if source.ignored:
            message = f"Not taken: {counted(source.ignored, 'path')} that git ignores."
            yield Finding(code="file-left-out", severity="note", message=message)
        message = "This is a Git LFS pointer, not the file. `git lfs pull` in a clone fetches it."
        for path in (path for path in source.files if is_lfs_pointer(study.layout.raw / path)):
            yield Finding(code="lfs-pointer", severity="warning", message=message, path=path)
        for reason in dict.fromkeys(proposal.dropped.values()):
            names = listed([name for name, why in proposal.dropped.items() if why == reason], 3)
            message = f"Intake left out {names}, which rules had chosen: {reason}"
            yield Finding(code="tasks-dropped", severity="note", message=message)
        if study.paper:
            yield from self._against(study.paper)

    def _against(self, paper: Paper) -> Iterator[Finding]:
        for warning in paper.warnings:
            yield Finding(code="paper-unread", severity="note", message=warning)
        cells = [cell for table in paper.tables for cell in table.cells]
        texts = [*(cell.text for cell in cells), *(p.text for _, p in paper.passages())]
        numbers = (
            n for text in texts for n in re.findall(r"\d[\d,]*\.?\d*(?:e[-+]?\d+)?|\.\d+", text)
        )
        values = {abs(cell.value) for cell in cells if cell.value is not None}
        values |= {float(number.replace(",", "")) for number in numbers}
        for task, printed in self.study.printed.items():
            if abs(printed.value) not in values:
                message = (
                    f"{task}: the reported value {printed.value:g} is nowhere in {paper.name}."
                )
                yield Finding(code="value-not-in-paper", severity="warning", message=message)


def _routed(task: Task, asked: Sequence[Task], drafted: Sequence[Task]) -> Task:
    """With the route of the one drafted task that is the same cell of the paper."""
    alike = [each for each in drafted if _cell(each) == _cell(task)]
    found = alike if len(alike) == 1 else [each for each in alike if each.id == task.id]
    twins = sum(_cell(each) == _cell(task) for each in asked)
    if not found or found[0].blocked or (twins > 1 and found[0].id != task.id):
        return task
    keys = task.model_dump() | found[0].model_dump(
        include={"experiment", "extract", "scale", "blocked"}
    )
    if found[0].statistic == "single":  # the code makes the runs, or there is only one
        keys["statistic"] = "single"
    return Task.model_validate(keys)


def _cell(task: Task) -> object:
    return parse_printed(task.reported) if task.reported else task.id
