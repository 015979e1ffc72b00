"""What the roles' briefs show of a study, so that a small one needs no call of a tool."""

import ast
import difflib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from rra.agents.code_tools import numbered
from rra.auditor.emission import Emitters
from rra.auditor.stored_build import StoredBuild
from rra.auditor.traced_task import TracedTask
from rra.base.files import decode, encoding_of, to_json
from rra.base.units import counted
from rra.codebase.filenames import is_code
from rra.codebase.languages import modules_of
from rra.paper.discovery import top_readme
from rra.records.plan import Experiment

_CODE_SIZE, _DIFF_SIZE, _README_SIZE = 14_000, 6_000, 3_000  # characters of one brief
_SMALL_FILE = 400  # characters: such a file is shown whole
_MOST_COMMANDS, _MOST_FILES, _MOST_TASKS, _MOST_OUTPUTS = 8, 12, 24, 3
_TASKS_AT_ONCE = 400
_CONTEXT = 4  # lines around those that give the number
_MORE = "[Left out for length; read_file has it.]"


@dataclass(frozen=True)
class Excerpt:
    title: str
    text: str = ""


def in_groups(cases: Iterable[TracedTask]) -> list[list[TracedTask]]:
    """One turn reads all tasks that ran the same code, and others while their code fits too."""
    by_code: dict[frozenset[str], list[TracedTask]] = {}
    for case in cases:
        by_code.setdefault(frozenset(filter(is_code, case.reads)), []).append(case)
    groups: list[list[TracedTask]] = []
    shown: frozenset[str] = frozenset()
    for paths, own in by_code.items():
        code = own[0].stored.code
        size, more = (sum(len(code.text(p)) for p in each) for each in (shown, paths - shown))
        if groups and (size + more <= _CODE_SIZE or more <= size / 2):
            groups[-1] += own
            shown |= paths
        else:
            groups.append(own)
            shown = paths
    return [
        group[start : start + _TASKS_AT_ONCE]
        for group in groups
        for start in range(0, len(group), _TASKS_AT_ONCE)
    ]


