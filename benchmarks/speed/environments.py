"""From the example's repository to an environment in which its imports work."""

import json
import shutil
import sysconfig
import time
from collections.abc import Iterator
from pathlib import Path

from .rows import EXAMPLE, RRA, Row, fresh, measure, megabytes
from .runs import moment, plan, scored


def _by_rra(folder: Path, name: str = "out") -> float:
    """From the command's start to the first run's: pin, survey, resolve, install and import."""
    out, given = fresh(folder / name), folder / "plan.toml"
    # Our own Python, since the other side could not install one.
    python = f'[environment]\npython = "{sysconfig.get_python_version()}"\n'
    given.write_text(python + plan("python train.py --help && echo value: 1", 1))
    start = time.time()
    measure(RRA, "build", EXAMPLE, "-o", out, "--plan", given, env=_caches(folder))
    return moment(scored(out)[0]) - start


def _by_pip(folder: Path) -> float:
    """The same Python, versions and imports. pip compiles what it installs, as rra does."""
    made = json.loads((folder / "out" / "artifact" / "rra.json").read_bytes())["environment"]
    (used,) = folder.glob("out/.work/environments/*/bin/python")
    pins = [f"{name}=={version}" for name, version in made["packages"].items()]
    python = fresh(folder / "venv") / "bin" / "python"
    steps = (
        (used.resolve(), "-m", "venv", folder / "venv"),
        (python, "-m", "pip", "install", "--disable-pip-version-check", *pins),
        (python, "-c", f"import {', '.join(made['recipe']['imports'])}"),
    )
    return sum(measure(*step, env=_caches(folder)).seconds for step in steps)


def _caches(folder: Path) -> dict[str, str]:
    caches = folder / "caches"
    return {"RRA_CACHE_DIR": str(caches / "rra"), "PIP_CACHE_DIR": str(caches / "pip")}


def _beside_pip(work: str, ours: float, theirs: float, goal: int) -> Row:
    figure = f"{ours:.1f} s, {theirs / ours:.1f} times as fast"
    beside = f"venv and pip {theirs:.1f} s"
    return Row(work, figure, beside, f"{goal} times as fast", theirs >= goal * ours)


def _again(folder: Path) -> float:
    """From the start of `rra run` to that of its first run."""
    out, start = fresh(folder / "again"), time.time()
    measure(RRA, "run", folder / "out/artifact", "-o", out, env=_caches(folder), statuses=(0, 1))
    return moment(scored(out)[0]) - start


def environment(folder: Path) -> Iterator[Row]:
    """pip has its own cache from the second row on."""
    cache = fresh(folder / "caches") / "rra"
    yield _beside_pip(
        "Repository to working environment, cold", _by_rra(folder), _by_pip(folder), 3
    )
    before = megabytes(cache)
    ours, theirs = _by_rra(folder, "second"), _by_pip(folder)
    added = megabytes(cache, folder / "second") - before
    yield _beside_pip("The same for a second build", ours, theirs, 10)
    yield _beside_pip("Artifact to working environment, by `rra run`", _again(folder), theirs, 10)
    beside = f"venv and pip {megabytes(folder / 'venv'):.0f} MB"
    yield Row("Added on disk by a second build", f"{added:.1f} MB", beside, "20 MB", added <= 20)
    for name in ("caches", "venv", "out", "second", "again"):
        shutil.rmtree(folder / name)
