"""Reporter: answers in words, for a benchmark that asks for them. Rules have none."""

from collections.abc import Iterator

from rra.base.files import to_json, write_file
from rra.base.record import Record
from rra.pipeline.stage import Role
from rra.records.ledger import Maker

ANSWERS = "answers.json"


class Answers(Record):
    answers: dict[str, str | list[str]] = {}  # by question


class Reporter(Role[Answers]):
    name = "reporter"
    stage = "Answering the questions"
    output = Answers

    def inputs(self) -> object:
        return [run.hash for series in self.study.scored.values() for run in series.completed]

    def by_rules(self) -> Iterator[Answers]:
        yield Answers()

    def gate(self, proposal: Answers, maker: Maker) -> list[str]:
        write_file(self.study.layout.record / ANSWERS, to_json(proposal.answers))
        return []
