"""Take in a working copy. Every fault is reported at once, before anything is installed or run."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from rra.base.errors import RraError
from rra.base.files import sha256_bytes, write_file
from rra.base.tree import by_folder
from rra.base.units import counted, listed
from rra.checks.absent import absent_values
from rra.codebase.revision import EditError, Revision
from rra.pipeline.context import BuildContext
from rra.pipeline.env_from import env_from_faults
from rra.pipeline.hand_in import faults
from rra.pipeline.hand_in.changes import keep_hand_in, make_change
from rra.pipeline.hand_in.differences import Differences, WorkingCopy, covers
from rra.pipeline.hand_in.outputs import early_misses
from rra.pipeline.hand_in.reading import ReadPlan, read_plan
from rra.pipeline.invocation import Invocation
from rra.pipeline.pitfalls.words import publishable
from rra.pipeline.plan_store import PlanStore, PlanText
from rra.pipeline.stage_results import CodeAndPaper, Targets, fields_of
from rra.pipeline.stages.integrity import planted
from rra.pipeline.stages.planner import route_faults
from rra.records.hand_in import HandedChange, HandedFile, HandIn
from rra.records.plan import Plan
from rra.records.planfile import parse_plan, plan_for_command
from rra.records.results import Finding
from rra.records.written import PlanChange


def take_hand_in(
    ctx: BuildContext, asked: Invocation, source: CodeAndPaper, given: PlanText
) -> HandIn:
    """Raises RraError."""
    ctx.progress.stage("Comparing the working copy with the code")
    copy, raw = Path(asked.worked or ""), source.raw_code()
    read = read_plan(given, source.papers())
    changes, plan = read.changes or [], read.plan
    try:
        found = WorkingCopy(copy, source, plan, changes, ctx.hasher).differences()
    except PermissionError as error:
        raise RraError(f"Cannot read {error.filename}.", hint="Check its permissions.") from None
    code, own = raw.copy(), asked.folders
    wrong = [*read.faults, *_apply(code, found)]
    targets = _targets(ctx, source, given, read)
    wrong += faults.refused_edits(targets, found, code)
    wrong += faults.local_paths([*own, *map(Path, ctx.options.env_from)], plan, found, raw)
    if plan:
        wrong += _plan_faults(ctx, targets, plan, code, copy)
    wrong += env_from_faults(ctx, plan, own)
    if read.changes is not None:  # last, since it ends in text to paste
        wrong += faults.unexplained(found, raw, is_dirty=source.pinned.source.dirty)
    hints = [*early_misses(plan, copy, ctx.layout.temporary)] if plan else []
    if wrong:
        paper = read.paper or source.paper
        absent = [each.message for each in absent_values(paper, plan)] if paper and plan else []
        raise _refusal(list(dict.fromkeys(wrong)), [*hints, *absent[:5]])
    for hint in hints:
        ctx.progress.warn(hint)
    keep_hand_in(ctx.layout, hand_in := _stored(ctx, raw, found, changes))
    return hand_in


def _refusal(wrong: Sequence[str], hints: Sequence[str]) -> RraError:
    lines = [f"The hand-in has {counted(len(wrong), 'fault')}. Nothing was installed or run."]
    lines += [f"{number}. {fault}" for number, fault in enumerate(wrong, 1)]
    lines += [f"Check too: {hint}" for hint in hints]
    return RraError("\n".join(lines), hint="Fix them all, then give the same command again.")


def _apply(code: Revision, found: Differences) -> Iterator[str]:
    for each in sorted(found.taken, key=lambda each: each.content is not None):
        said = PlanChange(paths=(each.path,), reason=f"{each.path} differs.")
        try:
            make_change(
                code, said, {each.path: each.content}, {each.path} if each.executable else set()
            )
        except EditError as error:
            yield f"{error}. Give the new file another name."


def _targets(ctx: BuildContext, source: CodeAndPaper, given: PlanText, read: ReadPlan) -> Targets:
    """What the checks on edits and on routes need. With no plan, any will do for them."""
    plan = read.plan or parse_plan(plan_for_command("true"), "")
    return Targets(
        **fields_of(replace(source, paper=source.paper or read.paper), CodeAndPaper),
        plans=PlanStore(ctx.layout, ctx.keeper, given, plan, given),
        asked=plan,
        printed=read.printed,
    )


def _plan_faults(
    ctx: BuildContext, given: Targets, plan: Plan, code: Revision, copy: Path
) -> Iterator[str]:
    for each in plan.covering:
        text = "\n".join([each.line, *(f"{name} = {value}" for name, value in each.env.items())])
        yield from (f"experiment {each.launcher_id!r}: {why}" for why in planted(given, text))
    for number, file in enumerate(plan.file, 1):
        name = file.patch or file.source or file.path
        yield f"file number {number} ({name}): make it in the working copy, with a [[change]]."
    yield from route_faults(given, plan, code)
    yield from faults.missing_scripts(plan, code, copy)
    yield from faults.data_faults(ctx, given, code, copy)


def _stored(
    ctx: BuildContext, raw: Revision, found: Differences, changes: Sequence[PlanChange]
) -> HandIn:
    files: dict[int, list[HandedFile]] = {}
    for each in found.taken:
        after = None if each.content is None else sha256_bytes(each.content)
        if after and not os.path.exists(blob := ctx.layout.blobs / after):
            write_file(blob, each.content or b"")
        before = raw.tree.get(each.path)
        files.setdefault(each.change or 0, []).append(
            HandedFile(path=each.path, before=before, after=after, executable=each.executable)
        )
    return HandIn(
        changes=tuple(
            HandedChange(said=_for_readers(ctx, raw, changes[n]), files=tuple(files[n]))
            for n in sorted(files)
        ),
        left_out=tuple(found.left_out),
        unproven=tuple(found.unproven),
        unused=tuple(
            path
            for change in changes
            for path in change.paths
            if not any(covers([path], each.path) for each in found.taken)
        ),
    )


def _for_readers(ctx: BuildContext, raw: Revision, said: PlanChange) -> PlanChange:
    """An error line from the user's own shell holds their paths."""
    words = {name: text for name in ("reason", "trigger") if (text := getattr(said, name))}
    return said.model_copy(update={k: publishable(ctx, raw, text) for k, text in words.items()})


def with_hand_in(source: CodeAndPaper, hand_in: HandIn) -> CodeAndPaper:
    findings = []
    if left := by_folder(hand_in.left_out, source.pinned.source.files):
        message = f"Not taken from the working copy, as no part of the code: {listed(left, 12)}."
        findings.append(Finding(code="file-left-out", severity="note", message=message))
    if hand_in.unused:
        message = (
            f"A [[change]] lists {listed(hand_in.unused, 5)}, where nothing was taken: it is the "
            "same as in CODE, or absent, or an output."
        )
        findings.append(Finding(code="file-left-out", severity="note", message=message))
    return replace(source, hand_in=hand_in).with_findings("hand-in", findings)
