"""What an expanded plan remembers of the grids and tables that it was written with."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field, StringConstraints

from rra.base.record import Name, Record

LEVELS = " / "  # between the levels of a label


class Point(Record):
    """An experiment's place in a grid."""

    grid: Name = Field(description="The id of the experiment that has the grid.")
    at: dict[Annotated[str, StringConstraints(pattern=r"^\w+$")], str] = Field(
        description="The value of each of the grid's variables."
    )


class TableRow(Record):
    label: tuple[str, ...] = Field(description="The paper's labels, outermost first.")
    tasks: tuple[str | None, ...] = Field(description="For each column; null for an empty cell.")


class TableShape(Record):
    """Where the tasks of a [[table]] stand."""

    id: Name = Field(description="The [[table]]'s id.")
    number: str = Field(description="The table's number in the paper.")
    stub: tuple[str, ...] = Field(default=(), description="The headings over the row labels.")
    columns: tuple[tuple[str, ...], ...] = Field(description="Each one's labels, outermost first.")
    rows: tuple[TableRow, ...] = Field(description="In the plan's order.")
    untried: int = Field(default=0, description="Numbers of the paper's table that have no task.")
    typed: bool = Field(
        default=False,
        exclude_if=lambda is_set: not is_set,
        description="Whether the plan gave the values, which are otherwise read from the paper.",
    )

    @property
    def title(self) -> str:
        """A table that the paper does not number has no title of its own."""
        return f"The table {self.id}" if self.number.startswith("u") else f"Table {self.number}"

    def cells(self) -> Iterator[tuple[str, tuple[str, ...], tuple[str, ...]]]:
        """Each task's id, with the labels of its row and column."""
        for row in self.rows:
            pairs = zip(row.tasks, self.columns, strict=False)
            yield from ((task, row.label, column) for task, column in pairs if task)
