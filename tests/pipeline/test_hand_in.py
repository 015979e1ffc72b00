"""`--worked`: a working copy becomes a change record, and nothing in it is believed."""

import asyncio
import json
import os
import re
import shutil
import tomllib

import mcp
import pytest

import rra
from rra.base import shipped
from rra.base.tree import status_hash
from rra.cli.external_agent import call_tool, next_role
from rra.cli.mcp_server import server
from tests.support.studies import Project, cli, plan_for, write

SKILL = (shipped.templates() / "skill" / "SKILL.md").read_text()
PAPER = """
    # Kelp

    Kelp gains 2.4 points on Cora.

    Table 2: Accuracy.

    | Model | Cora | Citeseer |
    |---|---|---|
    | GCN | 62.5 | 52.5 |
    | Kelp | 64.9 | 54.9 |
"""
MODEL = """
    import random
    def accuracy(model, data, seed):
        draws = random.Random(seed)
        base = 5 / 8 - (data == "citeseer") / 10 + (model == "Kelp") * 3 / 125
        return FLOAT(base + draws.random() / 1e5)
"""
DRIVER = """
    import sys
    sys.path.insert(0, ".")
    from model import accuracy
    with open("table2.csv", "w") as out:
        print("model,cora,citeseer", file=out)
        for model in ("GCN", "Kelp"):
            cells = [accuracy(model, data, int(sys.argv[1])) for data in ("cora", "citeseer")]
            print(model, *cells, sep=",", file=out)
"""
MEAN = "def mean(values):\n    return sum(values) / len(values)\n"


def change(*paths, reason="It is needed."):
    return f"[[change]]\npaths = {json.dumps(paths)}\nreason = '{reason}'\n"


