"""A [[table]]'s measured values as a LaTeX tabular, with the paper's labels and digits."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from statistics import stdev

from rra.publish.export import tex
from rra.records.display import show_measured, show_statistic
from rra.records.observations import observations_of
from rra.records.results import TaskResult
from rra.records.shapes import LEVELS, TableShape

_PLAIN = re.compile(r"[-−+]?[\d.]+%?(?: ?± ?[\d.]+%?)?")


@dataclass(frozen=True)
class Tabular:
    alignment: tex.Tex
    heads: list[tex.Tex]
    body: list[tex.Tex]


def tabular(shape: TableShape, tasks: Mapping[str, TaskResult]) -> Tabular:
    depth = max(1, *(len(row.label) for row in shape.rows))
    stub = shape.stub if len(shape.stub) <= depth else (LEVELS.join(shape.stub),)
    levels = max(1, *map(len, shape.columns))
    columns = [_padded(labels, levels) for labels in shape.columns]
    heads = [
        _line(
            *[""] * depth,
            *(_spanning(key[-1], len([*same])) for key, same in groupby(c[:n] for c in columns)),
        )
        for n in range(1, levels)
    ]
    heads.append(_line(*_padded(stub, depth), *(labels[-1] for labels in columns)))
    body = [
        _line(*_padded(row.label, depth), *(_cell(name, tasks) for name in row.tasks))
        for row in shape.rows
    ]
    return Tabular(tex.Tex("l" * depth + "r" * len(columns)), heads, body)


def _padded(labels: Sequence[str], depth: int) -> tuple[str, ...]:
    return (*[""] * (depth - len(labels)), *labels)


def _line(*cells: str) -> tex.Tex:
    """Without the places for a line to end, which a cell of a tabular has no use for."""
    return tex.Tex(" & ".join(map(tex.tex, cells)).replace(r"\allowbreak{}", ""))


def _spanning(label: str, columns: int) -> tex.Tex:
    return tex.Tex(rf"\multicolumn{{{columns}}}{{c}}{{{tex.tex(label)}}}")


def _decimals(printed: str) -> list[int]:
    return [len(number.partition(".")[2]) for number in re.findall(r"[\d.]+", printed)]


def _cell(name: str | None, tasks: Mapping[str, TaskResult]) -> tex.Tex:
    """As many digits as the paper has, so that a paper which holds this table keeps its form."""
    if name is None:
        return tex.Tex("--")
    if not (task := tasks.get(name)) or task.value is None:
        return tex.Tex(r"\textbf{[missing]}")
    if not (task.printed and _PLAIN.fullmatch(task.printed)):
        return tex.number(
            show_measured(task) if "±" in (task.printed or "") else show_statistic(task)
        )
    decimals, runs = _decimals(task.printed), observations_of(task)
    numbers = [task.value, *([stdev(runs)] if min(task.n, len(runs)) > 1 else [])]
    return tex.number(" ± ".join(f"{x:.{n}f}" for x, n in zip(numbers, decimals, strict=False)))
