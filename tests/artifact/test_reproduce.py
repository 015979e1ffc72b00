"""An artifact's README and its one command, as a stranger meets them."""

import json
import re
import shutil
import subprocess

import pytest

import rra
from tests.support.studies import Project, cli, shell

pytestmark = pytest.mark.slow

FILES = {
    "prepare.py": """
        import os, random, sys
        assert not os.environ.get("BREAK"), "the disk is on fire"
        print("chatter of the run")
        chance = random.Random(int(sys.argv[1]))
        open("draws.txt", "w").write(" ".join(str(chance.random()) for _ in range(2000)))
    """,
    "score.py": """
        import os, statistics
        draws = [float(each) for each in open("draws.txt").read().split()]
        print(f"mean {100 * statistics.mean(draws) + float(os.environ.get('SHIFT', 0)):.3f}")
        print(f"top {100 * statistics.median(draws):.3f}")
    """,
    "once.py": """
        import os, random, sys
        total = sum(random.random() for _ in range(int(sys.argv[1])))
        print("noisy", total + float(os.environ.get("SHIFT", 0)))
    """,
    "rra.toml": r"""
        title = "A *title* with $(touch made) <b>"

        [[experiment]]
        id = "score"
        command = "python score.py"
        runs = 3
        needs = ["prepare"]

        [[experiment]]
        id = "prepare"
        command = "python prepare.py {seed}"
        runs = 3
        outputs = ["draws.txt"]

        [[experiment]]
        id = "once"
        grid = { size = [100] }
        command = "python once.py {size}"

        [[task]]
        id = "mean"
        experiment = "score"
        location = "Table 2, mean"
        reported = "50.0 ± 1.0"
        statistic = "mean"
        extract = { pattern = 'mean (\S+)' }

        [[task]]
        id = "top"
        experiment = "score"
        reported = "70.0"
        statistic = "mean"
        extract = { pattern = 'top (\S+)' }

        [[task]]
        id = "gap"
        formula = "{top} - {mean}"

        [[task]]
        id = "noisy"
        experiment = "once"
        at = { size = 100 }
        extract = { pattern = 'noisy (\S+)' }

        [[task]]
        id = "absent"
        experiment = "score"
        extract = { pattern = 'absent (\S+)' }
    """,
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("reproduce")).write(FILES)
    project.build()
    return project


@pytest.fixture
def reproduce(built, tmp_path):
    def run(*arguments, artifact=built.artifact, **variables):
        roots = {"ENV_ROOT": built.root / "env", "CACHE_ROOT": built.root / "cache"}
        variables |= {**roots, "OUTPUT_ROOT": tmp_path / "outputs"}
        done = shell(artifact / "reproduce.sh", *arguments, cwd=tmp_path, **variables)
        cells = (re.split(r"  +", line) for line in done.stdout.splitlines())
        return done, {row[0]: row[1:] for row in cells if len(row) == 6}

    return run


def test_one_command_gives_the_table_and_resumes(built, reproduce, tmp_path):
    done, rows = reproduce()
    assert done.stdout.startswith("Runs to make: 7. When recorded, up to "), done.stderr
    assert "chatter" not in done.stdout + done.stderr and not (tmp_path / "made").exists()
    paper, recorded, verdict, now, outcome = rows["mean"]
    assert (paper, now, outcome) == ("50.0 ± 1.0", recorded, "equal") and "±" in now
    assert verdict.startswith("reproduced")
    assert (rows["top"][2][:8], rows["top"][4], rows["gap"][4]) == ("mismatch", "equal", "equal")
    assert (rows["absent"][4], rows["noisy"][4], done.returncode) == (
        *("not measured", "cannot tell"),
        4,
    )
    log = (tmp_path / "outputs/reproduce.logs/score.run1.log").read_text()
    assert re.search(r"mean: (\S+); this run when recorded: \1; the paper's mean: 50.0 ± 1.0", log)

    done, rows = reproduce("2")
    assert (done.returncode, list(rows)) == (0, ["task", "mean"])
    assert "0 made now, 6 kept" in done.stdout
    shutil.rmtree(tmp_path / "outputs/prepare/run1")  # so the run that starts from it is old too
    done, rows = reproduce("g*", SHIFT=0.03)
    assert "2 made now, 4 kept" in done.stdout and rows["gap"][4] == "within variation"
    done, rows = reproduce("mean", "--again", SHIFT=30)
    assert (done.returncode, rows["mean"][4]) == (3, "DIFFERS")

    done, rows = reproduce("--again", BREAK=1)
    assert done.returncode == 1 and "the disk is on fire" in done.stdout
    assert rows["mean"][3:] == rows["gap"][3:] == ["-", "NO VALUE"] and rows["noisy"][3] != "-"
    done, _ = reproduce("nothing")
    assert done.returncode == 2 and "names no task or table" in done.stderr