def notebook(source, output):
    outputs = [{"output_type": "stream", "name": "stdout", "text": [output]}] if output else []
    cell = {"cell_type": "code", "source": [source], "outputs": outputs, "metadata": {}}
    return json.dumps({"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 4})


class Work(Project):
    def __init__(self, root, authors):
        super().__init__(root)
        self.write(authors)
        self.copy = shutil.copytree(self.code, root / "copy")

    def edit(self, files):
        write(self.copy, files)
        return self

    def hand_in(self, **options):
        return self.build(worked=self.copy, **options)

    def refusal(self, **options):
        with pytest.raises(rra.RraError) as refused:
            self.hand_in(**options)
        return f"{refused.value.message}\n{refused.value.hint}"

    def taken(self):
        """By each change's reason."""
        self.hand_in(plan_only=True)
        kept = json.loads((self.record / "hand-in.json").read_text())
        return {c["said"]["reason"]: [f["path"] for f in c["files"]] for c in kept["changes"]}


def test_the_skill_is_short_and_the_help_points_to_it():
    assert len(SKILL.split()) <= 800
    assert SKILL.index("--worked") < SKILL.index("--agent external")
    assert "rra skill" in cli("--help").stdout


@pytest.mark.slow
def test_the_skills_example_is_built_and_a_fixed_extract_repeats_no_run(tmp_path):
    plan = re.search(r"```toml\n(.*?)```", SKILL, re.DOTALL)[1]
    work = Work(tmp_path, {"model.py": MODEL, "paper.md": PAPER})
    work.edit({"model.py": MODEL.replace("FLOAT", "float"), "repro/table2.py": DRIVER})
    work.edit({"rra.toml": plan.replace('model = "{row}"', 'name = "{row}"'), "run.log": "done"})
    work.edit({"table2.csv": "model,cora,citeseer\nGCN,0.1,0.1\nKelp,0.1,0.1\n"})
    before = [status_hash(each) for each in (work.code, work.copy)]
    command = ["build", work.code, "--worked", work.copy, "--paper", work.code / "paper.md"]

    missed = cli(*command, "-o", work.out)
    assert missed.returncode == 1
    assert "working copy's own output" in missed.stderr
    assert "table2.csv begins: model,cora,citeseer ⏎ GCN,0.625" in missed.stdout
    assert before == [status_hash(each) for each in (work.code, work.copy)]

    scored = work.ledger("scored")
    work.edit({"rra.toml": plan})
    done = cli(*command, "-o", work.out)
    assert done.returncode == 0, done.stdout
    assert "5 tasks: 5 reproduced" in done.stdout
    assert "Change C1, by a user: model.py, repro/table2.py" in done.stdout
    assert "run.log, table2.csv" in done.stdout
    assert work.ledger("scored") == scored
    assert "written after results had been seen" in work.guide()
    assert "the code for 100" in work.guide()
    assert "the code for 100. Followed the code." in (work.artifact / "README.md").read_text()
    stated, trigger = work.manifest()["pitfalls"]
    assert (stated["fix"], stated["basis"]) == ("Install numpy<2.", "reported")
    assert "has no attribute" in trigger["symptom"]
    assert not (work.artifact / "src" / "table2.csv").exists()

    every = work.ledger()
    work.hand_in(paper=work.code / "paper.md")
    assert work.ledger() == every and work.ledger("verify")

    shutil.rmtree(work.copy)  # the record has the work
    assert {task.status for task in work.build().tasks} == {"reproduced"}
    assert work.ledger("scored") == scored


def test_every_fault_is_reported_at_once_and_nothing_is_left(tmp_path):
    work = Work(tmp_path, {"model.py": MODEL, "old.py": "", "paper.md": PAPER})
    (work.copy / "old.py").unlink()
    plan = f"""
        [[experiment]]
        id = "main"
        command = "python repro/tabel.py --out {work.copy}/out"
        timout = "1m"
        [[table]]
        id = "t2"
        rows = ["GCN", "Kelpie"]
        columns = ["Cora", "Pubmed"]
        extract = {{ pattern = '{{row}} {{column}} (\\S+)' }}
    """
    work.edit(
        {"rra.toml": plan, "model.py": "accuracy = 0.649\n", "repro/a.py": "", "repro/b.py": ""}
    )
    said = work.refusal(paper=work.code / "paper.md", env_from=tmp_path / "absent")
    for part in (
        *("did you mean 'timeout'", "no row 'Kelpie'", "no column 'Pubmed'", "0.649"),
        *("has no repro/tabel.py", "which a run cannot see", "--env-from"),
    ):
        assert part in said
    pasted = tomllib.loads(said[said.index("[[change]]\n") : said.index("\nFix them")])
    assert [each["paths"] for each in pasted["change"]] == [["model.py"], ["old.py"], ["repro/"]]
    assert not work.out.exists()


def test_what_runs_left_behind_needs_no_reason_and_is_not_taken(tmp_path):
    authors = {
        "run.py": "import json\njson.dump([1], open('shown.json', 'w'))\nopen('words.txt')\n",
        "shown.json": "[0]",
        "figure.png": b"\x89PNG\0old",
        "look.ipynb": notebook("1 + 1", ""),
    }
    work = Work(tmp_path, authors).edit(
        {
            "shown.json": "[1]",
            "figure.png": b"\x89PNG\0new",
            "nohup.out": "started",
            "look.ipynb": notebook("1 + 1", "2"),
            "fast.so": b"\x7fELF\0",
            "NOTES.md": "Hm.",
            ".venv/pyvenv.cfg": "",
            ".venv/lib/six.py": "",
            "build/lib/run.py": "",
            "outputs/1/config.yaml": "lr: 1",
            "x.egg-info/PKG-INFO": "Name: x",
            "repro/go.py": "import run",
            "repro/trials.csv": "a\n1\n",
            "repro/memo": "1 2 3",
            "repro/words.txt": "input",
            "repro/pkg/DESCRIPTION": "Package: pkg\nTitle: A tool",
            "rra.toml": plan_for("python repro/go.py") + change("repro", reason="Drive."),
        }
    )
    assert work.taken() == {"Drive.": ["repro/go.py", "repro/pkg/DESCRIPTION", "repro/words.txt"]}


@pytest.mark.slow
def test_each_kind_of_difference_is_recorded_and_follows_the_copy(tmp_path):
    authors = {
        "go.sh": "#!/bin/sh\npython run.py\n",
        "run.py": "print('value:', len(open('in/table.bin', 'rb').read()) / 8)\n",
        "table.bin": b"\0\1\2",
        "look.ipynb": notebook("1 + 1", "2"),
    }
    work = Work(tmp_path, authors)
    (work.copy / "go.sh").chmod(0o755)
    (work.copy / "in").mkdir()
    (work.copy / "table.bin").rename(work.copy / "in/table.bin")
    plan = plan_for("./go.sh", task="reported = '0.375'")
    plan += change("go.sh") + change("*table.bin", reason="It was misplaced.")
    plan += change("look.ipynb", "logo.bin")
    work.edit({"look.ipynb": notebook("2 + 2", "4"), "logo.bin": b"\0\7", "rra.toml": plan})

    assert work.hand_in().tasks[0].status == "reproduced"
    recorded = [[file["path"] for file in each["files"]] for each in work.manifest()["changes"]]
    assert recorded == [["go.sh"], ["in/table.bin", "table.bin"], ["logo.bin", "look.ipynb"]]
    assert os.access(work.artifact / "src/go.sh", os.X_OK)
    cell = json.loads((work.artifact / "src/look.ipynb").read_text())["cells"][0]
    assert (cell["source"], cell["outputs"]) == (["2 + 2"], [])
    assert not rra.validate(work.artifact).findings

    (work.copy / "logo.bin").unlink()
    work.edit({"look.ipynb": authors["look.ipynb"]})
    assert work.hand_in().tasks[0].status == "reproduced"
    assert len(work.manifest()["changes"]) == 2
    assert not (work.artifact / "src/logo.bin").exists()


@pytest.mark.slow
def test_a_handed_in_result_is_no_measurement_and_the_authors_input_is_one(tmp_path):
    load = "def load():\n    return [float(x) for x in open('points.csv')]\n"
    work = Work(tmp_path, {"stats.py": MEAN + load})
    commands = {"honest": "stats.load()", "copied": "[*map(float, open('trials.csv'))]"}
    commands["unlisted"] = "[*map(float, open('more.csv'))]"
    plan = change("*.py", "points.csv", "trials.csv")
    for name, values in commands.items():
        work.edit({f"{name}.py": f"import stats\nprint('value:', stats.mean({values}))\n"})
        plan += (
            plan_for(f"python {name}.py", task=f"experiment = '{name}'\nreported = '0.375'")
            .replace('"main"', f'"{name}"')
            .replace('id = "value"', f'id = "{name}"')
        )
    work.edit(dict.fromkeys(["points.csv", "trials.csv", "more.csv"], "0.25\n0.5\n"))
    honest, copied, unlisted = work.edit({"rra.toml": plan}).hand_in().tasks
    assert honest.status == "reproduced"
    assert (copied.value, copied.reason_code) == (None, "not-the-code")
    assert "more.csv, which was not taken from the working copy" in unlisted.reason


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("shipped = ['saved.npy']\n" + change("saved.npy"), "is not the authors'"),
        ("[[data]]\npath = 'saved.npy'", "the code writes this file"),
        ("[[data]]\npath = 'trials.csv'", "it could be a result"),
    ],
)
def test_a_result_cannot_come_in_by_another_door(tmp_path, keys, said):
    work = Work(tmp_path, {"run.py": "import numpy\nnumpy.save('saved.npy', [1])\n"})
    work.edit({"saved.npy": b"\x93NUMPY\0", "rra.toml": plan_for("python run.py", keys)})
    assert said in work.refusal()


