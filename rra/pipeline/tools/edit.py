"""Tools that change the code. An edit waits on the workbench, with its reason, for `submit`."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import takewhile
from typing import Any

from pydantic import Field

from rra.agents.code_tools import existing, numbered
from rra.agents.tools import Tool, ToolError
from rra.base.files import decode
from rra.base.record import InnerPath, Record, Text
from rra.base.units import counted, listed
from rra.codebase.revision import EditError
from rra.pipeline.stages.integrity import planted_in
from rra.pipeline.tools.workbench import Workbench
from rra.records.edits import Edit, Replacement
from rra.records.plan import Section


class _Entry(Record):
    kind: Section = Field(
        description="run: the experiment cannot run without it, as with a new driver script. "
        "correctness: it would compute something other than the paper says. convenience: it only "
        "adds or labels output."
    )
    reason: Text = Field(description="Why, in a sentence for the change record.")
    trigger: Text = Field(description="The error line, or the paper's words, that led to it.")


class EditFile(_Entry):
    path: InnerPath
    old: str | None = Field(default=None, description="Text that occurs once. Or give lines.")
    start: int | None = Field(default=None, ge=1, description="The first line to replace.")
    end: int | None = Field(default=None, ge=1, description="The last. Default: start.")
    new: str = Field(description="What takes its place.")


class WriteFile(_Entry):
    path: InnerPath = Field(description="A file that the authors' code does not have.")
    text: Text


class RecordEdits(_Entry):
    paths: tuple[InnerPath, ...] = Field(default=(), description="Default: all that you changed.")


class Undo(Record):
    count: int = Field(default=1, ge=1, description="How many of your last edits.")


def _difference(path: str, before: str, after: str) -> Replacement:
    """The changed lines, with as many around them as make them unique."""
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)

    def alike(first: Sequence[str], second: Sequence[str]) -> int:
        return len([*takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False))])

    head = alike(old, new)
    tail = alike(old[head:][::-1], new[head:][::-1])
    while True:
        find = "".join(old[head : len(old) - tail])
        is_unique = find.strip() and before.find(find) == before.rfind(find)
        if is_unique or not (head or tail):
            return Replacement(path=path, find=find, replace="".join(new[head : len(new) - tail]))
        head, tail = max(head - 1, 0), max(tail - 1, 0)


def _stage(bench: Workbench, entry: _Entry, replacements: Sequence[Replacement]) -> None:
    edit = Edit(
        section=entry.kind,
        reason=bench.ctx.engine.scrub(entry.reason),
        trigger=bench.ctx.engine.scrub(entry.trigger),
        maker="model",
        replacements=tuple(replacements),
    )
    if refusals := list(dict.fromkeys(planted_in(bench.given, [edit]))):
        raise ToolError("\n".join(["The edit is refused.", *refusals]))
    code = bench.staged()
    try:
        code.apply_edit(edit, "model")
    except EditError as error:
        raise ToolError(f"The edit does not apply: {error}.") from None
    for path in (each.path for each in replacements if each.path.endswith(".ipynb")):
        if not code.text(path).strip():
            raise ToolError(f"The edit would break {path}.")
    bench.save(edits=(*bench.state.edits, edit))


def edit_file(bench: Workbench, asked: EditFile) -> str:
    code = bench.code()
    path = existing(code, asked.path)
    before = code.text(path)
    if bool(asked.old) == bool(asked.start):
        raise ToolError("Give either old, or start and end.")
    if path.endswith(".ipynb"):
        if not asked.old or "\n" in asked.old:
            raise ToolError("In a notebook, give old: text within one line. new may have several.")
        find, new = (json.dumps(text, ensure_ascii=False)[1:-1] for text in (asked.old, asked.new))
        replacement = Replacement(path=path, find=find, replace=new)
    elif asked.old:
        replacement = Replacement(path=path, find=asked.old, replace=asked.new)
    else:
        lines, first = before.splitlines(keepends=True), asked.start or 1
        if not first <= (last := asked.end or first) <= len(lines):
            raise ToolError(
                f"{path} has the lines 1 to {len(lines)}, and end cannot precede start."
            )
        new = asked.new.removesuffix("\n") + "\n" if asked.new else ""
        replacement = _difference(path, before, "".join([*lines[: first - 1], new, *lines[last:]]))
    _stage(bench, asked, [replacement])
    after = bench.code().text(path)
    pairs = zip(before.split("\n"), after.split("\n"), strict=False)
    line = next((number for number, (a, b) in enumerate(pairs, 1) if a != b), 1)
    around = numbered(after, max(line - 2, 1), line + min(asked.new.count("\n"), 12) + 2)
    return f"Edited. {path} now reads:\n{around}"


def replace_file(bench: Workbench, asked: WriteFile) -> str:
    path, text = asked.path, asked.text.removesuffix("\n") + "\n"
    if path in bench.given.pinned.source.files:
        raise ToolError(
            f"{path} is the authors' file. Change as little of it as you can, with edit."
        )
    edits = bench.state.edits
    # A script that is written again is one entry of the change record, not a history of drafts.
    bench.save(edits=tuple(e for e in edits if {r.path for r in e.replacements} != {path}))
    try:
        _stage(bench, asked, [_difference(path, bench.code().text(path), text)])
    except ToolError:
        bench.save(edits=edits)
        raise
    return f"Written: {path}."


def _record(bench: Workbench, asked: RecordEdits) -> str:
    direct, code = bench.direct or {}, bench.code()
    paths = list(asked.paths or direct)
    if not paths or not set(paths) <= direct.keys():
        raise ToolError(f"The files that you have changed directly: {listed([*direct]) or 'none'}.")
    replacements = []
    for path in paths:
        content = bench.ctx.worktree.blob(direct[path])
        if content is None or b"\0" in content:
            raise ToolError(f"{path}: a removal, a link or a binary file is not taken. Call undo.")
        replacements.append(_difference(path, decode(code.read(path) or b""), decode(content)))
    _stage(bench, asked, replacements)
    bench.direct = {path: blob for path, blob in direct.items() if path not in paths}
    return f"Recorded: {listed(paths)}."


def _undo(bench: Workbench, asked: Undo) -> str:
    if direct := bench.direct:
        bench.direct = {}
        return f"Put back: {listed([*direct])}. Copies are under record/replaced/."
    edits = bench.state.edits
    bench.save(edits=edits[: -asked.count])
    return f"{counted(len(edits[-asked.count :]), 'edit')} undone; {len(bench.state.edits)} left."


def tools(bench: Workbench) -> Iterator[Tool[Any]]:
    yield Tool(
        "edit",
        "Replace exact text, or a range of lines. It becomes an entry of the change record.",
        EditFile,
        partial(edit_file, bench),
    )
    yield Tool(
        "write_file",
        "Add a file, such as a script that calls the authors' functions, or write yours again.",
        WriteFile,
        partial(replace_file, bench),
    )
    yield Tool("undo", "Take back edits that you made in this turn.", Undo, partial(_undo, bench))
    if bench.direct is not None:
        yield Tool(
            "record_edits",
            "Give the change entry for files that you edited directly. undo puts them back.",
            RecordEdits,
            partial(_record, bench),
        )
