"""A role's brief, rendered from the record alone, so that each turn starts in a fresh context."""

from collections.abc import Sequence
from typing import Any

from rra.agents.code_tools import listing
from rra.agents.paper_tools import title_of, whole_parts
from rra.agents.tools import trimmed
from rra.artifact.rendering import render
from rra.pipeline.review_feedback import Feedback
from rra.pipeline.tasks.part import Part
from rra.pipeline.tools import Workbench

_MOST_FILES = 40


def charter(tries: int) -> str:
    return render("briefs/charter.md.j2", tries=tries).decode().strip()


def brief_for(part: Part[Any, Any], bench: Workbench, returned: Sequence[Feedback]) -> str:
    study, paper = part.study, part.study.paper
    text = render(
        f"briefs/{part.name}.md.j2",
        study=study,
        work=part.open_work(),
        returned=returned,
        paper=paper,
        sections=[title_of(each) for each in paper.sections] if paper else [],
        parts=whole_parts(paper) if paper else 0,
        files=listing(sorted(part.code().tree), _MOST_FILES),
        shown=bench.shown,
        trimmed=trimmed,
        **part.facts(),
    )
    return study.engine.scrub(text.decode()).strip()
