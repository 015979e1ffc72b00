"""Distiller: what the guide says beyond the results, each statement with its source."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from rra.base.record import Record
from rra.pipeline.context import BuildContext
from rra.pipeline.pitfalls.main import pitfalls_of
from rra.pipeline.stage import Outcome, Stage
from rra.pipeline.stage_results import Explained, Measured, fields_of
from rra.records.ledger import Maker
from rra.records.manifest import Note, Pitfall
from rra.records.plan import Ambiguity


class Lessons(Record):
    pitfalls: tuple[Pitfall, ...]
    ambiguities: tuple[Ambiguity, ...]  # the plan's, and any more
    notes: tuple[Note, ...] = ()


def symptoms(ctx: BuildContext, given: Measured, pitfalls: Iterable[Pitfall]) -> dict[str, str]:
    """The error lines in the record, by the name that a pitfall cites."""
    sources = {f"attempt:{n}": attempt.error for n, attempt in enumerate(given.attempts, 1)}
    sources |= {f"change:{change.id}": change.trigger for change in given.code.changes}
    for name, series in given.scored.items():
        if series.fault and series.fault.line:
            sources[f"experiment:{name}"] = ctx.engine.scrub(series.fault.line)
    return sources | {each.source: each.symptom for each in pitfalls}


class Distiller(Stage[Measured, Lessons, Explained]):
    name = "distiller"
    title = "Writing the guide"
    proposal_type = Lessons

    @cached_property
    def _pitfalls(self) -> tuple[Pitfall, ...]:
        return pitfalls_of(self.ctx, self.given)

    def key(self) -> object:
        given = self.given
        values = [[task.id, task.status, task.values] for task in given.tasks]
        sources = symptoms(self.ctx, given, self._pitfalls)
        return [sources, next(self.propose(())), values, given.code.changes]

    def propose(self, refused: object) -> Iterator[Lessons]:
        ambiguities = (*self._decisions(), *self._seed_choice())
        yield Lessons(pitfalls=self._pitfalls, ambiguities=ambiguities)

    def check(self, proposal: Lessons) -> list[str]:
        sources, tasks = symptoms(self.ctx, self.given, self._pitfalls), set(self.given.plan.tasks)
        refusals = [
            f"The symptom {pitfall.symptom!r} is not in the record at {pitfall.source!r}."
            for pitfall in proposal.pitfalls
            if pitfall.source not in sources or pitfall.symptom not in sources[pitfall.source]
        ]
        refusals += [
            f"The plan's ambiguity {ambiguity.id!r} is missing or altered."
            for ambiguity in self._decisions()
            if ambiguity not in proposal.ambiguities
        ]
        refusals += [
            f"The ambiguity {ambiguity.id!r} names a task that the plan does not have."
            for ambiguity in proposal.ambiguities
            if not tasks.issuperset(ambiguity.tasks)
        ]
        return refusals

    def apply(self, proposal: Lessons, maker: Maker, refused: object) -> Outcome[Explained]:
        return Outcome(Explained(**fields_of(self.given, Measured), **dict(proposal)))

    def _decisions(self) -> list[Ambiguity]:
        """The choices of those who wrote the code, and the plan's, which may replace one."""
        plan, made = self.given.plan, self.given.implementation
        ids, decided = {task.id for task in plan.task}, {each.id for each in plan.ambiguity}
        choices = (
            each.model_copy(update={"tasks": tuple(name for name in each.tasks if name in ids)})
            for each in (made.choices if made else ())
        )
        return [*(each for each in choices if each.id not in decided), *plan.ambiguity]

    def _seed_choice(self) -> Iterator[Ambiguity]:
        plan = self.given.plan
        ours = [each for each in plan.experiment if each.takes_seed and not each.seeds]
        tasks = [task.id for each in ours for task in plan.tasks_of(each) if task.reported]
        is_settled = plan.same_seeds or "seeds" in {each.id for each in self._decisions()}
        if tasks and not is_settled:
            yield Ambiguity(
                id="seeds",
                location="The plan",
                gap="The authors' seeds are not given",
                resolution=f"In {', '.join(each.id for each in ours)}, a run's index is its seed",
                reason="These are our choice, fixed before any scored run",
                sensitivity="As much as the runs differ; see Repetitions and variance",
                tasks=tuple(tasks),
            )
