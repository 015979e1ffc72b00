"""`run`: a later reproduction of an artifact, with an environment and a record of its own."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from rra.artifact.documents import MANIFEST
from rra.auditor.final import final_results
from rra.auditor.stored_build import StoredBuild
from rra.base.errors import RraError
from rra.base.files import json_bytes, to_json, write_file
from rra.base.keeper import Keeper
from rra.base.layout import Layout
from rra.base.progress import Progress, Warnings
from rra.base.record import Record, StrPath
from rra.base.saved import read_saved
from rra.base.tree import Hasher, executables
from rra.codebase.source import local_path
from rra.execution.options import execution_options, open_engine
from rra.execution.recorder import recorder_for
from rra.execution.workspace import claim
from rra.measure.budget import Budget
from rra.measure.published import check_exists, copy_artifact, obtain
from rra.measure.rerun import Rerun
from rra.pipeline.final_results import scrubbed
from rra.pipeline.invocation import at_least, seconds, texts
from rra.pipeline.rerun.compare import compared
from rra.pipeline.rerun.contribute import contributed, with_own_edits, withdrawn
from rra.publish.report.main import keep_report
from rra.records.manifest import Manifest
from rra.records.plan import Task
from rra.records.planchecks import matching
from rra.records.results import Results, by_severity
from rra.verdict.claims import claims_of


class _Marker(Record):
    """What a folder of `rra run` remembers."""

    format: Literal[1] = 1
    artifact: str  # a hash of the manifest as it was published
    reason: str | None = None
    by: str | None = None
    contribute: bool = False
    tasks: tuple[str, ...] = ()  # all that were ever asked for


def run(
    artifact: StrPath,
    output: StrPath,
    *,
    tasks: Sequence[str] = (),
    ref: str | None = None,
    contribute: bool = False,
    by: str | None = None,
    reason: str | None = None,
    timeout: str | float | None = None,
    budget: str | float | None = None,
    jobs: int = 1,
    retry: bool = False,
    sandbox: str = "auto",
    trust: bool = False,
    pass_env: Sequence[str] = (),
    allow_network: bool = False,
    base_image: str | None = None,
    data: StrPath | None = None,
    executor: str = "local",
    slurm: Sequence[str] = (),
    progress: Progress | None = None,
) -> Results:
    """Reproduce an artifact in `output`, or resume that. The arguments are `rra run`'s.

    A task's status is against the artifact's own value. Raises RraError for bad input.
    """
    given, progress = os.fspath(artifact), recorder_for(progress or Warnings())
    where, path = (
        execution_options(sandbox, base_image, data, executor, slurm, trust, pass_env=pass_env),
        local_path(given),
    )
    limit, allowed = seconds(timeout, "--timeout"), Budget(seconds(budget, "--budget"))
    at_least("--jobs", jobs, 1)
    check_exists(given)
    with claim(Path(output), path, kind="run") as layout, progress.recording(layout, "run"):
        progress.stage("Validating the artifact")
        hasher = Hasher(layout.hashes)
        origin, published = obtain(given, ref, layout, hasher)
        chosen = _chosen(published, texts(tasks))
        said = {"reason": reason, "by": by, "contribute": contribute}
        marker = _marked(layout, hasher.file(origin / MANIFEST), chosen, said)
        if not layout.artifact.exists():
            copy_artifact(origin, published, layout)
        manifest = with_own_edits(origin, published, layout, hasher, marker.reason)
        # An edited copy is no artifact until its manifest has the change.
        adds = marker.contribute or manifest is not published
        # What is published has every task that was tried here, and not only the last that matched.
        plan = manifest.plan
        every = [task for task in plan.task if task.id in marker.tasks] if adds else chosen
        with open_engine(layout, where, progress, path, allow_network=allow_network) as (engine, _):
            bits = executables(origin / "src", published.code) ^ executables(
                layout.src, published.code
            )
            rerun = Rerun(engine, manifest, hasher, jobs, limit, retry, allowed, sorted(bits))
            names = [
                plan.experiment_id(task) for task in every if task.extract and not task.blocked
            ]
            series = rerun.run(names if tasks else list(plan.experiments))
            results = scrubbed(engine, compared(rerun, published, every, series))
            keeper = Keeper(layout, hasher, progress)

            def publish(results: Results) -> None:
                if adds:
                    contributed(rerun, origin, published, keeper, results, series, marker.by)
                else:
                    withdrawn(origin, layout, keeper)

            publish(results)  # the audit reads the copy's manifest, which must have any edit
            final = final_results(StoredBuild(layout.root, hasher, results))
            findings = by_severity(dict.fromkeys([*results.findings, *final.findings]))
            update: dict[str, object] = {"tasks": tuple(final.tasks), "findings": findings}
            update["claims"] = claims_of(plan, final.tasks)
            results = scrubbed(engine, results.model_copy(update=update))
            publish(results)
        keeper.put_noted(layout.results, json_bytes(results))
        keep_report(layout.root, progress, hasher)
        return results


def _chosen(manifest: Manifest, patterns: Sequence[str]) -> list[Task]:
    tasks = manifest.plan.task
    named = set(manifest.plan.formulas.behind(matching(patterns, (task.id for task in tasks))))
    return [task for task in tasks if not patterns or task.id in named]


def _marked(layout: Layout, sha256: str, chosen: list[Task], said: Mapping[str, object]) -> _Marker:
    store = layout.record / "reproduction.json"
    marker = read_saved(store, _Marker) or _Marker(artifact=sha256)
    if marker.artifact != sha256:
        raise RraError(
            f"{layout.root} holds a reproduction of another artifact, or of another version.",
            hint="Give -o a new folder.",
        )
    asked = dict.fromkeys([*marker.tasks, *(task.id for task in chosen)])
    marker = marker.model_copy(
        update={key: value for key, value in said.items() if value} | {"tasks": tuple(asked)}
    )
    write_file(store, to_json(marker))
    return marker
