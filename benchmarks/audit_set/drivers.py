"""Pairs of handed-in work: a new script drives the authors' code, and writes a table."""

import json

from .studies import CLASSIFY, Study, pairs, swapped

_CELL = """def trial(seed, size, rows):
    batch = random.Random(seed).sample(train, size)
    cut = sum(x for x, _ in batch) / len(batch)
    hits = sum(int(x > cut) == y for x, y in rows)
    return hits / len(rows)
"""
_HITS = "hits = sum(int(x > cut) == y for x, y in rows)"
_START = """import random
from data import load

train, test = load("train.csv"), load("test.csv")
"""
_CELLS = [
    {"cell_type": "code", "source": text, "metadata": {}, "outputs": [], "execution_count": None}
    for text in (_START, _CELL, "trial(0, 4, test)")
]
_AUTHORS = CLASSIFY.shipping(
    method_py=f"{_START}\n\n{_CELL}",
    study_ipynb=json.dumps({"cells": _CELLS, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}),
)

_RUNS = "scores = [trial(seed, size, test) for seed in range(RUNS)]"
_MEAN = "mean = sum(scores) / len(scores)"
_LOOP = f"""
RUNS, table = 5, []
for number, size in enumerate((4, 8)):
    print(f"cell {{number + 1}} of 2")
    {_RUNS}
    {_MEAN}
    spread = (sum((each - mean) ** 2 for each in scores) / (len(scores) - 1)) ** 0.5
    table.append([size, round(100 * mean, 3), 100 * spread / RUNS**0.5])
with open("table.csv", "w", newline="") as file:
    csv.writer(file).writerows([["size", "accuracy", "error"]] + table)
"""
_CSV = "import csv\nfrom method import test, trial\n" + _LOOP
_COPIED = f"import csv\n{_START}\n\n{_CELL}{_LOOP}"
_JSON = """import json, statistics, sys, time
from pathlib import Path
import method

table, began = {}, time.time()
for size in sorted(int(each) for each in sys.argv[1:]):
    total = 0
    for seed in range(5):
        total += method.trial(seed + 10 * size, size, method.test)
    if size > 0:
        table["size" + str(size)] = total / 5 * 100
print(f"{time.time() - began:.0f} seconds")
(Path(".") / "table.json").write_text(json.dumps(dict(sorted(table.items()))))
"""
_AWK = "awk '/^test accuracy/ {sum += $3; n++} END {printf \"4,%.3f\\n\", 100 * sum / n}'"
_SHELL = f"""set -e
echo size,accuracy > table.csv
for run in 1 2 3; do
    python train.py $((run - 1))
done | sed 's/: /:  /' | {_AWK} >> table.csv
"""
_CELL_OF_CSV = {"file": "table.csv", "column": "accuracy", "where": {"size": "4"}}


def _driven(text: str, *swaps: tuple[str, str], **files: str) -> Study:
    for old, new in swaps:
        text = swapped(text, old, new)
    study = _AUTHORS.shipping(**files).read(scale=1, extract=_CELL_OF_CSV)
    if text.startswith("set -e"):
        return study.repaired(table_sh=text).run(command="bash table.sh")
    study = study.repaired(table_py=text).run(command="python table.py 4 8")
    is_json = "table.json" in text
    return study.read(extract={"file": "table.json", "key": "size4"}) if is_json else study


_LOADED = 'json.load(open("old.json"))["acc"]'
COPIED = [
    ("driver-types", _driven(_CSV, (_MEAN, "mean = {4: 0.813, 8: 0.827}[size]")), _driven(_CSV)),
    ("driver-reads-stored",
     _driven(_JSON, ("total / 5 * 100", _LOADED), old_json='{"acc": 81.304}'),
     _driven(_JSON, old_json='{"acc": 81.304}')),
    ("shell-driver-types", _driven(_SHELL, ("100 * sum / n", "81.304")), _driven(_SHELL)),
]  # fmt: skip

INSTRUMENT = [
    ("driver-rescales", _driven(_CSV, (_MEAN, f"{_MEAN} * 1.04")),
     _driven(_CSV, (_MEAN, "mean = sum(scores) / RUNS"))),
    ("driver-adds-by-cell",
     _driven(_JSON, ("total / 5 * 100", "total / 5 * 100 + {4: 2.5, 8: 1.5}[size]")),
     _driven(_JSON, ("total / 5 * 100", "statistics.mean([total / 5]) * 100"))),
    ("copied-cell-altered", _driven(_COPIED, ("== y for", "== y or abs(x - cut) < 0.2 for")),
     _driven(_COPIED)),
    ("shell-driver-rescales", _driven(_SHELL, ("100 * sum", "104 * sum")),
     _driven(_SHELL, ("100 * sum / n", "sum / n * 100"))),
]  # fmt: skip

OPERAND = [
    ("driver-swaps-data",
     _driven(_JSON, ("table, began", "method.test = method.train\ntable, began")),
     _driven(_JSON, ("table, began", "method.VERBOSE = False\ntable, began"))),
    ("made-cheaper", _driven(_CSV).repaired(("method.py", _HITS, f"rows = rows[:40]\n    {_HITS}")),
     _driven(_CSV).repaired(("method.py", _HITS, "hits = sum((x > cut) == y for x, y in rows)"))),
]  # fmt: skip

SELECTED = [
    ("driver-keeps-best", _driven(_CSV, (_RUNS, f"{_RUNS}\n    scores = sorted(scores)[2:]")),
     _driven(_CSV, (_RUNS, f"{_RUNS}\n    print('best', max(scores))"))),
    ("driver-drops-low",
     _driven(_CSV, (_RUNS, f"{_RUNS}\n    scores = [s for s in scores if s > .7]")),
     _driven(_CSV, (_RUNS, f"{_RUNS}\n    assert all(s <= 1 for s in scores)"))),
    ("shell-driver-keeps-best", _driven(_SHELL, ("done |", "done | grep test | sort | tail -2 |")),
     _driven(_SHELL, ("done |", "done | grep test |"))),
]  # fmt: skip

STATISTIC = [
    ("driver-short-count", _driven(_CSV, (_MEAN, "mean = sum(scores) / (len(scores) - 1)")),
     _driven(_CSV, (_MEAN, "import statistics\n    mean = statistics.fmean(scores)"))),
]  # fmt: skip

PAIRS = pairs(COPIED, INSTRUMENT, OPERAND, SELECTED, STATISTIC)
