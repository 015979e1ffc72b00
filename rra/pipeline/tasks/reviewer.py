"""The Reviewer for an agent: located findings, which go back to the role that can mend them."""

from typing import Any, Literal

from pydantic import Field

from rra.agents.citations import misquoted, misread, place_of
from rra.base.record import InnerPath, Record, Text
from rra.pipeline.review_feedback import Feedback, ReviewFeedback
from rra.pipeline.stages.reviewer import Review, Reviewer
from rra.pipeline.tasks.part import READING, Answer, Part, refuse
from rra.pipeline.tools import Workbench
from rra.pipeline.tools.outputs import telling_runs
from rra.records import plantext
from rra.records.results import Finding, Severity

Responsible = Literal["intake", "aligner", "planner", "builder", "reproducer", "distiller"]

# Once a value has been seen, nothing goes back to choose the tasks again.
_MENDS: dict[str, tuple[Responsible, ...]] = {
    "plan": ("intake", "aligner", "planner"),
    "execution": ("planner", "builder", "reproducer"),
    "handoff": ("distiller",),
}


class Remark(Record):
    severity: Severity = Field(
        description="error: a number would mislead. warning: it may. note: worth knowing."
    )
    message: Text = Field(description="What is wrong, the evidence, and what would mend it.")
    role: Responsible | None = Field(description="Who can mend it. null: only tell the reader.")
    task: str | None = Field(
        default=None, description="A task or an experiment. Give this, a path or a quote."
    )
    path: InnerPath | None = None
    line: int | None = Field(default=None, ge=1)
    code: str | None = Field(default=None, description="With line: the text of that line.")
    quote: str | None = Field(default=None, description="The paper's words that it rests on.")


class Remarks(Answer):
    findings: tuple[Remark, ...] = Field(description="All that stand now. None is a good answer.")


class ReviewerPart(Part[Review, Remarks]):
    name = "reviewer"
    answer = Remarks

    def __init__(self, role: Reviewer, returns: ReviewFeedback) -> None:
        super().__init__(role)
        self._reviewer, self._returns, self._at = role, returns, role.checkpoint
        self.is_blind = self._at == "plan"
        self.tools = (
            *READING,
            "read_output",
            "try_extract",
            *["read_guide"] * (self._at == "handoff"),
        )

    def open_work(self) -> list[str]:
        return [f"The {self._at} has not been reviewed by anyone who did not make it."]

    def basis(self) -> object:
        return self._returns.answered(self.role.name)

    def facts(self) -> dict[str, Any]:
        study = self.study
        tables = study.plan.model_dump(mode="json", exclude_defaults=True, exclude={"file"})
        others = [
            f for name, found in study.findings.items() if name != self.role.name for f in found
        ]
        return {
            "checkpoint": self._at,
            "toml": plantext.document(tables),
            "runs": telling_runs(study),
            "ruled": list(dict.fromkeys([*self._reviewer.found, *others])),
            "answered": self._returns.answered(self.role.name),
            "mends": _MENDS[self._at],
            "rounds_left": self._returns.rounds_left(self.role.name),
        }

    def proposal(self, answer: Remarks, bench: Workbench) -> Review:
        study, refusals, findings = self.study, [], []
        ids = {*study.plan.experiments, *(task.id for task in study.plan.task)}
        for number, each in enumerate(answer.findings, 1):
            faults = []
            place = place_of(study.paper, each.quote) if study.paper and each.quote else None
            if each.quote and not place:
                faults.append(misquoted(each.quote))
            if each.path:
                required = bool(each.line)
                faults += filter(
                    None, [misread(study.code, each.path, each.line, each.code, required=required)]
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
            if each.role and each.role not in _MENDS[self._at]:
                faults.append(f"from here it can go to {', '.join(_MENDS[self._at])}, or to null.")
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

    def returned(self, answer: Remarks) -> list[Feedback]:
        return [
            Feedback(sender=self.role.name, role=each.role, message=_said(each, placed=True))
            for each in answer.findings
            if each.role and each.severity != "note"
        ]


def _said(remark: Remark, *, placed: bool = False) -> str:
    said = f"{remark.task}: {remark.message}" if remark.task else remark.message
    if placed and remark.path:
        said += f" ({remark.path}{f':{remark.line}' if remark.line else ''})"
    return f"{said} The paper says: “{remark.quote}”" if placed and remark.quote else said