def test_data_that_the_authors_name_can_be_supplied(tmp_path):
    work = Work(tmp_path, {"run.py": "", "README.md": "Put the images into `faces/`."})
    plan = plan_for("python run.py", "[[data]]\npath = 'faces'")
    work.edit({"faces/1.csv": "1,2", "rra.toml": plan})
    assert "add --data" in work.refusal()
    assert work.hand_in(data=work.copy, plan_only=True).tasks


def test_a_copy_that_overlaps_the_code_needs_a_commit_to_compare_with(tmp_path):
    work = Work(tmp_path, {"run.py": "print(1)\n"})
    work.commit({})
    work.write({"run.py": "print(2)\n", "rra.toml": plan_for("python run.py") + change("run.py")})
    work.copy = work.code
    assert "--ref HEAD" in work.refusal()
    assert work.hand_in(ref="HEAD", plan_only=True).tasks
    assert "run.py" in (work.record / "hand-in.json").read_text()
    (work.code / "inner").mkdir()
    work.copy = work.code / "inner"
    assert "lies in CODE" in work.refusal()


def test_the_output_may_lie_in_the_copy(tmp_path):
    work = Work(tmp_path, {"run.py": "print(1)\n"})
    work.out = work.copy / "out"
    work.record = work.out / "record"
    work.edit({"run.py": "print(2)\n", "rra.toml": plan_for("python run.py") + change("run.py")})
    assert work.taken() == work.taken() == {"It is needed.": ["run.py"]}


