"""Simulate studies and judge each by every verdict rule, for docs/measurements.md.

python -m benchmarks.verdict_rules [--studies N]
"""

import argparse
import random
import statistics
from collections import Counter
from dataclasses import dataclass

from rra.records.plan import Task
from rra.records.printed import parse_printed
from rra.records.results import RuleVersion
from rra.verdict.judge import Judge
from rra.verdict.reported import fits_spread

RUNS = 5
FAILED_RUN = 10.0  # what a seed that diverges gives


@dataclass(frozen=True)
class Scenario:
    """The paper prints the mean of five runs of one process. Ours are `shift` deviations lower."""

    mean: float
    deviation: float
    decimals: int
    prints_spread: bool
    shift: int = 0
    failed_seeds: int = 0

    @property
    def name(self) -> str:
        ours = f"{self.shift} deviations lower" if self.shift else "The same process"
        failed = {0: "", 1: ", one seed fails", 2: ", two seeds fail"}[self.failed_seeds]
        spread = "yes" if self.prints_spread else "no"
        return f"{ours}{failed} | {self.mean:g} ± {self.deviation:g} | {spread}"


SCENARIOS = [
    Scenario(mean, deviation, decimals, prints_spread, shift, failed)
    for shift, failed in ((0, 0), (5, 0), (5, 1), (5, 2))
    for mean, deviation, decimals in ((81, 0.5, 1), (99, 0.05, 2))
    for prints_spread in (True, False)
]


def shares(scenario: Scenario, rule: RuleVersion, studies: int) -> Counter[str]:
    """Of each status, and of `spread-differs`, in percent. Every rule sees the same studies."""
    chance, judge, counts = random.Random(scenario.name), Judge(rule), Counter[str]()
    for _ in range(studies):
        theirs = [chance.gauss(scenario.mean, scenario.deviation) for _ in range(RUNS)]
        centre = scenario.mean - scenario.shift * scenario.deviation
        ours = [chance.gauss(centre, scenario.deviation) for _ in range(RUNS)]
        ours[: scenario.failed_seeds] = [FAILED_RUN] * scenario.failed_seeds
        text = f"{statistics.fmean(theirs):.{scenario.decimals}f}"
        if scenario.prints_spread:
            text += f" ± {statistics.stdev(theirs):.{scenario.decimals}f}"
        task = Task(id="t", reported=text, statistic="mean", paper_runs=RUNS, blocked="simulated")
        counts[judge.against_paper(task, parse_printed(text), ours).status] += 1
        counts["spread-differs"] += not fits_spread(parse_printed(text), ours, RUNS, RUNS)
    return Counter({name: round(100 * count / studies) for name, count in counts.items()})


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.verdict_rules")
    parser.add_argument("--studies", type=int, default=2000)
    studies = parser.parse_args().studies
    print(
        "| Our runs | Process | Spread printed | Rule 1: reproduced | Rule 2: reproduced "
        "| inconclusive | mismatch | `spread-differs` |"
    )
    print("|---" * 8 + "|")
    for scenario in SCENARIOS:
        old, new = shares(scenario, 1, studies), shares(scenario, 2, studies)
        names = ("reproduced", "inconclusive", "mismatch", "spread-differs")
        cells = [old["reproduced"], *(new[name] for name in names)]
        print(f"| {scenario.name} | {' | '.join(f'{cell}%' for cell in cells)} |")


if __name__ == "__main__":
    main()
