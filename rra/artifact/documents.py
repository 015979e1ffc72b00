"""The README, the guide, the change record and the two checks, rendered from the manifest alone."""

import re
from collections.abc import Sequence
from contextlib import suppress

from rra.artifact import long_changes, reservations, wording
from rra.artifact.first_screen import first_screen
from rra.artifact.redact import unobserved
from rra.artifact.rendering import render, render_page
from rra.artifact.scripts import Files
from rra.base import shipped
from rra.base.keys import mask_keys
from rra.base.requirements import name_of
from rra.base.secrets import secrets
from rra.records.edits import SEED_VARIABLE
from rra.records.expansion.variables import filled_command
from rra.records.manifest import Manifest
from rra.records.plan import Experiment
from rra.records.table_display import joined, outside, shown_tables

MANIFEST = "rra.json"
GUIDE = "reproduction_guideline.md"
CHANGE_LOG = "change_log.md"
README = "README.md"
REPRODUCE = "reproduce.sh"

SECTIONS = {
    GUIDE: (
        "What this is",
        "Hardware",
        "Software",
        "Environment setup",
        "Artifacts",
        "Experiments",
        "Repetitions and variance",
        "Outputs and metrics",
        "Paths",
        "Ambiguities and unspecified details",
        "Known pitfalls",
        "What is not covered",
    ),
    CHANGE_LOG: (
        "Required to run",
        "Required for correctness",
        "Convenience",
        "Deliberately unchanged",
        "Pitfalls",
        "Open choices",
    ),
}


def documents(manifest: Manifest) -> Files:
    results = manifest.observations or unobserved(manifest)
    plan, raw = manifest.plan, manifest.source.files
    corrections = (change for change in manifest.changes if change.section == "correctness")
    corrected = {file.path for change in corrections for file in change.files}
    checked = plan.experiments.get(manifest.verification.experiment or "")
    needs = plan.ancestors(checked) if checked else []
    shapes = joined(plan.tables)
    tables = shown_tables(shapes, results.tasks)
    # A manifest lists no file while it is being built. One of an earlier release lacks this.
    has_command = not manifest.files or REPRODUCE in manifest.files
    own = outside(tables, results.tasks)
    ended = {experiment.id: experiment for experiment in results.experiments}
    grids = {each.id: each for each in plan.grids}
    context = {
        "first_screen": first_screen(manifest, results, tables, has_command=has_command),
        "wording": wording,
        "shapes": shapes,
        "tables": tables,
        "own": own,
        "shown_tables": shown_tables,
        "outside": outside,
        "shortfalls": reservations.shortfalls(results),
        "detailed": [*own, *(max(t.tasks, key=lambda task: bool(task.evidence)) for t in tables)],
        "written": [grids.get(name, points[0]) for name, points in plan.points.items()],
        "amended": {
            name: _amended(grid, plan.points.get(name, [])) for name, grid in grids.items()
        },
        "m": manifest,
        "plan": plan,
        "results": results,
        "title": manifest.title,
        "planned": {task.id: task for task in plan.task},
        "ended": ended,
        "ends": {name: [ended[each.id] for each in plan.points.get(name, ())] for name in grids},
        "direct": direct_packages(manifest),
        "licence": next((p for p in raw if re.match(r"(?i)licen[cs]e|copying", p)), None),
        "done_by_agent": {turn.role for turn in manifest.turns if turn.outcome == "accepted"},
        "seed_added": any(
            SEED_VARIABLE in (f.diff or "") for c in manifest.changes for f in c.files
        ),
        "in_code": [
            f
            for f in results.findings
            if f.path in raw and f.line and f.severity != "error"
            if not (f.code == "contradiction" and f.path in corrected)
        ],
        "cautions": reservations.cautions(results),
    }
    return {
        GUIDE: _tidy(render_page("guide/guide.md.j2", **context)),
        CHANGE_LOG: _tidy(render_page("guide/change_log.md.j2", long=long_changes, **context)),
        **long_changes.diff_files(manifest),
        "verify.sh": render(
            "verify.sh.j2", verification=manifest.verification, checked=checked, needs=needs
        ),
        **front_files(manifest),
    }


def front_files(
    manifest: Manifest, *, is_submission: bool = False, empty: Sequence[str] = ()
) -> Files:
    """The README and its one command. They lie outside experiments/, so no run's key has them."""
    results, tools = manifest.observations, shipped.templates() / "runtime" / "reproduce"
    own = secrets()  # masked before the text is escaped, which would hide the end of a key
    readme = render_page(
        "guide/artifact_readme.md.j2",
        m=manifest,
        rows=wording.rows(manifest, results) if results else [],
        seconds=wording.seconds(manifest),
        cautions=reservations.cautions(results) if results else [],
        wording=wording,
        text=lambda said: wording.markdown(mask_keys(str(said), own)),
    )
    return {
        README: _tidy(readme),
        REPRODUCE: render("reproduce.sh.j2", is_submission=is_submission, empty=empty),
        **{f"reproduce/{path.name}": path.read_bytes() for path in sorted(tools.glob("*.py"))},
    }


def _amended(grid: Experiment, points: list[Experiment]) -> list[Experiment]:
    """Those that no longer run the grid's command."""

    def is_as_written(each: Experiment) -> bool:
        with suppress(ValueError):
            return each.command == filled_command(grid.line, each.point.at if each.point else {})
        return False

    return [each for each in points if grid.command and not is_as_written(each)]


def direct_packages(manifest: Manifest) -> dict[str, str]:
    """The locked version of each package that was asked for by name, without the interpreter."""
    if not (environment := manifest.environment):
        return {}
    asked = map(name_of, (*environment.recipe.requirements, *environment.recipe.conda))
    locked = environment.conda | environment.packages
    return {
        name: locked[name] for name in sorted({*asked} - {"python", "r-base"}) if name in locked
    }


def _tidy(page: bytes) -> bytes:
    return re.sub(rb"\n{3,}", b"\n\n", page).strip() + b"\n"
