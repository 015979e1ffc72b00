"""The `score` command."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import click

from rra.base.printable import one_line
from rra.cli.options import FAIL_ON, JSON, PATH

if TYPE_CHECKING:
    from rra.records.scores import Rate, Scores, TaskScore

_WIDEST = 48  # a longer cell pushes its own row out, and no other
_COLOURS = {"reproduced": "green", "inconclusive": "yellow", "warning": "yellow", "note": "cyan"}


@click.command()
@click.argument("results", type=PATH)
@click.option(
    "--references",
    type=PATH,
    metavar="FILE",
    required=True,
    help="CSV with a row for each observation, a results.json, an artifact, or CORE-Bench tasks.",
)
@click.option("--q", type=float, default=0.95, show_default=True, help="The interval's coverage.")
@click.option(
    "--floor", type=float, help="Its least half-width, as a fraction of the mean.  [default: 0.01]"
)
@click.option(
    "--capsule", "capsules", metavar="ID", multiple=True, help="Only this CORE-Bench capsule."
)
@FAIL_ON
@JSON
def score(
    results: str,
    references: str,
    q: float,
    floor: float | None,
    capsules: tuple[str, ...],
    fail_on: str,
    as_json: bool,
) -> int:
    """Say which RESULTS lie in the interval of their references. Runs nothing.

    RESULTS is CSV with the columns task and value, a results.json, or the folder of a build or a
    run. For CORE-Bench it is a report.json, or a folder of ID/report.json.
    """
    from rra.api.score import score
    from rra.base.keys import mask_json
    from rra.cli.terminal import exit_status

    scores = score(results, references, q=q, floor=floor, capsules=capsules)
    if as_json:  # many times faster than `print_json`, which shows with thousands of tasks
        sys.stdout.write(mask_json(scores.model_dump_json(indent=1, ensure_ascii=True)) + "\n")
    else:
        click.echo("\n".join(_lines(scores)))
    return exit_status(scores.findings, fail_on, failed=scores.success_rate < 1)


def _coloured(word: str) -> str:
    return click.style(word, fg=_COLOURS.get(word.strip(), "red"))


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Plain columns, without the empty ones. Rich takes seconds over thousands of rows."""
    columns = []
    for name, cells in zip(header, zip(*rows, strict=True), strict=True):
        if any(cells):
            width = max(len(name), min(max(map(len, cells)), _WIDEST))
            paint = _coloured if name == "verdict" else str
            drawn = {cell: paint(one_line(cell).ljust(width)) for cell in set(cells)}
            columns.append([name.ljust(width), *(drawn[cell] for cell in cells)])
    yield from ("  ".join(row).rstrip() for row in zip(*columns, strict=True))
    yield ""


def _row(task: "TaskScore") -> tuple[str, ...]:
    value, bounds, digits = task.value, task.interval or (), 6
    if task.status == "mismatch" and value is not None:  # a near miss must not look like a match
        while digits < 17 and f"{value:.{digits}g}" in [f"{end:.{digits}g}" for end in bounds]:
            digits += 1
    return (
        task.paper or "",
        "" if value is None else f"{value:.{digits}g}",
        f"[{bounds[0]:.{digits}g}, {bounds[1]:.{digits}g}]" if bounds else "",
        str(task.n),
        task.printed or "",
        task.status,
        task.basis or "",
        task.id,
    )


def _share(rate: "Rate") -> str:
    return f"{rate.reproduced} of {rate.tasks} ({_percent(rate.success_rate or 0)})"


def _percent(rate: float) -> str:
    """Only all is 100%."""
    return f"{min(rate, 0.999) if rate < 1 else rate:.1%}"


def _lines(scores: "Scores") -> Iterator[str]:
    from rra.base.units import counted, listed
    from rra.verdict.scoring.rule import label

    header = ("paper", "result", "interval", "n", "reported", "verdict", "basis", "task")
    yield from _table(header, [_row(task) for task in scores.tasks])
    if len(scores.papers) > 1:
        rows = [(paper.paper or "(none)", _share(paper)) for paper in scores.papers]
        yield from _table(("paper", "reproduced"), rows)

    alike: dict[str, list[str]] = {}
    for task in scores.tasks:
        if task.reason:
            alike.setdefault(task.reason, []).append(label(task.paper, task.id))
    yield from (one_line(f"{listed(names, 3)}: {reason}") for reason, names in alike.items())
    for finding in scores.findings:
        yield f"{_coloured(finding.severity)} [{finding.code}] {one_line(finding.message)}"

    groups = {"Eligible": scores.eligible, "Stable": scores.stable, "Variable": scores.variable}
    if shares := [f"{name}: {_share(rate)}." for name, rate in groups.items() if rate.tasks]:
        yield " ".join(shares)
    if len(scores.papers) > 1:
        passed = sum(paper.passed for paper in scores.papers)
        yield (
            f"Papers with every task reproduced: {passed} of {len(scores.papers)} "
            f"({_percent(scores.paper_success_rate)})."
        )
    bases = Counter(task.basis for task in scores.tasks if task.basis)
    how = ", ".join(f"{count} {basis}" for basis, count in sorted(bases.items()))
    headline = f"{bases.total()} of {counted(len(scores.tasks), 'task')} reproduced"
    headline += f"{f' ({how})' if how else ''}. Success rate: {_percent(scores.success_rate)}."
    yield click.style(headline, bold=True)
