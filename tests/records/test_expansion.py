"""Grids and tables become ordinary experiments and tasks."""

import json
import re
import subprocess

import pytest

import rra
from rra.paper.reader import read_paper
from rra.pipeline.stages.plan_revision import as_plan, pruned, revised
from rra.records import plantext
from rra.records.expansion.compact import compact, flat
from rra.records.expansion.variables import filled_command
from rra.records.planfile import parse_plan
from rra.records.results import Finding
from rra.records.table_display import thinned
from tests.support.grids import EXPERIMENT, FILES, IDS, PAPER, PLAN, TABLE, with_pubmed
from tests.support.studies import write

TASK = "[[task]]\nid = 'one'\nextract = { pattern = 'a: (.+)' }\n"
LEVELS = r"""\documentclass{article}\begin{document}\begin{table}\caption{Results.}
\begin{tabular}{lcccc}
 & \multicolumn{2}{c}{Reef} & \multicolumn{2}{c}{Dune} \\
Rate & Acc & F1 & Acc & F1 \\ \hline
Slow & 1.10 $\pm$ 0.20 & 2.1 & 3.1 & 4.1 \\
Fast & 5.1 & 6.1 & 7.1 & 8.1 \\
\end{tabular}\end{table}\end{document}
"""


@pytest.fixture
def expand(tmp_path):
    def parse(text, paper=PAPER, name="paper.md"):
        write(tmp_path, {name: paper})
        return parse_plan(text, "plan", read_paper(tmp_path / name))

    return parse


def grid(variables, command="x {v}", more="", name="main"):
    start = f"[[experiment]]\nid = '{name}'\ncommand = {json.dumps(command)}\n"
    return f"{start}grid = {{ {variables} }}\n{more}\n"


def test_a_table_becomes_tasks_with_the_papers_values_and_only_their_points_run(expand):
    plan = expand(PLAN)
    assert [(t.id, t.reported) for t in plan.task] == [
        *zip(IDS, ["34.0", "38.0", "44.0", "48.0"], strict=True)
    ]
    task = plan.tasks["t2-kelp-cora"]
    assert (task.location, task.dataset, task.scale) == ("Table 2, Kelp (ours), Cora", "cora", 100)
    assert plan.experiments[task.experiment].command == "python train.py cora kelp"
    assert len(plan.experiment) == 4 and plan.tables[0].untried == 4
    assert len(expand(EXPERIMENT).experiment) == 6


def test_a_cell_with_no_number_is_not_run_and_more_cells_change_no_point(expand):
    fewer, more = expand(PLAN), expand(with_pubmed(PLAN))
    assert more.tasks.keys() - fewer.tasks.keys() == {"t2-gcn-pubmed"}
    assert more.experiments == fewer.experiments | {"main-pubmed-gcn": more.experiment[-1]}
    assert expand(PLAN, PAPER.replace("48.0", "TBD")).tasks["t2-kelp-citeseer"].reported is None


def test_levels_variables_of_the_extract_alone_and_keys_of_one_column(expand):
    table = r"""[[table]]
        id = "t"
        rows = { Slow = { v = 0.10 } }
        extract = { file = "{v}/{seed}.txt", pattern = '{m} \d{2} \{x\}: (\S+)', pick = "{n}" }
        scale = 100
        [table.columns]
        "Reef / Acc" = { m = "a+", n = 1 }
        "Dune/F1" = { m = "f", n = 2, scale = 1 }
    """
    first, second = expand(grid("v = [0.1, 1e-3]") + table, LEVELS, "paper.tex").task
    assert (first.id, first.reported, first.scale) == ("t-0.10-a+-1", "1.10 ± 0.20", 100)
    assert (first.extract.file, first.extract.pick) == ("0.1/{seed}.txt", 1)
    assert re.search(first.extract.pattern, "a+ 12 {x}: 3")[1] == "3"
    assert not re.search(first.extract.pattern, "aa 12 {x}: 3")
    assert (second.id, second.reported, second.scale) == ("t-0.10-f-2", "4.1", 1)


