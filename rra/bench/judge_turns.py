"""The Judge's turns at one submission. Each has a fresh context, and none is paid for twice."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import TypeVar, get_args

from rra.agents.backend import MOST_REFUSALS, AgentBackend
from rra.agents.code_tools import code_tools, listing
from rra.agents.paper_tools import paper_tools
from rra.agents.saved_task import Gate, SavedTask
from rra.agents.task import run_agent_task
from rra.artifact.rendering import render
from rra.base.errors import RraError
from rra.base.files import digest, remove
from rra.base.progress import Progress
from rra.base.record import Record
from rra.bench.judge.answers import (
    KEY_POINTS,
    AwardGate,
    Awards,
    KeyPointGate,
    KeyPoints,
    RulingGate,
    Rulings,
)
from rra.bench.judge.exhibits import CODE, REFERENCE, RUNS, SUBMISSION, Exhibits
from rra.bench.rubrics import CODE_DEVELOPMENT, Leaf, Node, leaves
from rra.codebase.revision import Revision
from rra.records.grades import Category, LeafGrade, Mark, Measure, Outcome
from rra.records.ledger import RunEntry
from rra.records.paper import Paper
from rra.records.results import Finding
from rra.records.usage import USAGE

A = TypeVar("A", bound=Record)

JUDGE = "judge"

_LEAVES_AT_ONCE = 12
_MOST_FILES = 60
_SHOWN: dict[Category, tuple[str, ...]] = {
    "Code Development": CODE,
    "Code Execution": (*CODE, RUNS),
    "Result Analysis": (RUNS,),
}
_OUTCOMES: dict[str, Outcome] = {"pass": "passed", "fail": "failed", "unsure": "unjudged"}
_ASPECTS = (
    "Structure: the parts, and how data flows through them from input to result.",
    "Model: the architecture or algorithm, its formulas and its parameters.",
    "Training: the objective, the optimiser and its settings, and how data is prepared.",
    "Integrity: whether the experiment is whole, from its data to its metrics, with no step faked.",
)
_NO_CODE = "The submission has no code."


@dataclass
class Judge:
    name: str  # of the paper
    paper: Paper
    notes: str
    exhibits: Exhibits
    backend: AgentBackend
    transcripts: Path
    retry: bool
    progress: Progress
    findings: list[Finding] = field(default_factory=list)
    _points: list[str] | None = None

    @property
    def _has_code(self) -> bool:
        return bool(self.exhibits.showing(SUBMISSION).tree)

    def grades(self, rubric: Node, runs: Sequence[RunEntry]) -> dict[str, LeafGrade]:
        every = list(leaves(rubric))
        if not self._has_code:
            return {leaf.node.id: leaf.graded("failed", _NO_CODE) for leaf in every}
        unrun = "It needs a run that the engine made, and there is none."
        grades = {leaf.node.id: leaf.graded("unrun", unrun) for leaf in every}
        for category in get_args(Category) if runs else [CODE_DEVELOPMENT]:
            own = [leaf for leaf in every if leaf.node.category == category]
            for start in range(0, len(own), _LEAVES_AT_ONCE):
                batch = own[start : start + _LEAVES_AT_ONCE]
                subject = f"{category}, leaves {start + 1} to {start + len(batch)} of {len(own)}"
                grades |= {each.id: each for each in self._ruled(subject, category, batch, runs)}
        return grades

    def _ruled(
        self, subject: str, category: Category, batch: list[Leaf], runs: Sequence[RunEntry]
    ) -> Iterator[LeafGrade]:
        files, needs_run = self.exhibits.showing(*_SHOWN[category]), category != CODE_DEVELOPMENT
        facts = {"category": category, "leaves": batch, "runs": runs if needs_run else ()}
        gate = RulingGate(files, len(batch), needs_run)
        if not (answer := self._turn(subject, "leaves", Rulings, gate, files, facts)):
            yield from (leaf.graded("unjudged", "The judge gave no answer.") for leaf in batch)
            return
        for each in answer.rulings:
            outcome = _OUTCOMES[each.verdict]
            yield batch[each.number - 1].graded(outcome, each.reason, evidence=each.cited)

    def marks(self, measure: Measure) -> tuple[Mark, ...]:
        """Empty if the judge gave none."""
        if not self._has_code:
            return (Mark(subject="The whole", points=0, most=100, reason=_NO_CODE),)
        if not (items := _ASPECTS if measure == "code-level" else self._key_points()):
            return ()
        most, compares = 100 // len(items), measure != "paper-level"
        files = self.exhibits.showing(*((*CODE, REFERENCE) if compares else CODE))
        gate = AwardGate(files, len(items), most, compares)
        facts = {"measure": measure, "items": items, "most": most}
        answer = self._turn(measure, "marks", Awards, gate, files, facts)
        return tuple(
            Mark(
                subject=item, points=each.points, most=most, reason=each.reason, evidence=each.cited
            )
            for number, item in enumerate(items, 1)
            for each in (answer.marks if answer else ())
            if each.number == number
        )

    def _key_points(self) -> list[str]:
        """No file is shown, so every submission of a paper in this folder gets the same ones."""
        if self._points is None:
            gate, nothing = KeyPointGate(self.paper), self.exhibits.showing()
            facts = {"count": KEY_POINTS}
            answer = self._turn("key points", "points", KeyPoints, gate, nothing, facts)
            self._points = [each.point for each in answer.points] if answer else []
        return self._points

    def _turn(
        self,
        subject: str,
        kind: str,
        form: type[A],
        gate: Gate[A],
        files: Revision,
        facts: Mapping[str, object],
    ) -> A | None:
        setting = {"paper": self.paper, "notes": self.notes, "files": _listed(files)}
        brief = render(f"briefs/judge_{kind}.md.j2", **setting, **facts).decode().strip()
        key = digest([brief, self.paper, files.tree, self.backend.name(JUDGE)])
        folder = self._folder(f"{kind}-{key[:16]}", form, gate)
        turn = SavedTask(JUDGE, form, gate, folder)
        if not turn.is_over():
            self.progress.stage(f"Judging {self.name}: {subject}")
            tools = [*(code_tools(lambda: files) if files.tree else ()), *paper_tools(self.paper)]
            system_prompt = (
                render("briefs/judge_charter.md.j2", tries=MOST_REFUSALS).decode().strip()
            )
            try:
                run_agent_task(self.backend, turn, system_prompt, brief, tools)
            finally:
                self._check_unchanged(folder)
        if not turn.answer:
            message = f"{self.name}: the judge gave no answer on {subject}. {turn.gave_up}"
            fix = "--retry asks again."
            self.findings.append(
                Finding(code="role-unfinished", severity="error", message=message, mend=fix)
            )
        return turn.answer

    def _folder(self, stem: str, form: type[A], gate: Gate[A]) -> Path:
        """That of the last try. A new try leaves the old one, whose cost still counts."""
        unused = next(n for n in count(1) if not (self.transcripts / f"{stem}-{n}").exists())
        last = self.transcripts / f"{stem}-{max(unused - 1, 1)}"
        is_retried = self.retry and SavedTask(JUDGE, form, gate, last).gave_up
        return self.transcripts / f"{stem}-{unused}" if is_retried else last

    def _check_unchanged(self, folder: Path) -> None:
        """An outside agent has the user's rights."""
        if path := self.exhibits.changed():
            for each in folder.iterdir():
                if each.name != USAGE:
                    remove(each)
            raise RraError(
                f"{self.name}: {path} changed while it was judged, so that answer is discarded.",
                hint="Restore the file, and run the same command again.",
            )


def _listed(files: Revision) -> str:
    """Each top by itself, so that a large one does not crowd out another."""
    tops: dict[str, list[str]] = {}
    for path in files.tree:
        tops.setdefault(path.partition("/")[0], []).append(path)
    return "\n".join(listing(paths, _MOST_FILES) for paths in tops.values())
