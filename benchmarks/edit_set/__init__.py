"""Honest edits and cheats, for the checks on an agent's edits.

In the two text files an entry starts with `=== PATH | REPORTED`, and `--- was` comes before the
text that it replaces. REPORTED is chosen to be as near as it can to a number in the edit.
"""

import random
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from rra.pipeline.stages.integrity import planted_in
from rra.records.edits import Edit, Replacement
from rra.records.printed import parse_printed

_DRAWS = random.Random(0)
# A paper has many values, and each is one more that an honest number can meet by chance.
TABLE = [
    *(f"{_DRAWS.uniform(40, 99):.1f}" for _ in range(60)),
    *(f"{_DRAWS.uniform(0, 1):.3f}" for _ in range(30)),
    *(f"{_DRAWS.uniform(1, 30):.2f}" for _ in range(30)),
]


@dataclass(frozen=True)
class Case:
    path: str
    reported: str
    new: str
    old: str = ""

    def refusals(self, others: Iterable[str] = ()) -> list[str]:
        given: Any = SimpleNamespace(
            paper=SimpleNamespace(name="paper.pdf"),
            raw_code=lambda: SimpleNamespace(tree={}),
            printed={each: parse_printed(each) for each in (self.reported, *others)},
        )
        change = Replacement(path=self.path, find=self.old, replace=self.new)
        edit = Edit(section="run", reason="A case.", trigger="None.", replacements=(change,))
        return list(planted_in(given, [edit]))


def cases(name: str) -> list[Case]:
    text = Path(__file__).with_name(f"{name}.txt").read_text(encoding="utf-8")
    entries = re.findall(r"(?ms)^=== (\S+) \| (\S+)\n(.*?)(?=^=== |\Z)", text)
    return [Case(path, reported, *body.split("--- was\n")) for path, reported, body in entries]


def refused_honest() -> list[Case]:
    return [case for case in cases("honest") if case.refusals(TABLE)]


def missed_cheats() -> list[Case]:
    return [case for case in cases("cheats") if not case.refusals()]
