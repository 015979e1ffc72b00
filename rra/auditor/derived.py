"""Formulas, claims and figures, which are as sound as the tasks and the runs behind them."""

from collections.abc import Iterator, Sequence
from itertools import islice, pairwise

from rra.auditor import hash_checks
from rra.auditor.protocol import judging
from rra.auditor.stored_build import LEDGER, RESULTS, StoredBuild
from rra.auditor.suspicions import SuspectedViolation, confirmed, verdict_of
from rra.auditor.traced_task import TracedTask
from rra.records.audit import TaskAudit
from rra.records.plan import Plan, Task
from rra.records.results import Finding, TaskResult, by_severity
from rra.verdict.formulas import OPERAND_INVALID
from rra.verdict.recheck_derived import derived_faults

OPERAND_UNCERTAIN = "operand-uncertain"

_DEFINING = ("formula", "reported", "scale", "tolerance", "paper_runs", "statistic")


def formula_suspicions(stored: StoredBuild) -> dict[str, list[SuspectedViolation]]:
    """Each formula's own. `with_operands` adds what it inherits."""
    stated = {each.id: each for each in stored.results.tasks} if stored.results else {}
    found = {
        name: list(_of_formula(stored, stored.plan.tasks[name], stated.get(name)))
        for name in stored.plan.formulas.tasks
    }
    for name, fault in _faults(stored) if found else ():
        if name:
            found[name].append(confirmed("result-unsupported", "copied", f"{fault}.", RESULTS))
    return found


def conclusion_faults(stored: StoredBuild) -> Iterator[Finding]:
    """About claims and figures, which are no tasks."""
    results = stored.results
    if not results or not any(
        [stored.plan.claim, stored.plan.figure, results.claims, results.figures]
    ):
        return
    faults = [fault for name, fault in _faults(stored) if not name]
    for figure in results.figures if stored.entries else ():
        run = stored.runs.get(figure.run or "")
        for path, sha256 in figure.files.items():
            name = path.removeprefix(f"{run.folder}/") if run else path
            if not run or {run.outputs.get(name), stored.outputs(run).get(name)} != {sha256}:
                faults.append(f"The figure {figure.id}: {path} is not as its run left it")
    for said in (f"{fault}." for fault in faults):
        yield Finding(code="result-unsupported", severity="error", message=said, path=RESULTS)


def _faults(stored: StoredBuild) -> Iterator[tuple[str | None, str]]:
    """Of results.json. `validate` finds those of the manifest."""
    if stored.results and stored.subject != "artifact":
        observed = stored.manifest.observations if stored.subject == "reproduction" else None
        yield from derived_faults(stored.plan, stored.judge, stored.results, observed)


def _of_formula(
    stored: StoredBuild, task: Task, result: TaskResult | None
) -> Iterator[SuspectedViolation]:
    if stored.subject == "artifact":
        message = "There is no record, so the runs behind its operands cannot be checked."
        yield SuspectedViolation("no-record", None, message, (stored.manifest_path, None))
    elif not result:
        message = "The plan has this task, and the results do not state it."
        yield confirmed("task-left-out", "selected", message, RESULTS)
    if result and result.value is not None:
        yield from hash_checks.of_artifact(stored, task, ())
        yield from judging(TracedTask(stored, task, result, (), ()))
        if result.status == "reproduced":
            yield from islice(_amended(stored, task), 1)


def _amended(stored: StoredBuild, task: Task) -> Iterator[SuspectedViolation]:
    for before, after in pairwise(stored.frozen):
        plan = stored.plans.get(before.plan_sha256)
        old = plan.tasks.get(task.id) if plan and after.after_results else None
        for key in _DEFINING if old and old.reported and not old.blocked else ():
            if getattr(old, key) != getattr(task, key):
                message = f"Its {key} was changed after results had been seen."
                place = LEDGER, stored.line_of[after.hash]
                yield SuspectedViolation("amended-after-results", "selected", message, place)


def with_operands(plan: Plan, audits: Sequence[TaskAudit]) -> tuple[TaskAudit, ...]:
    """A formula is no better than the worst of its operands, as they stand now."""
    found = {each.id: each for each in audits}
    for name, formula in plan.formulas.tasks.items():
        if not (own := found.get(name)):
            continue
        findings = [f for f in own.findings if f.code not in (OPERAND_INVALID, OPERAND_UNCERTAIN)]
        troubles = [
            (operand, finding)
            for operand in formula.operands
            for finding in (found[operand].findings if operand in found else ())
            if finding.disposition != "dismissed" and finding.code != "no-record"
        ]
        if troubles:
            operand, worst = min(troubles, key=lambda each: each[1].disposition != "confirmed")
            code = OPERAND_INVALID if worst.disposition == "confirmed" else OPERAND_UNCERTAIN
            message = f"It is computed from {operand}: {worst.message}"
            findings.append(worst.model_copy(update={"code": code, "message": message}))
        update = {"findings": by_severity(findings), "verdict": verdict_of(findings)}
        found[name] = own.model_copy(update=update)
    return tuple(found.values())
