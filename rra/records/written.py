"""A plan as it is written, with its grids and tables. `expansion` makes a `Plan` of it."""

import math
import re
from itertools import product
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StringConstraints,
    WithJsonSchema,
    model_validator,
)

from rra.base.limits import limit
from rra.base.record import Name, Record, Text
from rra.records.plan import (
    Count,
    Experiment,
    Extract,
    Plan,
    Section,
    Task,
    Texts,
    Variable,
    Written,
    as_text,
)
from rra.records.shapes import LEVELS


def checked_value(value: Any) -> Any:
    """It stays as TOML gave it: a notebook needs its type, and a command its digits."""
    if not isinstance(value, str | int | float):
        raise ValueError(
            f"a variable's value is a text, a number, true or false, not {value!r:.80}"
        )
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"write {value} in quotes")
    if isinstance(value, str) and re.search(r"[\x00-\x1f\x7f]", value):
        raise ValueError(f"{value!r:.80} has a line break or another control character")
    return value


def _distinct(values: tuple[Any, ...]) -> tuple[Any, ...]:
    if not values:
        raise ValueError("it lists no value")
    if len({*map(as_text, values)}) < len(values):
        raise ValueError("it lists a value twice")
    return values


Value = Annotated[
    Any, AfterValidator(checked_value), WithJsonSchema({"type": ["string", "number", "boolean"]})
]
_Named = Annotated[str, StringConstraints(pattern=r"^\{\w+\}$")]
Settings = dict[Variable, Any]  # variables, and keys of a task


class WrittenExperiment(Experiment):
    """One command, run once for each seed at each point of its grid."""

    point: ClassVar[None] = None  # type: ignore[misc]
    grid: dict[Variable, Annotated[tuple[Value, ...], AfterValidator(_distinct)]] = Field(
        default={}, description="Each variable's values. {name} is replaced wherever {seed} is."
    )

    @model_validator(mode="after")
    def _has_no_seed(self) -> Self:
        if "seed" in self.grid:
            raise ValueError("the seed is no variable of a grid; list its values under seeds")
        return self


class CellExtract(Extract):
    """Where a cell's number is. Exactly one of pattern, key and column."""

    pick: Literal["first", "last"] | Count | _Named | None = Field(  # type: ignore[assignment]
        default=None, description="Which of several matches, or a variable for its position."
    )


def _lines(given: Any, variable: str) -> Any:
    """The short forms of rows and columns, in which a label is its own value."""
    if isinstance(given, list):
        given = {variable: given}
    if not isinstance(given, dict) or not given:
        return given
    if not all(isinstance(each, list) for each in given.values()):
        return {k: v if isinstance(v, dict | list) else {variable: v} for k, v in given.items()}
    levels = [_distinct(tuple(map(checked_value, each))) for each in given.values()]
    if math.prod(map(len, levels)) > limit("RRA_MAX_TASKS"):
        raise ValueError("that makes too many; set RRA_MAX_TASKS to raise the limit")
    return {
        LEVELS.join(map(as_text, values)): dict(zip(given, values, strict=True))
        for values in product(*levels)
    }


def as_rows(given: Any) -> Any:
    return _lines(given, "row")


def as_columns(given: Any) -> Any:
    return _lines(given, "column")


class WrittenTable(Task):
    """Cells of one of the paper's tables. Any key of a task is a default for them."""

    reported: ClassVar[None] = None  # type: ignore[misc]
    id: Name = Field(description="The start of its tasks' ids.")
    extract: CellExtract | None = Field(default=None, description="Where each number is.")
    spread: CellExtract | None = Field(default=None, description="Where each deviation is.")
    number: Written | None = Field(
        default=None, description="The table's number in the paper. Default: its only table."
    )
    rows: Annotated[dict[str, Settings], BeforeValidator(as_rows)] = Field(
        min_length=1, description="The paper's label of each row, with its variables."
    )
    columns: Annotated[dict[str, Settings], BeforeValidator(as_columns)] = Field(
        min_length=1, description="The paper's label of each column, with its variables."
    )
    values: tuple[tuple[Written, ...], ...] | None = Field(
        default=None, description='The numbers row by row, if they cannot be read. "" is none.'
    )
    cells: dict[Text, Settings] = Field(
        default={}, description="By a task's id, the keys in which that one cell differs."
    )

    @model_validator(mode="after")
    def _has_route(self) -> Self:
        """A row or a column may complete it, so only the cells are checked."""
        lengths = [len(row) for row in self.values or ()]
        if self.values is not None and lengths != [len(self.columns)] * len(self.rows):
            raise ValueError(
                f"values needs {len(self.rows)} lists, one for each row, of "
                f'{len(self.columns)} each; write "" for an empty cell'
            )
        return self


class PlanChange(Record):
    """Why a working copy differs from the code in these places."""

    paths: Texts = Field(min_length=1, description="Files, folders or globs in the working copy.")
    reason: Text = Field(description="Why the change was made.")
    trigger: str | None = Field(default=None, description="The error or sign that led to it.")
    section: Section = Field(default="run", description="What the change is required for.")


class PlanPitfall(Record):
    """An obstacle that was met outside the build. The guide gives it as unverified."""

    symptom: Text = Field(description="The error line, exactly as it was printed.")
    cause: Text = Field(default="Not stated.", description="What leads to it.")
    fix: Text = Field(description="What made it work.")


class WrittenPlan(Plan):
    """What to run and which numbers to read, fixed before the first scored run."""

    grids: ClassVar[tuple[()]] = ()  # type: ignore[misc]
    tables: ClassVar[tuple[()]] = ()  # type: ignore[misc]
    experiment: tuple[WrittenExperiment, ...] = Field(
        min_length=1, description="The commands to run."
    )
    table: tuple[WrittenTable, ...] = Field(default=(), description="Tables of the paper.")
    change: tuple[PlanChange, ...] = Field(default=(), description="For rra build --worked.")
    pitfall: tuple[PlanPitfall, ...] = Field(default=(), description="The main one first.")
