"""Simulate a paper's gain over a baseline, and print the figures of docs/measurements.md.

python -m benchmarks.derived_verdicts [--studies N]
"""

import argparse
import random
import statistics
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rra.records.plan import Plan
from rra.records.results import Evidence, TaskResult
from rra.verdict.claims import claims_of
from rra.verdict.formulas import with_formulas
from rra.verdict.judge import Judge
from rra.verdict.recount import printed_of

RUNS, BASELINE, DEVIATION, FAILED_RUN = 5, 81.0, 0.5, 10.0


@dataclass(frozen=True)
class Scenario:
    """The paper subtracts two rounded means of five runs. Ours is `shift` deviations lower."""

    name: str
    gain: float = 6.0
    shared: float = 0.0  # of the variance: what a seed does to both methods alike
    shift: int = 0
    failed_seeds: int = 0
    first_seed: int = 0  # the method's. The baseline's is 0


SCENARIOS = [
    Scenario("The same process"),
    Scenario("The same process, and a seed moves both alike", shared=0.9),
    Scenario("The same process, with other seeds for each", first_seed=100),
    Scenario("The same process, and no true gain", gain=0),
    Scenario("5 deviations lower", shift=5),
    Scenario("5 deviations lower, and a seed moves both alike", shift=5, shared=0.9),
    Scenario("5 deviations lower, with other seeds for each", shift=5, first_seed=100),
    Scenario("5 deviations lower, and one seed fails", shift=5, failed_seeds=1),
]


def judged(plan: Plan, runs: Mapping[str, Sequence[float]], **more: object) -> list[TaskResult]:
    """As a build would judge runs with these values. `more` has changes to a task's result."""
    judge, results = Judge(same_seeds=plan.same_seeds), []
    for task in plan.task:
        result = TaskResult(id=task.id, status="blocked")
        if task.id in runs:
            seeds = plan.experiments[plan.experiment_id(task)].run_seeds
            place = {"path": "log", "sha256": "0" * 64, "locator": "line 1", "quote": ""}
            cited = [
                Evidence.model_validate({"run": f"run{seed}", "seed": seed, "token": "0", **place})
                for seed in seeds
            ]
            result = judge.against_paper(task, printed_of(task), runs[task.id])
            result = result.model_copy(update={"evidence": tuple(cited)})
        changes = more.get(task.id)
        results.append(result.model_copy(update=changes) if isinstance(changes, dict) else result)
    return with_formulas(plan, judge, results)


def _runs(scenario: Scenario, chance: random.Random, gain: float) -> dict[str, list[float]]:
    own, shared = (DEVIATION * share**0.5 for share in (1 - scenario.shared, scenario.shared))
    seeds = [chance.gauss(BASELINE, shared) for _ in range(RUNS)]
    gains = {"base": 0, "ours": gain}
    return {name: [chance.gauss(s + more, own) for s in seeds] for name, more in gains.items()}


def shares(scenario: Scenario, studies: int) -> Counter[str]:
    """Of each status of the gain, and of `holds` for the claim that there is one, in percent."""
    chance, counts = random.Random(scenario.name), Counter[str]()
    firsts = {"base": 0, "ours": scenario.first_seed}
    experiments = [
        {"id": name, "command": "run", "seeds": [*range(first, first + RUNS)]}
        for name, first in firsts.items()
    ]
    read = {"statistic": "mean", "paper_runs": RUNS, "extract": {"key": "accuracy"}}
    for _ in range(studies):
        theirs = _runs(scenario, chance, scenario.gain)
        cells = {name: round(statistics.fmean(values), 1) for name, values in theirs.items()}
        tasks = [
            {"id": n, "experiment": n, "reported": f"{v:.1f}", **read} for n, v in cells.items()
        ]
        gain = f"{cells['ours'] - cells['base']:.1f}"
        tasks.append({"id": "gain", "reported": gain, "formula": "{ours} - {base}"})
        claim = {"id": "better", "holds": "{ours} > {base}"}
        plan = Plan.model_validate({"experiment": experiments, "task": tasks, "claim": [claim]})
        ours = _runs(scenario, chance, scenario.gain - scenario.shift * DEVIATION)
        ours["ours"][: scenario.failed_seeds] = [FAILED_RUN] * scenario.failed_seeds
        results = judged(plan, ours)
        counts[results[-1].status] += 1
        counts["holds"] += claims_of(plan, results)[0].status == "holds"
    return Counter({name: round(100 * count / studies) for name, count in counts.items()})


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.derived_verdicts")
    parser.add_argument("--studies", type=int, default=1000)
    studies = parser.parse_args().studies
    print("| Our runs | The gain is reproduced | inconclusive | mismatch | The claim holds |")
    print("|---" * 5 + "|")
    for scenario in SCENARIOS:
        found = shares(scenario, studies)
        cells = (f"{found[n]}%" for n in ("reproduced", "inconclusive", "mismatch", "holds"))
        print(f"| {scenario.name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
