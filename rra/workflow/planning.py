"""Which plan a build follows, and the paper that goes with it."""

import os
from pathlib import Path

from rra.paper.reading import read_paper
from rra.records.files import to_json, write_file
from rra.records.layout import Layout
from rra.records.paper import Paper
from rra.records.planfile import read_plan_text
from rra.records.saved import read_saved
from rra.roles.planbook import Planbook, PlanText
from rra.roles.reproducer import Running
from rra.roles.study import Study
from rra.workflow.drafting import Drafting, Wish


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
    study: Study, given: PlanText | None, wish: Wish, running: Running, has_agents: bool
) -> Wish:
    """In order: --plan; a wish to draft; CODE's rra.toml; the record's plan; a draft.

    Returns the wish in force, which may be an earlier build's.
    """
    layout, drafting = study.layout, Drafting(study, running, has_agents)
    saved = drafting.saved
    is_wished = wish != Wish() or (saved and saved.wish != Wish())
    if given and given.folder == layout.record and Path(given.name).name == "plan.toml":
        given, wish = None, saved.wish if saved else wish  # it is the record's own plan
    elif not given and not is_wished and "rra.toml" in study.pinned.source.files:
        given = PlanText(read_plan_text(layout.raw / "rra.toml"), "rra.toml", layout.raw)
    if given:
        study.planbook = Planbook(layout, study.keeper, given)
        drafting.forget()
    elif saved or is_wished or not layout.plan.is_file():
        study.planbook = Planbook(layout, study.keeper, drafting.plan(wish))
    else:
        study.planbook = Planbook(layout, study.keeper, None)
    return saved.wish if saved and wish == Wish() and not given else wish
