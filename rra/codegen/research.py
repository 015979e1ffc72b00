"""Research: the method's code against the summary and the paper. It edits nothing."""

from typing import Literal

from pydantic import Field

from rra.agents.citations import misquoted, misread, place_of
from rra.base.files import digest
from rra.codegen.files import files_for
from rra.codegen.step import CONSULTING, Choice, WritingAgent
from rra.pipeline.stage_agents.base import Answer, refuse
from rra.pipeline.tools import Workbench
from rra.records.implementation import Comparison, Objection, Writing


class Compared(Answer):
    verdict: Literal["submit", "update"] = Field(
        description="submit: the code is the paper's method. update: it must change first."
    )
    objections: tuple[Objection, ...] = Field(default=(), description="For update.")
    choices: tuple[Choice, ...] = Field(
        default=(), description="What the code decides, the paper leaves open, and nobody noted."
    )


def method_basis(state: Writing) -> str:
    return digest(files_for(state, "method"))


class ResearchAgent(WritingAgent[Compared]):
    role = "research"
    answer_type = Compared
    tools = (*CONSULTING, "read_output")
    work = "The method is written, and nobody who did not write it has held it against the paper."

    def proposal(self, answer: Compared, bench: Workbench) -> Writing:
        paper, refusals = self.given.paper, []
        if (answer.verdict == "update") != bool(answer.objections):
            refusals.append("update needs an objection, and submit has none.")
        for number, each in enumerate(answer.objections, 1):
            faults = [
                misread(self.code(), each.path, each.line, each.code, required=bool(each.line))
            ]
            if each.quote and not (paper and place_of(paper, each.quote)):
                faults.append(misquoted(each.quote))
            refusals += [f"Objection {number}: {fault}" for fault in faults if fault]
        refuse(refusals)
        basis = method_basis(self.state)
        new = Comparison(basis=basis, verdict=answer.verdict, objections=answer.objections)
        return self.state.altered(
            comparisons=(*self.state.comparisons, new), choices=self.with_choices(answer.choices)
        )

    def after_giving_up(self, why: str) -> Writing:
        new = Comparison(basis=method_basis(self.state), verdict=None)
        return self.state.altered(comparisons=(*self.state.comparisons, new))
