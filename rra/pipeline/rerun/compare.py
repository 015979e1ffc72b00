"""A rerun's results against the artifact's own, with what differs between the two machines."""

from collections.abc import Iterator, Mapping, Sequence

from rra.artifact.redact import NO_MEASUREMENT
from rra.base.record import NEWEST_RULE
from rra.base.units import counted, listed, show_size
from rra.codebase.revision import Revision
from rra.execution.version import Version
from rra.measure.downloads import changed_downloads
from rra.measure.figures import figure_results
from rra.measure.rerun import Rerun
from rra.measure.series import Series, judged, unmeasured
from rra.pipeline.stages.review_rules import about_runs
from rra.records.fault import Fault
from rra.records.manifest import Manifest
from rra.records.plan import Task
from rra.records.results import NOT_IN_PAPER, Finding, Results, TaskResult, by_severity
from rra.verdict.claims import claims_of
from rra.verdict.formulas import with_formulas
from rra.verdict.judge import Judge
from rra.verdict.overrides import invalidated, not_in_paper

# Doubts about how a value is come by, which hold for a rerun as they did for the build.
_STILL_TRUE = (
    *("value-shipped", "metric-edited", "random-added", "review", "record-touched"),
    *("may-move-results", "plan-amended", "code-amended"),
)


def compared(
    rerun: Rerun, published: Manifest, tasks: Sequence[Task], series: Mapping[str, Series]
) -> Results:
    observations = published.observations
    observed = {task.id: task for task in observations.tasks} if observations else {}
    differences = list(_differences(rerun, published, series))
    said = f"Unlike the artifact's runs: {'; '.join(differences)}."
    said = said if differences else "No difference of hardware or environment was found."
    plan, results = rerun.manifest.plan, []
    read = [_result(rerun.manifest, task, observed.get(task.id), series) for task in tasks]
    for result in with_formulas(plan, Judge(same_seeds=plan.same_seeds), read, observed):
        is_miss = result.status == "mismatch" and result.recorded is not None
        update = {"reason": said, "reason_code": "differs-from-artifact"}
        results.append(result.model_copy(update=update) if is_miss else result)
    findings = [
        *_findings(rerun, published, results),
        *about_runs(rerun.ledger, [run for each in series.values() for run in each.runs.values()]),
        *([Finding(code="machine-differs", severity="note", message=said)] if differences else []),
    ]
    remade = {end.id: end.remade for end in observations.experiments} if observations else {}
    fetched = {end.id: end.fetched for end in observations.experiments} if observations else {}
    for name, each in series.items():
        each.remade = remade.get(name, ())
        findings += changed_downloads(name, fetched.get(name, {}), *each.fetched)
    code = Revision(rerun.engine.layout.src, rerun.manifest.code)
    tried = {result.id for result in results}
    return Results(
        verdict_rule=NEWEST_RULE,
        experiments=tuple(each.result() for each in series.values()),
        tasks=tuple(results),
        not_tried=tuple(name for name in plan.tasks if name not in tried),
        claims=claims_of(plan, results),
        figures=tuple(figure_results(plan, series, code)),
        tables=plan.tables,
        findings=by_severity(findings),
    )


def _result(
    manifest: Manifest, task: Task, observed: TaskResult | None, series: Mapping[str, Series]
) -> TaskResult:
    printed = manifest.printed.get(task.id)
    if task.blocked or task.formula:  # which is computed once all others are known
        return unmeasured(task, printed, Fault("no-route", task.blocked or ""))
    if observed and observed.reason_code in NO_MEASUREMENT:
        return unmeasured(task, printed, Fault(observed.reason_code or "", observed.reason or ""))
    seen, fault = series[manifest.plan.experiment_id(task)].read(task)
    if fault:
        return unmeasured(task, printed, fault, seen)
    values = [each.value for each in seen]
    is_alike = len(values) > 1 and len(set(values)) == 1
    judge = Judge(same_seeds=manifest.plan.same_seeds)
    repeats = observed.repeats if observed else None
    result = judged(judge, task, printed, seen, seed_ignored=is_alike, repeats=repeats)
    result = judge.against_artifact(task, printed, result, observed)
    if observed and observed.reason_code == NOT_IN_PAPER:
        return not_in_paper(result)
    if observed and observed.status == "invalid":
        return invalidated(result, observed.reason_code or "invalid", observed.reason or "")
    return result


