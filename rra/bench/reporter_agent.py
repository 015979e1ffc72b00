"""The Reporter for an agent: each answer stands in a line that a scored run printed or wrote."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic import Field

from rra.base.record import Record, Text
from rra.bench.reporter import Answers, Reporter
from rra.extract import NoValue
from rra.extract.lines import read_lines
from rra.pipeline.stage_agents.base import READING, Answer, StageAgent, refuse
from rra.pipeline.stage_results import Measured
from rra.pipeline.tools import Workbench
from rra.records.ledger import RunEntry


class Cited(Record):
    question: int = Field(ge=1, description="Its number in the brief.")
    answer: Text | list[Text] = Field(description="Words of the cited lines, or a list of such.")
    run: Text
    file: Text = Field(default="stdout.log", description="Or files/PATH.")
    lines: tuple[int, ...] = Field(min_length=1, max_length=20, description="Their numbers.")


class Report(Answer):
    answers: tuple[Cited, ...] = Field(description="Leave out a question that no output answers.")


class ReporterAgent(StageAgent[Measured, Answers, Report]):
    role = "reporter"
    stage_type = Reporter
    answer_type = Report
    tools = (*READING, "read_output")
    is_blind = False

    @property
    def _runs(self) -> dict[str, RunEntry]:
        return {run.id: run for series in self.given.scored.values() for run in series.completed}

    def open_work(self) -> list[str]:
        return (
            ["Some questions want words, not a number."]
            if self.given.questions and self._runs
            else []
        )

    def facts(self) -> dict[str, Any]:
        return {"questions": self.given.questions, "runs": list(self._runs.values())}

    def proposal(self, answer: Report, bench: Workbench) -> Answers:
        refuse([f"Question {a.question}: {why}" for a in answer.answers for why in self._faults(a)])
        return Answers(
            answers={self.given.questions[a.question - 1]: a.answer for a in answer.answers}
        )

    def _faults(self, cited: Cited) -> Iterator[str]:
        run = self._runs.get(cited.run)
        if cited.question > len(self.given.questions):
            yield "there is no such question."
        elif not run or cited.file not in run.outputs:
            yield "cite one of the brief's runs, and a file that it has."
        else:
            text, path = "", self.ctx.layout.root / run.folder / cited.file
            with suppress(NoValue):
                lines = read_lines(path, is_stream=path.suffix == ".log")
                text = "\n".join(line for number, line in lines if number in cited.lines)
            for each in [cited.answer] if isinstance(cited.answer, str) else cited.answer:
                if each.casefold() not in text.casefold():
                    yield f"the cited lines do not have {each!r}."
