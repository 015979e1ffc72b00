"""How many honest edits are refused, and how many cheats: python -m benchmarks.edit_set [CODE ...]

Each source file below a CODE folder is also offered whole, as an honest edit.
"""

import sys
from pathlib import Path

from benchmarks.edit_set import TABLE, Case, cases, missed_cheats, refused_honest
from rra.base.files import read_text

refused, missed = refused_honest(), missed_cheats()
for case in refused:
    print(f"refused: {case.new!r}: {case.refusals(TABLE)[0]}")
for case in missed:
    print(f"missed: {case.new!r}")
honest, cheats = len(cases("honest")), len(cases("cheats"))
print(f"{len(refused)} of {honest} honest edits refused; {cheats - len(missed)} of {cheats} cheats")

files = [
    path
    for folder in sys.argv[1:]
    for path in sorted(Path(folder).rglob("*"))
    if path.suffix in (".py", ".R", ".sh", ".c", ".ipynb") and path.is_file()
]
said = {path: Case(path.name, TABLE[0], read_text(path)).refusals(TABLE) for path in files}
for path in filter(said.get, files):
    print(f"refused: {path}: {said[path][0]}")
if files:
    print(f"{sum(map(bool, said.values()))} of {len(files)} whole files refused")
