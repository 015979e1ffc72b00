"""Keep the pictures of a paper that lies outside the code, so that the report can show them."""

import base64
from contextlib import suppress

from rra.base.errors import RraError
from rra.base.files import to_json, write_file
from rra.base.layout import PAPER_FIGURES, Layout
from rra.pipeline.plan_choice import remembered_source
from rra.pipeline.stage_results import Planned


def keep_paper_figures(layout: Layout, given: Planned) -> None:
    """Those that the plan names, by number. If the paper is gone, earlier ones stay."""
    numbers = {each.number for each in given.plan.figure if each.number}
    if numbers and given.paper and (source := given.paper_source or remembered_source(layout)):
        from rra.paper.figures import pictures_of

        with suppress(RraError):
            kept = {
                number: [base64.b64encode(each.data).decode() for each in pictures]
                for number, pictures in pictures_of(source, given.paper, numbers).items()
            }
            write_file(layout.root / PAPER_FIGURES, to_json(kept))
