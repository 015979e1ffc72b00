"""Every shipped script suits shellcheck, and macOS with its bash 3.2 and BSD tools."""

import re
import subprocess

import pytest
import yaml

from rra.artifact import scripts
from rra.artifact.rendering import render
from rra.base.layout import Layout
from rra.drafting.new import WORKFLOW, new
from rra.records.manifest import Verification
from rra.records.planfile import parse_plan
from tests.support import ROOT
from tests.support.studies import write

PLAN = r"""
[[experiment]]
id = "fit"
command = '''for x in 1 2; do python fit.py "$x" `pwd` --name 'it’s' ~/a\b; done \'''
smoke = "python fit.py --quick"
variants = ["python fit.py --other"]
env = { NAME = "${HOME}" }
[[experiment]]
id = "score"
notebook = "score.ipynb"
needs = ["fit"]
[[data]]
path = "a set.zip"
url = "https://example.org/get?id=$1&as=zip"
note = "It costs $5; see the authors’ `page`."
sha256 = "0000000000000000000000000000000000000000000000000000000000000000"
unpack = true
    [[experiment]]
    id = "many"
    command = "echo {v}"
    grid = { v = ["$v’s"] }
"""
# What macOS lacks, each with a line that uses it.
LACKING = {
    r"\b(?:mapfile|readarray|coproc|compopt)\b": "mapfile -t lines <file",
    r"\b(?:declare|local|typeset) +-\w*[Aglnu]": "declare -A seen",
    r"\$\{[\w@*]+(?:\[[^]]*\])?(?:,|\^|@\w\})": 'echo "${name,,}"',
    r"\$\{\w+\[-\d|\$\{\w+:\d*: ?-\d": 'echo "${list[-1]}"',
    r"\|&|&>>|;;?&|\{\w+\}[<>]": "make |& tee log",
    r"\[ +-v |\bwait +-[nfp]|\bread +-\w*[iN]": "wait -n",
    r"\{\w+\.\.\w+\.\.\w+\}|\{0\d+\.\.": "echo {1..9..2}",
    r"globstar|lastpipe|inherit_errexit|BASHPID|EPOCH(?:REAL|SEC)|%\(.*\)T": "shopt -s globstar",
    r"^\s*\[\[(?:(?!\]\]).)*\]\]\s*$": "[[ -f file ]]",  # errexit ignores it
    r"(?<![\w.-])(?:realpath|timeout|nproc|tac|flock|setsid|\w+(?:5|1|256)sum) ": "realpath .",
    r"\b(?:readlink -\w*[fem]|sed -\w*[ir]|stat -c|date -d|grep -\w*P)": "sed -i p a",
    r"\b(?:cp|mv|ln) -\w*[Tt]\b|\bln -\w*r|\bhead -\w ?-\d": "mv -T a b",
    r"\bfind .*-(?:printf|regextype)|\bxargs -\w*[rd]": "find . -printf %p",
    r"\b(?:cp|mv|ln|rm|ls|mkdir|mktemp|cat|tr|cut|head|tail|tee|uname) --\w": "rm --force a",
}


@pytest.fixture(scope="module")
def shipped(tmp_path_factory):
    """Each branch of each template, with text from a plan that a shell could misread."""
    root, plan = tmp_path_factory.mktemp("scripts"), parse_plan(PLAN, "the plan")
    layout = Layout(root / "build")
    layout.temporary.mkdir(parents=True)
    files = scripts.skeleton(layout, "3.11") | scripts.tools() | scripts.data_script(plan)
    files |= scripts.launchers(plan, {"fit": [("build", "make")], "score": [], "many-v_s": []})
    for python, choices in {"2.7": {"installer": "pip", "python_from": "conda"}, "3.6": {}}.items():
        other = scripts.skeleton(layout, python, **choices)
        files[f"setup/for-{python}.sh"] = other["setup/01_environment.sh"]
    files["setup/no-data.sh"] = render("02_data.sh.j2", data=())
    for name in ("score", "many-v_s", None):
        check = {"verification": Verification(experiment=name), "needs": ["fit"]}
        checked = plan.experiments.get(name)
        files[f"verify-{name}.sh"] = render("verify.sh.j2", checked=checked, **check)
    for name, empty in {"reproduce.sh": [], "submission.sh": ["src/$out", "src/it’s"]}.items():
        files[name] = render("reproduce.sh.j2", is_submission=bool(empty), empty=empty)
    files |= {f"example-{p.name}": p.read_bytes() for p in ROOT.glob("examples/**/*.sh")}

    new(str(root / "starter"))
    steps = yaml.safe_load((root / "starter" / WORKFLOW).read_text())["jobs"]["rra"]["steps"]
    steps += yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]
    for number, step in enumerate(each for each in steps if "run" in each):
        files[f"step-{number}.sh"] = f"#!/bin/bash\n{step['run']}".encode()

    found = {n: text for n, text in files.items() if re.match(rb"#!.*sh\n|# shellcheck", text)}
    write(root, found)
    assert len(found) >= 18
    return [root / name for name in found]


@pytest.mark.slow
def test_shellcheck_has_nothing_to_say(shipped, program):
    command = [program("shellcheck"), "-x", "--format=gcc", *shipped]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


def lacking_in(script):
    code = [line for line in script.splitlines() if not line.lstrip().startswith("#")]
    return [line for line in code if any(re.search(pattern, line) for pattern in LACKING)]


def test_nothing_is_used_that_macos_lacks(shipped):
    assert lacking_in("\n".join(LACKING.values())) == list(LACKING.values())
    assert [line for path in shipped for line in lacking_in(path.read_text())] == []
