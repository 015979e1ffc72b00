"""A [[table]]'s results in its rows and columns, the same on screen and in the guide."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from rra.base.units import counted
from rra.records.display import show_measured, show_standard_error, show_value
from rra.records.results import Finding, TaskResult
from rra.records.shapes import LEVELS, TableRow, TableShape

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


def shared_doubts(tasks: Sequence[TaskResult]) -> list[str]:
    """Those of every value in a table of some size, which are said once."""
    doubts = [set(task.doubts) for task in tasks if task.value is not None]
    return sorted(set.intersection(*doubts)) if len(doubts) > MOST_TOLD else []


def plain_remarks(
    task: TaskResult, shared: Collection[str], *, with_variants: bool = True
) -> list[str]:
    """For a page that gives each reason in words, and the `shared` doubts elsewhere."""
    update = {
        "reason_code": None,
        "doubts": tuple(each for each in task.doubts if each not in shared),
        "variants": task.variants if with_variants else (),
    }
    return ShownCell(task.model_copy(update=update)).remarks


def joined(shapes: Iterable[TableShape]) -> list[TableShape]:
    """A plan may take one table of the paper in parts. They become one, unless they overlap."""
    found: list[TableShape] = []
    for shape in shapes:
        for place, earlier in enumerate(found):
            if both := _joined(earlier, shape):
                found[place] = both
                break
        else:
            found.append(shape)
    return found


def _joined(one: TableShape, other: TableShape) -> TableShape | None:
    if (one.title, one.stub, one.typed) != (other.title, other.stub, other.typed):
        return None
    cells = [*one.cells(), *other.cells()]
    tasks = {(row, column): task for task, row, column in cells}
    if len(tasks) < len(cells):
        return None
    columns = tuple(dict.fromkeys([*one.columns, *other.columns]))
    rows = tuple(
        TableRow(label=label, tasks=tuple(tasks.get((label, column)) for column in columns))
        for label in dict.fromkeys(row.label for row in (*one.rows, *other.rows))
    )
    untried = one.untried + other.untried  # each number is counted by one of them
    return one.model_copy(update={"columns": columns, "rows": rows, "untried": untried})


def shown_tables(shapes: Iterable[TableShape], tasks: Sequence[TaskResult]) -> list[ShownTable]:
    """Without the rows and tables that have none of these tasks."""
    by_id = {task.id: task for task in tasks}
    shown = [(shape, table) for shape in shapes if (table := _shown(shape, by_id)).rows]
    titles = Counter(table.title for _, table in shown)
    return [
        replace(table, title=f"{table.title} ({shape.id})") if titles[table.title] > 1 else table
        for shape, table in shown
    ]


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
