"""The study that is built, and what must hold of its folder afterwards."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import rra
from rra.base.tree import walk
from rra.execution.ledger import Ledger
from rra.publish.report.page import is_unedited

FILES = {
    "fit.py": """\
import random, sys
slope = 2 + random.Random(int(sys.argv[1])).random() / 10
with open("/home/author/slope.txt", "w") as file:
    file.write(repr(slope))
""",
    "score.py": """\
with open("slope.txt") as file:
    slope = float(file.read())
for x in range(1, 401):
    print("error:", round(abs(slope * x - 2 * x) / 400, 6))
""",
    "rra.toml": r"""
[[experiment]]
id = "fit"
command = "python fit.py {seed}"
outputs = ["slope.txt"]
variants = ["python fit.py 1{seed}", "python fit.py 2{seed}"]  # these two run at once

[[experiment]]
id = "score"
command = "python score.py"
needs = ["fit"]

[[task]]
id = "slope"
experiment = "fit"
extract = { file = "slope.txt", pattern = '(\S+)' }

[[task]]
id = "error"
experiment = "score"
extract = { pattern = 'error: (\S+)', pick = "last" }

[[file]]
path = "fit.py"
find = "/home/author/"
replace = ""
reason = "The path exists only on the author's machine."
""",
}
_KEY = re.compile(r"-[0-9a-f]{10}\b")  # in a run's id; it rests on when the runs before it ended
_MEASURED_ANEW = ("seconds", "peak_memory")


def write(code: Path) -> None:
    code.mkdir()
    for name, text in FILES.items():
        (code / name).write_text(text)


def ledger_of(out: Path) -> bytes:
    """Its whole lines."""
    path = out / "record" / "ledger.jsonl"
    content = path.read_bytes() if path.exists() else b""
    return content[: content.rfind(b"\n") + 1]


def outcome(out: Path) -> dict[str, Any]:
    """All that two builds of the study must have in common."""
    results = json.loads(_KEY.sub("", (out / "record" / "results.json").read_text()))
    manifest = json.loads((out / "artifact" / "rra.json").read_bytes())
    entries = [json.loads(line) for line in ledger_of(out).splitlines()]
    return {
        "experiments": [
            {key: value for key, value in each.items() if key not in _MEASURED_ANEW}
            for each in results["experiments"]
        ],
        "tasks": results["tasks"],
        "findings": results["findings"],
        "ledger": Counter(_KEY.sub("", each.get("id", "plan")) for each in entries),
        "files": {_KEY.sub("", path) for path in walk(out, lambda path: path == ".work")},
        **{key: manifest[key] for key in ("environment", "attempts", "changes", "amendments")},
    }


def complaints(out: Path, expected: dict[str, Any], ledgers: list[bytes]) -> Iterator[str]:
    """`ledgers` are as each interrupted call left them."""
    if not all(map(ledger_of(out).startswith, ledgers)):
        yield "a finished run was lost"
    Ledger(out / "record" / "ledger.jsonl")
    for key, found in outcome(out).items():
        if found != (wanted := expected[key]):
            shown = sorted(found ^ wanted) if isinstance(found, set) else found
            yield f"other {key}: {str(shown)[:300]}"
    for finding in rra.validate(out / "artifact").findings:
        yield f"validate: {finding.code}"
    for task in rra.audit(out, progress=rra.Progress()).tasks:
        if task.verdict != "valid":
            yield f"audit: {task.id} is {task.verdict}: {[each.code for each in task.findings]}"
    if not is_unedited((out / "report.html").read_bytes()):
        yield "the report is cut short"