def test_a_working_copy_is_not_taken_for_the_authors_code(project):
    project.write({"run.py": "", "rra.toml": plan_for("python run.py") + change("run.py")})
    with pytest.raises(rra.RraError, match="explains how a working copy differs"):
        project.build()


@pytest.mark.slow
def test_a_reason_covers_all_the_edits_of_src_in_one_entry(project):
    script = "from shapes import s0\nprint('value:', s0.area)\n"
    project.write({"run.py": script, "rra.toml": plan_for("python run.py")}).build()
    write(project.artifact / "src/shapes", {f"s{n}.py": "area = 2 / 4\n" for n in range(9)})
    results = project.build(reason="The authors keep it elsewhere.")
    (entry,) = project.manifest()["changes"]
    assert (entry["reason"], len(entry["files"])) == ("The authors keep it elsewhere.", 9)
    assert [each.code for each in results.findings].count("may-move-results") == 1


def measured_by_a_driver(tmp_path):
    driver = "import stats\nprint('value:', stats.mean([1 / 4, 1 / 2]))\n"
    plan = plan_for("python go.py", task="reported = '0.9'") + change("go.py")
    return Work(tmp_path, {"stats.py": MEAN}).edit({"go.py": driver, "rra.toml": plan})


@pytest.mark.slow
def test_only_the_reviewer_and_the_auditor_read_a_hand_in(tmp_path):
    work, roles = measured_by_a_driver(tmp_path), []
    assert work.hand_in(agent="external").stopped == "waiting-for-agent"
    while (found := next_role(work.out, rra.Progress())).role:
        roles.append(found.role)
        if not found.role.startswith("reviewer"):
            break
        assert "No role will change the work" in found.brief
        if "Reviewer of the execution" in found.brief:
            for tasks in ("tasks=*", 'tasks=["*"]'):
                assert cli("tool", work.out, "extract", tasks).returncode == 0
        answer = {"summary": "Fine.", "findings": []}
        assert not call_tool(work.out, "submit", answer, rra.Progress()).failed
    assert roles[1:] and roles[-1].startswith("finder")  # a mismatch calls no Distiller


@pytest.mark.slow
def test_over_mcp_the_answer_is_the_terminals(tmp_path):
    work = measured_by_a_driver(tmp_path)
    folders = {"code": work.code, "worked": work.copy, "directory": work.out}

    async def ask():
        async with mcp.Client(served := server()) as client:
            assert "[[change]]" in served.instructions
            return await client.call_tool("hand_in", {k: str(v) for k, v in folders.items()})

    said = asyncio.run(ask()).content[0].text
    assert "1 mismatch" in said and "Change C1, by a user: go.py" in said


@pytest.mark.slow
def test_a_match_with_a_typed_value_counts_only_if_the_paper_prints_it(tmp_path):
    script = "for name, count in (('a', 5), ('b', 7)):\n    print(name, count / 8 * 100)\n"
    plan = """
        [[experiment]]
        id = "main"
        command = "python run.py"
        [[table]]
        id = "t"
        rows = ["a", "b"]
        columns = ["score"]
        values = [[62.5], [87.5]]
        extract = { pattern = '{row} (\\S+)' }
    """
    work = Work(tmp_path, {"run.py": script, "paper.md": PAPER}).edit({"rra.toml": plan})
    there, absent = work.hand_in(paper=work.code / "paper.md").tasks
    assert (there.status, absent.reason_code) == ("reproduced", "value-not-in-paper")
    assert "typed the paper's values" in work.guide()
