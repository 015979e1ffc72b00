"""A plan with a grid and a table, from its build to a later run."""

import json
import shutil

import pytest

import rra
from rra.cli.terminal import print_results
from rra.paper.reader import read_paper
from rra.publish.export.main import export
from rra.publish.report.main import report
from tests.support.grids import FILES, IDS, PAPER, PLAN, with_pubmed
from tests.support.studies import Project, shell

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The paper is outside the code, and is gone after the build. One of its cells is stale."""
    project = Project(tmp_path_factory.mktemp("grid")).write(FILES)
    paper = (project.code / "paper.md").rename(project.root / "paper.md")
    paper.write_text(PAPER.replace("48.0", "58.0"))
    project.results = project.build(paper=paper, jobs=2)
    paper.unlink()
    return project


def test_the_terminal_the_guide_and_the_report_show_one_table(built, capsys, tmp_path):
    statuses = ["reproduced"] * 3 + ["mismatch"]
    assert [(t.id, t.status) for t in built.results.tasks] == [*zip(IDS, statuses, strict=True)]
    print_results(built.results, built.out)
    screen, guide = " ".join(capsys.readouterr().out.split()), built.guide()
    assert "Kelp (ours) 44 (44.0) 48 (58.0)" in screen and IDS[0] not in screen
    assert "| Kelp (ours) | 44 (44.0) reproduced; exact | 48 (58.0) mismatch |" in guide
    assert "4 other numbers" in screen and "4 other numbers" in guide
    assert "### main\n" in guide and "### main-" not in guide and IDS[1] not in guide
    report(shutil.copytree(built.artifact, tmp_path / "alone"), tmp_path / "page.html")
    for page in (built.out / "report.html", tmp_path / "page.html"):
        assert page.read_text().count('<td class="marked') == 4


def test_one_launcher_takes_the_point_as_arguments(built, tmp_path):
    copy = shutil.copytree(built.artifact, tmp_path / "copy")
    assert [path.name for path in copy.glob("experiments/run_*")] == ["run_main.sh"]
    assert shell("experiments/run_main.sh", "--all", "model=kelp", cwd=copy).returncode == 0
    made = {
        p.parts[-3]: json.loads(p.read_text()) for p in copy.glob("outputs/*/run0/metrics.json")
    }
    assert made == {"main-cora-kelp": {IDS[2]: 44}, "main-citeseer-kelp": {IDS[3]: 48}}
    for arguments in (["model=kelp"], ["model=gat", "dataset=cora"]):
        refused = shell("experiments/run_main.sh", *arguments, cwd=copy)
        assert refused.returncode == 2 and "model=gcn | kelp" in refused.stderr


def test_what_follows_a_build_needs_no_paper(built, tmp_path):
    assert rra.validate(built.artifact).valid
    audit = rra.audit(built.out, rerun=False)
    assert not {f.code for task in audit.tasks for f in task.findings} & {"plan-not-frozen"}
    assert "invalid" not in {task.verdict for task in audit.tasks}
    again = rra.run(built.artifact, tmp_path / "again", tasks=[IDS[3]], progress=rra.Progress())
    assert [(t.value, t.paper_status) for t in again.tasks] == [(48, "mismatch")] and again.tables


@pytest.mark.parametrize(
    ("path", "old", "new", "code"),
    [
        ("reproduction_guideline.md", "(58.0) mismatch", "(58.0) reproduced", "unsupported-value"),
        (
            "experiments/grid_main.json",
            "train.py cora gcn",
            "train.py cora kelp",
            "launcher-differs",
        ),
        ("experiments/tasks_main.json", "accuracy", "loss", "launcher-differs"),
    ],
)
def test_an_edited_cell_or_point_is_found(built, tmp_path, path, old, new, code):
    edited = shutil.copytree(built.artifact, tmp_path / "copy") / path
    edited.write_text(edited.read_text().replace(old, new))
    assert code in {finding.code for finding in rra.validate(tmp_path / "copy").findings}


def test_a_paper_can_input_the_measured_table(built, tmp_path):
    for _ in range(2):
        exported = export(built.out, "latex", tmp_path / "results.tex")
    assert exported.paths[1] == str(tmp_path / "results-t2.tex")
    table = r"\begin{table}\caption{Accuracy.}\input{results-t2}\end{table}"
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass{{article}}\input{{results}}\begin{{document}}{table}\end{{document}}"
    )
    cells = read_paper(tmp_path / "paper.tex").tables[0].cells
    assert [cell.printed for cell in cells] == ["34.0", "38.0", "44.0", "48.0"]
    assert (cells[3].row, cells[3].column) == (("Kelp (ours)",), ("Citeseer",))


def test_a_new_cell_and_a_corrected_paper_repeat_no_run(built, tmp_path):
    project = Project(shutil.copytree(built.root, tmp_path / "copy", symlinks=True))
    project.write({"paper.md": PAPER}).root.joinpath("plan.toml").write_text(with_pubmed(PLAN))
    paper = (project.code / "paper.md").rename(project.root / "paper.md")
    results = project.build(paper=paper, plan=project.root / "plan.toml")
    assert [task.status for task in results.tasks] == ["reproduced"] * 5
    assert len(project.ledger("scored")) == 5
    (amendment,) = project.manifest()["amendments"]
    assert amendment["after_results"] and "reported from 58.0 to 48.0" in amendment["reason"]


WRITES = """
import pathlib
numbers = pathlib.Path("numbers.txt").read_text().split()
for name in ("cora", "citeseer", "pubmed"):
    path = pathlib.Path(f"{name}.txt")
    if not path.exists():
        path.write_text(f"accuracy: {(int(numbers[0]) + len(name)) / 100}")
"""


def test_a_cell_in_another_file_repeats_the_run_only_if_the_code_ships_that_file(project):
    def scored(*columns):
        named = ", ".join(f'{name} = {{ dataset = "{name.lower()}" }}' for name in columns)
        plan = f"""
            [[experiment]]
            id = "main"
            command = "python all.py {{n}}"
            grid = {{ n = [1] }}
            needs = "prepare"
            [[experiment]]
            id = "prepare"
            command = "echo {{n}} | sed s/1/30/ > numbers.txt"
            grid = {{ n = [1, 2] }}
            [[table]]
            id = "t"
            experiment = "main"
            rows = {{ GCN = {{}} }}
            columns = {{ {named} }}
            scale = 100
            extract = {{ file = "{{dataset}}.txt", pattern = 'accuracy: (.+)' }}
        """
        results = project.write({"rra.toml": plan}).build()
        assert [task.status for task in results.tasks] == ["reproduced"] * len(columns)
        assert not [each for each in results.findings if each.severity == "error"]
        return [run["experiment"] for run in project.ledger("scored")]

    project.write({"paper.md": PAPER, "all.py": WRITES, "pubmed.txt": "accuracy: 0.99"})
    assert scored("Cora") == scored("Cora", "Citeseer") == ["prepare-1", "main-1"]
    assert scored("Cora", "Citeseer", "Pubmed") == ["prepare-1", "main-1", "main-1"]
