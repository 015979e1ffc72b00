"""A scripted model that writes the code of the bandits example from its paper."""

import textwrap

import rra
from tests.support import ROOT
from tests.support.model_server import call
from tests.support.scripted_roles import Cast, submit
from tests.support.studies import write

EXAMPLE = ROOT / "examples" / "bandits"
PAPER = EXAMPLE / "paper.md"

ARMS = '''
    """The arms' rates."""


    def load(name):
        with open(f"{name}.tsv") as file:
            return [float(line.split("\\t")[1]) for line in file.readlines()[1:]]


    def sample():
        return load("close")
'''
RULES = '''
    """The two rules, and one play of a problem."""

    import math
    import random


    def greedy(wins, pulls, t, rng):
        if rng.random() < 0.1:
            return rng.randrange(len(pulls))
        return max(range(len(pulls)), key=lambda a: wins[a] / pulls[a])


    def ucb(wins, pulls, t, rng):
        def index(a):
            return wins[a] / pulls[a] + math.sqrt(math.log(t) / (2 * pulls[a]))

        return max(range(len(pulls)), key=index)


    def play(rule, rates, rng, horizon):
        wins, pulls, regret = [0] * len(rates), [0] * len(rates), 0.0
        for t in range(horizon):
            arm = t if t < len(rates) else rule(wins, pulls, t, rng)
            wins[arm] += rng.random() < rates[arm]
            pulls[arm] += 1
            regret += max(rates) - rates[arm]
        return regret


    def forward(rates):
        return {rule.__name__: play(rule, rates, random.Random(0), 20) for rule in (greedy, ucb)}
'''
RUN = '''
    """Prints the regret of both rules."""

    import random
    import sys

    from arms import load
    from rules import greedy, play, ucb

    is_dry = "--dry-run" in sys.argv
    if is_dry:
        print("DRY RUN")
    plays, horizon = (1, 10) if is_dry else (100, 500)
    for rule in (greedy, ucb):
        rng = random.Random(int(sys.argv[2]))
        total = sum(play(rule, load(sys.argv[1]), rng, horizon) for _ in range(plays))
        print(f"{rule.__name__} regret: {total / plays:.2f}")
'''
TASKS = [
    {
        "id": f"{problem}-{rule}",
        "reported": reported,
        "table": "1",
        "location": f"Table 1, {rule}, {problem}",
        "metric": "regret",
        "statistic": "mean",
        "paper_runs": 5,
    }
    for problem, rule, reported in (
        ("close", "greedy", "18.3 ± 1.6"),
        ("close", "ucb", "20.5 ± 0.8"),
        ("clinic", "greedy", "14.9 ± 0.6"),
        ("clinic", "ucb", "14.9 ± 0.8"),
    )
]
READING = {
    "overview": "Two bandit rules are compared.",
    "method": "Each arm once; then explore at random, or add sqrt(ln t / 2n).",
    "experiments": "Five runs of 100 plays of 500 pulls.",
    "settings": [{"name": "epsilon", "value": 0.1, "quote": "explores with probability 0.1"}],
    "assumptions": [{"id": "ties", "gap": "Which arm wins a tie."}],
}
BLUEPRINT = {
    "files": [
        {"path": "arms.py", "stage": "data", "purpose": "Loads the rates."},
        {"path": "rules.py", "stage": "method", "purpose": "The rules."},
        {"path": "run.py", "stage": "experiment", "purpose": "The table."},
    ],
    "settings": "500 pulls and 100 plays, in run.py.",
    "data": [
        {"name": name, "origin": "file", "paths": [f"{name}.tsv"], "note": "Rates."}
        | {"tasks": [f"{name}-*"]}
        for name in ("close", "clinic")
    ],
    "sample": "arms:sample",
    "forward": "rules:forward",
    "experiments": [
        {"id": name, "command": f"python run.py {name} {{seed}}", "runs": 5, "tasks": [f"{name}-*"]}
        for name in ("close", "clinic")
    ],
    "validation": "Regret is never negative.",
    "choices": [
        {"id": "ties", "gap": "Ties.", "resolution": "The first arm wins.", "reason": "Simplest."}
    ],
}


def routes(problem="close"):
    return "\n".join(
        f'[[task]]\nid = "{problem}-{rule}"\nexperiment = "{problem}"\n'
        f"extract = {{ pattern = '{rule} regret: (\\S+)' }}"
        for rule in ("greedy", "ucb")
    )


def written(path, text):
    return call("write_file", path=path, text=textwrap.dedent(text).lstrip())


def edited(path, **change):
    return call("edit", diagnosis="A slip.", path=path, **change)


class Implementers(Cast):
    """Every role does its work at the first try, unless other steps are given. For `fast`."""

    def __init__(self, **steps):
        files = {"arms.py": ARMS, "rules.py": RULES, "run.py": RUN}
        usual = {
            "Intake": [submit(tasks=TASKS, drop=[{"tasks": ["*"], "reason": "Named anew."}])],
            "Reader": [submit(**READING)],
            "Architect": [submit(**BLUEPRINT)],
            "Subplanner": [submit(files=[path]) for path in files],
            "Coder": [step for each in files.items() for step in (written(*each), submit())],
            "Research": [submit(verdict="submit")],
            "Planner": [submit(toml=routes())],
        }
        super().__init__(**usual | steps)

    def options(self, root):
        write(root / "data", {"close.tsv": (EXAMPLE / "code" / "arms" / "close.tsv").read_bytes()})
        model = {"model": "anthropic:any", "base_url": self.url}
        return model | {"data": root / "data", "mode": "fast", "lineage": 0, "jobs": 2}

    def implement(self, project, paper=PAPER, **options):
        options = self.options(project.root) | options
        return rra.implement(paper, project.out, progress=rra.Progress(), **options)
