"""One paper of a suite: its artifact, its trials, and then its references."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rra.api.score import read_references
from rra.artifact.documents import MANIFEST
from rra.base.errors import RraError
from rra.base.files import digest, remove, write_file
from rra.base.layout import Layout
from rra.base.tree import Hasher
from rra.base.units import listed
from rra.bench.handoffs import handed
from rra.bench.references import gather
from rra.bench.trials import Trials
from rra.execution.options import open_engine
from rra.execution.workspace import claim
from rra.measure.budget import Budget
from rra.measure.published import copy_artifact, obtain
from rra.measure.rerun import Rerun
from rra.records.bench import BenchTrial, Condition, SuiteImplementation, SuitePaper
from rra.records.manifest import Manifest
from rra.verdict.scoring.rule import Reference

WHOLE_PAPER = "(its tasks are unknown)"


def given_references(paper: SuitePaper | SuiteImplementation) -> list[Reference]:
    """One file may hold a whole suite's, or one paper's with no column for it."""
    found = read_references(Path(paper.references)) if paper.references else []
    own = [replace(each, paper=paper.id) for each in found if each.paper in (None, paper.id)]
    if found and not own:
        names = listed(sorted({each.paper or "" for each in found}))
        raise RraError(f"{paper.references} has no row for {paper.id!r}, only for {names}.")
    return own


def try_paper(
    paper: SuitePaper, conditions: Sequence[Condition], trials: Trials, observations: int
) -> list[Reference]:
    """Makes its trials, and returns its references. They are gathered only after the trials."""
    given = given_references(paper)
    _check_unchanged(paper, trials)
    try:
        found = _artifact(paper, trials)
    except RraError as error:
        if error.halts:
            raise
        for condition in conditions:
            trials.absent(paper.id, condition, f"It has no artifact: {error.message}")
        return given or [Reference(WHOLE_PAPER, (), paper.id)]
    if not found:
        return []
    artifact, manifest = found
    made: list[BenchTrial] = [
        trials.attempt(paper.id, condition, handed(paper, artifact, manifest, condition))
        for condition in conditions
    ]
    if given or any(trial.status == "paused" for trial in made):
        return _with_printed(given, manifest)
    trials.progress.stage(f"{paper.id}: references")
    options = trials.options
    with (
        claim(trials.folder(paper.id, "references"), None, kind="bench") as layout,
        open_engine(
            layout, trials.execution, trials.progress, allow_network=options.allow_network
        ) as (
            engine,
            _,
        ),
    ):
        if not layout.artifact.exists():
            copy_artifact(artifact, manifest, layout)
        hasher = Hasher(layout.hashes)
        rerun = Rerun(
            engine, manifest, hasher, options.jobs, options.timeout, options.retry, Budget()
        )
        gathered = list(gather(rerun, artifact, paper.id, observations))
    return gathered or [Reference(WHOLE_PAPER, (), paper.id)]


def _check_unchanged(paper: SuitePaper, trials: Trials) -> None:
    """Trials of one version must not be scored beside the artifact or references of another."""
    hasher, store = Hasher(Layout(trials.root).hashes), trials.folder(paper.id, "inputs")
    named = [paper.paper, paper.plan, None if paper.ref else paper.code]
    paths = [Path(each) for each in named if each and os.path.exists(each)]
    if paper.artifact and (published := Path(paper.artifact)).exists():
        inside = [published / MANIFEST, *sorted(published.glob(f"*/{MANIFEST}"))]
        paths += [path for path in (published, *inside) if path.is_file()]
    contents = [hasher.tree(path) if path.is_dir() else hasher.file(path) for path in paths]
    key = digest([paper.model_dump(exclude={"references"}), contents])
    hasher.save()
    has_trials = any(store.parent.glob("*/record/ledger.jsonl"))
    if has_trials and store.is_file() and store.read_text() != key:
        raise RraError(
            f"The inputs of {paper.id} have changed since its trials, and a second try is no "
            "fresh one.",
            hint=f"Give -o a new folder, or delete {store.parent}.",
        )
    if not has_trials:
        remove(trials.folder(paper.id, "published"))
    write_file(store, key)


def _with_printed(given: list[Reference], manifest: Manifest) -> list[Reference]:
    """The references say which tasks count. The artifact says what the paper prints."""
    planned = {task.id: task for task in manifest.plan.task}
    return [
        replace(each, reported=planned[each.task].reported, printed=manifest.printed[each.task])
        if not each.printed and each.task in manifest.printed
        else each
        for each in given
    ]


def _artifact(paper: SuitePaper, trials: Trials) -> tuple[Path, Manifest] | None:
    """A validated copy. None while its build has paused."""
    source = paper.artifact
    if not source:
        built = trials.construct(paper)
        if built.status == "paused":
            return None
        if built.status == "failed":
            raise RraError(built.reason or "")
        source = str(Layout(trials.root / built.folder).artifact)
    with claim(trials.folder(paper.id, "published"), None, kind="bench") as layout:
        hasher = Hasher(layout.hashes)
        if not layout.artifact.exists():
            copy_artifact(*obtain(source, None, layout, hasher), layout)
        found = obtain(str(layout.artifact), None, layout, hasher)
        hasher.save()
        return found
