"""The cited works that a build or an implementation may consult."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from rra.pipeline.context import BuildContext
from rra.pipeline.stage_results import CodeAndPaper

if TYPE_CHECKING:
    from rra.references.shelf import Material

T = TypeVar("T", bound=CodeAndPaper)


def read_own_works(given: Sequence[str]) -> "list[Material]":
    """Read at once, so that a wrong path costs no turn of a model."""
    if not given:
        return []
    from rra.references import read_local

    return read_local(given)


def with_cited_works(
    ctx: BuildContext, given: T, own: "Sequence[Material]", first: Sequence[str] = ()
) -> T:
    """`first` are the keys of references that a model has put before the rules' choice."""
    options = ctx.options
    if not given.paper or not (options.lineage or options.references):
        return given
    from rra.references import gather

    lineage = gather(
        given.paper,
        ctx.layout,
        ctx.progress,
        count=options.lineage,
        order=first,
        local=options.references,
        materials=own,
        retry=options.retry,
    )
    return replace(given, lineage=lineage)
