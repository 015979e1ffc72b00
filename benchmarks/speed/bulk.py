"""`rra check` where there is much to skip or to hold: grids, a copied library, very large code."""

import json
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from .checking import repository
from .rows import RRA, Cost, Row, fixture, measure, side_by_side

_SECONDS, _MEGABYTES = 5, 500
_SCRIPTS, _LINES = 10, 25
_LOOPS = {"depth": range(1, 11), "epochs": (50, 100, 200), "lr": (0.1, 0.01, 0.001, 0.0001)}
_LOOPS |= {"seed": range(3)}
_POINTS = 10 * 3 * 4 * 3
_LARGE = 1_000_000  # lines


def grids(folder: Path) -> None:
    repository(folder, 1000)
    loops = "".join(f"for {x} in {' '.join(map(str, each))}; do\n" for x, each in _LOOPS.items())
    flags = " ".join(f"--{name} ${name}" for name in _LOOPS)
    for script in range(_SCRIPTS):
        lines = (f"python train.py {flags} --data set{script}_{n}\n" for n in range(_LINES))
        (folder / f"grid{script}.sh").write_text(loops + "".join(lines) + "done\n" * len(_LOOPS))


def with_library(folder: Path) -> None:
    """The study imports a module of the library, which imports all others."""
    repository(folder, 1000)
    (library := folder / "zoo").mkdir()
    repository(library, _LARGE)
    (library / "families").rename(library / "animals")
    main = (library / "train.py").read_text().replace("from families", "from animals")
    (library / "animals/__init__.py").write_text(main)
    (library / "LICENSE").write_text("Anyone may use this.\n")
    (library / "setup.py").write_text("from setuptools import setup\n\nsetup(name='zoo')\n")
    (folder / "train.py").write_text("import animals\n" + (folder / "train.py").read_text())


def bulk(folder: Path) -> Iterator[Row]:
    def beside_pyflakes(code: Path) -> list[Cost]:
        return side_by_side(
            partial(measure, RRA, "check", code, "--json"),
            partial(measure, sys.executable, "-m", "pyflakes", code, statuses=(0, 1)),
            times=1,
        )

    def row(work: str, ours: Cost, name: str, other: Cost, *, is_timed: bool = True) -> Row:
        figure, beside = (f"{x.cpu_seconds:.1f} s, {x.megabytes:.0f} MB" for x in (ours, other))
        goal = f"{_SECONDS} s, " * is_timed + f"{_MEGABYTES} MB"
        met = ours.megabytes <= _MEGABYTES and (ours.cpu_seconds <= _SECONDS or not is_timed)
        return Row(f"`rra check` on {work} (CPU time)", figure, f"{name}: {beside}", goal, met)

    codes = (
        fixture(folder / "grids", grids),
        fixture(folder / "bare", lambda x: repository(x, 1000)),
    )
    ours, bare = side_by_side(*(partial(measure, RRA, "check", code) for code in codes), times=3)
    work = f"{_SCRIPTS} scripts whose nested loops give {_SCRIPTS * _LINES * _POINTS:,} commands"
    yield row(work, ours, "Without the scripts", bare)

    ours, other = beside_pyflakes(fixture(folder / "copied", with_library))
    if (unread := json.loads(ours.output)["unread"]) != ["zoo/"]:
        raise RuntimeError(f"rra check left out {unread}")
    yield row(f"a study with a copied library of {_LARGE:,} lines", ours, "pyflakes", other)

    ours, other = beside_pyflakes(fixture(folder / "own", lambda x: repository(x, _LARGE)))
    if unread := json.loads(ours.output)["unread"]:
        raise RuntimeError(f"rra check left out {unread}")
    yield row(f"{_LARGE:,} lines of the study's own", ours, "pyflakes", other, is_timed=False)
