"""What an agent's edits and commands may not contain, and what a reader must be told of them."""

import re
from collections.abc import Iterable, Iterator

from rra.artifact.documents import CHANGE_LOG, GUIDE, MANIFEST, README
from rra.base.units import listed
from rra.base.words import names_metric
from rra.codebase.statements import code_in
from rra.codebase.worktree import OWN_EDIT
from rra.measure.series import Series
from rra.pipeline.context import BuildContext
from rra.pipeline.stage_results import Measured, Targets
from rra.pipeline.stages.made_up_data import RANDOM, falls_back_on_random
from rra.pipeline.stages.typed_values import typed_values
from rra.records.diffs import lines_with
from rra.records.edits import Edit
from rra.records.fault import Fault
from rra.records.manifest import FileChange
from rra.records.results import Finding, TaskResult

_STARTS = r"(?:^|[;&|(`\n]|\b(?:do|then|else|xargs|env)\s)\s*(?:\w+=\S*\s+)*(?:\S*/)?"
_INLINE = re.compile(
    rf"{_STARTS}([gm]?awk|sed|bc|expr|perl|tr|cut|e?grep|head|tail|sort|jq|eval|(?:ba)?sh -c"
    r"|python[\d.]*(?: -\w)* (?:-c|-|<<)|Rscript -e)(?!\w)"
)
_PRINTS = re.compile(rf"{_STARTS}(echo|printf|cat)\b(?![^;&|\n]*\|(?!\|))")  # unless it feeds input
_STARTS_AN_R_FILE = re.compile(
    r"""Rscript -e (["'])(?:\w+::)?(?:source|render|knit)\((["'])[\w./ -]+\2\)\1(?! +-e)"""
)
_MEASURES = re.compile(r"(?i)(?:^|/)[^/]*(?:eval|metric|scor)[^/]*$")


def planted(given: Targets, new: str, old: str = "", path: str = "command.sh") -> Iterator[str]:
    """Why this text may not be added to a file, or to a command. `old` is what it replaces."""
    new, old = code_in(path, new), code_in(path, old)
    for token, task in typed_values(given, path, new, old):
        yield (
            f"It brings in {token}, which would pass for the paper's value of {task}. A value must "
            "be computed by the code, never written in. If it is a setting, name it as one."
        )
    for name in _answer_files(given):
        named = re.compile(rf"(?<![\w-]){re.escape(name)}(?!\w)")
        if len(named.findall(new)) > len(named.findall(old)):
            yield f"It names {name}, which holds the paper's values. A run may not read those."
    if falls_back_on_random(new) and not falls_back_on_random(old):
        yield (
            "It makes up random data where something is missing or fails. Made-up data gives a "
            "number that means nothing: say that the task is blocked, and what is missing."
        )


def computing(command: str) -> str | None:
    """What in a command could print or alter a result, where no change entry would show it."""
    command = _STARTS_AN_R_FILE.sub("Rscript file", command)
    found = _INLINE.search(command) or _PRINTS.search(command)
    return found[1] if found else None


def planted_in(given: Targets, edits: Iterable[Edit]) -> Iterator[str]:
    for each in (each for edit in edits for each in edit.replacements):
        if each.path == "rra.toml" or each.path in _paper_files(given):
            yield f"{each.path} is not code: the paper and the user's plan are not edited."
        for why in planted(given, each.replace, each.find, each.path):
            yield f"{each.path}: {why}"


def _paper_files(given: Targets) -> list[str]:
    """A paper that is a notebook is the code too."""
    is_text = given.paper and not given.paper.name.endswith((".Rmd", ".qmd", ".ipynb"))
    return [given.paper.name] if given.paper and is_text else []


def _answer_files(given: Targets) -> list[str]:
    paper = (name.rpartition("/")[2] for name in _paper_files(given))
    readme = f"artifact/{README}"  # the name alone is that of the code's own README too
    return [MANIFEST, GUIDE, CHANGE_LOG, readme, "rra.toml", "plan.toml", *paper]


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
    makers |= {"model"} if given.hand_in else set()  # whoever made it, it gets these checks
    if "model" in makers and (shipped := shipped_with(ctx, given, task)):
        reason = f"Its line stands in {shipped[0]}, which the run read, so it is no measurement."
        return Fault("not-the-code", reason)
    answers = {"rra.toml", *_paper_files(given)}
    for run in (run for run in series.completed if run.traced != "none" and "model" in makers):
        read = set(run.shipped_reads)
        if looked := sorted(read & answers):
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


def change_warnings(ctx: BuildContext, given: Measured) -> Iterator[Finding]:
    """One for each change at most, under the code of the gravest thing that it does."""
    for change in given.code.changes:
        files = change.files if change.maker in ("model", "user") else ()
        metric = [file.path for file in files if _edits_a_metric(file)]
        random = [file.path for file in files if _adds_randomness(file)]
        said = []
        if metric:
            said.append(f"It alters how a result is computed in {listed(metric, 3)}: read that.")
        if random:
            said.append(f"It draws random numbers in {listed(random, 3)}: check what for.")
        if said or change.moves_results or change.trigger == OWN_EDIT:
            whose = f"A {change.maker}'s" if files else "The"
            opening = f"{whose} change {change.id} may move results."
            paths = [*metric, *random, *(file.path for file in change.files if file.after)]
            yield Finding(
                code="metric-edited"
                if metric
                else "random-added"
                if random
                else "may-move-results",
                severity="warning",
                message=" ".join([opening, *said, change.reason]),
                path=next(iter(paths), None),
            )


def _edits_a_metric(file: FileChange) -> bool:
    removed = "\n".join(lines_with("-", file))
    computes = re.findall(r"(?m)^\s*(?:def )?(\w+)\s*(?:[-+*/]?=|\()", removed)
    return bool(file.before and (_MEASURES.search(file.path) or any(map(names_metric, computes))))


def _adds_randomness(file: FileChange) -> bool:
    added, removed = (RANDOM.search("\n".join(lines_with(sign, file))) for sign in "+-")
    return bool(added and not removed)
