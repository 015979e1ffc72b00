"""The report of `rra bench`: raw against refined for each paper, or each one's grades."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

from rra.base.layout import REPORT
from rra.base.record import is_inner
from rra.publish.report.marks import EVERY, mark_of
from rra.records.bench import Bench, BenchTrial
from rra.records.grades import FORMS, Grades
from rra.records.scores import PaperScore, TaskScore


@dataclass
class PaperRow:
    """One paper. Each map is by condition."""

    scores: dict[str, PaperScore] = field(default_factory=dict)
    trials: dict[str, BenchTrial] = field(default_factory=dict)
    tasks: dict[str, dict[str, TaskScore]] = field(default_factory=dict)
    link: str | None = None  # to the report of its artifact's build


def bench_context(bench: Bench, root: Path, *, is_beside: bool) -> dict[str, Any]:
    """`is_beside`: the page will lie in `root`, so links from it lead somewhere."""
    papers: dict[str, PaperRow] = defaultdict(PaperRow)
    for trial in bench.trials:
        papers[trial.paper].trials[trial.condition] = trial
        path = f"{trial.folder}/{REPORT}"
        if is_beside and is_inner(path) and (root / path).is_file():
            papers[trial.paper].link = f"./{quote(path)}"
    marks = set()
    for condition in bench.conditions:
        for score in condition.scores.papers:
            papers[score.paper or ""].scores[condition.name] = score
        for task in condition.scores.tasks:
            papers[task.paper or ""].tasks.setdefault(task.id, {})[condition.name] = task
            marks.add(mark_of(task.status, task.basis))
    return {
        "title": "Raw against refined" if len(bench.conditions) != 1 else "Benchmark",
        "bench": bench,
        "names": [condition.name for condition in bench.conditions],
        "papers": dict(papers),
        "mark_of": mark_of,
        "marks": [mark for mark in EVERY if mark in marks],
    }


def grades_context(grades: Grades) -> dict[str, Any]:
    taken = {
        name: form
        for name, form in FORMS.items()
        if any(paper.measures.of(name) is not None for paper in grades.papers)
    }
    return {"title": "Grades of implementations", "grades": grades, "forms": taken}
