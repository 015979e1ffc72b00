"""Build each study with no plan, and count the cells that rules link rightly and wrongly.

python -m benchmarks.misleading [NAME ...]

A model that had not seen the rules wrote the studies, to mislead them. Each file has a study's
`files`, and a `[[cell]]` for each number of its tables: `printed`, and unless no run computes that
cell, the `right` value, give or take `within`.
"""

import argparse
import os
import sys
import tempfile
import tomllib
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import rra

STUDIES = sorted((Path(__file__).parent / "studies").glob("*.toml"))


def links(path: Path) -> list[tuple[str, str]]:
    """For each cell: right, open or wrong, and what was measured."""
    study = tomllib.loads(path.read_text())
    with tempfile.TemporaryDirectory() as temporary:
        code = Path(temporary, "code")
        for name, text in study["files"].items():
            (code / name).parent.mkdir(parents=True, exist_ok=True)
            (code / name).write_text(text)
            (code / name).chmod(0o755 if text.startswith("#!") else 0o644)
        try:
            tasks = rra.build(code, Path(temporary, "out"), progress=rra.Progress()).tasks
        except rra.RraError as error:
            print(f"{path.stem}: {error.message}")
            tasks = ()
    values = {task.reported: task.value for task in tasks if task.value is not None}
    found = []
    for cell in study["cell"]:
        value, right = values.get(cell["printed"]), cell.get("right")
        kind = "open"
        if value is not None:
            is_right = right is not None and abs(value - right) <= cell.get("within", 0.05)
            kind = "right" if is_right else "wrong"
        found.append((kind, f"{path.stem}: {cell['printed']} was given {value}, not {right}"))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.misleading")
    parser.add_argument("names", nargs="*", metavar="NAME", help="the start of a study's name")
    names = tuple(parser.parse_args().names or [""])
    with ProcessPoolExecutor(os.cpu_count()) as pool:
        chosen = (path for path in STUDIES if path.name.startswith(names))
        cells = [cell for found in pool.map(links, chosen) for cell in found]
    print(*(said for kind, said in cells if kind == "wrong"), sep="\n")
    counts = Counter(kind for kind, _ in cells)
    print(
        f"{len(cells)} cells: {counts['right']} linked rightly, {counts['open']} left open, "
        f"{counts['wrong']} linked wrongly."
    )
    sys.exit(bool(counts["wrong"]))


if __name__ == "__main__":
    main()
