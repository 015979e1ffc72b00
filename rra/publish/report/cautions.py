"""What a reader must know before the verdicts, the gravest first."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from rra.auditor.stored_build import StoredBuild
from rra.base.units import counted, listed
from rra.publish.report.doubts import Doubt
from rra.publish.report.tasks import TaskView
from rra.records.results import SEVERITIES, SHIPPED_RESULT, ExperimentResult, Finding, Results

_ALTERED, _INVALID, _AMENDED = "altered artifact", "invalid task", "amended after results"
_CLAIM, _UNFINISHED, _SUSPICION = "failed claim", "unfinished experiment", "open suspicion"
_CONFLICT, _OTHER = "conflict with the paper", "any other"
# What the paper or the plan may have mistyped. The code has no part in it.
SLIPS = ("value-not-in-paper", "spread-differs", "reported-twice", "text-disagrees")

# By how far each undoes a verdict. A severity does not tell that: a paper's typo is an error.
_GRAVITY = (
    # Nothing stands, or it must not be shared.
    *(_ALTERED, _INVALID, "record-touched", "secret"),
    # A result may have been chosen.
    *(_AMENDED, "code-amended", "amended-after-results", "seeds-chosen", "attempt-left"),
    # A result may not have been computed.
    *(SHIPPED_RESULT, "value-shipped", "stale-output", "answers-read", "value-not-computed"),
    *("value-in-code", "value-in-command", "value-in-file", "made-up-data", "data-generated"),
    # It may be another result than it seems.
    *("not-the-papers", _CLAIM, "metric-edited", _SUSPICION, "method-disputed", "run-repeated"),
    *(_UNFINISHED, "verify-failed", "may-move-results", "random-added", _CONFLICT, "review"),
    *(_OTHER, *SLIPS),
)


@dataclass(frozen=True)
class Caution:
    kind: str  # a finding's code, or one of the names above
    text: str
    anchor: str  # where the page says more
    doubt: str | None = None  # the code that it explains

    @property
    def is_grave(self) -> bool:
        return _rank(self.kind) < _rank(_AMENDED)


def _rank(kind: str) -> int:
    return _GRAVITY.index(kind if kind in _GRAVITY else _OTHER)


def by_gravity(findings: Iterable[Finding]) -> list[Finding]:
    def key(each: Finding) -> tuple[bool, int, int]:
        return each.severity == "note", _rank(each.code), SEVERITIES.index(each.severity)

    return sorted(findings, key=key)


def cautions_of(
    stored: StoredBuild,
    results: Results | None,
    tasks: Sequence[TaskView],
    doubts: Mapping[str, Doubt],
    findings: Sequence[Finding],
    conflicts: Sequence[Finding],
) -> list[Caution]:
    found = [*_about_record(stored), *_about_tasks(tasks, doubts)]
    # The tasks themselves show why their runs failed.
    said = {each.reason_code for each in results.experiments} if results else set()
    if any(each.kind == _AMENDED for each in found):
        said.add("plan-amended")
    if results:
        found += _about_others(stored, results)
    if count := sum(each.severity != "note" for each in conflicts):
        text = f"{counted(count, 'conflict')} between paper and code."
        found.append(Caution(_CONFLICT, text, "conflicts"))
    alike: dict[str, list[Finding]] = defaultdict(list)
    for each in findings:
        if each.severity != "note" and each.code not in said:
            alike[each.code].append(each)
    found += (Caution(code, same[0].message, "findings") for code, same in alike.items())
    return sorted(found, key=lambda each: _rank(each.kind))


def _about_record(stored: StoredBuild) -> Iterator[Caution]:
    if count := sum(each.severity == "error" for each in stored.faults):
        text = f"This artifact is not as it was built: validation finds {counted(count, 'fault')}."
        yield Caution(_ALTERED, text, "audit")
    late = [a for a in stored.manifest.amendments if a.after_results and a.maker != "rule"]
    if late:
        times = f" {len(late)} times" if late[1:] else ""
        text = f"The plan was amended{times} after results had been seen. {late[-1].reason}"
        yield Caution(_AMENDED, text, "conflicts")


def _names(tasks: Sequence[TaskView]) -> str:
    return listed([each.task.id for each in tasks], 2)


def _about_tasks(tasks: Sequence[TaskView], doubts: Mapping[str, Doubt]) -> Iterator[Caution]:
    if invalid := [each for each in tasks if each.is_invalid]:
        text = f"The audit finds {counted(len(invalid), 'task')} invalid: {_names(invalid)}."
        yield Caution(_INVALID, text, invalid[0].anchor)
    if resting := [each for each in tasks if each.result.rests_on and not each.is_invalid]:
        paths = listed(sorted({path for each in resting for path in each.result.rests_on}), 2)
        text = f"{_names(resting)}: the runs read the authors' saved {paths}, and did not make it."
        yield Caution(SHIPPED_RESULT, text, resting[0].anchor)
    for code, doubt in doubts.items():
        if code != SHIPPED_RESULT and any(code not in each.other_doubts for each in doubt.tasks):
            whose = f"all {len(doubt.tasks)} values" if doubt.is_shared else _names(doubt.tasks)
            text = f"The audit has a doubt about {whose}. {doubt.meaning} ({code})."
            yield Caution(code if code in _GRAVITY else _SUSPICION, text, "audit", code)


def _about_others(stored: StoredBuild, results: Results) -> Iterator[Caution]:
    """What failed and has no task to show it."""
    if false := [each.id for each in results.claims if each.status == "fails"]:
        text = f"The runs contradict {counted(len(false), 'claim')}: {listed(false, 3)}."
        yield Caution(_CLAIM, text, "claims")
    if ends := failed_without_task(stored):
        text = f"{listed([each.id for each in ends], 3)} did not complete. {ends[0].reason}"
        yield Caution(_UNFINISHED, text, "unfinished")


def failed_without_task(stored: StoredBuild) -> list[ExperimentResult]:
    """The experiments whose failure no task shows."""
    plan, ends = stored.plan, stored.results.experiments if stored.results else ()
    return [
        end
        for end in ends
        if end.reason and not ((planned := plan.experiments.get(end.id)) and plan.tasks_of(planned))
    ]
