"""Build and check 500 tasks that all read one log of 20,000 lines, in each of three runs."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from .rows import RRA, Row, fresh, measure

_MODELS, _SETS, _LINES = 25, 20, 20_000
_SCRIPT = f"""\
import json
import random
import sys

draw, form = random.Random(int(sys.argv[1])), sys.argv[2]
if form == "column":
    print("step,model,data,loss,accuracy")
for step in range({_LINES // (_MODELS * _SETS)}):
    for model in (f"model{{n}}" for n in range({_MODELS})):
        for data in (f"set{{n}}" for n in range({_SETS})):
            loss, accuracy = round(draw.random(), 5), round(draw.gauss(0.8, 0.01), 5)
            if form == "column":
                print(step, model, data, loss, accuracy, sep=",")
            elif form == "key":
                print(json.dumps({{"step": step, "loss": loss, model: {{data: accuracy}}}}))
            else:
                print(f"[INFO] step {{step}} | {{model}} on {{data}}", end=" | ")
                print(f"loss {{loss}} | accuracy {{accuracy}}")
"""
# Each matches on 40 lines, and no pattern begins with a word of its own.
_EXTRACTS = {
    "pattern": r"pattern = 'step \d+ \| {model} on {data} \| .* accuracy (\S+)'",
    "key": "key = '{model}.{data}'",
    "column": "column = 'accuracy', where = {{ model = '{model}', data = '{data}' }}",
}
# What a launcher does once the command has ended, with the artifact's own copy of the extractor.
_EXTRACTION = """
import json, sys
from pathlib import Path
sys.path.insert(0, "out/artifact/experiments")
from extract import Kept, read_task
tasks = json.loads(Path("out/artifact/experiments/tasks_main.json").read_text())
tasks = tasks[:: int(sys.argv[2])]
for run in sorted(Path("out/record/runs").glob("main-run*"))[:3]:
    kept = Kept() if sys.argv[1] == "kept" else None
    values = {t["id"]: read_task(run, t["extract"], kept=kept).value for t in tasks}
    assert values.items() <= json.loads((run / "metrics.json").read_text()).items()
"""
_SAMPLE = 50  # the plain way reads one task in so many


def _write(folder: Path, form: str) -> None:
    plan = [f"[[experiment]]\nid = 'main'\nruns = 3\ncommand = 'python train.py {{seed}} {form}'"]
    for model in (f"model{n}" for n in range(_MODELS)):
        for data in (f"set{n}" for n in range(_SETS)):
            plan.append(
                f"[[task]]\nid = '{model}-{data}'\nlocation = 'Table 1, {model}, {data}'\n"
                "reported = '0.8'\nstatistic = 'mean'\n"
                f"extract = {{ {_EXTRACTS[form].format(model=model, data=data)}, pick = 'last' }}"
            )
    (folder / "code").mkdir()
    (folder / "code" / "train.py").write_text(_SCRIPT)
    (folder / "code" / "rra.toml").write_text("\n\n".join(plan) + "\n")


def logs(folder: Path) -> Iterator[Row]:
    for form in _EXTRACTS:
        _write(work := fresh(folder / form), form)
        build = measure(RRA, "build", "code", "-o", "out", "--trust", cwd=work)
        costs = {
            name: measure(RRA, name, "out", cwd=work) for name in ("validate", "audit", "report")
        }
        audited = json.loads((work / "out/audit/audit.json").read_bytes())["tasks"]
        if [task["verdict"] for task in audited] != ["valid"] * _MODELS * _SETS:
            raise RuntimeError(f"The audit does not find every task of {work} valid.")
        kept, plain = (
            measure(sys.executable, "-c", _EXTRACTION, way, str(step), cwd=work).cpu_seconds * step
            for way, step in (("kept", 1), ("plain", _SAMPLE))
        )
        checks = sum(cost.cpu_seconds for cost in costs.values())
        each = ", ".join(f"{name} {cost.cpu_seconds:.1f}" for name, cost in costs.items())
        yield Row(
            f"{_MODELS * _SETS} tasks on three logs of {_LINES:,} lines, by {form}",
            f"CPU time: reading them {kept:.1f} s; checking {checks:.1f} s ({each}); the whole "
            f"build {build.cpu_seconds:.1f} s and {build.megabytes:.0f} MB",
            f"Reading a log again for each task: about {plain:.0f} s",
            "5 s to read, and 5 s to check",
            max(kept, checks) < 5,
        )
