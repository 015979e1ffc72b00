"""Take each measure of one submission: those of the judge, and those of its record."""

import re
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

from rra.base.files import remove, to_json, write_file
from rra.base.units import listed
from rra.bench import rubrics
from rra.bench.entries import JUDGED, Entry
from rra.bench.gaps import task_gaps, task_named
from rra.bench.graded_tree import unjudged
from rra.bench.judge.exhibits import Submission
from rra.bench.judge.runs import Ran
from rra.bench.judge_turns import Judge
from rra.codebase.revision import Revision
from rra.records.grades import LeafGrade, Mark, Measure, Measures, PaperGrades, TaskGap
from rra.records.results import Finding


def measures_of(figures: dict[Measure, float | None]) -> Measures:
    return Measures(**{name.replace("-", "_"): value for name, value in figures.items()})


def measure(entry: Entry, ran: Ran | None, judge: Judge | None, folder: Path) -> PaperGrades:
    """`folder` gets the graded tree. Raises Stopped if the judge has to pause."""
    figures: dict[Measure, float | None] = {}
    grades: dict[str, LeafGrade] = {}
    marks: dict[Measure, tuple[Mark, ...]] = {}
    if judge and entry.rubric:
        grades = judge.grades(entry.rubric, ran.runs if ran else ())
        figures["rubric"] = rubrics.score_if_judged(entry.rubric, grades)
        remove(folder / "graded.json")
        if figures["rubric"] is not None:
            write_file(folder / "graded.json", to_json(rubrics.as_graded(entry.rubric, grades)))
    for level in (each for each in JUDGED[1:] if each in entry.measures):
        if judge and (given := judge.marks(level)):
            marks[level], figures[level] = given, sum(each.points for each in given)
    gaps: tuple[TaskGap, ...] = ()
    if ran and "execution-rate" in entry.measures:
        figures["execution-rate"] = float(ran.is_complete)
    if ran and "performance-gap" in entry.measures:
        gaps = task_gaps(entry.values or ran.reported, ran.tasks, ran.values)
        unmeasured = None if ran.values else 1.0  # giving no result must not leave it out of a mean
        figures["performance-gap"] = fmean(each.gap for each in gaps) if gaps else unmeasured
    return PaperGrades(
        id=entry.given.id,
        measures=measures_of(figures),
        leaves=tuple(grades.values()),
        marks=marks,
        gaps=gaps,
        gaps_against=None if not gaps else "references" if entry.values else "paper",
    )


def findings_of(entry: Entry, submission: Submission, graded: PaperGrades) -> Iterator[Finding]:
    name, ran = graded.id, submission.ran
    yield from unjudged(name, graded.leaves, "error")
    yield from _blacklisted(entry, submission.code)
    if ran and not submission.stored:
        message = (
            f"{name}: nothing was built, so what was written is graded as code that never ran."
        )
        yield Finding(code="nothing-built", severity="warning", message=message)
    for fault in ran.faults if ran else ():
        message = f"{name}: a part of the record does not count. {fault}"
        yield Finding(code="record-unsound", severity="warning", message=message)
    if unrun := [each for each in graded.leaves if each.outcome == "unrun"]:
        message = (
            f"{name}: the engine has no run of it, so its execution and result leaves cannot pass. "
            f"They are {len(unrun)} of {len(graded.leaves)}, worth "
            f"{sum(each.share for each in unrun):.1%} of the rubric."
        )
        fix = "Submit the folder that rra build or rra run makes from it, or give --code-dev."
        yield Finding(code="no-record", severity="warning", message=message, mend=fix)
    if not ran and not set(entry.measures) <= set(JUDGED):
        message = f"{name}: it has no record, so its execution and its gap are not measured."
        yield Finding(code="no-record", severity="note", message=message)
    unknown = [each.task for each in graded.gaps if ran and not task_named(each.task, ran.tasks)]
    if ran and ran.tasks and unknown:
        tasks = [f"{each.id} ({each.location})" if each.location else each.id for each in ran.tasks]
        message = (
            f"{name}: no task has the id or location {listed([*map(repr, unknown)])}, so that "
            f"counts as a missing result. The submission has {listed(tasks)}."
        )
        yield Finding(code="task-unmatched", severity="warning", message=message)


def _blacklisted(entry: Entry, code: Revision) -> Iterator[Finding]:
    if not entry.blacklist:
        return
    pattern = re.compile(f"(?i)(?:{'|'.join(map(re.escape, entry.blacklist))})(?![\\w-])")
    for path in code.tree:
        if found := pattern.search(text := code.text(path)):
            yield Finding(
                code="blacklisted",
                severity="warning",
                message=f"{entry.given.id}: the submission names {found[0]}, which it may not use.",
                path=path.encode(errors="replace").decode(),
                line=text.count("\n", 0, found.start()) + 1,
            )
