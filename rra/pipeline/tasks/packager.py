"""The Packager for an agent: another run for verify.sh, when the rules' choice fails."""

from pydantic import Field

from rra.agents.tools import ToolError
from rra.base.record import Text
from rra.pipeline.stages.packager import Packager
from rra.pipeline.tasks.part import READING, Answer, Part
from rra.pipeline.tools import Workbench
from rra.records.manifest import Verification


class Check(Answer):
    experiment: Text = Field(description="The one that verify.sh is to run.")
    smoke: bool = Field(default=False, description="Run its smoke command.")


class PackagerPart(Part[Verification, Check]):
    name = "packager"
    answer = Check
    tools = (*READING, "read_output", "read_guide")
    is_blind = False

    def __init__(self, role: Packager) -> None:
        super().__init__(role)
        self._packager = role

    def open_work(self) -> list[str]:
        found = self.study.findings
        faults = [*found.get(self.name, ()), *found.get("validation", ())]
        return [
            f"{each.place}: {each.message}".lstrip(": ")
            for each in faults
            if each.severity == "error"
        ]

    def proposal(self, answer: Check, bench: Workbench) -> Verification:
        every = self.study.smoke if answer.smoke else self.study.scored
        series = every.get(answer.experiment)
        if not series or series.fault:
            done = ", ".join(name for name, each in every.items() if not each.fault) or "none"
            raise ToolError(
                f"Choose one whose {'smoke run' if answer.smoke else 'runs'} completed: {done}."
            )
        return self._packager.check_of(series, smoke=answer.smoke)