def test_a_launcher_prints_the_statistic_once_all_runs_of_this_code_are_there(built, tmp_path):
    def launch(script, *arguments):
        roots = {"ENV_ROOT": built.root / "env", "CACHE_ROOT": built.root / "cache"}
        script = built.artifact / "experiments" / script
        said = shell(script, *arguments, cwd=tmp_path, OUTPUT_ROOT=tmp_path, **roots).stderr
        cells = (re.split(r"  +", line) for line in said.splitlines())
        return said, {row[0]: row[1:] for row in cells if len(row) == 6}

    launch("run_score.sh", "2")
    said, rows = launch("run_score.sh", "0")
    assert "2 of 3 runs are there. The statistic needs run 1." in said and not rows
    said, rows = launch("run_score.sh", "1")
    paper, recorded, _, now, outcome = rows["mean"]
    assert (paper, now, outcome) == ("50.0 ± 1.0", recorded, "equal") and "±" in now
    assert rows["gap"][4] == "equal"

    status = tmp_path / "score/run2/status.json"
    status.write_text(re.sub(r'"src": "\w', '"src": "x', status.read_text()))
    said, rows = launch("run_score.sh", "1")
    assert "needs run 2." in said and not rows
    said, rows = launch("run_once.sh", "--all")
    assert re.search(r"noisy: \S+; this run when recorded: \S+", said) and not rows


def test_a_blind_artifact_measures_and_tells_nothing(built, reproduce, tmp_path):
    blind, value = tmp_path / "blind", built.manifest()["observations"]["tasks"][0]["values"][0]
    assert not cli("export", built.out, "--to", "paperbench", "--withhold", "-o", blind).returncode
    assert subprocess.run(["grep", "-rqF", str(value), blind]).returncode == 1
    assert "mismatch" not in (blind / "README.md").read_text() and rra.validate(blind).valid
    done, rows = reproduce("mean", artifact=blind)
    assert (done.returncode, rows["mean"][1:3]) == (0, ["-", "withheld"]), done.stdout
    assert rows["mean"][4] == "not compared"


def test_the_readme_is_checked_and_a_users_own_is_kept(built):
    readme, listing = built.artifact / "README.md", built.artifact / "rra.json"
    text = readme.read_text()
    assert r"A \*title\* with \$(touch made) &lt;b>" in text
    assert "bash reproduce.sh" in text and "bash reproduce.sh" in built.guide()

    readme.write_text(text.replace("| mismatch", "| reproduced"))
    faults = {(each.code, each.path) for each in rra.validate(built.artifact).findings}
    assert faults == {("hash-mismatch", "README.md"), ("unsupported-value", "README.md")}
    (built.artifact / "reproduce.sh").write_text("echo mine")
    runs = built.ledger("scored")
    built.build()
    kept = {path.name: path.read_text() for path in built.record.glob("replaced/*/*")}
    assert kept["reproduce.sh"] == "echo mine" and "| mismatch" not in kept["README.md"]
    assert built.ledger("scored") == runs and rra.validate(built.artifact).valid
    assert "reproduce/main.py" in json.loads(listing.read_text())["files"]
