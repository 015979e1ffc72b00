"""Reviewer: located findings at the plan, after the runs and at the handoff. Edits nothing."""

from collections.abc import Iterator
from typing import TypeVar

from rra.base.files import digest
from rra.base.record import Record
from rra.codebase.revision import Revision
from rra.pipeline.context import BuildContext
from rra.pipeline.stage import Outcome, Stage
from rra.pipeline.stage_results import Explained, Measured, Planned
from rra.pipeline.stages.review_rules import CHECKS, Checkpoint
from rra.records.ledger import Maker
from rra.records.results import Finding, TaskResult
from rra.verdict.judge import Judge


class Review(Record):
    findings: tuple[Finding, ...] = ()


Reviewed = TypeVar("Reviewed", bound=Planned)


class Reviewer(Stage[Reviewed, Review, Reviewed]):
    proposal_type = Review

    def __init__(self, ctx: BuildContext, given: Reviewed, checkpoint: Checkpoint) -> None:
        super().__init__(ctx, given)
        self.name, self.title = f"reviewer-{checkpoint}", f"Reviewing the {checkpoint}"
        self.checkpoint = checkpoint
        self.by_rules = [found for check in CHECKS[checkpoint] for found in check(ctx, given)]
        self.outdated: list[Finding] = []
        if checkpoint == "execution" and isinstance(given, Measured):
            self.outdated = [each for each in _outdated(given) if each not in self.by_rules]

    def key(self) -> object:
        given: Planned = self.given
        seen: object = [digest(given.paper), given.conflicts]
        if isinstance(given, Explained):
            seen = [given.pitfalls, given.ambiguities, given.notes, [*_verdicts(given)]]
        elif isinstance(given, Measured):
            seen = [[task.id, task.status, task.values] for task in given.tasks]
        return [given.plan.sha256, digest(given.code.tree), seen]

    def propose(self, refused: object) -> Iterator[Review]:
        """The rules' findings are made again each time, and stand beside those of any proposal."""
        yield Review()

    def check(self, proposal: Review) -> list[str]:
        return misplaced(proposal, self.given.code)

    def apply(self, proposal: Review, maker: Maker, refused: object) -> Outcome[Reviewed]:
        given = self.given
        # A finding that names no file is let go only by an agent who has been asked about it.
        if gone := [f for f in self.outdated if f.path or maker == "model"]:
            still_true = (f for f in given.findings["reviewer-plan"] if f not in gone)
            given = given.with_findings("reviewer-plan", still_true)
        return Outcome(given.with_findings(self.name, [*self.by_rules, *proposal.findings]))


def _outdated(given: Measured) -> Iterator[Finding]:
    """Findings at the plan that a repair may have made untrue. One with no file may be of any."""
    is_repaired = given.repairs.edits or given.repairs.commands
    now, seen = given.code.tree, given.planned_code.tree
    for each in given.findings["reviewer-plan"]:
        if now.get(each.path) != seen.get(each.path) if each.path else is_repaired:
            yield each


def _verdicts(given: Measured) -> Iterator[TaskResult]:
    """A stored review saw rule 1's results. It stands unless a later rule gives another status."""
    for result in given.tasks:
        first = result
        if result.value is not None:
            task, printed = given.plan.tasks[result.id], given.printed.get(result.id)
            first = Judge(rule=1).again(task, printed, result)
            first = first.model_copy(update={"variants": result.variants, "repeats": None})
        yield first if first.status == result.status else result


def misplaced(review: Review, code: Revision) -> list[str]:
    def lines(path: str) -> int:
        """A place in a notebook is in its file, or in its code."""
        return max(code.text(path).count("\n"), (code.read(path) or b"").count(b"\n")) + 1

    return [
        f"{finding.place} is not a place in the code."
        for finding in review.findings
        if finding.path
        and (finding.path not in code.tree or (finding.line or 0) > lines(finding.path))
    ]
