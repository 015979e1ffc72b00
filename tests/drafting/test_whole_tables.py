"""Drafts with grids and [[table]]s, and what is left for a person to do."""

import json
import re
import tomllib

import pytest

import rra
from rra.drafting.grid_writer import grouped
from rra.drafting.new import PLAN, new
from rra.drafting.plan_writer import compose
from rra.drafting.selection import Choice
from rra.extract import read_task
from rra.paper.reader import read_paper
from rra.records.blocked import blocked_by
from rra.records.planfile import parse_plan
from tests.support.links import drafter, flags, paper, routes
from tests.support.scripted_roles import Cast, submit
from tests.support.studies import write

ROWS = "Method | Moor | Fen\nRidge | 70.0 | 60.0\nWren (ours) | 81.0 | 71.0"
TABLE = paper(ROWS, title="Wren")
UNSURE = paper(ROWS, "Test accuracy (%) under occlusion.", title="Wren")
VALUES = {"70.0": 10, "60.0": 20, "81.0": 30, "71.0": 40}
DECLARED = (
    "'--dataset', choices=['moor', 'fen'], default='moor'",
    "'--model', choices=['ridge', 'wren'], default='wren'",
)
VALUE = "value = 0.1 + 0.1 * (args.dataset == 'fen') + 0.2 * (args.model == 'wren')\n"
CALL = "python main.py --dataset $d --model $m"
LOOPS = f"for d in moor fen; do for m in ridge wren; do {CALL}; done; done"


def by_flags(prints="print('test accuracy:', value)", run=LOOPS):
    readme = f"To reproduce Table 1:\n\n```sh\n{run}\n```"
    return {"main.py": flags(*DECLARED, prints=VALUE + prints), "README.md": readme}


def printing(text):
    return {
        "main.py": f"print({text!r})  # accuracy ridge wren moor fen",
        "README.md": "`python main.py`",
    }


class Draft:
    def __init__(self, folder, text, files, rows=("all",)):
        self.drafter = drafter(folder, text, files, Choice(rows=rows))
        self.composed = compose(self.drafter)
        self.text, self.tables = self.composed.text, tomllib.loads(self.composed.text)

    def plan(self, text=None):
        return parse_plan(text or self.text, "plan", self.drafter.given_paper)

    def values(self, text=None):
        """What each measured task reads from the trial of its point, by the paper's value."""
        plan, found = self.plan(text), {}
        for task in (task for task in plan.task if not task.blocked):
            point = plan.experiments[plan.experiment_id(task)]
            place = {"experiment": point.launcher_id} | (
                {"at": point.point.at} if point.point else {}
            )
            [trial] = (each for each in self.drafter.trials if each.place == place)
            read = read_task(trial.folder, task.extract.model_dump(), scale=task.scale)
            found[task.reported] = round(read.value)
        return found

    def offered(self, number=1):
        block = re.search(rf"(?s)# Candidate {number}:.*?\n((?:#   [^\n]*\n)+)", self.text)[1]
        return re.sub("(?m)^#   ", "", block)

    def taking(self, lines):
        return re.sub(r"(?m)^blocked = .*\n", lambda _: lines, self.text)


def test_commands_that_differ_in_values_are_one_grid_and_one_table(tmp_path):
    draft = Draft(tmp_path, TABLE, by_flags())
    [experiment], [table] = draft.tables["experiment"], draft.tables["table"]
    assert experiment["command"] == "python main.py --dataset {dataset} --model {model}"
    assert table["rows"] == {"Ridge": {"model": "ridge"}, "Wren (ours)": {"model": "wren"}}
    assert table["columns"] == {"Moor": {"dataset": "moor"}, "Fen": {"dataset": "fen"}}
    assert "task" not in draft.tables and "cells" not in table and "81.0" not in draft.text
    assert draft.values() == VALUES


LAYOUTS = {
    "lines": "".join(
        f"{m} {d} test accuracy: 0.{n}\n"
        for n, (m, d) in enumerate([(m, d) for m in ("ridge", "wren") for d in ("moor", "fen")], 1)
    ),
    "printed-table": "test accuracy\nmethod  moor  fen\nridge   0.1   0.2\nwren    0.3   0.4",
    "headings": "== moor ==\nridge test acc: 0.1\nwren test acc: 0.3\n"
    "== fen ==\nridge test acc: 0.2\nwren test acc: 0.4",
}
DUMP = "import json\njson.dump({'test_acc': value}, open(f'{args.model}_{args.dataset}.json', 'w'))"
STUDIES = {name: printing(text) for name, text in LAYOUTS.items()}
STUDIES |= {"flags": by_flags(), "files": by_flags(DUMP)}


