"""Make a case for real. Cases that begin with the same steps share those builds."""

import fcntl
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import rra
from rra.base.files import digest, remove, write_file
from rra.extract import read_task, with_seed
from rra.records.planfile import parse_plan
from rra.verdict.judge import summarise

from .studies import Step, Study, swapped


def _write(study: Study, folder: Path) -> None:
    remove(folder)
    for name, content in study.files.items():
        write_file(folder / name, content)


def _own_value(study: Study) -> str:
    """What the study gives, to three digits, as the paper that it would match prints it."""
    plan = parse_plan(study.plan("1"), "the case's plan")
    experiment, task, values = plan.experiment[0], plan.task[0], []
    with tempfile.TemporaryDirectory() as name:
        run, code = Path(name), Path(name, "files")
        _write(study, code)
        (run / "stderr.log").touch()
        for change in study.changes:
            path = code / change["path"]
            text = change.get("text") or swapped(
                path.read_text(), change["find"], change["replace"]
            )
            path.write_text(text)
        for seed in experiment.run_seeds:
            python = f'python() {{ {shlex.quote(sys.executable)} -S "$@"; }}; export -f python'
            argv = ["bash", "-c", f"{python}; {with_seed(experiment.line, seed)}"]
            with (run / "stdout.log").open("w") as log:
                subprocess.run(argv, cwd=code, stdout=log, env=os.environ | experiment.env)
            selector = task.extract.model_dump() if task.extract else {}
            values.append(read_task(run, selector, scale=task.scale, stop=experiment.stop).value)
    return f"{summarise(task, values):#.3g}".rstrip(".")


def make(recipe: Step | tuple[Step, ...], target: Path, shared: Path) -> None:
    steps = recipe if isinstance(recipe, tuple) else (recipe,)
    last = [step for step in steps if isinstance(step, Study)][-1]
    reported = last.task.get("reported") or _own_value(last)
    first, *rest = steps
    if not isinstance(first, Study):
        raise ValueError("a case begins with a build")
    start = shared / digest([repr(first.files), first.plan(reported)])[:16]
    start.mkdir(parents=True, exist_ok=True)
    with (start / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (start / "out/record/results.json").exists():
            _build(first, reported, start)
    remove(target)
    shutil.copytree(start / "out", target / "out", symlinks=True)
    for step in rest:
        _build(step, reported, target) if isinstance(step, Study) else step(target / "out")
    (target / "made").touch()


def _build(study: Study, reported: str, folder: Path) -> None:
    _write(study, folder / "code")
    write_file(folder / "plan.toml", study.plan(reported))
    rra.build(folder / "code", folder / "out", plan=folder / "plan.toml", progress=rra.Progress())
