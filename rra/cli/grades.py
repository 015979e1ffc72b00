"""The grades of `rra bench` on standard output."""

from collections import Counter
from pathlib import Path

from rra.cli import terminal
from rra.records.grades import FORMS, Grades, Measure, Measures, PaperGrades


def print_grades(grades: Grades, output: Path) -> None:
    terminal.print_findings(grades.findings[1:] if grades.stopped else grades.findings)
    _print_table(grades)
    for paper in grades.papers:
        _print_details(paper, code_dev=grades.code_dev)
    terminal.print_usage(grades.usage)
    if grades.stopped:
        terminal.say(f"Paused [{grades.stopped}]: {grades.findings[0].message}")
        terminal.say(f"Next:  {grades.findings[0].mend}")
        return
    if grades.judge:
        terminal.say(f"Judged by {grades.judge}, and not comparable with published leaderboards.")
    terminal.say_report(output)
    terminal.say(f"Record: {output / 'grades.json'}")


def _print_table(grades: Grades) -> None:
    papers = grades.papers
    counts = {name: sum(p.measures.of(name) is not None for p in papers) for name in FORMS}
    names = [name for name, count in counts.items() if count]
    rows = [[each.id, *(_shown(each.measures, name) for name in names)] for each in papers]
    if len(papers) > 1 and not grades.stopped:
        over = {name: f" (of {n})" if n < len(papers) else "" for name, n in counts.items()}
        rows.append(["mean", *(_shown(grades.means, name) + over[name] for name in names)])
    if names:
        terminal.print_rows(["paper", *names], rows)
    elif not grades.stopped:
        terminal.say("No measure was taken.")


def _shown(measures: Measures, name: Measure) -> str:
    value = measures.of(name)
    return "not taken" if value is None else format(value, FORMS[name])


def _print_details(paper: PaperGrades, *, code_dev: bool) -> None:
    if (score := paper.measures.rubric) is not None:
        counts = Counter(each.outcome for each in paper.leaves).most_common()
        kind = "Code Development leaves" if code_dev else "leaves"
        tally = ", ".join(f"{count} {outcome}" for outcome, count in counts)
        terminal.say(f"{paper.id}: rubric score {score:.10g}; {kind}: {tally}.")
    if paper.gaps_against == "paper":
        terminal.say(f"{paper.id}: the gap is against the paper's values for its own tasks.")
