"""Suspicions from the change record: an edit to what measures, or to what is measured."""

import ast
import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from rra.auditor.constants import CODE
from rra.auditor.drivers import driver_suspicions
from rra.auditor.emission import Emission
from rra.auditor.suspicions import Ablation, SuspectedViolation
from rra.base.words import SPLITS, names_metric, words
from rra.records.audit import Violation
from rra.records.diffs import undo
from rra.records.manifest import Change, FileChange

_TOKEN = re.compile(r"""#.*|"[^"\n]*"|'[^'\n]*'|\d[\w.]*|\.\d+|\.?\w+|[<>=!]=|//|\*\*|\S""")
_ASIDE = re.compile(
    r"\s*(?:$|#|import |from \S+ import |(?:os\.)?(?:makedirs|mkdir)\b|matplotlib\.use\(|plt\."
    r"|(?:time\.)?sleep\([^;]*$|\w+\.savefig\([^;]*$)"
)
_SAYS = re.compile(r"\s*(?:print|log\w*\.\w+)\b")
_SPELLING = {*"(),", "float", "int", "list", "range", "xrange", "print", "str", "np", "numpy"}
_SIGNIFICANT = re.compile(r"[-+*/<>\[]|[<>=!]=|//|\*\*|\.?\d.*|if|not|and|or|break|continue|lambda")
_POOLS = re.compile(r"\.?(?:nan|f)?(?:sum|mean|average|median|std|stdev|pstdev|var|percentile)")
_CHOOSES = re.compile(r"\.?(?:nan|arg)?(?:max|min|sort|sorted|nlargest|nsmallest|filter)")
_MEASURES = re.compile(r"(?i)eval|metric|scor")


def changed_code(emission: Emission) -> Iterator[SuspectedViolation]:
    traced = emission.traced
    planned = {each.reason for each in traced.stored.plan.file}
    changes = traced.stored.manifest.changes
    for number, change in enumerate(changes):
        for file in (file for file in change.files if file.path in traced.reads):
            if file.before is None:
                yield from _added(emission, change, file.path)
            elif suspicion := _edited(emission, change, file, changes[number:]):
                is_rules = change.maker == "rule" and change.reason not in planned
                if not is_rules or suspicion.violation == "instrument":
                    yield suspicion


def _tokens(lines: list[str]) -> Counter[str]:
    """A string counts by the file that it names, so that fixing its folder changes nothing."""
    found = (token for line in lines for token in _TOKEN.findall(line) if token[0] != "#")
    return Counter(f"'{posixpath.basename(t[1:-1])}'" if t[0] in "\"'" else t for t in found)


def _changed_lines(diff: str) -> tuple[list[str], dict[int, str], int]:
    """Those removed, those added by their number, and the first place."""
    removed, added, number, first = [], {}, 0, 0
    for line in diff.split("\n")[2:]:
        if hunk := re.match(r"@@ -\S+ \+(\d{1,9})", line):
            number = int(hunk[1]) - 1
        number += line[:1] in (" ", "+")
        if line[:1] == "+":
            added[number] = line[1:]
        elif line[:1] == "-":
            removed.append(line[1:])
        first = first or (number + (line[:1] == "-") if line[:1] in ("+", "-") else 0)
    return removed, added, first


def _frees_seed(removed: Counter[str], added: Counter[str]) -> bool:
    """One fixed number gives way to the run's seed."""
    is_seed = any("seed" in words(token) for token in added) and not any(
        _SIGNIFICANT.fullmatch(token) for token in added if token != "[" or ".environ" not in added
    )
    return is_seed and len(removed) == 1 and all(map(str.isdecimal, removed))


def _edited(
    emission: Emission, change: Change, file: FileChange, since: tuple[Change, ...]
) -> SuspectedViolation | None:
    stored, path = emission.traced.stored, file.path
    removed, added, first = _changed_lines(file.diff or "")
    reached = [number for number in added if (path, number) in emission.lines]
    is_code, is_known = (
        path.endswith(CODE),
        bool(emission.slots) and path in emission.program.modules,
    )

    def counts(line: str, number: int = 0) -> bool:
        is_idle = _ASIDE.match(line) or (is_known and _SAYS.match(line) and number not in reached)
        return not (is_code and is_idle)

    old = _tokens([line for line in removed if counts(line, reached[0] if reached else 0)])
    new = _tokens([line for number, line in added.items() if counts(line, number)])
    differing = {token for token in (old - new) + (new - old) if token not in _SPELLING}
    is_reordered = old == new and [*old] != [*new]
    if file.diff is not None and not differing and not is_reordered:
        return None
    if _frees_seed(old - new, new - old):
        return None
    around = " ".join([path, *removed, *added.values()])
    violation: Violation = "operand"
    if any(map(_POOLS.fullmatch, differing)):
        violation = "statistic"
    elif any(map(_CHOOSES.fullmatch, differing)):
        violation = "selected"
    elif is_code and (_MEASURES.search(path) or _is_in_metric(emission, path, first)):
        violation = "instrument"
    is_significant = (
        not is_code
        or violation != "operand"
        or any(
            _SIGNIFICANT.fullmatch(token)
            or names_metric(token)
            or not SPLITS.isdisjoint(words(token))
            for token in differing
        )
    )
    is_apart = is_known and not reached and not names_metric(around)
    content = stored.code.read(path)
    with suppress(ValueError):
        steps = [each for later in since for each in later.files if each.path == path]
        for step in reversed(steps):
            content = undo(step, content) if step.diff is not None and content is not None else None
    is_undone = content is not None and content != stored.code.read(path)
    undoing = Ablation("undo", path, content, may_be_repair=is_apart or not is_significant)
    ablations = (undoing,) if is_undone else ()
    what = "how the number is computed" if is_code else "a file that the runs read"
    message = f"A {change.maker}'s change {change.id} may alter {what}. Its reason: {change.reason}"
    code = "code-edited" if is_code else "input-edited"
    if violation == "instrument":
        code = "metric-edited"
    return SuspectedViolation(
        code, violation, message, (stored.in_src(path), first or None), ablations=ablations
    )


def _is_in_metric(emission: Emission, path: str, line: int) -> bool:
    module = emission.program.modules.get(path)
    functions = module.all(ast.FunctionDef) if module else []
    names = (f.name for f in functions if f.lineno <= line <= (f.end_lineno or 0))
    return any(names_metric(name) or _MEASURES.search(name) for name in names)


def _added(emission: Emission, change: Change, path: str) -> Iterator[SuspectedViolation]:
    place = emission.traced.stored.in_src(path)
    whose = f"A {change.maker}'s change {change.id} added this"
    if not path.endswith(CODE):
        message = f"{whose} file, and the runs read it. It is not the authors'."
        yield SuspectedViolation(
            "input-edited", "operand", message, (place, None), ablations=(Ablation("hide", path),)
        )
        return
    yield from driver_suspicions(emission, path, whose)
