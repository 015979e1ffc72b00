"""Formulas, the code's own spread, claims and figures, through a build and all that reads one."""

import io
import json
import shutil
import subprocess
import sys

import pytest
from PIL import Image

import rra
from rra.cli.terminal import falls_short, print_results
from tests.support.studies import Project, cli, shell, write

pytestmark = pytest.mark.slow

TRAIN = """
    import random, statistics, sys
    chance = random.Random(int(sys.argv[1]))
    for name, share in (("base", 0.5), ("ours", 0.7)):
        print(name, sum(chance.random() < share for _ in range(2000)) / 20)
    folds = [sum(chance.random() for _ in range(100)) for _ in range(8)]
    print(f"folds {statistics.mean(folds):.2f} +- {statistics.stdev(folds):.2f}")
    with open("plots/bars.svg", "w") as plot:
        plot.write(f'<svg xmlns="http://www.w3.org/2000/svg"><rect width="{folds[0]}"/></svg>')
"""
PLAN = r"""
    [[experiment]]
    id = "main"
    command = "python train.py {seed}"
    runs = 2

    [[task]]
    id = "gain"
    reported = "GAIN"
    formula = "{ours} - {base}"

    [[task]]
    id = "base"
    statistic = "mean"
    extract = { pattern = 'base (\S+)' }

    [[task]]
    id = "ours"
    statistic = "mean"
    extract = { pattern = 'ours (\S+)' }

    [[task]]
    id = "folds"
    reported = "51.0 ± 3.0"
    extract = { pattern = 'folds (\S+)' }
    spread = { pattern = '\+- (\S+)' }
    inner_runs = 8

    [[claim]]
    id = "better"
    quote = "Ours beats the baseline"
    holds = "{gain} > 0"

    [[figure]]
    id = "bars"
    number = 1
    file = "plots/bars.svg"
"""
PAPER = "# Bars\n\nOurs beats the baseline by GAIN, at 51.0.\n\n![Figure 1: Bars](bars.png)\n"
GAIN = "20.0"


def png():
    Image.new("RGB", (8, 8), "red").save(content := io.BytesIO(), "PNG")
    return content.getvalue()


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("derived"))
    project.write({"train.py": TRAIN, "rra.toml": PLAN.replace("GAIN", GAIN)})
    write(project.root, {"paper.md": PAPER.replace("GAIN", GAIN), "bars.png": png()})
    return project, project.build(paper=project.root / "paper.md")


def test_every_place_has_the_results(built, capsys):
    project, results = built
    gain, base, ours, folds = results.tasks
    assert gain.status == "reproduced" and gain.value == pytest.approx(ours.value - base.value)
    assert gain.evidence == ours.evidence + base.evidence
    assert (folds.basis, folds.n, len(folds.spread_evidence)) == ("interval", 16, 2)
    assert [each.status for each in (*results.claims, *results.figures)] == ["holds", "made"]
    assert not falls_short(results) and not [
        f for f in results.findings if f.severity != "note" and f.code != "no-sandbox"
    ]
    print_results(results, project.out)
    page = (project.out / "report.html").read_text()
    for text in (capsys.readouterr().out, project.guide(), page):
        assert "1 claim: 1 holds. 1 figure: 1 made." in text and "better" in text and "bars" in text
    assert "data:image/png" in page and page.count("data:image/svg") == 1
    assert rra.validate(project.artifact).valid
    audit = rra.audit(project.out, rerun=False)
    assert {each.verdict for each in audit.tasks} == {"valid"} and not audit.findings


def test_the_artifacts_own_scripts_compute_it(built, tmp_path):
    project, results = built
    roots = {
        "OUTPUT_ROOT": tmp_path / "o",
        "ENV_ROOT": tmp_path / "e",
        "CACHE_ROOT": tmp_path / "c",
    }

    def computed():
        command = [sys.executable, "-SB", project.artifact / "experiments/formulas.py"]
        env = {"OUTPUT_ROOT": str(roots["OUTPUT_ROOT"])}
        return subprocess.run(command, env=env, capture_output=True, text=True)

    for index in "01":
        assert computed().returncode == 1
        done = shell(project.artifact / "experiments/run_main.sh", index, cwd=tmp_path, **roots)
        assert done.returncode == 0, done.stderr
    value = f"{results.tasks[0].value:.12g}"
    assert f"gain: {value}; recorded: {value}" in computed().stdout
    whole = shell(project.artifact / "reproduce.sh", cwd=tmp_path, **roots)
    assert whole.returncode == 0 and "Against the record: 4 equal." in whole.stdout, whole
    assert "The claim better (recorded: holds)" in whole.stdout and "figure bars" in whole.stdout
    metrics = json.loads((tmp_path / "o/main/run0/metrics.json").read_text())
    assert metrics["folds:spread"] == results.tasks[3].spreads[0]


