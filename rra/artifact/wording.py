"""Results in words, the same in every format."""

from collections.abc import Iterator
from dataclasses import dataclass

from rra.artifact.rendering import cause, plain
from rra.base.units import counted, listed
from rra.records import display
from rra.records.manifest import Environment, Manifest
from rra.records.plan import Experiment, Task
from rra.records.results import Results, TaskResult

WITHHELD = "The results are withheld, for a blind trial."


@dataclass(frozen=True)
class Row:
    task: Task
    result: TaskResult
    measured: str
    verdict: str
    experiment: Experiment | None

    @property
    def about(self) -> str:
        return "; ".join(filter(None, (self.task.location, self.task.dataset, self.task.metric)))


def rows(manifest: Manifest, results: Results) -> list[Row]:
    plan = manifest.plan
    return [
        Row(
            task,
            result,
            display.show_measured(result),
            verdict(manifest, result),
            None if task.blocked or task.formula else plan.experiments[plan.experiment_id(task)],
        )
        for task, result in zip(plan.task, results.tasks, strict=True)
    ]


def _of_this_code(manifest: Manifest, text: str) -> str:
    """Only the authors' own code can reproduce their number."""
    return text.replace("reproduced", "matched") if manifest.implementation else text


def verdict(manifest: Manifest, result: TaskResult) -> str:
    said = _of_this_code(manifest, result.status) + (f" ({result.basis})" if result.basis else "")
    if result.doubts:
        said += f"; doubt: {', '.join(result.doubts)}"
    return f"reimplementation: {said}" if manifest.implementation else said


def headline(manifest: Manifest) -> str:
    results = manifest.observations
    said = display.headline(results) if results else WITHHELD
    warning = "A reimplementation, not the authors' code. " if manifest.implementation else ""
    return warning + _of_this_code(manifest, said)


def name(manifest: Manifest) -> str:
    return f"{'Reimplementation' if manifest.implementation else 'Artifact'}: {manifest.title}"


def origin(manifest: Manifest) -> str:
    source, changes = manifest.source, len(manifest.changes)
    if manifest.implementation:
        return "Agents wrote the code from the paper, so a mismatch need not be the paper's fault."
    commit = f" at commit {source.commit[:12]}" if source.commit else ""
    commit += " (plus uncommitted edits)" if source.dirty else ""
    same = manifest.sameness
    how = f"with {counted(changes, 'change')} that change_log.md lists" if changes else same
    return f"The code is from {given_as(manifest)}{commit}, {how}."


def given_as(manifest: Manifest) -> str:
    if manifest.anonymous:
        return "its authors"
    source = manifest.source
    if source.kind == "folder" and not source.url:
        return f"a folder named “{source.name}”"
    return f"the {'archive' if source.kind == 'archive' else 'repository'} “{source.own_name}”"


def hindsight(manifest: Manifest) -> str:
    """What was decided by someone who knew results, as one sentence, or nothing."""
    if manifest.handed_in:
        what = "The plan and the changes were" if manifest.changes else "The plan was"
        return f"{what} written after results had been seen."
    findings = manifest.observations.findings if manifest.observations else ()
    of_plan = any(each.after_results and each.maker != "rule" for each in manifest.amendments)
    of_code = any(each.code == "code-amended" for each in findings)
    if not (of_plan or of_code):
        return ""
    what = "The plan was" if of_plan else "The code was"
    what = "The plan and the code were" if of_plan and of_code else what
    return f"{what} changed after results had been seen."


def needs(manifest: Manifest) -> Iterator[str]:
    """What the runs need that a reader's machine may lack."""
    plan = manifest.plan
    if gpus := max((each.resources.gpus for each in plan.experiment), default=0):
        yield counted(gpus, "GPU")
    if own := [data.path for data in plan.data if not data.url]:
        yield f"your own copy of {listed(own, 2)}"
    yield from sorted({f"the variable {name}" for each in plan.experiment for name in each.secrets})
    if any(each.network for each in plan.experiment):
        yield "the network"


def later_packages(environment: Environment) -> list[str]:
    """The locked Python packages that may be later than the recipe's date."""
    dated = {entry.split()[0]: entry for entry in environment.later}
    return [
        dated.get(name, name)
        for name, version in environment.packages.items()
        if name in dated or name in environment.recipe.later or "://" in version
    ]


