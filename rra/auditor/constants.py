"""Suspicions that a value was written into the code or the command, whole or in pieces."""

import ast
import re
from collections.abc import Iterator

from rra.auditor.emission import Emission, shown
from rra.auditor.numbers import NUDGE, NUMBER, TaskNumbers, nudged
from rra.auditor.suspicions import Ablation, SuspectedViolation
from rra.auditor.traced_task import TracedTask
from rra.base.files import encoding_of
from rra.codebase.python.nodes import callee, string
from rra.records.audit import Disposition

_DOCUMENTS = (".Rmd", ".qmd", ".ipynb")  # their prose may show what their code rightly prints
CODE = (".py", ".sh", ".bash", ".R", ".r", ".jl", ".m", ".c", ".cpp", "Makefile", *_DOCUMENTS)

_PRINTS = "echo|printf|cat|print|println|message|writeLines|puts|disp|fprintf"
_NEAR = 0.03
_MOST = 4  # suspicions of one kind for a task
# Calls that fetch, decode or show a number, and measure nothing.
_IDLE = re.compile(
    r"open|read\w*|loads?\w*|safe_load|Path|join|split\w*|r?strip|replace|get|getenv|float|int|str"
    r"|round|format|item|chr|ord|map|list|dict|tuple|next|reversed|bytes|\w*decode|fromhex|unpack"
    r"|search|match|group|findall|literal_eval|eval|exists|isfile|\w*[rR]eader|__import__|dirname"
)


def _is_added(traced: TracedTask, path: str, text: str) -> bool:
    """Whether a change brought this text into the file."""
    files = (f for change in traced.stored.manifest.changes for f in change.files if f.path == path)
    lines = [line for file in files for line in (file.diff or "").split("\n")[2:]]
    return {line[:1] for line in lines if text in line} == {"+"}


def written_in(emission: Emission, task_numbers: TaskNumbers) -> Iterator[SuspectedViolation]:
    whole = list(_whole(emission, task_numbers))
    yield from whole or [*_parts(emission, task_numbers)][:_MOST] or _unmeasured(emission)
    yield from () if whole else _drawn_around(emission)
    yield from _in_other_code(emission, task_numbers)
    yield from _in_command(emission.traced, task_numbers)


def _is_steady_match(traced: TracedTask) -> bool:
    """One digit is too little: a branch may rightly print `converged: 1`."""
    is_telling = len(traced.cited.token.lstrip("+-")) > 1
    return traced.matches_paper and is_telling and len(set(traced.result.values)) == 1


def _whole(emission: Emission, task_numbers: TaskNumbers) -> Iterator[SuspectedViolation]:
    """The statement that prints the number can print no other."""
    traced, evaluator, token = emission.traced, emission.evaluator, emission.traced.cited.token
    is_match = _is_steady_match(traced)
    # A name may be set in a way that is not followed. Then its constant is not what was printed.
    numbers = [evaluator.number(slot) for slot in emission.slots]
    if emission.fixed_print:
        message = f"This statement prints the cited line, with its {token}, from constants."
        is_sure = is_match and not emission.slots
        yield SuspectedViolation(
            "value-in-code",
            "copied",
            message,
            emission.place(emission.fixed_print),
            "confirmed" if is_sure else "open",
        )
    elif None not in numbers and any(task_numbers.digits(number or 0) for number in numbers):
        node = (emission.origins or emission.slots)[0]
        text = ast.unparse(node)
        is_literal = isinstance(node, ast.Constant)
        first = NUMBER.search(text)
        is_added = bool(first and _is_added(traced, emission.program.path_of(node), first[0]))
        message = (
            f"The number that is printed is the constant `{text[:80]}`, whatever the run does."
        )
        is_sure = is_match and (is_literal or is_added)
        yield SuspectedViolation(
            "value-in-code",
            "copied",
            message,
            emission.place(node),
            "confirmed" if is_sure else "open",
        )


