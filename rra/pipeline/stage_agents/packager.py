"""The Packager for an agent: another run for verify.sh, when the rules' choice fails."""

from pydantic import Field

from rra.agents.tools import ToolError
from rra.base.record import Text
from rra.pipeline.stage_agents.base import READING, Answer, StageAgent
from rra.pipeline.stage_results import Packaged
from rra.pipeline.stages.packager import Packager, verification_by
from rra.pipeline.tools import Workbench
from rra.records.manifest import Verification


class Check(Answer):
    experiment: Text = Field(description="The one that verify.sh is to run.")
    smoke: bool = Field(default=False, description="Run its smoke command.")


class PackagerAgent(StageAgent[Packaged, Verification, Check]):
    role = "packager"
    stage_type = Packager
    answer_type = Check
    tools = (*READING, "read_output", "read_guide")
    is_blind = False

    def open_work(self) -> list[str]:
        found = self.given.findings
        faults = [*found.get(self.role, ()), *found.get("validation", ())]
        return [
            f"{each.place}: {each.message}".lstrip(": ")
            for each in faults
            if each.severity == "error"
        ]

    def proposal(self, answer: Check, bench: Workbench) -> Verification:
        every = self.given.smoke if answer.smoke else self.given.scored
        series = every.get(answer.experiment)
        if not series or series.fault:
            done = ", ".join(name for name, each in every.items() if not each.fault) or "none"
            raise ToolError(
                f"Choose one whose {'smoke run' if answer.smoke else 'runs'} completed: {done}."
            )
        return verification_by(self.given, series, smoke=answer.smoke)
