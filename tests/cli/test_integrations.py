"""The GitHub Action, the pre-commit hook, shell completion, and the plan's schema for editors."""

import json
import os
import re
import shlex
import subprocess
import sys
import tomllib

import pytest
import yaml
from click.shell_completion import ShellComplete
from jsonschema import Draft7Validator, Draft202012Validator

from rra import RraError
from rra.base import shipped
from rra.cli import main
from rra.records.planfile import parse_plan
from tests.support import ROOT
from tests.support.studies import cli, shell, write

FAULTY = {"train.py": "import yaml\n", "requirements.txt": "numpy\n"}
SCHEMA = json.loads((shipped.schemas() / "plan.schema.json").read_text())


def test_the_actions_inputs_stay_text_and_its_findings_are_annotations(tmp_path):
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    steps = action["runs"]["steps"]
    assert not [step for step in steps if "${{" in step.get("run", "")]
    name = "-$(touch hit) {{ x }}"
    write(tmp_path / name, FAULTY)
    write(tmp_path, {"step.sh": steps[-1]["run"], "a paper.md": "# Title\n", "click.py": "1 / 0"})
    python = tmp_path / "temp/rra-action/bin/python"
    write(python.parent, {"python": f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n'})
    python.chmod(0o755)

    def run(given):
        inputs = {key: each["default"] for key, each in action["inputs"].items()} | given
        env = {k: inputs[re.search(r"inputs\.(\S+)", v)[1]] for k, v in steps[-1]["env"].items()}
        return shell("step.sh", cwd=tmp_path, RUNNER_TEMP=tmp_path / "temp", **env)

    done = run({"path": name})
    assert done.returncode == 1, done.stderr
    assert f"::error file={name}/train.py,line=1,title=undeclared-dependency::" in done.stdout
    done = run({"path": name, "paper": "a paper.md", "fail-on": "never"})
    assert done.returncode == 0 and "Compared with a paper.md" in done.stdout
    assert not (tmp_path / "hit").exists()


def test_the_hook_checks_the_whole_repository(tmp_path):
    [hook] = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    assert hook["always_run"] and not hook["pass_filenames"]
    write(tmp_path, FAULTY)
    done = cli(*shlex.split(hook["entry"])[1:], cwd=tmp_path)
    assert done.returncode == 1 and "train.py:1: error undeclared-dependency" in done.stdout


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("sch", ["schema"]),
        ("schema p", ["plan"]),
        ("completion ", ["bash", "zsh", "fish"]),
        ("check --format g", ["github"]),
        ("build code --sandbox b", ["bwrap"]),
        ("build code --command ", []),
        *((f"{name} ", ["file"]) for name in ("build", "check", "run", "validate", "tables")),
        *((f"build code {flag} ", ["file"]) for flag in ("--paper", "--plan", "--prices")),
        *((f"{words} ", ["dir"]) for words in ("new", "audit", "build code -o", "run a --data")),
    ],
)
def test_paths_and_choices_are_completed(line, offered):
    *words, last = line.split(" ")
    items = ShellComplete(main.cli, {}, "rra", "_RRA_COMPLETE").get_completions(words, last)
    assert [each.value if each.type == "plain" else each.type for each in items] == offered


def test_bash_completes_with_the_script_and_loads_no_heavy_library(tmp_path):
    write(tmp_path, {"rra": f'#!/bin/sh\nexec {sys.executable} -X importtime -m rra "$@"\n'})
    (tmp_path / "rra").chmod(0o755)
    script = """
        eval "$(rra completion bash)"
        COMP_WORDS=(rra check --fail-on w) COMP_CWORD=3
        _rra_completion rra
        echo "${COMPREPLY[@]}"
    """
    env = os.environ | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-c", script], env=env, capture_output=True, text=True)
    assert done.stdout == "warning\n"
    assert "click" in done.stderr and not re.search("pydantic|jinja2|rich", done.stderr)


def test_the_schema_is_printed():
    assert json.loads(cli("schema", "plan").stdout) == SCHEMA
    done = cli("schema", "../plan")
    assert done.returncode == 2 and "manifest, plan" in done.stderr


def faults(document):
    """Taplo reads a schema by an older draft."""
    new, old = (
        [error.message for error in kind(SCHEMA).iter_errors(document)]
        for kind in (Draft202012Validator, Draft7Validator)
    )
    assert new == old
    return new


def test_every_plan_in_the_repository_fits_the_schema():
    folders = (ROOT / name for name in ("examples", "tests", "benchmarks"))
    texts = {path: path.read_text() for folder in folders for path in folder.rglob("*.toml")}
    plans = {path: text for path, text in texts.items() if "[[experiment]]" in text}
    assert len(plans) > 20
    for path, text in plans.items():
        assert faults(tomllib.loads(text)) == [], path


SHORT = """
[environment]
python = 3.10
date = 2021-04-13

[[experiment]]
id = "first"
notebook = "a.ipynb"
parameters = { seed = "{seed}", sizes = [1, 2] }

[[experiment]]
id = "second"
command = "true"
needs = "first"
outputs = "out.csv"
timeout = 600
env = { THREADS = 4, FAST = true, RATE = 0.10 }
resources = { cpus = 2 }
variants = ["false", { ref = "v1" }, { id = "named", command = "false" }]

[[task]]
id = "one"
experiment = "second"
reported = 97.20
scale = "1e2"
extract = { file = "out.csv", column = "score", where = { k = 3 }, pick = 2 }

[[data]]
path = "data.csv"
sha256 = "SUM"
experiments = "second"

[[ambiguity]]
id = "split"
gap = "No split is given"
resolution = "The code's"
tasks = "one"
""".replace("SUM", "0" * 64)


def test_short_forms_fit_the_schema_and_so_does_the_full_one():
    full = parse_plan(SHORT, "plan").model_dump(mode="json")
    assert faults(tomllib.loads(SHORT)) == faults(full) == []
    manifest = json.loads((shipped.schemas() / "manifest.schema.json").read_text())
    strict = Draft202012Validator({"$ref": "#/$defs/Plan", "$defs": manifest["$defs"]})
    assert strict.is_valid(full)
    full["task"][0]["reported"] = 97.2
    assert not strict.is_valid(full)


@pytest.mark.parametrize(
    ("right", "wrong", "named"),
    [
        ("[environment]", "[enviroment]", "enviroment"),
        ("python =", "pyton =", "pyton"),
        ("needs =", "need =", "need"),
        ("cpus", "cores", "cores"),
        ("{ ref =", "{ commit =", "commit"),
        ("column", "colum", "colum"),
        ("THREADS", '"NO-NAME"', "NO-NAME"),
        ('"1e2"', '"percent"', "percent"),
        ("pick = 2", 'pick = "best"', "best"),
        ("2021-04-13", '"April"', "April"),
        ("97.20", "[97.2]", "97.2"),
    ],
)
def test_the_schema_names_what_the_reader_refuses(right, wrong, named):
    text = SHORT.replace(right, wrong)
    with pytest.raises(RraError):
        parse_plan(text, "plan")
    [fault] = faults(tomllib.loads(text))
    assert named in fault