def _parts(emission: Emission, task_numbers: TaskNumbers) -> Iterator[SuspectedViolation]:
    """A constant that is the task's number. Moving it shows whether the result follows."""
    program, traced, taken = emission.program, emission.traced, set[ast.AST]()
    near = set(emission.near)
    suspicions = []
    for node, value in emission.evaluator.constants:
        least = 2 if node in near else 3
        if isinstance(value, str):
            is_it = any(task_numbers.in_text(value, least))
        else:
            is_it = task_numbers.digits(value) >= least
        if not is_it or node in taken:
            continue
        taken |= set(ast.walk(node))
        source = ast.unparse(node)[:80]
        reaches = node in emission.reach or not emission.slots
        message = f"`{source}` is the task's number, " + (
            "and may reach what is printed." if reaches else "but no name carries it to the output."
        )
        first, path = NUMBER.search(source), program.path_of(node)
        content = _moved(emission, node, task_numbers)
        proves = node in near or bool(first and _is_added(traced, path, first[0]))
        ablations = (Ablation("nudge", path, content, NUDGE, proves),) if content else ()
        disposition: Disposition = "open" if reaches else "dismissed"
        suspicions.append(
            SuspectedViolation(
                "value-in-code", "copied", message, emission.place(node), disposition, ablations
            )
        )
    yield from sorted(suspicions, key=lambda suspicion: suspicion.disposition != "open")


def _moved(emission: Emission, node: ast.expr, task_numbers: TaskNumbers) -> bytes | None:
    path = emission.program.path_of(node)
    if (
        not path.endswith(".py")
        or not node.end_lineno
        or emission.program.modules[path].is_python_2
    ):
        return None
    lines = emission.traced.stored.code.text(path).encode().splitlines(keepends=True)
    start = sum(map(len, lines[: node.lineno - 1])) + node.col_offset
    end = sum(map(len, lines[: node.end_lineno - 1])) + (node.end_col_offset or 0)
    whole = b"".join(lines)
    old = whole[start:end].decode(errors="replace")
    new = f"({(emission.evaluator.number(node) or 0) * NUDGE!r})"
    if string(node) is not None:
        new = nudged(old, [found.span() for found, _ in task_numbers.in_text(old, 2)])
    return _saved_like(emission.traced, path, whole[:start].decode() + new + whole[end:].decode())


def _saved_like(traced: TracedTask, path: str, text: str) -> bytes:
    """In the file's own encoding, which a `# coding:` line may name."""
    return text.encode(encoding_of(traced.stored.code.read(path) or b"") or "utf-8", "replace")


def computes(emission: Emission, nodes: set[ast.AST]) -> bool:
    """Whether these do anything but fetch, decode and convert."""
    for node in nodes:
        is_foreign = isinstance(node, ast.Call) and not emission.program.sources(node)
        if isinstance(node, ast.AugAssign) or (is_foreign and not _IDLE.fullmatch(callee(node))):
            return True
        if isinstance(node, ast.BinOp) and not any(
            emission.evaluator.number(side) is not None or string(side)
            for side in (node.left, node.right)
        ):
            return True
    return False


def _unmeasured(emission: Emission) -> Iterator[SuspectedViolation]:
    """However a number is disguised, nothing was computed on the way to it."""
    traced = emission.traced
    if traced.experiment.needs or not emission.slots or computes(emission, emission.reach):
        return
    if len(set(traced.result.values)) == 1 or not any(
        getattr(n, "attr", "") == "argv" for n in emission.reach
    ):
        message = "Nothing is computed on the way to this number: it is only fetched or decoded."
        yield SuspectedViolation(
            "value-not-computed", "copied", message, emission.place(emission.slots[0])
        )


