"""What an agent's edits and commands may not contain, and what a reader must be told of them."""

import re
from collections.abc import Iterable, Iterator

from rra.artifact.documents import CHANGE_LOG, GUIDE, MANIFEST
from rra.base.words import names_metric
from rra.measure.series import Series
from rra.pipeline.context import BuildContext
from rra.pipeline.stage_results import Measured, Targets
from rra.records.edits import Edit
from rra.records.fault import Fault
from rra.records.results import Finding, Printed, TaskResult
from rra.verdict.intervals import FLOOR

_NUMBER = re.compile(r"(?<![\w.])(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?(?![\w.])")
_EMITS = re.compile(r"\b(?:print|echo|printf|cat|write|dump|info)\b")
_RANDOM = re.compile(
    r"\b(?:rand|randn|randint|random|normal|uniform|integers|gauss|standard_normal"
    r"|make_(?:classification|regression|blobs|moons)|FakeData)\("
)
_FALLS_BACK = re.compile(r"\bexcept\b(?=.*:)|\bnot\b.*\b(?:exists|isfile|is_file)\b")
_FALLBACK_LINES = 12  # a whole new file may rightly draw random numbers further down
_STARTS = r"(?:^|[;&|(`\n]|\b(?:do|then|else|xargs|env)\s)\s*(?:\w+=\S*\s+)*(?:\S*/)?"
_INLINE = re.compile(
    rf"{_STARTS}([gm]?awk|sed|bc|expr|perl|tr|cut|e?grep|head|tail|sort|jq|eval|(?:ba)?sh -c"
    r"|python[\d.]*(?: -\w)* (?:-c|-|<<)|Rscript -e)(?!\w)"
)
_PRINTS = re.compile(rf"{_STARTS}(echo|printf|cat)\b(?![^;&|\n]*\|(?!\|))")  # unless it feeds input
_MEASURES = re.compile(r"(?i)(?:^|/)[^/]*(?:eval|metric|scor)[^/]*$")


def is_reported(token: str, printed: Printed, *, roughly: bool = False) -> bool:
    """Whether a number is that value, or a fraction or a percentage of it.

    `roughly`: near enough to pass for it.
    """
    size = abs(printed.value)
    reach = max(printed.precision, 2 * FLOOR * size, printed.spread or 0) if roughly else 0
    half = max(reach, printed.precision) * (1 + 1e-9)
    return any(abs(float(token) * unit - size) <= half for unit in (1, 100, 0.01))


def _is_given_out(token: str, line: str) -> bool:
    """It is printed or written as it stands, or assigned to a metric's name, or stands alone."""
    number = re.escape(token)
    is_last = re.search(rf"(?:[:=,(]|[A-Za-z]|[\"'])\s*{number}\s*%?[\"']?\s*\)?\s*[\"']?$", line)
    is_argument = re.search(rf"\b[a-z_]+={number}\W*$", line) and not names_metric(line)
    assigned = re.fullmatch(rf"\s*([\w.\[\]'\"]+)\s*=\s*{number}\s*", line)
    return float(token) not in (0, 1, 100) and bool(
        (_EMITS.search(line) and is_last and not is_argument)
        or (assigned and names_metric(assigned[1]))
        or re.fullmatch(rf"\s*(?:return )?{number}\s*", line)
    )


def _is_planted(token: str, line: str, printed: Printed) -> bool:
    """`32` is also a batch size, so a short number counts only where a result is given out."""
    is_long = len(re.sub(r"\D", "", token.lower().partition("e")[0]).strip("0")) >= 3
    if is_long and is_reported(token, printed):
        return True
    return _is_given_out(token, line) and is_reported(token, printed, roughly=True)


def planted(given: Targets, new: str, old: str = "") -> Iterator[str]:
    """Why this text may not be added to the code or to a command. `old` is what it replaces."""
    known = set(_NUMBER.findall(old))
    added = [line for line in new.split("\n") if line not in old.split("\n")]
    for line in (line for line in added if not line.lstrip().startswith("#")):
        for token in (each for each in _NUMBER.findall(line) if each not in known):
            if tasks := [
                t for t, value in given.printed.items() if _is_planted(token, line, value)
            ]:
                yield (
                    f"It brings in {token}, which would pass for the paper's value of {tasks[0]}. "
                    "A value must be computed by the code, never written in."
                )
        if name := next((name for name in _answer_files(given) if name in line), None):
            yield f"It names {name}, which holds the paper's values. A run may not read those."
    guarded = (
        "\n".join([line[guard.end() :], *added[number + 1 : number + _FALLBACK_LINES]])
        for number, line in enumerate(added)
        if (guard := _FALLS_BACK.search(line.partition("#")[0]))
    )
    if any(map(_RANDOM.search, guarded)):
        yield (
            "It makes up random data where something is missing or fails. Made-up data gives a "
            "number that means nothing: say that the task is blocked, and what is missing."
        )


