"""A plan's claims and figures as a report shows them: each figure beside the paper's own."""

import base64
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from pydantic import TypeAdapter

from rra.auditor.stored_build import StoredBuild
from rra.base.errors import RraError
from rra.base.layout import PAPER_FIGURES
from rra.publish.report.figures import address_of, as_address
from rra.records.conclusions import FigureResult
from rra.records.paper import Paper
from rra.records.plan import Figure

_MOST_PANELS = 12
_MOST_BYTES = 24 * 2**20  # of all that are shown


@dataclass(frozen=True)
class FigureView:
    planned: Figure
    result: FigureResult
    ours: list[tuple[str, str | None, str | None]]  # a path, and its data: URL or why it has none
    papers: list[str]  # data: URLs


def figure_views(stored: StoredBuild, paper: Paper | None) -> list[FigureView]:
    planned, stated = {f.id: f for f in stored.plan.figure}, stored.results
    results = [each for each in stated.figures if each.id in planned] if stated else []
    numbers = {number for each in results if (number := planned[each.id].number)}
    papers = (_kept(stored) or _in_code(stored, paper, numbers)) if numbers else {}
    views, room = [], _MOST_BYTES
    for result in results:
        ours, run = [], stored.runs.get(result.run or "")
        for path in list(result.files)[:_MOST_PANELS]:
            name = path.removeprefix(f"{run.folder}/") if run else path
            address, why_not = (
                address_of(stored, run, name)
                if run and name in run.outputs and room > 0
                else (None, "the page is full" if room <= 0 else "the record lacks it")
            )
            ours.append((path.partition("/files/")[2], address, why_not))
            room -= len(address or "")
        shown = papers.get(planned[result.id].number or "", []) if room > 0 else []
        room -= sum(map(len, shown))
        views.append(FigureView(planned[result.id], result, ours, shown))
    return views


def _kept(stored: StoredBuild) -> dict[str, list[str]]:
    """Decoded and written again, like any picture from the folder."""
    from rra.paper.pictures import NoPicture, from_file

    with suppress(ValueError, NoPicture):
        kept = TypeAdapter(dict[str, list[str]]).validate_json(stored.read(PAPER_FIGURES) or b"")
        return {
            number: [as_address(from_file(base64.b64decode(each))) for each in pictures]
            for number, pictures in kept.items()
        }
    return {}


def _in_code(
    stored: StoredBuild, paper: Paper | None, numbers: Iterable[str]
) -> dict[str, list[str]]:
    from rra.paper.discovery import papers_in
    from rra.paper.figures import pictures_of

    top = stored.code.raw
    for path in papers_in(top, stored.code.tree):
        if paper and paper.name in (path, path.rpartition("/")[2]):
            with suppress(RraError):
                found = pictures_of(path, paper, set(numbers), top)
                return {number: [*map(as_address, each)] for number, each in found.items()}
    return {}