def quickest_task(manifest: Manifest) -> str | None:
    """One that has a value, of the experiment that verify.sh runs."""
    plan, results = manifest.plan, manifest.observations
    cheapest = plan.experiments.get(manifest.verification.experiment or "")
    ids = [task.id for task in plan.tasks_of(cheapest)] if cheapest else []
    if results:
        sound = {t.id for t in results.tasks if t.value is not None and t.status != "invalid"}
        ids = [name for name in ids if name in sound]
    return next(iter(ids), None)


def abstract(manifest: Manifest) -> str:
    return (
        f"{headline(manifest)} {origin(manifest)} With it come scripts that set up its environment "
        "and make each run. reproduction_guideline.md has the commands, and what was not tried."
    )


def seconds(manifest: Manifest) -> float:
    """At most this long, for all runs of the experiments that completed."""
    planned, results = manifest.plan.experiments, manifest.observations
    return sum(
        (end.seconds or 0) * len(planned[end.id].run_seeds)
        for end in (results.experiments if results else ())
        if end.status == "completed" and end.id in planned
    )


def bases(results: Results) -> dict[str, str]:
    used = {task.basis for task in results.tasks}
    meanings: dict[str, str] = {
        basis: meaning for basis, meaning in display.BASES.items() if basis in used
    }
    if "floor" in used and results.verdict_rule == 1:
        meanings["floor"] = "not equal, but within 1% or the task's tolerance"
    # One observation has no variation, and matches in this way only if the paper gives a range.
    varies = {task.n > 1 for task in results.tasks if task.basis == "interval"}
    if False in varies:
        start = f"{meanings['interval']}, or" if True in varies else "not equal, but"
        meanings["interval"] = f"{start} inside the range that the paper gives"
    return meanings


def caveats(results: Results) -> Iterator[str]:
    """What a table of verdicts leaves unsaid."""
    alike: dict[tuple[str, str], list[str]] = {}
    for task in results.tasks:
        if task.status == "mismatch":
            span = display.show_interval(task)
            yield f"{task.id} did not match: the paper's {task.printed} lies outside {span}."
        elif task.reason:
            state = "No value" if task.value is None else task.status.capitalize()
            alike.setdefault((state, cause(task.reason)), []).append(task.id)
        for variant in task.variants:
            value = variant.value
            shown = "no value" if value is None else display.show_value(value, task.printed)
            late = ", and was chosen after a result had been seen" if variant.post_hoc else ""
            yield f"{task.id} under the variant {variant.id}: {shown}. It is not scored{late}."
    for (state, reason), names in alike.items():
        yield f"{state} for {listed(names, 5)}: {reason}"
    for claim in results.claims:
        yield f"The claim {claim.id}: {claim.status}. {cause(display.show_conclusion(claim))}"
    for figure in results.figures:
        yield f"The figure {figure.id}: {figure.status}. {cause(display.show_conclusion(figure))}"
    for end in results.experiments:
        if end.reason and not any(reason == cause(end.reason) for _, reason in alike):
            yield f"The experiment {end.id} did not complete: {cause(end.reason)}"


def cautions(manifest: Manifest, results: Results) -> Iterator[str]:
    """What a reader must know in order to weigh any of the values."""
    for finding in results.findings:
        if finding.severity != "note" or finding.code in ("review", "method-disputed"):
            yield f"{finding.place}: {finding.message}" if finding.path else finding.message
    yield from later_runs(manifest)


def later_runs(manifest: Manifest) -> Iterator[str]:
    for later in manifest.reproductions:
        changes = ", ".join(later.changes)
        without = f", with {changes}, which the first runs lacked" if changes else ""
        outcome = _of_this_code(manifest, display.rerun_headline(later.observations))
        yield f"Run again on {later.date}{without}. {outcome}"


def launch(experiment: Experiment) -> str:
    """The shell line that makes all of its runs."""
    script, last = f"bash {experiment.launcher_call}", len(experiment.run_seeds) - 1
    return f"for i in {{0..{last}}}; do {script} $i; done" if last else f"{script} 0"


def markdown(text: object) -> str:
    """Jupyter and GitHub read what lies between dollar signs as mathematics."""
    return plain(text).replace("$", "\\$")