@pytest.mark.parametrize("name", STUDIES)
def test_a_table_reads_what_its_cells_would_and_an_open_one_needs_few_lines(tmp_path, name):
    linked = Draft(tmp_path / "sure", TABLE, STUDIES[name])
    assert linked.values() == VALUES and "task" not in linked.tables

    draft = Draft(tmp_path / "open", UNSURE, STUDIES[name])
    tasks = draft.plan().task
    assert [blocked_by(task) for task in tasks] == ["unsure"] * 4
    assert all("occlusion" in draft.composed.advice[task.id] for task in tasks)
    assert not re.search(r"0\.[1-4]", draft.text.partition("[[table]]")[2])
    assert draft.values(draft.taking(draft.offered())) == VALUES
    assert name == "printed-table" or draft.offered().count("\n") == 2


def test_a_label_that_names_no_metric_is_offered_and_not_linked(tmp_path):
    draft = Draft(tmp_path, TABLE, by_flags("print('top:', value)  # accuracy"))
    assert draft.values() == {} and draft.values(draft.taking(draft.offered())) == VALUES


def test_a_cell_with_no_candidate_stays_open_when_the_others_are_taken(tmp_path):
    text = UNSURE.replace("| Fen |", "| Heath |")
    draft = Draft(tmp_path, text, by_flags())
    taken = draft.taking(draft.offered())
    assert draft.values(taken) == {"70.0": 10, "81.0": 30}
    assert [blocked_by(task) for task in draft.plan(taken).task] == [None, "no-command"] * 2


def test_one_open_cell_among_linked_ones_has_its_own_line(tmp_path):
    draft = Draft(tmp_path, TABLE.replace("71.0", "71.0†"), by_flags())
    assert draft.values() == {"70.0": 10, "60.0": 20, "81.0": 30}
    taken = re.sub(r"(?m)^cells\..*\n", lambda _: draft.offered(), draft.text)
    assert draft.values(taken) == VALUES


def test_one_number_is_never_offered_for_two_cells(tmp_path):
    output = "linear test accuracy: 0.1\nbird test accuracy: 0.3"
    text = paper("Method | Accuracy\nRidge | 70.0\nLasso | 81.0")
    files = printing(output)
    files["main.py"] += " lasso"
    draft = Draft(tmp_path, text, files)
    with pytest.raises(rra.RraError, match="neither the grid nor the extract"):
        draft.plan(draft.taking(draft.offered()))
    done = draft.taking(draft.offered().replace("linear", "{row}"))
    done = done.replace('row = "ridge"', 'row = "linear"').replace('row = "lasso"', 'row = "bird"')
    assert draft.values(done) == {"70.0": 10, "81.0": 30}


def test_what_is_left_out_is_in_comments(tmp_path):
    more = "\nTable 2: Effect of depth on accuracy.\n\n| Depth | Moor |\n|---|---|\n| 1 | 50.0 |\n"
    draft = Draft(tmp_path, TABLE + more, by_flags(), rows=())
    assert draft.values() == {"81.0": 30, "71.0": 40}
    assert "table 2 (an ablation)" in draft.text.replace("\n# ", " ")
    assert "\n# rows.Ridge = " in draft.text
    assert '\n# command = "python main.py --dataset {dataset} --model ridge"' in draft.text


def test_cells_that_are_no_rectangle_stay_tasks(tmp_path):
    draft = Draft(tmp_path, TABLE, by_flags(), rows=("Ridge, Moor", "Wren, Fen"))
    assert "table" not in draft.tables and draft.values() == {"70.0": 10, "71.0": 40}


@pytest.mark.parametrize(
    ("lines", "commands"),
    [
        (["", "--k 3", "--k 9"], ["--k {k}"]),
        (["--k 3 --out a/3.txt", "--k 9 --out a/9.txt"], ["--k {k} --out a/{k}.txt"]),
        (["--k=3", "--k=9"], ["--k={k}"]),
        (["--scale 1", "--scale 2"], ["--scale {arg_scale}"]),
        (["", "--rate 3"], ["", "--rate 3"]),  # given, it would be a text
        (["", "--out a"], ["", "--out a"]),
        (["--k 3", "--k 9 --gate"], ["--k 3", "--k 9 --gate"]),
        (["--k 3 --out a", "--k 9 --out b"], ["--k 3 --out a", "--k 9 --out b"]),
        (["--k 3 --out a", "--k 9 --out a", "--k 4 --out b"], ["--k {k} --out a", "--k 4 --out b"]),
    ],
)
def test_a_grid_runs_just_the_commands_that_were_written(tmp_path, lines, commands):
    declared = ["'--k', type=int, default=5", "'--rate', default=1", "'--out'", "'--scale'"]
    script = flags(*declared, "'--gate', action='store_true'", prints="print(args)")
    block = "\n".join(f"python main.py {line}" for line in lines)
    written = routes(tmp_path, {"main.py": script, "README.md": f"```sh\n{block}\n```"}).written
    names = {route: f"e{number}" for number, route in enumerate(written)}
    groups = grouped([(route.named(names), route) for route in written], set())
    assert [each.keys["command"][len("python main.py ") :] for each in groups] == commands
    assert sum(len(each.points) for each in groups) == len(lines)


