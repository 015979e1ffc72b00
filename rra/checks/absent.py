"""What a plan has typed from the paper, and the paper does not have."""

import re
from collections.abc import Iterable, Iterator

from rra.records.paper import Paper
from rra.records.plan import Plan, Task
from rra.records.printed import parse_printed
from rra.records.results import NOT_IN_PAPER, Finding

_NUMBER = re.compile(r"\d+(?:,\d{3})*\.?\d*(?:e[-+]?\d+)?|\.\d+")


def _numbers(texts: Iterable[str]) -> list[float]:
    return [float(each.replace(",", "")) for text in texts for each in _NUMBER.findall(text)]


def _absent(paper: Paper, plan: Plan) -> Iterator[tuple[Task, str]]:
    """Each with where it was looked for. The rest of a paper does not vouch for its abstract."""
    cells = [cell for table in paper.tables for cell in table.cells]
    everywhere = {
        *(abs(cell.value) for cell in cells if cell.value is not None),
        *_numbers(cell.text for cell in cells),
        *_numbers(table.caption for table in paper.tables),
        *_numbers(passage.text for _, passage in paper.passages()),
    }
    abstract = [p.text for section, p in paper.passages() if section.title.lower() == "abstract"]
    for task in plan.task:
        if task.reported is None:
            continue
        values, place = everywhere, paper.name
        if abstract and (task.location or "").lower() == "abstract":
            values, place = set(_numbers(abstract)), f"the abstract of {paper.name}"
        # A range, or a number with a power of ten, is printed in parts.
        forms = [abs(parse_printed(task.reported).value), *_numbers([task.reported])[:1]]
        if values.isdisjoint(forms):
            yield task, place


def absent_values(paper: Paper, plan: Plan) -> Iterator[Finding]:
    for task, place in _absent(paper, plan):
        message = f"{task.id}: the reported value {task.reported} is nowhere in {place}."
        yield Finding(code=NOT_IN_PAPER, severity="warning", message=message)


def outdated_tasks(paper: Paper | None, plan: Plan, *, is_handed_in: bool = False) -> set[str]:
    """In an author's own plan, or one that was written after the results.

    Another's may take a value from a plot, or from another version.
    """
    if not (paper and paper.states_settings and (plan.same_seeds or is_handed_in)):
        return set()
    return {task.id for task, _ in _absent(paper, plan)}
