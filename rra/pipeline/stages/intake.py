"""Intake: the numbers to be reproduced, as the paper prints them."""

from collections.abc import Iterator

from rra.agents.citations import place_of
from rra.base.files import digest, is_lfs_pointer
from rra.base.record import Record
from rra.base.units import counted, listed
from rra.checks.absent import absent_values
from rra.pipeline.stage import Outcome, Stage
from rra.pipeline.stage_results import Inputs, Targets, fields_of
from rra.records.ledger import Maker
from rra.records.paper import Paper
from rra.records.plan import Plan, Task
from rra.records.printed import parse_printed
from rra.records.results import Finding


class TaskChanges(Record):
    """How the tasks differ from those that the user gave, or that rules chose."""

    settled: tuple[Task, ...] = ()  # new ones, and corrected ones
    dropped: dict[str, str] = {}  # with the reason
    data: str = ""  # what data exists, for the Planner


class Intake(Stage[Inputs, TaskChanges, Targets]):
    name = "intake"
    title = "Reading the tasks"
    proposal_type = TaskChanges

    def key(self) -> object:
        paper = digest(self.given.paper) if self.given.paper else None
        return [self.given.plans.plan.task, paper, self.ctx.options.requirements]

    def propose(self, refused: object) -> Iterator[TaskChanges]:
        yield TaskChanges()

    def apply(self, proposal: TaskChanges, maker: Maker, refused: object) -> Outcome[Targets]:
        given, plan = self.given, self.given.plans.plan
        tasks = {task.id: task for task in (*plan.task, *proposal.settled)}
        kept = {name: task for name, task in tasks.items() if name not in proposal.dropped}
        lacking = given.lacking_data() if given.is_unedited_draft else {}
        for name in lacking.keys() & kept.keys():
            kept[name] = kept[name].model_copy(update={"blocked": lacking[name]})
        if proposal.settled or proposal.dropped or lacking:
            ambiguities = [
                each.model_copy(update={"tasks": tuple(n for n in each.tasks if n in kept)})
                for each in plan.ambiguity
            ]
            plan = plan.altered(task=[*kept.values()], ambiguity=ambiguities)
            drafted = given.findings.get("drafter", ())
            still_true = (f for f in drafted if f.code not in ("tasks-chosen", "no-tasks"))
            given = given.with_findings("drafter", still_true)
        printed = {t.id: parse_printed(t.reported) for t in plan.task if t.reported is not None}
        given = given.with_findings(self.name, self._findings(proposal, plan))
        return Outcome(
            Targets(
                **fields_of(given, Inputs), asked=plan, printed=printed, about_data=proposal.data
            )
        )

    def _findings(self, proposal: TaskChanges, plan: Plan) -> Iterator[Finding]:
        given, source = self.given, self.given.pinned.source
        for path, why in source.left_out.items():
            message = f"Not taken: {why}."
            yield Finding(code="file-left-out", severity="note", message=message, path=path)
        if source.ignored:
            message = f"Not taken: {counted(source.ignored, 'path')} that git ignores."
            yield Finding(code="file-left-out", severity="note", message=message)
        message = "This is a Git LFS pointer, not the file. `git lfs pull` in a clone fetches it."
        for path in (path for path in source.files if is_lfs_pointer(given.raw / path)):
            yield Finding(code="lfs-pointer", severity="warning", message=message, path=path)
        for reason in dict.fromkeys(proposal.dropped.values()):
            names = listed([name for name, why in proposal.dropped.items() if why == reason], 3)
            message = f"Intake left out {names}, which rules had chosen: {reason}"
            yield Finding(code="tasks-dropped", severity="note", message=message)
        if given.paper:
            yield from self._against(given.paper, plan)

    def _against(self, paper: Paper, plan: Plan) -> Iterator[Finding]:
        from rra.checks.alignment.restated import disagreements

        yield from disagreements(paper, lambda _: None)
        for warning in paper.warnings:
            yield Finding(code="paper-unread", severity="note", message=warning)
        for claim in self.given.plans.plan.claim:
            if claim.quote and not place_of(paper, claim.quote):
                message = f"{claim.id}: the words that it quotes are nowhere in {paper.name}."
                yield Finding(code="value-not-in-paper", severity="warning", message=message)
        yield from absent_values(paper, plan)