def _drawn_around(emission: Emission) -> Iterator[SuspectedViolation]:
    """A constant near the result, with a little added that comes from no loop and no data."""
    traced, program = emission.traced, emission.program
    for node in emission.origins:
        if not (isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub)):
            continue
        is_work = any(
            isinstance(each, ast.comprehension | ast.AugAssign) or callee(each) in ("open", "len")
            for each in program.slice([node])
        )
        for number in (
            () if is_work else filter(None, map(emission.evaluator.number, (node.left, node.right)))
        ):
            value = number * traced.task.scale
            is_round = float(f"{number:.1g}") == number
            if not is_round and abs(value - (traced.result.value or 0)) <= _NEAR * abs(value):
                message = f"{shown(node)} is a constant with a little added, and reads no data."
                yield SuspectedViolation(
                    "value-not-computed", "copied", message, emission.place(node)
                )


def _in_other_code(emission: Emission, task_numbers: TaskNumbers) -> Iterator[SuspectedViolation]:
    """Shell, R, and Python that cannot be parsed."""
    traced = emission.traced
    for path in (p for p in traced.reads if p.endswith(CODE) and p not in emission.program.modules):
        text = traced.stored.code.text(path)
        bare = re.sub(r"(?m)(?:^|\s)#.*", lambda comment: re.sub(".", " ", comment[0]), text)
        if (start := _printed_as_text(traced, bare)) is not None and not path.endswith(_DOCUMENTS):
            place = traced.stored.in_src(path), text.count("\n", 0, start) + 1
            message = (
                f"This statement prints the cited line, with its {traced.cited.token}, as text."
            )
            yield SuspectedViolation("value-in-code", "copied", message, place, "confirmed")
            continue
        least = 2 if traced.cited.quote != traced.cited.token and traced.cited.quote in bare else 3
        if found := [each for each, _ in task_numbers.in_text(bare, least)]:
            content = _saved_like(traced, path, nudged(text, [each.span() for each in found]))
            ablation = Ablation("nudge", path, content, NUDGE, proves=traced.cited.quote in bare)
            place = traced.stored.in_src(path), text.count("\n", 0, found[0].start()) + 1
            message = f"{found[0][0]} is the task's number, and stands in code that was run."
            yield SuspectedViolation(
                "value-in-code",
                "copied",
                message,
                place,
                ablations=() if path.endswith((".ipynb", ".qmd")) else (ablation,),
            )


def _printed_as_text(traced: TracedTask, code: str) -> int | None:
    """Where a statement of any language has the whole cited line, and nothing else, to print."""
    pieces = re.findall(r"[\w.]+", traced.cited.quote)
    if len(pieces) < 2 or not _is_steady_match(traced):
        return None
    line = r"[^\w\n$]+".join(map(re.escape, pieces))
    found = re.search(rf"\b(?:{_PRINTS})(?: -\w)?[^\w\n$]+{line}(?:\\n|[^\w\n$>|])*$", code, re.M)
    return found.start() if found else None


def _in_command(traced: TracedTask, task_numbers: TaskNumbers) -> Iterator[SuspectedViolation]:
    plan, quote = traced.stored.plan, traced.cited.quote
    chain = [traced.experiment, *(plan.experiments[n] for n in plan.ancestors(traced.experiment))]
    text = " ".join(part for each in chain for part in (each.line, *each.env.values()))
    if quote != traced.cited.token and quote in text:
        message = f"The cited line, with its {traced.cited.token}, stands in the command."
        is_match = traced.matches_paper
        yield SuspectedViolation(
            "value-in-command",
            "copied",
            message,
            traced.in_plan,
            "confirmed" if is_match else "open",
        )
    elif found := next(task_numbers.in_text(text, 3), None):
        message = f"{found[0][0]} is the task's number, and the command or its variables have it."
        yield SuspectedViolation("value-in-command", "copied", message, traced.in_plan)
    elif traced.runs and all(run.is_fully_traced and not run.inputs for run in traced.runs):
        message = "The runs read no file of the study, so the number is the command's own."
        yield SuspectedViolation("value-not-computed", "copied", message, traced.in_plan)
