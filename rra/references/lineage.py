"""Gather a paper's references once, and give the same answer ever after."""

from collections.abc import Iterator, Mapping, Sequence

from rra.base.files import digest
from rra.base.layout import Layout
from rra.base.progress import Progress
from rra.base.units import counted
from rra.records.lineage import Lineage
from rra.records.paper import Paper
from rra.references.entries import has_title, title_of
from rra.references.fetcher import Fetcher
from rra.references.local import keyed, read_local
from rra.references.ranking import Ranked, rank
from rra.references.shelf import Gathered, Lookup, Material, Shelf

_SPARE = 4  # references that may be tried beyond twice the number wanted


def gather(
    paper: Paper,
    layout: Layout,
    progress: Progress,
    *,
    count: int,
    order: Sequence[str] = (),
    local: Sequence[str] = (),
    materials: Sequence[Material] = (),
    retry: bool = False,
) -> Lineage:
    """The `local` references, then the `count` best that can be found, with `order` first.

    A second call gives the stored result, and reads nothing else. With `retry`, the local ones
    are read again, and what an outage left out is asked for again. Only a bad `local` raises.
    `materials` are the local ones, if the caller has just read them.
    """
    if count <= 0 and not local:
        return Lineage()
    shelf = Shelf(layout)
    text = [paper.title, paper.sections, paper.tables, paper.references]
    asked = digest([text, count, list(order), list(local)])[:16]
    saved = shelf.gathered(asked)
    earlier = {each.key: each for each in saved.outcomes} if saved else {}
    if saved and not (retry and (local or any(each.outage for each in earlier.values()))):
        return saved.lineage
    if not saved:
        progress.stage("Gathering the cited works")
    materials = list(keyed(materials or read_local(local), paper.references))
    for material in materials:
        shelf.keep(material)
    own = [each.work for each in materials]
    ranked = _ordered(paper, order) if count > 0 else []
    outcomes = tuple(_outcomes(ranked, count, {w.key for w in own}, earlier, shelf, progress))
    notes = [note for each in outcomes for note in each.notes]
    if count > 0 and not ranked:
        notes.append("No list of references could be read from the paper.")
    works = (*own, *(each.work for each in outcomes if each.work))
    lineage = Lineage(works=works, notes=tuple(notes))
    shelf.save(asked, Gathered(lineage=lineage, outcomes=outcomes))
    if not saved or lineage != saved.lineage:
        with_code = sum(bool(work.files) for work in works)
        progress.event(f"Lineage: {counted(len(works), 'cited work')}, {with_code} with code")
    return lineage


def _ordered(paper: Paper, order: Sequence[str]) -> list[Ranked]:
    """Without the paper itself, which may cite its own preprint."""
    ranked = {
        each.reference.key: each
        for each in rank(paper)
        if not has_title(each.reference, paper.title or "")
    }
    first = [ranked.pop(key) for key in order if key in ranked]
    chosen = (Ranked(each.reference, f"A model put it first. {each.why}") for each in first)
    return [*chosen, *ranked.values()]


def _outcomes(
    ranked: Sequence[Ranked],
    count: int,
    given: set[str],
    earlier: Mapping[str, Lookup],
    shelf: Shelf,
    progress: Progress,
) -> Iterator[Lookup]:
    """A work that an outage left out keeps its place, so that a lesser one does not take it."""
    fetcher, places, seen = Fetcher(shelf), count, set()
    for each in ranked[: 2 * count + _SPARE]:
        if places <= 0:
            return
        if each.reference.key in given:
            places -= 1
            continue
        outcome = before = earlier.get(each.reference.key)
        if not outcome or outcome.outage:
            progress.activity(title_of(each.reference) or each.reference.key)
            outcome = fetcher.fetch(each)
            if before and before.work and not outcome.work:
                outcome = before
        if outcome.work and outcome.work.arxiv in seen:  # cited as a preprint and as published
            outcome = Lookup(key=outcome.key)
        seen.add(outcome.work.arxiv if outcome.work else "")
        places -= bool(outcome.work or outcome.outage)
        yield outcome
