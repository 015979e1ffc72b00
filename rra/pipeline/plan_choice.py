"""Which plan a build follows, and the paper that goes with it."""

import os
from pathlib import Path

from rra.base.files import to_json, write_file
from rra.base.layout import Layout
from rra.base.saved import read_saved
from rra.paper.reader import read_paper
from rra.pipeline.context import Study
from rra.pipeline.draft_store import Drafting
from rra.pipeline.plan_store import PlanStore, PlanText
from rra.pipeline.stages.reproducer import Running
from rra.records.draft import DraftOptions
from rra.records.paper import Paper
from rra.records.planfile import read_plan_text


def remembered(layout: Layout, given: Paper | None, source: Path | None) -> Paper | None:
    """A paper that was given once holds for later builds, and is read anew while it is there."""
    store, note = layout.record / "paper.json", layout.work / "paper-source"
    if given:
        write_file(note, os.fsencode(source.resolve()) if source and source.exists() else b"")
    elif note.is_file() and os.path.exists(kept := os.fsdecode(note.read_bytes())):
        given = read_paper(kept)
    if given:
        write_file(store, to_json(given))
        return given
    return read_saved(store, Paper, "Give --paper again.")


def settle_plan(
    study: Study, given: PlanText | None, wish: DraftOptions, running: Running, has_agents: bool
) -> DraftOptions:
    """In order: --plan; a wish to draft; CODE's rra.toml; the record's plan; a draft.

    Returns the wish in force, which may be an earlier build's.
    """
    layout, drafting = study.layout, Drafting(study, running, has_agents)
    saved = drafting.saved
    is_wished = wish != DraftOptions() or (saved and saved.wish != DraftOptions())
    if given and given.folder == layout.record and Path(given.name).name == "plan.toml":
        given, wish = None, saved.wish if saved else wish  # it is the record's own plan
    elif not given and not is_wished and "rra.toml" in study.pinned.source.files:
        given = PlanText(read_plan_text(layout.raw / "rra.toml"), "rra.toml", layout.raw)
    if given:
        study.planbook = PlanStore(layout, study.keeper, given)
        drafting.forget()
    elif saved or is_wished or not layout.plan.is_file():
        study.planbook = PlanStore(layout, study.keeper, drafting.plan(wish))
    else:
        study.planbook = PlanStore(layout, study.keeper, None)
    return saved.wish if saved and wish == DraftOptions() and not given else wish