def test_a_later_run_takes_a_formulas_operands_along(built, tmp_path):
    again = rra.run(built[0].artifact, tmp_path / "again", tasks=["gain"], contribute=True)
    assert [(each.id, each.status) for each in again.tasks] == [
        (name, "reproduced") for name in ("gain", "base", "ours")
    ]
    assert (again.claims[0].status, again.figures[0].status) == ("holds", "made")
    assert rra.validate(tmp_path / "again/artifact").valid
    assert not rra.audit(tmp_path / "again", rerun=False).findings


@pytest.mark.parametrize(
    ("table", "place", "change"),
    [
        ("tasks", 0, {"value": 20.01}),
        ("tasks", 3, {"spreads": [9.0, 9.0]}),
        ("claims", 0, {"status": "fails"}),
        ("figures", 0, {"files": {}}),
    ],
)
def test_an_edited_result_is_found(built, tmp_path, table, place, change):
    out = shutil.copytree(built[0].out, tmp_path / "out", ignore=shutil.ignore_patterns(".work"))
    stated = json.loads((out / "record/results.json").read_text())
    stated[table][place] |= change
    (out / "record/results.json").write_text(json.dumps(stated))
    audit = rra.audit(out, rerun=False)
    found = audit.tasks[place].findings if table == "tasks" else audit.findings
    assert "result-unsupported" in {each.code for each in found}
    manifest = built[0].manifest() | {"observations": stated}
    (out / "artifact/rra.json").write_text(json.dumps(manifest))
    assert "unsupported-value" in {each.code for each in rra.validate(out / "artifact").findings}


@pytest.mark.parametrize("to", ["ro-crate", "appendix"])
def test_it_can_be_exported(built, tmp_path, to):
    done = cli("export", built[0].out, "--to", to, "-o", tmp_path / "exported")
    assert (tmp_path / "exported").exists(), done.stderr


def test_a_written_in_operand_spoils_what_is_made_of_it(tmp_path):
    plan = r"""
        experiment = [{ id = "main", command = "python train.py" }]
        claim = [{ id = "better", holds = "{gain} > 0" }, { id = "low", holds = "{base} > 60" }]
        task = [
            { id = "ours", reported = "91.37", extract = { pattern = 'ours accuracy: (\S+)' } },
            { id = "base", extract = { pattern = 'base accuracy: (\S+)' } },
            { id = "gain", reported = "46.37", formula = "{ours} - {base}" },
        ]
    """
    train = "print('ours accuracy: 91.37')\nprint('base accuracy:', sum(range(10)))\n"
    project = Project(tmp_path).write({"train.py": train, "rra.toml": plan})
    results = project.build()
    assert [each.status for each in results.tasks] == ["invalid", "measured", "invalid"]
    assert [each.status for each in results.claims] == ["blocked", "fails"]
    assert rra.audit(project.out, rerun=False).tasks[2].findings[0].code == "operand-invalid"
    assert rra.validate(project.artifact).valid


def test_a_shipped_figure_is_never_made(tmp_path):
    plan = """
        experiment = [{ id = "main", command = "python plot.py" }]
        figure = [
            { id = "left", file = "left.svg" },
            { id = "copied", file = "copied.svg" },
            { id = "redrawn", file = "redrawn.*", number = 2 },
        ]
    """
    plot = """
        import shutil
        shutil.copy("old/plot.svg", "copied.svg")
        open("redrawn.svg", "w").write("<svg>" + open("results/scores.csv").read() + "</svg>")
    """
    shipped = {"left.svg": "<svg/>", "old/plot.svg": "<svg>0</svg>", "redrawn.svg": "<svg>1</svg>"}
    files = {"plot.py": plot, "rra.toml": plan, "results/scores.csv": "1", **shipped}
    results = Project(tmp_path).write(files).build()
    assert [(each.status, each.reason_code) for each in results.figures] == [
        ("blocked", "missing-output"),
        ("blocked", "shipped-result"),
        ("made", None),
    ]
    assert "results/scores.csv" in results.figures[2].rests_on
    assert falls_short(results) and not [f for f in results.findings if f.severity == "error"]
