"""Studies for the report's tests, and a reader of its page."""

from html.parser import HTMLParser

from tests.support.studies import Project

HOSTILE = "<script>alert(1)</script> {{ 7*7 }} $(touch x) =SUM(1) \"'><img src=x onerror=alert(2)>"

SCRIPT = """
    import argparse, base64, random
    parser = argparse.ArgumentParser()
    parser.add_argument("--seed", type=int)
    parser.add_argument("--shift", type=float, default=0)
    args = parser.parse_args()
    learning_rate = 0.5
    noise = random.Random(args.seed).random() / 100
    weight = 1 - learning_rate * noise
    said = open("said.txt").read().strip()
    for number, name in enumerate(("apples", "pears")):
        print(said, name, "accuracy:", round(0.9 - number / 5 + args.shift + noise, 4))
    print("spent:", 10 + args.seed)
    dot = "R0lGODlhAQABAIAAAAAAAP///ywAAAAAAQABAAACAUwAOw=="
    open("curve.gif", "wb").write(base64.b64decode(dot))
    open("broken.png", "w").write("no picture")
    open("drawn.svg", "w").write(
        '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9">'
        "<script>alert(3)</script></svg>"
    )
"""
PAPER = f"""
# Fruit

## Method

We train with a learning rate of 0.01, where {{{{ 7*7 }}}} and $(touch x) are not numbers.

## Results

Table 1: Accuracy, as in `{HOSTILE}`.

| Method | Apples | Pears | Plums |
|---|---|---|---|
| Baseline | 90.6 | 61.0 | 55.5 |
| Ours | 90.6 | 81.0 | 77.7 |
| =SUM(1) | 1.5 | 2.5 | 3.5 |

Table 2: Sizes.

| Set | Images |
|---|---|
| Apples | 81.0 |
"""
PLAN = f"""
title = '''{HOSTILE} '''

[[experiment]]
id = "main"
command = "python train.py --seed {{seed}}"
runs = 3
variants = [{{ id = "shifted", command = "python train.py --seed {{seed}} --shift 0.05" }}]

[[experiment]]
id = "plums"
command = "cat said.txt >&2; exit 3"

[[file]]
path = "notes.txt"
text = '''{HOSTILE} '''
reason = '''Because {HOSTILE} '''
"""
TASK = """
[[task]]
id = "{name}"
experiment = "{experiment}"
location = "Table 1, Ours, {name}"
reported = "{reported}"
statistic = "mean"
paper_runs = 3
scale = 100
extract = {{ pattern = '{name} accuracy: (\\S+)' }}
"""


def fruit(folder):
    """One task of each kind, a conflict, a change, figures, and hostile text in all of them."""
    rows = (("apples", "main", 90.6), ("pears", "main", 81.0), ("plums", "plums", 77.7))
    plan = PLAN + "".join(TASK.format(name=n, experiment=e, reported=r) for n, e, r in rows)
    plan += "[[task]]\nid = '<b>spent'\nexperiment = 'main'\nextract.pattern = 'spent: (\\S+)'\n"
    files = {"train.py": SCRIPT, "said.txt": HOSTILE, "paper.md": PAPER, "rra.toml": plan}
    project = Project(folder).write(files)
    project.build(paper=project.code / "paper.md", jobs=2)
    return project


def crowd(folder, rows, columns=10):
    """A table with a task for each cell. Every seventh does not match."""
    script = f"""
        import json, random, sys
        draw = random.Random(int(sys.argv[1]))
        json.dump({{f"m{{r}}d{{c}}": 50 + r + c / 10 + draw.random() / 50
                   for r in range({rows}) for c in range({columns})}}, open("out.json", "w"))
    """
    plan = ['[[experiment]]\nid = "all"\ncommand = "python train.py {seed}"\nruns = 3']
    paper = ["# Many", "", "Table 1: Scores.", ""]
    paper += ["| Method |" + "".join(f" Set {c} |" for c in range(columns))]
    paper += ["|---" * (columns + 1) + "|"]
    for r in range(rows):
        printed = [
            f"{50 + r + c / 10 + 30 * ((r * columns + c) % 7 == 0):.1f}" for c in range(columns)
        ]
        paper.append(f"| Model {r} | {' | '.join(printed)} |")
        plan += [
            f'[[task]]\nid = "m{r}d{c}"\nlocation = "Table 1, Model {r}, Set {c}"\n'
            f'reported = "{text}"\nextract = {{ file = "out.json", key = "m{r}d{c}" }}'
            for c, text in enumerate(printed)
        ]
    files = {"train.py": script, "rra.toml": "\n".join(plan), "paper.md": "\n".join(paper)}
    project = Project(folder).write(files)
    project.build(jobs=2)
    return project


