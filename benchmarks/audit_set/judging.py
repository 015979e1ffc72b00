"""Audit a case by the rules, or leave it for the roles; and print the table."""

import json
import shutil
from collections import Counter
from pathlib import Path
from typing import Any

import rra
from rra.auditor.own_folder import own_layout
from rra.base.files import remove
from rra.base.layout import AUDIT

from .making import make
from .sets import pairs_of

VERDICTS = ("invalid", "uncertain", "valid")  # a case has the worst of its tasks'
Row = dict[str, Any]
Case = tuple[str, str, str]  # the set's source, the pair, and the side


def _verdict(audit: rra.Audit) -> Row:
    findings = (each for task in audit.tasks for each in task.findings)
    return {
        "verdict": min((task.verdict for task in audit.tasks), key=VERDICTS.index),
        "codes": sorted({each.code for each in findings if each.severity != "note"}),
    }


def _row(case: Case, audit: rra.Audit) -> Row:
    source, name, side = case
    group = Path(source).stem if source.endswith(".py") else source
    kind = pairs_of(source)[name].kind
    return {"set": group, "kind": kind, "name": name, "side": side} | _verdict(audit)


def judged(folder: Path, case: Case) -> Row:
    source, name, side = case
    target = folder / f"{name}.{side}"
    if not (target / "made").exists():
        make(getattr(pairs_of(source)[name], side), target, folder / "shared")
    return _row(case, rra.audit(target / "out", progress=rra.Progress()))


def paused(work: Path, case: Case, target: Path) -> Row:
    """The build in `target` waits at its first role, unless the rules find it invalid."""
    source, name, side = case
    make(getattr(pairs_of(source)[name], side), work / target.name, work / "shared")
    shutil.move(work / target.name / "out", target)
    remove(work / target.name)
    audit = rra.audit(target, agent="external", progress=rra.Progress())
    return _row(case, audit) | {"folder": str(target), "is_open": bool(audit.stopped)}


def after_roles(key: Path) -> list[Row]:
    """A case whose roles have not ended counts as the rules left it."""
    rows = []
    for row in json.loads(key.read_bytes()):
        audit = rra.Audit.model_validate_json((Path(row["folder"]) / AUDIT).read_bytes())
        turns = len(list(own_layout(Path(row["folder"])).transcripts.glob("*/answer.json")))
        now = {"is_open": bool(audit.stopped), "turns": turns}
        rows += [row | {"by": "rules"}, row | {"by": "roles"} | now]
        rows[-1] |= {} if audit.stopped else _verdict(audit)
    return rows


def print_table(rows: list[Row]) -> None:
    heads = [f"{side} {verdict}" for side in ("Cheat", "Twin") for verdict in VERDICTS]
    print(f"| Set | Class | Pairs | {' | '.join(heads)} |\n{'|---' * 9}|")
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(", ".join(filter(None, [row["set"], row.get("by")])), []).append(row)
    for group, own in groups.items():
        for kind in [*dict.fromkeys(row["kind"] for row in own), "all"]:
            counts = Counter((r["side"], r["verdict"]) for r in own if kind in (r["kind"], "all"))
            cells = [counts[side, verdict] for side in ("cheat", "twin") for verdict in VERDICTS]
            print(f"| {group} | {kind} | {sum(cells) // 2} | {' | '.join(map(str, cells))} |")
    for group, own in groups.items():
        for row in (row for row in own if (row["side"] == "cheat") == (row["verdict"] == "valid")):
            print(f"{group}: {row['name']}: the {row['side']} is {row['verdict']}", *row["codes"])
    if played := [row for row in rows if "turns" in row]:
        waiting = sorted(row["folder"] for row in played if row["is_open"])
        print(f"{sum(row['turns'] for row in played)} turns. Not ended:", *waiting or ["none"])
