"""`rra bench`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rra.cli.options import AGENTS, EXECUTION, FAIL_ON, FOLDER, JSON, LIMITS, OUTPUT, PATH

if TYPE_CHECKING:
    from rra.records.bench import Bench, BenchCondition


@click.command()
@click.argument("suite", type=PATH)
@OUTPUT
@click.option(
    "--condition",
    "conditions",
    metavar="NAME",
    multiple=True,
    help="raw, refined, no-code, no-environment, no-launchers, no-guide, or all. "
    "Default: the first two.",
)
@click.option("--only", metavar="ID", multiple=True, help="Only this paper or capsule.")
@click.option(
    "--observations", default=5, show_default=True, help="References to gather for each task."
)
@click.option(
    "--capsules", type=FOLDER, metavar="DIR", help="For a CORE-Bench task file: the capsules."
)
@click.option(
    "--measure",
    "measures",
    metavar="NAME",
    multiple=True,
    help="For implementations: rubric, paper-level, code-level, mixed-level, execution-rate or "
    "performance-gap. Default: each that has its inputs.",
)
@click.option("--code-dev", is_flag=True, help="Count only a rubric's Code Development leaves.")
@click.option("--allow-network", is_flag=True, help="Let an agent give runs the network.")
@LIMITS
@EXECUTION
@AGENTS
@FAIL_ON
@JSON
def bench(suite: str, output: str, fail_on: str, as_json: bool, **options: Any) -> int:
    """Reproduce each paper of SUITE raw and refined, or grade an implementation of each.

    SUITE is a TOML file, a CORE-Bench task file, or a graded PaperBench tree. The same command
    resumes.
    """
    from rra.bench.main import bench
    from rra.cli import terminal
    from rra.cli.grades import print_grades
    from rra.cli.live import live_progress
    from rra.records.grades import Grades

    with live_progress() as progress:
        result = bench(suite, output, progress=progress, **options)
    if as_json:
        terminal.print_json(result)
    elif isinstance(result, Grades):
        print_grades(result, Path(output))
    else:
        _print(result, Path(output))
    if result.stopped:
        return 1
    if isinstance(result, Grades):  # a low grade is a result, and no failure
        return terminal.exit_status(result.findings, fail_on)
    # The raw code and the ablations are there to fail.
    judged = [each for each in result.conditions if each.name == "refined"] or result.conditions
    is_short = any(each.scores.success_rate < 1 for each in judged)
    return terminal.exit_status(result.findings, fail_on, failed=is_short)


def _row(each: "BenchCondition") -> list[str]:
    from rra.base.units import show_duration
    from rra.records.usage import show_cost

    scores, eligible = each.scores, each.scores.eligible
    passed = sum(task.status == "reproduced" for task in scores.tasks)
    return [
        each.name,
        f"{passed}/{len(scores.tasks)} ({scores.success_rate:.0%})",
        f"{eligible.reproduced}/{eligible.tasks}",
        f"{sum(paper.passed for paper in scores.papers)}/{len(scores.papers)}",
        str(len(each.recoveries)),
        str(len(each.reversals)),
        "unknown" if each.tokens is None else f"{each.tokens:,}",
        "unknown" if each.cost is None else show_cost(each.cost),
        "unknown" if each.seconds is None else show_duration(each.seconds),
    ]


def _print(result: "Bench", output: Path) -> None:
    from rra.base.units import listed
    from rra.cli import terminal
    from rra.records.usage import show_cost, total_cost

    terminal.print_findings(result.findings)
    if result.stopped:
        for trial in (each for each in result.trials if each.status == "paused"):
            terminal.say(
                f"Paused [{result.stopped}]: {trial.paper}, {trial.condition}: {trial.reason}"
            )
            if result.stopped == "waiting-for-agent":
                terminal.say(f"  rra next {shlex.quote(str(output / trial.folder))}")
        terminal.say("Next:  the same command goes on.")
        return
    heads = ("tasks", "eligible", "papers", "recoveries", "reversals", "tokens", "cost", "time")
    terminal.print_rows(("condition", *heads), [_row(each) for each in result.conditions])
    for each in result.conditions:
        if each.reversals:
            terminal.say(f"{each.name} loses what raw gets: {listed(each.reversals)}.")
    built = [u for trial in result.trials if trial.condition == "construction" for u in trial.usage]
    if built:
        terminal.say(f"Building the artifacts, not counted above: {show_cost(total_cost(built))}.")
    terminal.say_report(output)
    terminal.say(f"Reproduced by {result.player}. Record: {output / 'bench.json'}")
