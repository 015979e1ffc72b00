"""Reader: three summaries of the paper, and its algorithms, equations, settings and gaps."""

from typing import Any

from pydantic import Field

from rra.agents.citations import misquoted, place_of
from rra.agents.paper_tools import segments
from rra.base.record import Text
from rra.codegen.step import WritingAgent
from rra.pipeline.review_feedback import ReviewFeedback
from rra.pipeline.stage_agents.base import Answer, refuse
from rra.pipeline.stage_cache import StageCache
from rra.pipeline.stage_results import Planned
from rra.pipeline.tools import Workbench
from rra.records.implementation import Writing
from rra.records.reading import Reading
from rra.references import rank

_LISTS = {"algorithms": "name", "equations": "name", "settings": "name", "assumptions": "id"}
_MOST_RANKED = 15


class Read(Reading, Answer):
    cited: tuple[Text, ...] = Field(
        default=(), description="Keys of references, to put them first. Default: the rules' order."
    )


class ReaderAgent(WritingAgent[Read]):
    role = "reader"
    answer_type = Read
    tools = ("read_paper", "search_paper", "view_figure")
    work = "The paper has no code, and those who will write it start from your summaries."

    def __init__(
        self, cache: StageCache[Writing, Any], given: Planned, feedback: ReviewFeedback
    ) -> None:
        super().__init__(cache, given, feedback)
        assert self.given.paper, "only a paper is implemented"
        self._paper = self.given.paper
        self._segments = segments(self._paper, self.state.segment) or [""]
        self._index = min(self.state.turns.get(self.role, 0), len(self._segments) - 1)
        self._is_last = self._index == len(self._segments) - 1

    def facts(self) -> dict[str, Any]:
        is_ranking = self._is_last and self.ctx.options.lineage
        return super().facts() | {
            "text": self._segments[self._index],
            "number": self._index + 1,
            "count": len(self._segments),
            "ranked": rank(self._paper)[:_MOST_RANKED] if is_ranking else [],
        }

    def proposal(self, answer: Read, bench: Workbench) -> Writing:
        keys = {each.key for each in self._paper.references}
        unsaid = (each for each in answer.settings if not place_of(self._paper, each.quote))
        refuse(
            [
                *(f"setting {each.name!r}: {misquoted(each.quote)}" for each in unsaid),
                *(
                    f"cited: the paper has no reference {k!r}."
                    for k in answer.cited
                    if k not in keys
                ),
            ]
        )
        reading = answer.model_dump(include=set(Reading.model_fields))
        earlier = self.state.reading.model_dump() if self.state.reading else {}
        for name, key in _LISTS.items():
            new = {each[key] for each in reading[name]}
            kept = [each for each in earlier.get(name, ()) if each[key] not in new]
            reading[name] = [*kept, *reading[name]]
        return self.state.altered(
            reading=Reading(**reading), is_read=self._is_last, cited=answer.cited
        )
