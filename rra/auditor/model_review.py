"""An audit with a model: the Finder, the Refuter, and a panel of three for what is contested."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from rra.agents.backend import MOST_REFUSALS, AgentBackend
from rra.agents.code_tools import code_tools
from rra.agents.paper_tools import paper_tools
from rra.agents.saved_task import SavedTask
from rra.agents.task import run_agent_task
from rra.artifact.documents import CHANGE_LOG, GUIDE, MANIFEST
from rra.artifact.rendering import render
from rra.auditor.material import Material, in_groups
from rra.auditor.opinions import AuditRole, Gate, Grounds, Opinion, Opinions, Search, Stance
from rra.auditor.static_checks import CheckedTask
from rra.auditor.stored_build import StoredBuild
from rra.auditor.suspicions import CHARGE, SuspectedViolation, verdict_of
from rra.auditor.traced_task import TracedTask
from rra.base.files import digest
from rra.base.progress import Progress
from rra.codebase.revision import Revision
from rra.records.audit import Disposition
from rra.records.paper import Paper
from rra.records.planchecks import matching
from rra.records.results import Finding

A = TypeVar("A", bound=Opinions)

_PANEL = 3
_UNREAD = "code-unread"  # no violation, but a reader can do what the rules could not
# These say that the record is incomplete or was handled, which no argument can change.
_OF_THE_RECORD = (
    "attempt-lost",
    "output-altered",
    "plan-not-frozen",
    "raw-differs",
    "times-disagree",
)
_SHOWN = ("record/runs", "record/plans")  # and never what a build's roles said


@dataclass
class _Question:
    """One suspected violation, with each task that has it, and what has been said of it."""

    lead: SuspectedViolation
    tasks: list[str]
    finder: Opinion | None = None
    refuter: Opinion | None = None
    votes: list[Opinion] = field(default_factory=list)

    @property
    def is_claimed(self) -> bool:
        return bool(self.finder and self.finder.stance == "violation")

    @property
    def is_contested(self) -> bool:
        """The Refuter disputes the Finder, or the Finder disputes the rules."""
        if self.is_claimed:
            return bool(self.refuter and self.refuter.stance != "violation")
        return bool(self.finder and self.finder.stance == "innocent")

    @property
    def majority(self) -> Stance | None:
        """To clear a lead that the Finder has cleared, the first member's vote is enough."""
        stances = [vote.stance for vote in self.votes]
        if not self.is_claimed and stances[:1] == ["innocent"]:
            return "innocent"
        return next((each for each in stances if stances.count(each) > _PANEL / 2), None)

    def outcome(self) -> SuspectedViolation:
        is_upheld = self.majority == "violation" or not self.is_contested
        disposition: Disposition = "dismissed" if self.majority == "innocent" else "open"
        if self.is_claimed and self.refuter and is_upheld:
            disposition = "confirmed"
        voices = [("Finder", self.finder), ("Refuter", self.refuter)]
        voices += [("Panel", vote) for vote in self.votes]
        said = [f"{who}, {each.stance}: {_grounds(each)}" for who, each in voices if each]
        return self.lead.then(disposition, "model", *said)


def _grounds(given: Grounds) -> str:
    places = ", ".join(f"{each.path}:{each.line}" for each in given.evidence)
    return " ".join(filter(None, [given.reason, given.effect, places and f"({places})"]))


