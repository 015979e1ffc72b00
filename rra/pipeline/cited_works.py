"""The cited works that a build or an implementation may consult."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rra.pipeline.context import Study

if TYPE_CHECKING:
    from rra.references.shelf import Material


def read_own_works(given: Sequence[str]) -> "list[Material]":
    """Read at once, so that a slip costs no turn of a model."""
    if not given:
        return []
    from rra.references import read_local

    return read_local(given)


def trace_lineage(study: Study, first: Sequence[str] = ()) -> None:
    """`first` are the keys of references that a model has put before the rules' choice."""
    options = study.options
    if study.paper and (options.lineage or options.references):
        from rra.references import gather

        study.lineage = gather(
            study.paper,
            study.layout,
            study.engine.progress,
            count=options.lineage,
            order=first,
            local=options.references,
            materials=study.references,
            retry=options.retry,
        )
