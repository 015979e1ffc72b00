"""The Reproducer for an agent: repairs that let the frozen plan run. It is shown no value."""

from typing import Any, Literal

from pydantic import Field

from rra.base.record import Record, Text
from rra.codebase.revision import Revision
from rra.measure.outcome import RESOURCE_CODES
from rra.pipeline.review_feedback import Feedback
from rra.pipeline.stages.reproducer import Repairs, Reproducer
from rra.pipeline.tasks.part import EDITING, READING, Answer, Part, refuse
from rra.pipeline.tools import Workbench
from rra.pipeline.tools.outputs import excerpt
from rra.records.planchecks import suggestion


class Unrepaired(Record):
    experiment: Text
    reason: Text = Field(description="What is missing or wrong, and what would mend it.")
    refer_to: Literal["planner", "builder"] | None = Field(
        default=None, description="planner for a wrong command; builder for a package or version."
    )


class Repaired(Answer):
    unrepaired: tuple[Unrepaired, ...] = Field(
        default=(), description="Each experiment that is to stay failing."
    )


class ReproducerPart(Part[Repairs, Repaired]):
    name = "reproducer"
    answer = Repaired
    tools = (*READING, *EDITING, "run", "read_output")

    def __init__(self, role: Reproducer) -> None:
        super().__init__(role)
        self.repairing = self._reproducer = role
        self._repairs, self._code = role.repairs, role.repaired()

    def open_work(self) -> list[str]:
        """No edit gives a machine more time or memory, and some code is rightly deterministic."""
        study, work = self.study, []
        for name, why in self._reproducer.failures().items():
            fault = study.scored[name].fault
            tasks = study.plan.tasks_of(study.plan.experiments[name])
            varies = any(t.id in study.printed and study.printed[t.id].spread for t in tasks)
            if fault.code not in RESOURCE_CODES if fault else varies:
                work.append(f"{name}: {why.partition(' — ')[0]}")
        return work

    def basis(self) -> object:
        return self.study.environment and self.study.environment.sha256

    def code(self) -> Revision:
        return self._code

    def facts(self) -> dict[str, Any]:
        return {"logs": self._logs(), "failing": list(self._reproducer.failures())}

    def _logs(self) -> list[tuple[str, str, str]]:
        """The end of the log of each experiment's failed run, with that run's id."""
        root = self.study.layout.root
        return [
            (name, fault.log.split("/")[2], excerpt(root / fault.log, 0, 25))
            for name, series in self.study.scored.items()
            if (fault := series.fault) and fault.log and series.runs
        ][:6]

    def proposal(self, answer: Repaired, bench: Workbench) -> Repairs:
        known = self.study.plan.experiments
        refuse(
            [
                f"There is no experiment {each.experiment!r}; {suggestion(each.experiment, known)}"
                for each in answer.unrepaired
                if each.experiment not in known
            ]
        )
        beyond = self._reproducer.failures().keys() - {
            w.partition(":")[0] for w in self.open_work()
        }
        left = dict.fromkeys(beyond, "") | {e.experiment: e.reason for e in answer.unrepaired}
        edits = (*self._repairs.edits, *bench.state.edits)
        return Repairs(edits=edits, commands=self._repairs.commands, unrepaired=left)

    def explained(self, refusals: list[str]) -> list[str]:
        logs = [f"The end of the log of run {run}:\n{text}" for _, run, text in self._logs()]
        return [*refusals, *logs, "Repair each, or list it under unrepaired with the reason."]

    def returned(self, answer: Repaired) -> list[Feedback]:
        return [
            Feedback(
                sender=self.name, role=each.refer_to, message=f"{each.experiment}: {each.reason}"
            )
            for each in answer.unrepaired
            if each.refer_to and each.experiment in self._reproducer.failures()
        ]