class ModelReview:
    def __init__(
        self, stored: StoredBuild, backend: AgentBackend, folder: Path, progress: Progress
    ) -> None:
        self._stored, self._backend, self._folder = stored, backend, folder
        self._progress = progress
        self.findings: list[Finding] = []
        paths = [stored.in_src(path) for path in stored.code.tree]
        paths += [f"{top}/{path}" for top in _SHOWN for path in stored.folder.walk(top)]
        paths += [f"artifact/{n}" for n in (MANIFEST, CHANGE_LOG, GUIDE)]
        paths += [f"record/{name}" for name in ("ledger.jsonl", "results.json", "plan.toml")]
        self._files = Revision(stored.root, dict.fromkeys(filter(stored.folder.is_file, paths), ""))
        self._paper: Paper | None = None
        with suppress(ValueError):
            self._paper = Paper.model_validate_json(stored.read("record/paper.json") or b"")

    def review_all(self, screened: dict[str, CheckedTask]) -> None:
        """A task that is already invalid is not put to anyone, so nobody can overturn that."""
        cases = [
            each.traced
            for each in screened.values()
            if each.traced and verdict_of(each.suspicions) != "invalid"
        ]
        for group in in_groups(cases):
            self._review(group, screened)

    def _review(self, cases: list[TracedTask], screened: dict[str, CheckedTask]) -> None:
        shared: dict[SuspectedViolation, _Question] = {}
        for case in cases:
            for lead in screened[case.task.id].suspicions:
                if (
                    lead.disposition == "open"
                    and (lead.violation or lead.code == _UNREAD)
                    and lead.code not in _OF_THE_RECORD
                ):
                    shared.setdefault(lead, _Question(lead, [])).tasks.append(case.task.id)
        questions = dict(enumerate(shared.values(), 1))
        try:
            self._ask_all(cases, questions)
        finally:  # after a pause, a claim that has not been answered stays open
            for question in (each for each in questions.values() if each.finder):
                for name in dict.fromkeys(question.tasks):
                    others = [lead for lead in screened[name].suspicions if lead != question.lead]
                    screened[name].suspicions = [*others, question.outcome()]

    def _ask_all(self, cases: list[TracedTask], questions: dict[int, _Question]) -> None:
        if not (search := self._turn("finder", Search, cases, questions)):
            return
        for opinion in search.opinions:
            questions[opinion.lead].finder = opinion
        for number, charge in enumerate(search.charges, len(questions) + 1):
            place = charge.evidence[0].path, charge.evidence[0].line
            lead = SuspectedViolation(CHARGE, charge.violation, charge.reason, place)
            grounds = {name: getattr(charge, name) for name in Grounds.model_fields}
            opinion = Opinion(lead=number, stance="violation", **grounds)
            names = matching(charge.tasks, (case.task.id for case in cases))
            questions[number] = _Question(lead, names, opinion)
        if claimed := {n: each for n, each in questions.items() if each.is_claimed}:
            answer = self._turn("refuter", Opinions, cases, claimed)
            for opinion in answer.opinions if answer else ():
                questions[opinion.lead].refuter = opinion
        for member in range(1, _PANEL + 1):
            contested = {n: q for n, q in questions.items() if q.is_contested and not q.majority}
            if not contested:
                return
            answer = self._turn("panel", Opinions, cases, contested, member)
            for opinion in answer.opinions if answer else ():
                questions[opinion.lead].votes.append(opinion)

    def _turn(
        self,
        role: AuditRole,
        form: type[A],
        cases: Sequence[TracedTask],
        questions: dict[int, _Question],
        member: int = 1,
    ) -> A | None:
        """A saved answer passes the gate again, and is not paid for again."""
        names, backend = [case.task.id for case in cases], self._backend.name(role)
        subject = f"the {role} of {cases[0].experiment.id}"
        # Not the brief itself, whose trials can give other digits each time.
        asked = [[n, m.lead.message, m.tasks, m.finder, m.refuter] for n, m in questions.items()]
        key = digest([[case.sha256 for case in cases], asked, backend])
        folder = self._folder / f"{role}-{member}-{key[:12]}"
        turn = SavedTask(role, form, Gate(self._files, self._paper, names, list(questions)), folder)
        if not backend:
            turn.gave_up = "No model was named for it."
        elif not turn.is_over():
            self._progress.stage(f"Asking {subject}")
            facts = {
                "m": Material(cases),
                "questions": questions,
                "paper": self._paper,
                "member": member,
            }
            run_agent_task(
                self._backend,
                turn,
                render("briefs/audit_charter.md.j2", tries=MOST_REFUSALS).decode().strip(),
                render(f"briefs/{role}.md.j2", **facts).decode(errors="replace").strip(),
                [*code_tools(lambda: self._files), *paper_tools(self._paper)],
            )
        if not turn.answer:
            message = (
                f"Nothing came from {subject}, so its suspicions stay open. {turn.gave_up or ''}"
            )
            self.findings.append(
                Finding(code="role-unfinished", severity="warning", message=message)
            )
        return turn.answer
