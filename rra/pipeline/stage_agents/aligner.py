"""The Aligner for an agent: the paper's requirements first, then the code against each."""

from typing import Any, Literal

from pydantic import Field

from rra.agents.citations import misquoted, misread, place_of
from rra.base.record import InnerPath, Name, Record, Text
from rra.codebase.revision import Revision
from rra.pipeline.stage_agents.base import READING, Answer, StageAgent, refuse
from rra.pipeline.stage_results import Planned
from rra.pipeline.stages.aligner import Aligner, Conflicts
from rra.pipeline.tools import Workbench
from rra.records.results import Finding

Category = Literal[
    "hyperparameters",
    "objective",
    "data",
    "architecture",
    "evaluation procedure",
    "training procedure",
    "metric",
    "baseline implementation",
    "divergent choices",
    "scale or hardware",
]


class Difference(Record):
    id: Name = Field(description="A short name, such as loss-sign.")
    kind: Literal["contradiction", "missing-implementation", "paper-silent"]
    category: Category
    message: Text = Field(description="What the paper says, what the code does, and the effect.")
    quote: str | None = Field(default=None, description="The paper's words. Not if it is silent.")
    path: InnerPath = Field(description="For missing code: the file where it would belong.")
    line: int | None = Field(default=None, ge=1)
    code: str | None = Field(default=None, description="Text of that line. Not for missing code.")


class Differences(Answer):
    findings: tuple[Difference, ...] = Field(description="All that stand, earlier ones included.")


class AlignerAgent(StageAgent[Planned, Conflicts, Differences]):
    role = "aligner"
    stage_type = Aligner
    answer_type = Differences
    has_runs_in_its_gate = False
    tools = (*READING, "read_reference")

    def open_work(self) -> list[str]:
        paper = self.given.paper
        said = "Rules compare settings only. Formulas, procedures and data have not been compared."
        return [said] if paper and paper.states_settings and self.given.printed else []

    def code(self) -> Revision:
        return self.given.raw_code()

    def facts(self) -> dict[str, Any]:
        found = self.given.findings
        return {"ruled": found.get("aligner-rules", []), "earlier": self.given.conflicts}

    def proposal(self, answer: Differences, bench: Workbench) -> Conflicts:
        paper, refusals, findings = self.given.paper, [], {}
        for each in answer.findings:
            is_silent = each.kind == "paper-silent"
            place = place_of(paper, each.quote) if paper and each.quote else None
            if not place and (each.quote or not is_silent):
                refusals.append(f"{each.id}: {misquoted(each.quote or '')}")
            needs_line = each.kind != "missing-implementation"
            if fault := misread(self.code(), each.path, each.line, each.code, required=needs_line):
                refusals.append(f"{each.id}: {fault}")
            if each.id in findings:
                refusals.append(f"{each.id}: the id is used twice.")
            findings[each.id] = Finding(
                code=each.kind,
                severity="note" if is_silent else "warning",
                paper_place=str(place) if place else None,
                **each.model_dump(include={"message", "quote", "path", "line", "category"}),
            )
        refuse(refusals)
        return Conflicts(findings=findings)