def test_names_are_replaced_wherever_the_seed_is(expand):
    more = "env = { V = '{v}' }\noutputs = 'o/{v}'\nsmoke = 'x {v} 1'\nvariants = ['y {v}']"
    command = "x {v} ${v} {seed} | awk '{print}'"
    (point,) = expand(grid("v = [1e-3]", command, more)).experiment
    assert point.command == "x 1e-3 ${v} {seed} | awk '{print}'"
    assert (point.env, point.outputs, point.smoke) == ({"V": "1e-3"}, ("o/1e-3",), "x 1e-3 1")
    assert point.variants[0].command == "y 1e-3"
    notebook = """[[experiment]]
        id = "n"
        notebook = "a.ipynb"
        parameters = { rate = "{r}", name = "{n}", path = "d/{r}", seed = "{seed}" }
        grid = { r = [0.50], n = ["7"] }
    """
    wanted = {"rate": 0.5, "name": "7", "path": "d/0.50", "seed": "{seed}"}
    assert expand(notebook).experiment[0].parameters == wanted


@pytest.mark.parametrize("value", ["a b", "it's", '$(echo x) "q" `y` \\', "*", "a;b"])
def test_a_value_reaches_the_program_as_it_is_in_any_quotes(value):
    command = """printf '%s\\n' {v} "{v}" '{v}' "$(printf %s {v})" # it's\nprintf '%s\\n' x={v}"""
    done = subprocess.run(
        ["bash", "-c", filled_command(command, {"v": value})], capture_output=True
    )
    assert done.stdout.decode().splitlines() == [*[value] * 4, f"x={value}"]


def test_options_are_several_words_and_an_empty_value_is_none(expand):
    plan = expand(grid("v = ['', '--wide --name a;b']"))
    assert [each.command for each in plan.experiment] == ["x ", "x --wide --name 'a;b'"]


def test_every_point_has_an_id_of_its_own_whatever_its_values(expand):
    values = json.dumps(["data/a.csv", "data_a.csv", "DATA_a.csv", "../..", "é", "x" * 300, 0.01])
    ids = [each.id for each in expand(grid(f"v = {values}")).experiment]
    assert len({name.lower() for name in ids}) == 7
    assert (ids[0], ids[-1]) == ("main-data_a.csv", "main-0.01")


def test_a_point_needs_the_points_that_agree_with_it_and_has_its_own_data(expand):
    text = grid("d = ['a', 'b', 'c']", "p {d}", name="prep")
    text += grid("d = ['a', 'b'], m = [1, 2]", "t {d} {m}", "needs = 'prep'")
    text += grid("d = ['b']", "s {d}", "needs = 'main'", name="sum")
    text += "[[data]]\npath = 'in/{d}.csv'\nurl = 'https://example.org/{d}'\nexperiments = 'prep'\n"
    plan = expand(text + TASK + "experiment = 'main'\nat = { d = 'a', m = 2 }")
    assert {each.id: each.needs for each in plan.experiment} == {
        "prep-a": (),
        "prep-b": (),
        "main-a-2": ("prep-a",),
        "main-b-1": ("prep-b",),
        "main-b-2": ("prep-b",),
        "sum-b": ("main-b-1", "main-b-2"),
    }
    assert [(d.path, d.url[-1], d.experiments) for d in plan.data] == [
        ("in/a.csv", "a", ("prep-a",)),
        ("in/b.csv", "b", ("prep-b",)),
    ]


def test_a_figure_picks_a_point_and_a_row_can_be_a_formula(expand):
    figure = (
        "[[figure]]\nid = 'f'\nat = { dataset = 'pubmed', model = 'kelp' }\nfile = '{model}.png'"
    )
    row = """"Quoted" = { formula = "{t2-kelp-{dataset}} - {t2-gcn-{dataset}}" }, "GCN" ="""
    plan = expand(PLAN.replace('"GCN" =', row) + figure)
    assert (plan.figure[0].experiment, plan.figure[0].file) == ("main-pubmed-kelp", "kelp.png")
    task = plan.tasks["t2-quoted-cora"]
    assert (task.formula, task.scale, task.reported) == (
        "{t2-kelp-cora} - {t2-gcn-cora}",
        1,
        "50.5",
    )


def test_a_finding_at_every_point_is_told_a_few_times():
    found = [Finding(code=code, severity="warning", message="So.") for code in "a" * 9 + "b"]
    assert thinned(found, has_grid=False) == found
    kept = thinned(found, has_grid=True)
    assert [each.code for each in kept] == [*"aaaaab"] and "4 more" in kept[4].message


