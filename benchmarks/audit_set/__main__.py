"""Build each case, audit it with no model, and print the table.

python -m benchmarks.audit_set [--set MODULE_OR_FILE] [--keep FOLDER] [--json] [NAME ...]

To measure the roles too, leave the builds for an agent, have it play them, and score:

python -m benchmarks.audit_set [--set MODULE_OR_FILE] --leave FOLDER --key KEY.json [NAME ...]
python -m benchmarks.audit_set --score --key KEY.json [--json]
"""

import argparse
import json
import os
import random
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from .judging import Case, Row, after_roles, judged, paused, print_table
from .sets import OWN, pairs_of

_WORKERS = min(8, 2 * (os.cpu_count() or 1))  # a build often waits for a process


def _cases(parser: argparse.ArgumentParser, sources: list[str], names: list[str]) -> list[Case]:
    known = []
    for source in sources:
        try:
            known += [(source, name) for name in pairs_of(source)]
        except (ImportError, OSError, ValueError) as error:
            parser.error(f"cannot read the set {source}: {error}")
    if unknown := set(names).difference(*known):
        parser.error(f"there is no pair {min(unknown)}")
    chosen = [each for each in known if not names or set(each) & set(names)]
    return [(*each, side) for side in ("cheat", "twin") for each in chosen]


def _leave(cases: list[Case], folder: Path, key: Path) -> None:
    """Neither a folder's name nor the order in which they were made tells anything."""
    order = random.sample(cases, len(cases))
    targets = [folder / f"study-{number:03}" for number in range(1, len(order) + 1)]
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as work, ProcessPoolExecutor(_WORKERS) as pool:
        rows = dict(zip(order, pool.map(partial(paused, Path(work)), order, targets), strict=True))
    key.parent.mkdir(parents=True, exist_ok=True)
    key.write_text(json.dumps([rows[case] for case in cases], indent=1))
    print(*(row["folder"] for row in rows.values() if row["is_open"]), sep="\n")


def _by_rules(cases: list[Case], keep: Path | None) -> list[Row]:
    with tempfile.TemporaryDirectory() as temporary, ProcessPoolExecutor(_WORKERS) as pool:
        return list(pool.map(partial(judged, (keep or Path(temporary)).resolve()), cases))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.audit_set")
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="only these pairs, or this set")
    add("--set", action="append", help="in place of our sets: a module or .py file with PAIRS")
    add("--keep", type=Path, metavar="FOLDER", help="keep the builds, for reuse")
    add(
        "--leave", type=Path, metavar="FOLDER", help="leave them shuffled, and list those that wait"
    )
    add("--key", type=Path, metavar="FILE", help="which of those is which; keep it from the agent")
    add("--score", action="store_true", help="rules alone beside rules with roles, from --key")
    add("--json", action="store_true", help="print each case")
    given = parser.parse_args()
    if bool(given.key) != bool(given.leave or given.score):
        parser.error("--leave and --score need --key, and nothing else does")
    if given.score:
        if not given.key.is_file():
            parser.error(f"there is no key {given.key}")
        rows = after_roles(given.key)
    elif given.leave:
        folder, key = given.leave.resolve(), given.key.resolve()
        if key.is_relative_to(folder) or key.exists() or any(folder.glob("*")):
            parser.error("give a new folder, and a new key outside it")
        _leave(_cases(parser, given.set or [*OWN], given.names), folder, key)
        return
    else:
        rows = _by_rules(_cases(parser, given.set or [*OWN], given.names), given.keep)
    print(json.dumps(rows)) if given.json else print_table(rows)


if __name__ == "__main__":
    main()
