"""The Reviewer for an agent: located findings, which go back to the role that can fix them."""

from typing import Any, Literal

from pydantic import Field

from rra.agents.citations import misquoted, misread, place_of
from rra.base.record import InnerPath, Record, Text
from rra.pipeline.review_feedback import Feedback, ReviewFeedback
from rra.pipeline.stage_agents.base import READING, Answer, StageAgent, refuse
from rra.pipeline.stage_cache import StageCache
from rra.pipeline.stage_results import Measured, Packaged, Planned
from rra.pipeline.stages.reviewer import Review, Reviewer
from rra.pipeline.tools import Workbench
from rra.pipeline.tools.outputs import telling_runs
from rra.records import plantext
from rra.records.expansion.compact import compact
from rra.records.results import Finding, Severity

Responsible = Literal["intake", "aligner", "planner", "builder", "reproducer", "distiller"]

# Once a value has been seen, nothing goes back to choose the tasks again.
_CAN_FIX: dict[str, tuple[Responsible, ...]] = {
    "plan": ("intake", "aligner", "planner"),
    "execution": ("planner", "builder", "reproducer"),
    "handoff": ("distiller",),
}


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


class ReviewerAgent(StageAgent[Planned, Review, Remarks]):
    role = "reviewer"
    stage_type = Reviewer
    answer_type = Remarks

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
        return [f"The {self._at} has not been reviewed by anyone who did not make it."]

    def basis(self) -> object:
        return self.feedback.answered(self._reviewer.name)

    def facts(self) -> dict[str, Any]:
        given = self.given
        tables = compact(given.plan, given.written_text, given.paper)
        tables.pop("file", None)
        others = [
            f
            for name, found in given.findings.items()
            if name != self._reviewer.name
            for f in found
        ]
        tasks = given.tasks if isinstance(given, Measured) else ()
        return {
            "tasks": given.audited if isinstance(given, Packaged) else tasks,
            "checkpoint": self._at,
            "toml": plantext.document(tables),
            "runs": telling_runs(self.ctx),
            "ruled": list(dict.fromkeys([*self._reviewer.by_rules, *others])),
            "answered": self.feedback.answered(self._reviewer.name),
            "can_fix": _CAN_FIX[self._at],
            "rounds_left": self.feedback.rounds_left(self._reviewer.name),
        }

    def proposal(self, answer: Remarks, bench: Workbench) -> Review:
        given, refusals, findings = self.given, [], []
        ids = {*given.plan.experiments, *(task.id for task in given.plan.task)}
        for number, each in enumerate(answer.findings, 1):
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