MILLION = ", ".join(f"{name} = {[*range(100)]}" for name in "vwx")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (PLAN.replace('"GCN"', '"GNN"'), "table 't2', rows: Table 2 has no row 'GNN'"),
        (PLAN.replace('"Cora"', '"Reef"'), "has 'Cora', 'Citeseer', 'Pubmed'"),
        (PLAN.replace('"2"', "5"), "no table 5; its tables are 2 ("),
        (PLAN.replace('model = "gcn"', 'model = "gat"'), "no model 'gat'; it has gcn, kelp"),
        (PLAN.replace('model = "gcn"', 'modle = "gcn"'), "row 'GCN': the variable 'modle'"),
        (PLAN.replace('model = "gcn"', ""), "needs a value for model, one of gcn, kelp"),
        (PLAN.replace("accuracy:", "{metrik}:"), "no variable 'metrik'; it has model, dataset"),
        (PLAN.replace("{model}", "{net}"), "no variable 'net'; it has dataset, model"),
        (PLAN.replace("{model}", "'{modl}'"), "no variable 'modl'"),
        (PLAN.replace("{model}", ""), "nothing uses the variable 'model'"),
        (PLAN + "reported = '1'", "table 't2', reported: unknown key"),
        (PLAN.replace("[[table]]", "[[tables]]"), "did you mean 'table'"),
        (PLAN + TABLE, "used twice"),
        (PLAN + "cells = { t2-gcn-kora = { scale = 1 } }", "did you mean 't2-gcn-cora'"),
        (EXPERIMENT + TASK, "task 'one': it needs a value for dataset"),
        (EXPERIMENT + TASK + "at = { size = 1 }", "no variable 'size'"),
        (grid(MILLION), "experiment 'main', grid: that makes 1,000,000 points"),
        (grid("v = [1, 2]", more="runs = 60000"), "120,000 runs"),
        (grid("v = []"), "lists no value"),
        (grid("v = [1, '1']"), "twice"),
        (grid("v = [[1]]"), "a text, a number"),
        (grid("seed = [1]"), "under seeds"),
        (grid("v = ['../..']", more="workdir = '{v}'"), "inside the code"),
        (grid("v = ['a b']", "cat <<E\n{v}\nE"), "through env"),
        (grid("v = [1]", more="needs = 'p'") + grid("v = [2]", name="p"), "'p' has no v '1'"),
        (grid("v = [1]") + "point = { grid = 'a', at = {} }", "point: unknown key"),
    ],
)
def test_bad_input_is_refused_with_its_place_and_the_choices(expand, text, said):
    with pytest.raises(rra.RraError, match=re.escape(said)):
        expand(text)


def test_labels_that_two_cells_have_are_refused_and_a_citation_may_be_left_out(expand):
    with pytest.raises(rra.RraError, match="2 cells with these labels"):
        expand(PLAN, PAPER + "| GCN | 1.0 | 2.0 | 3.0 |\n")
    assert expand(PLAN.replace('"GCN"', '"Quoted"')).task[0].reported == "50.5"


def test_an_agents_revision_keeps_the_grid_and_the_table(expand, tmp_path):
    base, paper = expand(PLAN), read_paper(tmp_path / "paper.md")
    changes = EXPERIMENT.replace("train.py", "fit.py")
    changes += "[[task]]\nid = 't2-gcn-cora'\nextract = { key = 'a' }\n"
    changes += TASK + "experiment = 'main-cora-kelp'"
    written = compact(base, PLAN, paper)
    tables = pruned(revised(base, changes, {"t2-kelp-citeseer": "No data."}, (), written))
    plan = as_plan(tables, paper)
    assert plan.tasks["t2-gcn-cora"].extract.key == "a" and plan.tasks["t2-kelp-citeseer"].blocked
    assert plan.experiments[plan.tasks["one"].experiment].command == "python fit.py cora kelp"
    changed = [task.model_copy(update={"paper_runs": 3}) for task in plan.task]
    again = compact(plan.altered(task=changed), plantext.document(tables), paper)
    assert (len(again["experiment"]), len(again["task"])) == (1, 1)
    assert as_plan(again, paper).task == tuple(changed)
    fewer = base.altered(task=base.task[1:])  # no [[table]] can leave out one cell
    assert compact(fewer, PLAN, paper) == flat(fewer) and as_plan(flat(fewer)).task == fewer.task


@pytest.mark.slow
def test_the_check_reads_the_labels_from_the_paper_in_the_code(tmp_path):
    def said():
        return [(f.code, f.message) for f in rra.check(tmp_path).findings if f.path == "rra.toml"]

    write(tmp_path, FILES)
    assert said() == []
    write(tmp_path, {"paper.md": PAPER.replace("GCN", "GAT")})
    ((code, message),) = said()
    assert code == "plan-invalid" and "'GAT'" in message
    (tmp_path / "paper.md").unlink()
    assert [code for code, _ in said()] == ["paper-unread"]