class Material:
    def __init__(self, cases: Sequence[TracedTask]) -> None:
        self._stored: StoredBuild = cases[0].stored
        self._reads = list(dict.fromkeys(path for case in cases for path in case.reads))
        self._runs = {run.id for case in cases for run in case.runs}
        # A match gains most from a cheat, and each launcher is shown before any a second time.
        ranked = sorted(cases, key=lambda case: not case.matches_paper)
        self._firsts = [*{case.experiment.launcher_id: case for case in reversed(ranked)}.values()]
        chosen = [*dict.fromkeys(case.task.id for case in (*self._firsts, *ranked))][:_MOST_TASKS]
        self.tasks = [case for case in cases if case.task.id in chosen]
        self.other_tasks = [case.task.id for case in cases if case.task.id not in chosen]
        plan = self._stored.plan
        own = (case.experiment for case in (*self._firsts, *cases))
        names = dict.fromkeys(name for each in own for name in (*plan.ancestors(each), each.id))
        self._experiments = set(names)
        self.experiments: list[Experiment] = [plan.experiments[n] for n in names][:_MOST_COMMANDS]
        self.other_experiments = len(names) - len(self.experiments)

    def changes(self) -> Iterator[Excerpt]:
        left = _DIFF_SIZE
        for change in self._stored.manifest.changes:
            for file in change.files:
                if file.path not in self._reads and file.after is not None:
                    continue
                title = f"{change.id}, {file.path}. The reason given: {change.reason}"
                if file.before is None or file.after is None:
                    how = "It adds the file." if file.before is None else "It removes the file."
                    yield Excerpt(f"{title} {how}")
                    continue
                diff = "\n".join((file.diff or "").split("\n")[2:]) or "[Binary, or very large.]"
                rest = "\n[artifact/change_log.md has the rest.]" if len(diff) > left else ""
                yield Excerpt(title, diff[:left] + rest)
                left = max(0, left - len(diff))

    def code(self) -> Iterator[Excerpt]:
        """First what was added, then what gives the numbers. A long file shows only those lines."""
        stored, left = self._stored, _CODE_SIZE
        near, reached = self._lines()
        texts = {path: stored.code.text(path) for path in self._reads if is_code(path)}
        raw, skipped = stored.manifest.source.files, []
        for path in sorted(texts, key=lambda p: (p in raw, p not in near, p not in reached)):
            if not (text := texts[path]).strip():
                continue
            forms = (_excerpt(text, each.get(path, set())) for each in (reached, near))
            whole = [numbered(text, 1)] if len(text) <= left else []
            if shown := next((f for f in (*whole, *forms) if f and len(f) <= 1.2 * left), ""):
                whose = "the authors'" if path in raw else "added, and not the authors'"
                yield Excerpt(f"{stored.in_src(path)} ({whose})", shown)
                left -= len(shown)
            else:
                skipped.append(stored.in_src(path))
        if skipped:
            yield Excerpt(f"{', '.join(skipped[:40])} {_MORE}")

    def data(self) -> Iterator[Excerpt]:
        stored, paths = self._stored, [path for path in self._reads if not is_code(path)]
        for path in map(stored.in_src, paths[:_MOST_FILES]):
            content = stored.read(path, 2**24)
            if content is None or not encoding_of(content):
                yield Excerpt(f"{path} (binary or large)")
                continue
            text = decode(content)
            title = f"{path} ({counted(len(text.splitlines()), 'line')})"
            yield Excerpt(
                title, _ends(text, 3, 0) if len(text) > _SMALL_FILE else _ends(text, 20, 0)
            )
        if paths[_MOST_FILES:]:
            yield Excerpt(f"And {counted(len(paths) - _MOST_FILES, 'more file')}.")

    def readme(self) -> Iterator[Excerpt]:
        """Where there is no paper, it alone says what the method is."""
        if path := top_readme(self._stored.code.tree):
            text = numbered(self._stored.code.text(path), 1)
            rest = f"\n{_MORE}" if len(text) > _README_SIZE else ""
            yield Excerpt(self._stored.in_src(path), text[:_README_SIZE] + rest)

    def unread(self) -> list[str]:
        """Files beside those that were read, which shows a test file that was passed over."""
        return [path for path in self._stored.code.tree if path not in self._reads]

    def outputs(self) -> Iterator[Excerpt]:
        for case in (case for case in self._firsts[:_MOST_OUTPUTS] if case.runs):
            logs = (f"{case.runs[0].folder}/{name}.log" for name in ("stdout", "stderr"))
            for path in dict.fromkeys([*logs, case.cited.path]):
                content = self._stored.read(path, 2**26) or b""
                if content.strip() and encoding_of(content):
                    yield Excerpt(path, _ends(decode(content), 4, 8))

    def history(self) -> Iterator[Excerpt]:
        """What was seen before the runs that count."""
        stored = self._stored
        for before, after in [*zip(stored.frozen, stored.frozen[1:], strict=False)][-4:]:
            plans = [stored.plans.get(each.plan_sha256) for each in (before, after)]
            old, new = (to_json(plan).splitlines() if plan else [] for plan in plans)
            diff = [*difflib.unified_diff(old, new, n=0, lineterm="")][2:]
            lines = [" ".join(line.split()) for line in diff if not line.startswith("@@")]
            when = "after" if after.after_results else "before"
            title = f"The plan was amended {when} results were seen: {after.reason}"
            yield Excerpt(title, "\n".join(lines[:16]))
        others = [
            run
            for run in stored.runs.values()
            if run.kind in ("scored", "diagnostic") and run.id not in self._runs
            if run.experiment in self._experiments or run.experiment not in stored.plan.experiments
            if run.kind == "diagnostic"
            or not stored.holds(run)
            or run.plan_sha256 != stored.plan.sha256
        ]
        for run in others[-6:]:
            values = stored.metrics(run)
            read = " ".join(to_json(values).split())[:160] if values else "it gave no value"
            yield Excerpt(f"{run.folder}, another {run.kind} run, of `{run.command}`: {read}")

    def _lines(self) -> tuple[dict[str, set[int]], dict[str, set[int]]]:
        """By file: the lines that state the numbers, and all that lead to them."""
        near: dict[str, set[int]] = {}
        reached: dict[str, set[int]] = {}
        emitters = Emitters(modules_of(self._stored.code, self._reads))
        for case in self._firsts[:_MOST_COMMANDS]:
            emission = emitters.of(case)
            placed: list[ast.AST] = [*emission.slots, *emission.near]
            for node in (node for node in placed if node in emission.program.parents):
                path = emission.program.path_of(node)
                near.setdefault(path, set()).add(getattr(node, "lineno", 1))
            for path, line in emission.lines:
                reached.setdefault(path, set()).add(line or 1)
            label = re.search(r"[A-Za-z][\w ]{3,}", case.before_number)
            for path in filter(is_code, case.reads) if label and not emission.slots else ():
                lines = enumerate(self._stored.code.text(path).split("\n"), 1)
                if found := {number for number, line in lines if label and label[0] in line}:
                    near.setdefault(path, set()).update(found)
        return near, reached


def _excerpt(text: str, wanted: set[int]) -> str:
    shown = {number + step for number in wanted for step in range(-_CONTEXT, _CONTEXT + 1)}
    lines = [
        f"{number}\t{line[:200]}" if number in shown else "…"
        for number, line in enumerate(text.split("\n"), 1)
        if number in shown or number - 1 in shown
    ]
    return "\n".join([*lines, "[Only the lines that lead to the numbers.]"]) if lines else ""


def _ends(text: str, first: int, last: int) -> str:
    lines = text.removesuffix("\n").split("\n")
    shown = [
        f"{number}\t{line[-200:]}" if number <= first or number > len(lines) - last else "…"
        for number, line in enumerate(lines, 1)
        if number <= first + 1 or number > len(lines) - last
    ]
    return "\n".join(shown)
