"""A [[table]]'s results in its rows and columns, the same on screen and in the guide."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from rra.base.units import counted
from rra.records.display import show_measured, show_standard_error, show_value
from rra.records.results import Finding, TaskResult
from rra.records.shapes import LEVELS, TableShape

MOST_TOLD = 5  # of a table's cells, or of a grid's findings of one kind


@dataclass(frozen=True)
class ShownCell:
    task: TaskResult

    @property
    def values(self) -> str:
        """Ours, and in brackets the paper's."""
        printed = self.task.printed
        return show_measured(self.task) + (f" ({printed})" if printed else "")

    @property
    def remarks(self) -> list[str]:
        """All that stands beside its status."""
        task = self.task
        said = [task.basis or task.reason_code, task.paper_status and f"paper: {task.paper_status}"]
        said.append(show_standard_error(task))
        said += [f"doubt: {', '.join(task.doubts)}"] if task.doubts else []
        for each in task.variants:
            value = "none" if each.value is None else show_value(each.value, task.printed)
            said.append(f"not scored{', post hoc' if each.post_hoc else ''}, {each.id}: {value}")
        return [each for each in said if each]


@dataclass(frozen=True)
class ShownTable:
    title: str
    heads: list[str]  # the first is over the labels of the rows
    rows: list[tuple[str, list[ShownCell | None]]]
    untried: str  # a sentence, or nothing

    @property
    def tasks(self) -> list[TaskResult]:
        return [cell.task for _, cells in self.rows for cell in cells if cell]

    @property
    def explained(self) -> list[TaskResult]:
        """It shows every verdict, so only the first few that fall short need words."""
        short = [t for t in self.tasks if t.status in ("invalid", "mismatch", "inconclusive")]
        return [task.model_copy(update={"variants": ()}) for task in short[:MOST_TOLD]]


def shown_tables(shapes: Iterable[TableShape], tasks: Sequence[TaskResult]) -> list[ShownTable]:
    """Without the rows and tables that have none of these tasks."""
    by_id = {task.id: task for task in tasks}
    return [table for shape in shapes if (table := _shown(shape, by_id)).rows]


def outside(tables: Iterable[ShownTable], tasks: Sequence[TaskResult]) -> list[TaskResult]:
    cells = {task.id for table in tables for task in table.tasks}
    return [task for task in tasks if task.id not in cells]


def thinned(findings: Sequence[Finding], *, has_grid: bool) -> list[Finding]:
    """A fault of a grid's code is found at each of its points, and a few of those say it."""
    totals, seen, kept = Counter(each.code for each in findings), Counter[str](), []
    for each in findings:
        seen[each.code] += 1
        more = totals[each.code] - MOST_TOLD
        if not has_grid or seen[each.code] < MOST_TOLD or more <= 0:
            kept.append(each)
        elif seen[each.code] == MOST_TOLD:
            message = f"{each.message} The results have {more} more of this kind."
            kept.append(each.model_copy(update={"message": message}))
    return kept


def _shown(shape: TableShape, tasks: Mapping[str, TaskResult]) -> ShownTable:
    rows = [
        (
            LEVELS.join(row.label),
            [ShownCell(tasks[name]) if name and name in tasks else None for name in row.tasks],
        )
        for row in shape.rows
    ]
    untried = f"Not tried: {counted(shape.untried, 'other number')} of it." if shape.untried else ""
    if shape.typed:
        untried = "The plan's author typed the paper's values."
    return ShownTable(
        title=shape.title,
        heads=[LEVELS.join(labels) for labels in (shape.stub, *shape.columns)],
        rows=[(label, cells) for label, cells in rows if any(cells)],
        untried=untried,
    )
