"""Librarian: what each cited work has to offer to this implementation."""

from pydantic import Field

from rra.base.record import Record, Text
from rra.base.units import listed
from rra.codegen.step import WritingAgent
from rra.pipeline.stage_agents.base import Answer, refuse
from rra.pipeline.tools import Workbench
from rra.records.implementation import Writing
from rra.records.lineage import Lineage


class Digest(Record):
    key: Text
    summary: Text = Field(description="Its method, and the practices that our paper takes over.")
    files: tuple[Text, ...] = Field(default=(), description="Those of its files that matter here.")


class Digests(Answer):
    works: tuple[Digest, ...]


class LibrarianAgent(WritingAgent[Digests]):
    role = "librarian"
    answer_type = Digests
    tools = ("read_paper", "search_paper", "read_reference")
    work = "Rules have fetched cited works, and cannot tell what in them bears on this paper."

    def proposal(self, answer: Digests, bench: Workbench) -> Writing:
        lineage = self.given.lineage or Lineage()
        works, refusals = {each.key: each for each in lineage.works}, []
        for each in answer.works:
            if each.key not in works:
                refusals.append(f"There is no work {each.key!r}, only {listed([*works], 10)}.")
            elif odd := [path for path in each.files if path not in works[each.key].files]:
                refusals.append(f"{each.key}: it has no file {odd[0]!r}.")
            else:
                said = {"summary": each.summary, "files": each.files or works[each.key].files}
                works[each.key] = works[each.key].model_copy(update=said)
        refuse(refusals)
        return self.state.altered(lineage=lineage.model_copy(update={"works": (*works.values(),)}))

    def after_giving_up(self, why: str) -> Writing:
        """The abstracts stand."""
        return self.state.altered(lineage=self.given.lineage)
