"""The paper that a plan's [[table]]s are read from: the one given, or else the one in the code."""

from collections.abc import Iterable

from rra.base.errors import RraError
from rra.records.expansion.labels import numbered
from rra.records.paper import Paper
from rra.records.plan import as_text
from rra.records.planfile import read_toml


def _first_table(text: str, name: str) -> dict[str, object] | None:
    """Of those whose values are to be read."""
    tables = read_toml(text, name).get("table") if "table" in text else None
    entries = tables if isinstance(tables, list) else []
    return next((each for each in entries if isinstance(each, dict) and "values" not in each), None)


def has_table(paper: Paper, text: str) -> bool:
    """Whether it has the table that this plan names first."""
    number = as_text((_first_table(text, "") or {}).get("number"))
    return bool(numbered(paper.tables, str(number)) if number else paper.tables)


def paper_for(text: str, name: str, papers: Iterable[Paper]) -> Paper | None:
    """None for a plan with no [[table]], and then none of `papers` is read. Raises RraError."""
    if _first_table(text, name) is None:
        return None
    read = []
    for paper in papers:
        if has_table(paper, text):
            return paper
        read.append(paper)
    if not read:
        raise RraError(
            f"{name}: a [[table]] takes its values from the paper, and the code holds none that "
            "can be read.",
            hint="Give --paper, or type the numbers under values.",
        )
    return read[0]  # its tables are listed in the error
