"""Expand a [[table]] of 1,000 cells and one of 10,000, and judge five values for each cell."""

import sys
from collections.abc import Iterator
from pathlib import Path

from .rows import Cost, Row, measure

_COLUMNS = 20
_WORK = """
import random, sys
from pathlib import Path
from rra.paper.reader import read_paper
from rra.records.planfile import parse_plan
from rra.records.printed import parse_printed
from rra.verdict.judge import Judge

plan = parse_plan(Path("rra.toml").read_text(), "rra.toml", read_paper("paper.md"))
judge, draw, matched = Judge(), random.Random(0), 0
for task in plan.task:
    printed = parse_printed(task.reported)
    values = [draw.gauss(printed.value, 0.3) for _ in range(5)]
    matched += judge.against_paper(task, printed, values).status == "reproduced"
assert len(plan.task) == len(plan.experiment) == int(sys.argv[1]) < 2 * matched and plan.sha256
"""


def _cost(folder: Path, count: int) -> Cost:
    """Each cell is a point of its own."""
    models = [f"model{n}" for n in range(count // _COLUMNS)]
    sets = [f"set{n}" for n in range(_COLUMNS)]
    lines = [["Method", *sets], ["---"] * (1 + _COLUMNS)]
    lines += [
        [model, *(f"{50 + (row * _COLUMNS + n) % 4999 / 100:.2f} ± 0.30" for n in range(_COLUMNS))]
        for row, model in enumerate(models)
    ]
    table = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    (folder / "paper.md").write_text(f"# Many\n\nTable 1: Accuracy.\n\n{table}")
    plan = [
        "[[experiment]]\nid = 'main'\ncommand = 'python train.py {m} {d} {seed}'\nruns = 5",
        f"grid = {{ m = {models}, d = {sets} }}",
        "[[table]]\nid = 't'\nstatistic = 'mean'\nextract = { file = '{d}.json', key = '{m}' }",
        *("[table.rows]", *(f"{each} = {{ m = '{each}' }}" for each in models)),
        *("[table.columns]", *(f"{each} = {{ d = '{each}' }}" for each in sets)),
    ]
    (folder / "rra.toml").write_text("\n".join(plan) + "\n")
    return measure(sys.executable, "-c", _WORK, str(count), cwd=folder)


def cells(folder: Path) -> Iterator[Row]:
    small, large = _cost(folder, 1_000), _cost(folder, 10_000)
    yield Row(
        "Read a table of 10,000 cells, expand it into as many points and tasks, and judge them",
        f"{large.seconds:.1f} s, {large.cpu_seconds:.1f} s of CPU; {large.megabytes:.0f} MB",
        f"1,000 cells: {small.seconds:.1f} s, {small.cpu_seconds:.1f} s of CPU",
        "Linear, and under 10 s and 500 MB",
        large.seconds < min(10, 12 * small.seconds) and large.megabytes < 500,
    )
