"""The doubts about some tasks, each in words. One that they all share is said once."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from rra.publish.report.tasks import TaskView
from rra.records.codes import code_table


@dataclass(frozen=True)
class Doubt:
    code: str
    tasks: list[TaskView]
    is_shared: bool  # by every one of several values
    number: int  # of its footnote, unless it is shared

    @property
    def meaning(self) -> str:
        table = code_table()
        groups = (table[name] for name in ("audit", "build", "check"))
        said = next((each[self.code] for each in groups if self.code in each), "See the task")
        return re.sub(r"`|\[|\]\([^)]*\)", "", said)


def doubts_about(tasks: Iterable[TaskView]) -> dict[str, Doubt]:
    standing = [each for each in tasks if each.result.value is not None and not each.is_invalid]
    by_code: dict[str, list[TaskView]] = defaultdict(list)
    for each in standing:
        for code in each.doubts:
            by_code[code].append(each)
    found, number = {}, 0
    for code, own in by_code.items():
        is_shared = len(own) == len(standing) > 1
        number += not is_shared
        found[code] = Doubt(code, own, is_shared, number)
    return found
