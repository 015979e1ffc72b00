"""Which plan a build follows, and the paper that goes with it."""

import os
from dataclasses import replace
from pathlib import Path

from rra.base.errors import RraError
from rra.base.files import to_json, write_file
from rra.base.layout import PAPER_SOURCE, Layout
from rra.base.saved import read_saved
from rra.paper.reader import read_paper
from rra.pipeline.context import BuildContext
from rra.pipeline.draft import drafted_inputs, forget_draft, saved_draft
from rra.pipeline.plan_store import PlanText, open_plans
from rra.pipeline.stage_results import CodeAndPaper, Inputs, fields_of
from rra.records.draft import DraftOptions
from rra.records.paper import Paper
from rra.records.planfile import read_plan_text, read_toml


def remembered_source(layout: Layout) -> str | None:
    note = layout.work / PAPER_SOURCE
    is_there = note.is_file() and os.path.exists(kept := os.fsdecode(note.read_bytes()))
    return kept if is_there else None


def remembered_paper(layout: Layout, given: Paper | None, source: Path | None) -> Paper | None:
    """A paper that was given once holds for later builds, and is read again while it is there."""
    store, note = layout.record / "paper.json", layout.work / PAPER_SOURCE
    if given:
        write_file(note, os.fsencode(source.resolve()) if source and source.exists() else b"")
    elif kept := remembered_source(layout):
        given = read_paper(kept)
    if given:
        write_file(store, to_json(given))
        return given
    return read_saved(store, Paper, "Give --paper again.")


def choose_plan(
    ctx: BuildContext, source: CodeAndPaper, given: PlanText | None, options: DraftOptions
) -> Inputs:
    """In order: --plan; an option that asks for a draft; rra.toml; the record's plan; a draft."""
    layout, saved = ctx.layout, saved_draft(ctx.layout)
    if saved and options == DraftOptions():  # an earlier build's still hold
        options = saved.wish
    wants_draft = options != DraftOptions()
    if given and given.folder == layout.record and Path(given.name).name == "plan.toml":
        given = None  # it is the record's own plan
    elif not given and not wants_draft and "rra.toml" in source.pinned.source.files:
        given = PlanText(read_plan_text(layout.raw / "rra.toml"), "rra.toml", layout.raw)
    if not given and (saved or wants_draft or not layout.plan.is_file()):
        inputs = drafted_inputs(ctx, source, saved, options)
        return replace(inputs, user_chose_tasks=bool(options.tables or options.rows))
    plans = open_plans(layout, ctx.keeper, given, source.papers())
    if not source.hand_in and read_toml(plans.chosen.text, "").get("change"):
        raise RraError(
            f"{plans.chosen.name}: [[change]] explains how a working copy differs from the code.",
            hint="Give the untouched code as CODE, and the copy with --worked.",
        )
    forget_draft(layout)
    source = replace(source, paper=source.paper or plans.paper)
    return Inputs(**fields_of(source, CodeAndPaper), plans=plans)