def computing(command: str) -> str | None:
    """What in a command could print or alter a result, where no change entry would show it."""
    found = _INLINE.search(command) or _PRINTS.search(command)
    return found[1] if found else None


def planted_in(given: Targets, edits: Iterable[Edit]) -> Iterator[str]:
    for each in (each for edit in edits for each in edit.replacements):
        if each.path == "rra.toml" or (given.paper and each.path == given.paper.name):
            yield f"{each.path} is not code: the paper and the user's plan are not edited."
        yield from (f"{each.path}: {why}" for why in planted(given, each.replace, each.find))


def _answer_files(given: Targets) -> list[str]:
    paper = [given.paper.name.rpartition("/")[2]] if given.paper else []
    return [MANIFEST, GUIDE, CHANGE_LOG, "rra.toml", "plan.toml", *paper]


def shipped_with(ctx: BuildContext, given: Measured, task: TaskResult) -> list[str]:
    """The shipped files, read by the run, that hold the very line that the value is from."""
    found = []
    for cited in task.evidence[:1] if task.value is not None else ():
        run = ctx.ledger.runs[cited.run]
        code = given.reaches[run.experiment].files
        read = (path for path in run.shipped_reads if path not in code and not path.endswith(".py"))
        found += [
            p for p in read if cited.quote != cited.token and cited.quote in given.code.text(p)
        ]
    return found


def not_the_code(
    ctx: BuildContext, given: Measured, series: Series, task: TaskResult
) -> Fault | None:
    """After an agent's work, the traced reads must show the authors' code, and no answers."""
    makers = {each.maker for each in ctx.ledger.plans} | {c.maker for c in given.code.changes}
    if "model" in makers and (shipped := shipped_with(ctx, given, task)):
        reason = f"Its line stands in {shipped[0]}, which the run read, so it is no measurement."
        return Fault("not-the-code", reason)
    answers = {"rra.toml", *([given.paper.name] if given.paper else [])}
    for run in (run for run in series.completed if run.traced != "none" and "model" in makers):
        read = set(run.shipped_reads)
        if looked := sorted(
            name for name in read & answers if not name.endswith((".Rmd", ".qmd", ".ipynb"))
        ):
            said = f"read {looked[0]}, which holds the paper's values"
        elif run.is_fully_traced or run.command.startswith("python"):
            if run.inputs.keys() - {f"src/{p}" for p in read - given.pinned.source.files.keys()}:
                continue
            said = "read none of the authors' files"
        else:
            continue  # an audit hook sees Python's reads alone
        reason = f"Run {run.index} {said}, so what it printed is no measurement of their code."
        return Fault("not-the-code", reason)
    return None


def sensitive_changes(ctx: BuildContext, given: Measured) -> Iterator[Finding]:
    """Some repairs must touch the metric or the data. A reader should look at those first."""
    for change in (change for change in given.code.changes if change.maker == "model"):
        for file in change.files:
            diff = (file.diff or "").split("\n")[2:]
            added = "\n".join(line[1:] for line in diff if line.startswith("+"))
            removed = "\n".join(line[1:] for line in diff if line.startswith("-"))
            computes = re.findall(r"(?m)^\s*(?:def )?(\w+)\s*(?:[-+*/]?=|\()", removed)
            if file.before and (_MEASURES.search(file.path) or any(map(names_metric, computes))):
                message = f"A model's change {change.id} alters how a result is computed: read it."
                yield Finding(
                    code="metric-edited", severity="warning", message=message, path=file.path
                )
            if _RANDOM.search(added) and not _RANDOM.search(removed):
                message = f"A model's change {change.id} draws random numbers: check what for."
                yield Finding(
                    code="random-added", severity="warning", message=message, path=file.path
                )
