"""The Reviewer for an agent: located findings, which go back to the role that can fix them."""

from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationError

from rra.agents.citations import misquoted, misread, place_of
from rra.base.files import to_json, write_file
from rra.base.record import InnerPath, Record, Text
from rra.pipeline.review_feedback import Feedback, ReviewFeedback
from rra.pipeline.stage_agents.base import READING, Answer, StageAgent, refuse
from rra.pipeline.stage_agents.review_scope import Scope
from rra.pipeline.stage_cache import StageCache
from rra.pipeline.stage_results import Explained, Measured, Planned
from rra.pipeline.stages.distiller import Distiller
from rra.pipeline.stages.reviewer import Review, Reviewer
from rra.pipeline.tools import Workbench
from rra.pipeline.tools.outputs import telling_runs
from rra.records import plantext
from rra.records.results import Finding, Severity

Responsible = Literal["intake", "aligner", "planner", "builder", "reproducer", "distiller"]

# Once a value has been seen, nothing goes back to choose the tasks again.
_CAN_FIX: dict[str, tuple[Responsible, ...]] = {
    "plan": ("intake", "aligner", "planner"),
    "execution": ("planner", "builder", "reproducer"),
    "handoff": ("distiller",),
}
_SHOWN_ELSEWHERE = ("may-move-results", "tasks-chosen")


class Remark(Record):
    severity: Severity = Field(
        description="error: a number would mislead. warning: it may. note: worth knowing."
    )
    message: Text = Field(description="What is wrong, the evidence, and what would fix it.")
    role: Responsible | None = Field(description="Who can fix it. null: only tell the reader.")
    task: str | None = Field(
        default=None, description="A task or an experiment. Give this, a path or a quote."
    )
    path: InnerPath | None = None
    line: int | None = Field(default=None, ge=1)
    code: str | None = Field(default=None, description="With line: the text of that line.")
    quote: str | None = Field(default=None, description="The paper's words that it rests on.")


class Remarks(Answer):
    findings: tuple[Remark, ...] = Field(description="All that stand now. None is a good answer.")


class _Seen(Record):
    hashes: dict[str, str] = {}  # of the entries that the last review had
    findings: tuple[Remark, ...] = ()