def _differences(rerun: Rerun, published: Manifest, series: Mapping[str, Series]) -> Iterator[str]:
    here, there, environment = rerun.machine, published.machine, published.environment
    runs = [run for each in series.values() for run in each.runs.values()]
    uses_gpus = any(each.experiment.resources.gpus for each in series.values())
    threads = {run.resources.threads for run in runs}
    recorded = published.observations.experiments if published.observations else ()
    pairs = {
        "system": (here.system, there.system),
        "processor": (here.processor, there.processor),
        "cores": (here.cores, there.cores),
        "threads": (
            ", ".join(map(str, sorted(threads))),
            ", ".join(
                map(str, sorted({e.threads for e in recorded if e.threads and e.id in series}))
            ),
        ),
        "memory": (show_size(here.memory), show_size(there.memory)),
        "GPUs": [", ".join(each.gpus) if uses_gpus else "" for each in (here, there)],
        "Python": (rerun.python_version, environment and environment.python_version),
        "sandbox": (
            ", ".join(sorted({run.sandbox for run in runs})),
            ", ".join(published.sandboxes),
        ),
    }
    for name, (ours, theirs) in pairs.items():
        if ours and theirs and ours != theirs:
            yield f"{name} {ours}, not {theirs}"
    if later := [name for each in published.reproductions for name in each.changes]:
        yield f"the code has {listed(later)} of an earlier reproducer"
    if own := rerun.manifest.changes[len(published.changes) :]:
        yield f"your change to {listed([file.path for each in own for file in each.files], 3)}"


def _findings(rerun: Rerun, published: Manifest, results: list[TaskResult]) -> Iterator[Finding]:
    def warning(code: str, names: list[str], message: str) -> Iterator[Finding]:
        if names:
            yield Finding(code=code, severity="warning", message=f"{listed(names, 5)}: {message}")

    yield from warning(
        "not-the-papers",
        [
            t.id
            for t in results
            if t.status == "reproduced" and t.paper_status not in (None, "reproduced")
        ],
        "the artifact's value came out again, and it does not reproduce the paper's.",
    )
    yield from warning(
        "not-observed",
        [task.id for task in results if task.value is not None and task.recorded is None],
        "the artifact has no value of its own, so the status is against the paper. A build's "
        "probes for a stale result were not made.",
    )
    for finding in published.observations.findings if published.observations else ():
        if finding.code in _STILL_TRUE and finding.severity != "note":
            yield finding.model_copy(update={"message": f"The artifact warns: {finding.message}"})
    later = {name for each in published.reproductions for name in each.changes}
    for number, change in enumerate(rerun.manifest.changes):
        if change.id in later or number >= len(published.changes):
            whose = "An earlier reproducer's" if change.id in later else "Your"
            message = (
                f"{whose} change {change.id} may move results, and the artifact's own values were "
                f"measured without it. {change.reason}"
            )
            path = change.files[0].path
            yield Finding(code="may-move-results", severity="warning", message=message, path=path)
    code = Version(rerun.manifest.code, rerun.engine.layout.src, rerun.engine.layout.root)
    seen = (run for run in rerun.ledger.runs.values() if run.kind == "scored" and not run.exit)
    if others := {run.code_sha256 for run in seen if not code.holds(run)}:
        message = (
            f"{counted(len(others), 'other version')} of the code gave results here "
            "first. The ledger has those runs."
        )
        yield Finding(code="code-amended", severity="warning", message=message)