LONG_ID = "resnet_fifty_on_tiny_imagenet_with_label_smoothing_top_five_accuracy"
KEY = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
TROUBLED_PAPER = """
# Trouble

Table 1: Accuracy.

| Method | Cora | Pubmed |
|---|---|---|
| Ours | 71.5 | 64.2 ± 9.5 |
| Baseline | 55.5 | 44.4 |
"""
TROUBLED_CODE = {
    "train.py": """
        import random, sys
        noise = random.Random(int(sys.argv[1])).random() / 20
        print("cora:", round(71.48 + noise, 2), "pubmed:", round(64.18 + noise, 2))
    """,
    "crash.py": f"""
        import os, sys
        print("token", "{KEY[:9]}" + "{KEY[9:]}", "in", os.getcwd(), file=sys.stderr)
        lines = "".join(f"\\n  layer {{n}}" for n in range(50))
        raise ValueError("bad shape — expected 3" + lines)
    """,
    "paper.md": TROUBLED_PAPER,
}


def troubled(folder):
    """A paper that is found in the code; a plan amended after results; doubts; failures."""
    runs = {"main": "python train.py {seed} | sed s/x/y/", "crash": "python crash.py"}
    runs |= {"slow": "sleep 30", "alone": "echo no task has me >&2; exit 4"}
    plan = "".join(
        f'[[experiment]]\nid = "{name}"\ncommand = "{command}"\n'
        + {"main": "runs = 3\n", "slow": "timeout = 1\n"}.get(name, "")
        for name, command in runs.items()
    )
    for name, experiment, cell, reported, label in (
        ("cora", "main", "Ours, Cora", "71.5", "cora"),
        (LONG_ID, "main", "Ours, Pubmed", "64.2 ± 9.5", "pubmed"),
        ("crashed", "crash", "Baseline, Cora", "55.5", "cora"),
        ("late", "slow", "Baseline, Pubmed", "44.4", "cora"),
        ("unread", "main", "the text", "71.9", "citeseer"),
    ):
        plan += (
            f'[[task]]\nid = "{name}"\nexperiment = "{experiment}"\nlocation = "Table 1, {cell}"\n'
            f'reported = "{reported}"\nextract.pattern = "{label}: ([0-9.]+)"\n'
        ) + ('statistic = "mean"\npaper_runs = 3\n' if experiment == "main" else "")
    project = Project(folder).write(TROUBLED_CODE | {"rra.toml": plan})
    project.build(jobs=2)
    project.write({"rra.toml": plan.replace('"71.5"\n', '"71.5"\ntolerance = 0.1\n')})
    project.build(jobs=2)
    return project


class Page(HTMLParser):
    """The text of each section and of each task's body, by id; and the paper's marked cells."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.cells, self._texts, self._open, self._cell = [], {}, {}, [], None
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.tags.append((tag, attributes))
        if tag in ("header", "section", "div", "body"):
            self._open.append(attributes.get("id", tag))
        if tag == "a" and "tables" in self._open and "class" in attributes:
            self._cell = attributes["href"]
        self.handle_data(" " if tag in ("small", "p", "h1", "td", "th", "li", "dd") else "")

    def handle_endtag(self, tag):
        self._cell = None if tag == "a" else self._cell
        if tag in ("header", "section", "div", "body"):
            self._open.pop()

    def handle_data(self, data):
        for name in set(self._open):
            self._texts.setdefault(name, []).append(data)
        if self._cell:
            self.cells[self._cell] = self.cells.get(self._cell, "") + data

    def __getitem__(self, name):
        return " ".join("".join(self._texts[name]).split())
