"""Aligner: the paper's stated settings against those in effect, by rules and by reading."""

from collections.abc import Iterator

from rra.base.files import digest
from rra.base.record import Record
from rra.codebase.revision import Revision
from rra.pipeline.context import Study
from rra.pipeline.stage import Role
from rra.pipeline.stages.reviewer import Review, misplaced
from rra.records.ledger import Maker
from rra.records.paper import Paper
from rra.records.plan import Experiment
from rra.records.results import Finding


class Aligner(Role[Review]):
    """By rules, for the plan's commands."""

    name = "aligner-rules"
    stage = "Comparing the code with the paper"
    output = Review

    def __init__(self, study: Study, paper: Paper) -> None:
        super().__init__(study)
        self._paper = paper

    def inputs(self) -> object:
        study = self.study
        return [study.plan.sha256, digest(study.code.tree), digest(self._paper), study.version]

    def by_rules(self) -> Iterator[Review]:
        found = (f for each in self.study.plan.experiment for f in self._findings(each))
        yield Review(findings=tuple(dict.fromkeys(found)))

    def _findings(self, experiment: Experiment) -> Iterator[Finding]:
        """No finding is an error here: the plan has taken a side, and the guide says which."""
        from rra.checks.alignment import align
        from rra.checks.alignment.siding import CODE_VARIANT, about

        code, labels = self.study.code, about(self.study.plan.tasks_of(experiment))
        standing = align(self._paper, code, experiment, about=labels)
        for each in standing:
            is_note = each.finding.severity == "note"
            yield each.finding.model_copy(update={"severity": "note" if is_note else "warning"})
        for variant in (v for v in experiment.variants if v.id == CODE_VARIANT and v.command):
            unaligned = experiment.model_copy(update={"command": variant.command})
            for each in align(self._paper, code, unaligned, about=labels):
                if each.command and each.setting not in {other.setting for other in standing}:
                    message = f"{each.finding.message} The scored runs follow the paper."
                    yield each.finding.model_copy(
                        update={"severity": "warning", "message": message}
                    )

    def gate(self, proposal: Review, maker: Maker) -> list[str]:
        refusals = misplaced(proposal, self.study.code)
        if not refusals:
            code = self.study.code
            self.study.findings[self.name] = [_quoting(each, code) for each in proposal.findings]
        return refusals


def _quoting(finding: Finding, code: Revision) -> Finding:
    """A later change can move the line, so its text is kept with it."""
    text = code.line(finding.path, finding.line) if finding.path and finding.line else None
    return finding.model_copy(update={"code_line": text or None})


def with_sides(study: Study) -> list[Finding]:
    """What an agent found by reading, each conflict with the side that the plan has taken."""
    sides = {
        study.conflicts[a.id]: a.follows for a in study.plan.ambiguity if a.id in study.conflicts
    }
    return [
        each.model_copy(update={"message": f"{each.message} The scored runs follow the {side}."})
        if (side := sides.get(each))
        else each
        for each in study.findings.get(ReadingAligner.name, ())
    ]


class Conflicts(Record):
    findings: dict[str, Finding] = {}  # by the id that the Planner answers each under


class ReadingAligner(Role[Conflicts]):
    """What only reading finds. It is about the authors' code, so a new plan does not undo it."""

    name = "aligner"
    stage = "Reading the code against the paper"
    output = Conflicts

    def inputs(self) -> object:
        study = self.study
        return [digest(study.paper), digest(study.pinned.source.files), sorted(study.printed)]

    def by_rules(self) -> Iterator[Conflicts]:
        yield Conflicts()

    def gate(self, proposal: Conflicts, maker: Maker) -> list[str]:
        code = self.study.raw_code()
        if refusals := misplaced(Review(findings=tuple(proposal.findings.values())), code):
            return refusals
        found = {name: _quoting(each, code) for name, each in proposal.findings.items()}
        self.study.conflicts = {
            name: each for name, each in found.items() if each.code != "paper-silent"
        }
        self.study.findings[self.name] = list(found.values())
        return []
