"""The Reproducer for an agent: repairs that let the frozen plan run. It is shown no value."""

from typing import Any, Literal

from pydantic import Field

from rra.base.record import Record, Text
from rra.base.units import listed
from rra.codebase.revision import Revision
from rra.measure.outcome import RESOURCE_CODES
from rra.pipeline.review_feedback import Feedback
from rra.pipeline.stage import Outcome
from rra.pipeline.stage_agents.base import EDITING, READING, Answer, StageAgent, refuse
from rra.pipeline.stage_results import Measured
from rra.pipeline.stages.reproducer import Reproducer, failures, repaired
from rra.pipeline.tools import Workbench
from rra.pipeline.tools.outputs import excerpt
from rra.records.edits import Repairs
from rra.records.planchecks import suggestion


class Unrepaired(Record):
    experiment: Text
    reason: Text = Field(description="What is missing or wrong, and what would fix it.")
    refer_to: Literal["planner", "builder"] | None = Field(
        default=None, description="planner for a wrong command; builder for a package or version."
    )


class Repaired(Answer):
    unrepaired: tuple[Unrepaired, ...] = Field(
        default=(), description="Each experiment that is to stay failing."
    )


class ReproducerAgent(StageAgent[Measured, Repairs, Repaired]):
    role = "reproducer"
    stage_type = Reproducer
    answer_type = Repaired
    tools = (*READING, *EDITING, "run", "read_output")

    def open_work(self) -> list[str]:
        alike = self.given.alike
        failed = [name for name in self._repairable() if self.given.scored[name].fault]
        same = [f"{n}: {why}" for n, why in self._repairable().items() if n in alike - {*failed}]
        return [*([f"To be repaired: {listed(failed, 30)}."] if failed else []), *same]

    def _repairable(self) -> dict[str, str]:
        """No edit gives a machine more time or memory, and some code is rightly deterministic."""
        given, found = self.given, {}
        for name, why in failures(self.ctx, given).items():
            fault = given.scored[name].fault
            tasks = given.plan.tasks_of(given.plan.experiments[name])
            varies = any(t.id in given.printed and given.printed[t.id].spread for t in tasks)
            if fault.code not in RESOURCE_CODES if fault else varies:
                found[name] = why
        return found

    def basis(self) -> object:
        return self.given.environment and self.given.environment.sha256

    def code(self) -> Revision:
        return repaired(self.given, self.given.repairs.edits)

    def facts(self) -> dict[str, Any]:
        return {"logs": self._logs(self.given), "failing": list(failures(self.ctx, self.given))}

    def _logs(self, measured: Measured) -> list[tuple[str, str, str]]:
        """The end of the log of each experiment's failed run, with that run's id."""
        root = self.ctx.layout.root
        return [
            (name, fault.log.split("/")[2], excerpt(root / fault.log, 0, 25))
            for name, series in measured.scored.items()
            if (fault := series.fault) and fault.log and series.runs
        ][:6]

    def proposal(self, answer: Repaired, bench: Workbench) -> Repairs:
        known = self.given.plan.experiments
        refuse(
            [
                f"There is no experiment {each.experiment!r}; {suggestion(each.experiment, known)}"
                for each in answer.unrepaired
                if each.experiment not in known
            ]
        )
        beyond = failures(self.ctx, self.given).keys() - self._repairable().keys()
        left = dict.fromkeys(beyond, "") | {e.experiment: e.reason for e in answer.unrepaired}
        earlier = self.given.repairs
        edits = (*earlier.edits, *bench.state.edits)
        return Repairs(edits=edits, commands=earlier.commands, unrepaired=left)

    def details(self, refused: Outcome[Measured]) -> list[str]:
        logs = self._logs(refused.result or self.given)
        said = [f"The end of the log of run {run}:\n{text}" for _, run, text in logs]
        return [*said, "Repair each, or list it under unrepaired with the reason."]

    def sent_back(self, answer: Repaired) -> list[Feedback]:
        return [
            Feedback(
                sender=self.role, role=each.refer_to, message=f"{each.experiment}: {each.reason}"
            )
            for each in answer.unrepaired
            if each.refer_to and each.experiment in failures(self.ctx, self.cache.result)
        ]
