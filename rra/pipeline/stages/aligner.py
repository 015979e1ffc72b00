"""Aligner: the paper's stated settings against those in effect, by rules and by reading."""

from collections.abc import Iterator
from dataclasses import replace

from rra.base.files import digest
from rra.base.record import Record
from rra.codebase.revision import Revision
from rra.pipeline.stage import Outcome, Stage
from rra.pipeline.stage_results import Planned
from rra.pipeline.stages.reviewer import Review, misplaced
from rra.records.ledger import Maker
from rra.records.paper import Paper
from rra.records.plan import Experiment
from rra.records.results import Finding


class RuleAligner(Stage[Planned, Review, Planned]):
    """By rules, for the plan's commands."""

    name = "aligner-rules"
    title = "Comparing the code with the paper"
    proposal_type = Review

    def key(self) -> object:
        given = self.given
        return [given.plan.sha256, digest(given.code.tree), digest(given.paper), self.ctx.version]

    def propose(self, refused: object) -> Iterator[Review]:
        paper, experiments = self.given.paper, self.given.plan.experiment
        found = (f for each in experiments for f in self._findings(paper, each)) if paper else ()
        yield Review(findings=tuple(dict.fromkeys(found)))

    def check(self, proposal: Review) -> list[str]:
        return misplaced(proposal, self.given.code)

    def apply(self, proposal: Review, maker: Maker, refused: object) -> Outcome[Planned]:
        found = [_with_code_line(each, self.given.code) for each in proposal.findings]
        planned = self.given.with_findings(self.name, found)
        if planned.lineage and planned.paper:
            from rra.references import hints

            said = hints(self.ctx.layout, planned.lineage, found, planned.paper)
            planned = planned.with_findings("lineage", said)
        return Outcome(planned)

    def _findings(self, paper: Paper, experiment: Experiment) -> Iterator[Finding]:
        """No finding is an error here: the plan has taken a side, and the guide says which."""
        from rra.checks.alignment import align
        from rra.checks.alignment.conflicts import CODE_VARIANT, about, is_varied

        code, labels = self.given.code, about(self.given.plan.tasks_of(experiment))
        standing = align(paper, code, experiment, about=labels)
        for each in (e for e in standing if not is_varied(e, experiment, self.given.plan)):
            is_note = each.finding.severity == "note"
            yield each.finding.model_copy(update={"severity": "note" if is_note else "warning"})
        for variant in (v for v in experiment.variants if v.id == CODE_VARIANT and v.command):
            unaligned = experiment.model_copy(update={"command": variant.command})
            for each in align(paper, code, unaligned, about=labels):
                if each.command and each.setting not in {other.setting for other in standing}:
                    message = f"{each.finding.message} The scored runs follow the paper."
                    yield each.finding.model_copy(
                        update={"severity": "warning", "message": message}
                    )


def _with_code_line(finding: Finding, code: Revision) -> Finding:
    """A later change can move the line, so its text is kept with it."""
    text = code.line(finding.path, finding.line) if finding.path and finding.line else None
    return finding.model_copy(update={"code_line": text or None})


def with_sides(planned: Planned) -> Planned:
    """Each conflict that an agent found, with the side that the plan has taken."""
    conflicts, ambiguities = planned.conflicts, planned.plan.ambiguity
    sides = {conflicts[each.id]: each.follows for each in ambiguities if each.id in conflicts}
    found = (
        each.model_copy(update={"message": f"{each.message} The scored runs follow the {side}."})
        if (side := sides.get(each))
        else each
        for each in planned.findings.get(Aligner.name, ())
    )
    return planned.with_findings(Aligner.name, found)


class Conflicts(Record):
    findings: dict[str, Finding] = {}  # by the id that the Planner answers each under


class Aligner(Stage[Planned, Conflicts, Planned]):
    """What only an agent finds. It is about the authors' code, so a new plan does not undo it."""

    name = "aligner"
    title = "Reading the code against the paper"
    proposal_type = Conflicts

    def key(self) -> object:
        given = self.given
        return [digest(given.paper), digest(given.pinned.source.files), sorted(given.printed)]

    def propose(self, refused: object) -> Iterator[Conflicts]:
        yield Conflicts()

    def check(self, proposal: Conflicts) -> list[str]:
        return misplaced(Review(findings=tuple(proposal.findings.values())), self.given.raw_code())

    def apply(self, proposal: Conflicts, maker: Maker, refused: object) -> Outcome[Planned]:
        code = self.given.raw_code()
        found = {name: _with_code_line(each, code) for name, each in proposal.findings.items()}
        conflicts = {name: each for name, each in found.items() if each.code != "paper-silent"}
        planned = replace(self.given, conflicts=conflicts)
        return Outcome(planned.with_findings(self.name, found.values()))
