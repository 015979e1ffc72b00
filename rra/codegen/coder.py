"""Coder: the files of one round."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import Field, ValidationError

from rra.agents.tools import Tool, ToolError
from rra.base.record import InnerPath, Text
from rra.base.units import listed
from rra.codegen.architect import package_faults
from rra.codegen.files import stored
from rra.codegen.step import CONSULTING, Choice, WritingAgent
from rra.codegen.tools import writing_tools
from rra.pipeline.stage_agents.base import A, Answer, refuse
from rra.pipeline.tools import Workbench
from rra.records.implementation import Problem, Writing
from rra.records.plan import Overrides


class Written(Answer):
    notes: dict[InnerPath, Text] = Field(
        default={}, description="By path: what a later round must know, such as shapes and units."
    )
    choices: tuple[Choice, ...] = Field(
        default=(), description="Each thing that you decided, and the paper leaves open."
    )
    packages: tuple[Text, ...] | None = Field(
        default=None, description="The whole list of packages, only if it must change."
    )


class EditingAgent(WritingAgent[A]):
    """A role that changes the written code."""

    tools = (*CONSULTING, "undo", "record_edits", "run", "read_output")

    @abstractmethod
    def refusal(self, path: str) -> str | None:
        """Why this turn may not change that file."""

    def own_tools(self, bench: Workbench) -> Iterator[Tool[Any]]:
        return writing_tools(bench, self.refusal)

    def with_edits(self, answer: Written, bench: Workbench) -> Writing:
        state, design, code = self.state, self.state.design, bench.staged()
        refusals = [why for path in code.altered if (why := self.refusal(path))]
        refusals += [f"notes: there is no file {p}." for p in answer.notes if p not in code.tree]
        if answer.packages is not None:
            try:
                environment = Overrides.model_validate(
                    design.environment.model_dump() | {"packages": answer.packages}
                )
            except ValidationError as error:
                raise ToolError(f"- packages: {error.errors()[0]['msg']}") from None
            refusals += package_faults(environment)
            design = design.model_copy(update={"environment": environment})
        refuse(refusals)
        contents = {path: text for path, text in code.altered.items() if text is not None}
        return state.altered(
            blueprint=design,
            files=state.files | stored(self.ctx.layout, contents),
            notes=state.notes | answer.notes,
            choices=self.with_choices(answer.choices),
        )


class CoderAgent(EditingAgent[Written]):
    role = "coder"
    answer_type = Written
    work = "A round has been planned."

    def focus(self) -> Sequence[str]:
        return self.state.rounds[-1].subplan.paths

    def refusal(self, path: str) -> str | None:
        said = f"{path} is not a file of this round, which has {listed([*self.focus()])}."
        return None if path in self.focus() else f"{said} Say in your summary what it needs."

    def proposal(self, answer: Written, bench: Workbench) -> Writing:
        state = self.with_edits(answer, bench)
        changed = [path for path, sha in state.files.items() if self.state.files.get(path) != sha]
        if not changed and state.design == self.state.design:
            refuse(["Nothing was written. Use write_file or edit, or else give up."])
        errors = [Problem(kind="tool", message=each) for each in bench.state.errors]
        return _written(state, changed, errors)

    def after_giving_up(self, why: str) -> Writing:
        return _written(self.state, [], [Problem(kind="unwritten", message=f"The Coder: {why}")])


def _written(state: Writing, changed: list[str], problems: list[Problem]) -> Writing:
    update = {"status": "written", "changed": tuple(changed), "problems": tuple(problems)}
    return state.altered(rounds=(*state.rounds[:-1], state.rounds[-1].model_copy(update=update)))