def test_new_writes_a_grid_and_a_table_that_lacks_only_its_pattern(tmp_path):
    more = "\nTable 2: Effect of depth on accuracy.\n\n| Depth | Moor |\n|---|---|\n| 1 | 50.0 |\n"
    files = by_flags()
    write(tmp_path, files | {"README.md": f"{TABLE}{more}\n## Run\n\n{files['README.md']}"})
    new(str(tmp_path))
    head, _, table = (tmp_path / PLAN).read_text().partition("# [[table]]\n")
    assert "Table 2 (an ablation)" in head
    table = re.sub("(?m)^# ", "", table).replace('""', r"'accuracy: (\S+)'")
    plan = parse_plan(f"{head}[[table]]\n{table}", PLAN, read_paper(tmp_path / "README.md"))
    assert {plan.experiments[task.experiment].command: task.reported for task in plan.task} == {
        "python main.py --dataset moor --model ridge": "70.0",
        "python main.py --dataset fen --model ridge": "60.0",
        "python main.py --dataset moor --model wren": "81.0",
        "python main.py --dataset fen --model wren": "71.0",
    }


def test_new_gives_a_row_the_command_that_is_outside_the_grid(tmp_path):
    lines = ["--dataset moor", "--dataset fen", "--dataset heath --gate"]
    block = "\n".join(f"python main.py {line}" for line in lines)
    text = paper("Dataset | Accuracy\nMoor | 81.0\nFen | 71.0\nHeath | 61.0\nDune | 51.0")
    script = flags("'--dataset'", "'--gate', action='store_true'", prints="print(args)")
    write(tmp_path, {"main.py": script, "README.md": f"{text}\n```sh\n{block}\n```"})
    new(str(tmp_path))
    table = (tmp_path / PLAN).read_text().partition("# [[table]]\n")[2]
    assert tomllib.loads(re.sub("(?m)^# ", "", table))["rows"] == {
        "Moor": {"dataset": "moor"},
        "Fen": {"dataset": "fen"},
        "Heath": {"experiment": "main-heath"},
        "Dune": {"dataset": ""},
    }


@pytest.mark.slow
def test_an_open_table_is_reported_by_cell_and_finished_by_two_lines(project):
    write(project.root, {"paper.md": UNSURE})
    results = project.write(by_flags()).build(paper=project.root / "paper.md", plan_only=True)
    assert [task.id for task in results.tasks] == ["t1-moor", "t1-fen"]
    assert all("occlusion" in task.reason and task.id in task.reason for task in results.tasks)
    path = project.record / "plan.toml"
    lines = "\n".join(re.findall(r"(?m)^#   (.*)", text := path.read_text()))
    path.write_text(re.sub(r"(?m)^blocked = .*", lambda _: lines, text))
    assert [round(task.value) for task in project.build().tasks] == [30, 40]
    assert rra.validate(project.artifact).findings == ()


@pytest.mark.slow
def test_what_was_scored_without_a_grid_stays_so_in_a_new_draft(project, monkeypatch):
    write(project.root, {"paper.md": TABLE})
    with monkeypatch.context() as earlier:
        names = {"moor-wren", "fen-wren", "wren-ours-moor", "wren-ours-fen"}
        earlier.setattr("rra.pipeline.draft._settled", lambda ctx: names)
        before = project.write(by_flags()).build(paper=project.root / "paper.md")
    scored, stored = project.ledger("scored"), project.record / "draft.json"
    assert {run["experiment"] for run in scored} < names
    stored.write_text(json.dumps(json.loads(stored.read_text()) | {"limits": "another release"}))
    assert project.build().tasks == before.tasks and project.ledger("scored") == scored


@pytest.mark.slow
@pytest.mark.usefixtures("isolated")
def test_a_planner_settles_the_cells_of_a_drafted_table(project):
    write(project.root, {"paper.md": UNSURE})
    route = "[[task]]\nid = 't1-moor'\nscale = 100\nextract = { pattern = 'accuracy: (.+)' }"
    answer = submit(toml=route, blocked=[{"tasks": ["t1-*"], "reason": "Nothing occludes Fen."}])
    options = {"paper": project.root / "paper.md", "plan_only": True}
    project.write(by_flags()).build(**options)
    with Cast(Planner=[answer]) as cast:
        moor, fen = cast.build(project, **options).tasks
    assert "cells.t1-fen = " in cast.briefs["Planner"][0]
    assert (moor.reason_code, fen.reason) == ("not-run", "Nothing occludes Fen.")
    assert "[[table]]" in (project.record / "plan.toml").read_text()
