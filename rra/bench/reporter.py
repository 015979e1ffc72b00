"""Reporter: answers in words, for a benchmark that asks for them. Rules have none."""

from collections.abc import Iterator

from rra.base.files import to_json, write_file
from rra.base.record import Record
from rra.pipeline.stage import Outcome, Stage
from rra.pipeline.stage_results import Measured
from rra.records.ledger import Maker

ANSWERS = "answers.json"


class Answers(Record):
    answers: dict[str, str | list[str]] = {}  # by question


class Reporter(Stage[Measured, Answers, Measured]):
    name = "reporter"
    title = "Answering the questions"
    proposal_type = Answers

    def key(self) -> object:
        return [run.hash for series in self.given.scored.values() for run in series.completed]

    def propose(self, refused: object) -> Iterator[Answers]:
        yield Answers()

    def apply(self, proposal: Answers, maker: Maker, refused: object) -> Outcome[Measured]:
        write_file(self.ctx.layout.record / ANSWERS, to_json(proposal.answers))
        return Outcome(self.given)