class ReviewerAgent(StageAgent[Planned, Review, Remarks]):
    role = "reviewer"
    stage_type = Reviewer
    answer_type = Remarks
    has_runs_in_its_gate = False

    def __init__(
        self, cache: StageCache[Review, Any], given: Planned, feedback: ReviewFeedback
    ) -> None:
        super().__init__(cache, given, feedback)
        assert isinstance(cache.stage, Reviewer)
        self._reviewer, self._at = cache.stage, cache.stage.checkpoint
        self.is_blind = self._at == "plan"
        self.tools = (*READING, "read_output", "extract")
        if self._at == "handoff":
            self.tools += ("read_guide",)

    def open_work(self) -> list[str]:
        given = self.given
        if isinstance(given, Explained):  # all else in the guide is the engine's
            by_rules = next(Distiller(self.ctx, given).propose(()))
            if not given.notes and given.pitfalls == by_rules.pitfalls:
                return []
        elif isinstance(given, Measured) and not any(s.completed for s in given.scored.values()):
            return []
        return [f"The {self._at} has not been reviewed by anyone who did not make it."]

    def _path(self, checkpoint: str) -> Path:
        return self.ctx.layout.record / "steps" / f"seen-at-{checkpoint}.json"

    def _seen(self, checkpoint: str) -> _Seen:
        try:
            return _Seen.model_validate_json(self._path(checkpoint).read_bytes())
        except (OSError, ValidationError):
            return _Seen()  # so all is reviewed

    @cached_property
    def _scope(self) -> Scope:
        earlier = self._seen("plan").hashes if self._at == "execution" else {}
        return Scope(self.given, self._seen(self._at).hashes or earlier)

    @cached_property
    def _unanswered(self) -> list[Remark]:
        answered = {each.message for each in self.feedback.answered(self._reviewer.name)}
        earlier = self._seen(self._at).findings
        return [each for each in earlier if _said(each, placed=True) not in answered]

    @cached_property
    def _standing(self) -> list[Remark]:
        """Earlier findings on tasks for which nothing has changed."""
        earlier = self._unanswered if self._at != "handoff" else []
        return [each for each in earlier if each.task and self._scope.holds_still(each.task)]

    def _all(self, answer: Remarks) -> list[Remark]:
        return list(dict.fromkeys([*answer.findings, *self._standing]))

    def accepted(self, answer: Remarks) -> None:
        seen = _Seen(hashes=self._scope.hashes, findings=tuple(self._all(answer)))
        write_file(self._path(self._at), to_json(seen))

    def basis(self) -> object:
        return self.feedback.answered(self._reviewer.name)

    def facts(self) -> dict[str, Any]:
        given, scope = self.given, self._scope
        tables = scope.new_tables()
        others = [
            f
            for name, found in given.findings.items()
            if name != self._reviewer.name
            for f in found
            if f not in self._reviewer.outdated
        ]
        tasks = given.tasks if isinstance(given, Measured) else ()
        ruled = dict.fromkeys([*self._reviewer.by_rules, *others])
        return {
            "tasks": [each for each in tasks if scope.is_new(f"result {each.id}")],
            "scope": scope,
            "changes": [each for each in given.code.changes if scope.is_new(f"change {each.id}")],
            "written_tasks": tables.pop("task", []),
            "checkpoint": self._at,
            "toml": plantext.document(tables).strip(),
            "runs": telling_runs(self.ctx),
            "ruled": [each for each in ruled if each.code not in _SHOWN_ELSEWHERE],
            "standing": [_said(each) for each in self._standing],
            "unsure": [
                *(_said(r, placed=True) for r in self._unanswered if r not in self._standing),
                *(f"{f.message} {f.place}" for f in self._reviewer.outdated if f.code == "review"),
            ],
            "answered": self.feedback.answered(self._reviewer.name),
            "can_fix": _CAN_FIX[self._at],
            "rounds_left": not given.hand_in and self.feedback.rounds_left(self._reviewer.name),
        }

    def proposal(self, answer: Remarks, bench: Workbench) -> Review:
        given, refusals, findings = self.given, [], []
        ids = {*given.plan.experiments, *(task.id for task in given.plan.task)}
        for number, each in enumerate(self._all(answer), 1):
            faults = []
            place = place_of(given.paper, each.quote) if given.paper and each.quote else None
            if each.quote and not place:
                faults.append(misquoted(each.quote))
            if each.path:
                required = bool(each.line)
                faults += filter(
                    None, [misread(given.code, each.path, each.line, each.code, required=required)]
                )
            if each.task and each.task not in ids:
                faults.append(f"the plan has no task or experiment {each.task!r}.")
            if not (
                each.task
                or each.path
                or each.quote
                or each.role == "intake"
                or self._at == "handoff"
            ):
                faults.append("give its place: a task, a path, or a quote from the paper.")
            if each.role and each.role not in _CAN_FIX[self._at]:
                faults.append(
                    f"from here it can go to {', '.join(_CAN_FIX[self._at])}, or to null."
                )
            refusals += [f"Finding {number}: {fault}" for fault in faults]
            findings.append(
                Finding(
                    code="review",
                    severity=each.severity,
                    message=f"A model's review of the {self._at}: {_said(each)}",
                    paper_place=str(place) if place else None,
                    **each.model_dump(include={"path", "line", "quote"}),
                )
            )
        refuse(refusals)
        return Review(findings=tuple(findings))

    def sent_back(self, answer: Remarks) -> list[Feedback]:
        return [
            Feedback(sender=self._reviewer.name, role=each.role, message=_said(each, placed=True))
            for each in answer.findings
            if each.role and each.severity != "note"
        ]


def _said(remark: Remark, *, placed: bool = False) -> str:
    said = f"{remark.task}: {remark.message}" if remark.task else remark.message
    if placed and remark.path:
        said += f" ({remark.path}{f':{remark.line}' if remark.line else ''})"
    return f"{said} The paper says: “{remark.quote}”" if placed and remark.quote else said
