"""Every obstacle that was overcome is a pitfall, and only what was seen is called an error."""

import json
import shutil

import pytest

import rra
from rra.records.manifest import Pitfall
from tests.support.studies import codes, plan_for, write

pytestmark = pytest.mark.slow

PLAN = plan_for("python run.py")
NEEDS_PARTS = "import os\nprint('value:', 4 / int(os.environ['PARTS']))\n"
KEY = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hL3oR6"


def pitfalls(project):
    return [Pitfall(**each) for each in project.manifest()["pitfalls"]]


FIXES = {
    "command": (plan_for("PARTS=8 python run.py"), "to PARTS=8 python run.py"),
    "variable": (plan_for("python run.py", "env = { PARTS = '8' }"), "env added"),
    "renamed": (plan_for("PARTS=8 python run.py").replace("main", "other"), "it runs PARTS=8"),
    "file": (
        plan_for("bash go.sh")
        + "[[file]]\npath = 'go.sh'\ntext = 'PARTS=8 python run.py'\nreason = 'Nobody sets it.'\n"
        + "trigger = 'It lacks a variable'",
        "(go.sh): see C1",
    ),
}


@pytest.mark.parametrize("kind", FIXES)
def test_an_error_of_an_earlier_build_stands_with_the_plan_that_fixed_it(project, kind):
    plan, fix = FIXES[kind]
    project.write({"run.py": NEEDS_PARTS, "rra.toml": PLAN}).build()
    assert pitfalls(project)[0].fix == "None was found."
    assert project.write({"rra.toml": plan}).build(reason="Nobody sets it.").tasks[0].value == 0.5
    (pitfall,) = pitfalls(project)
    assert (pitfall.symptom, pitfall.basis) == ("KeyError: 'PARTS'", "seen")
    assert fix in pitfall.fix and pitfall.cause.startswith("Nobody sets it.")
    assert "KeyError: 'PARTS'" in project.guide()


def test_hand_edits_keep_each_error_that_they_fixed_and_none_of_an_added_script(project):
    script = "import helper\nprint('value:', len(open('in.txt').read()) / helper.PARTS)\n"
    project.write({"run.py": script, "rra.toml": PLAN}).build()
    for files, reason in (
        ({"helper.py": "PARTS = eight\n"}, "A slip."),
        ({"helper.py": "PARTS = 8\n"}, "The module was never published."),
        ({"in.txt": "four"}, "The input was never published."),
    ):
        write(project.artifact / "src", files)
        results = project.build(reason=reason)
    assert results.tasks[0].value == 0.5
    module, data = pitfalls(project)
    assert "No module named 'helper'" in module.symptom and "helper.py" in module.fix
    assert "'in.txt'" in data.symptom and data.cause == "The input was never published."


def test_an_error_of_code_that_its_authors_have_since_fixed_is_no_pitfall(project):
    project.write({"run.py": NEEDS_PARTS, "rra.toml": PLAN}).build()
    project.write({"run.py": "import os\nprint('value:', len(os.sep) / 2)\n"}).build()
    assert pitfalls(project) == []
    assert "None was recorded." in project.guide()


def test_an_error_line_brings_no_key_and_no_path_of_this_machine(project):
    script = f"""
        import os
        if 'PARTS' not in os.environ:
            raise OSError('/'.join(['', 'home', 'ada', 'x.txt']) + ' ' + {KEY[::-1]!r}[::-1])
        print('value:', 4 / int(os.environ['PARTS']))
    """
    project.write({"run.py": script, "rra.toml": PLAN}).build()
    project.write({"rra.toml": FIXES["command"][0]}).build()
    assert pitfalls(project)[0].symptom == "OSError: <local>/x.txt [key]"
    assert rra.validate(project.out).findings == ()


def test_environments_that_failed_alike_are_one_pitfall_that_outlives_its_fix(project, index):
    index.publish("six", "1.0", "2020-01-01")
    script = "import six\nprint('value:', six.VERSION)\n"
    project.write({"run.py": script, "requirements.txt": "six"})
    for pin in ("six==7.0", "six==8.0", "six==1.0"):
        plan = f"{PLAN}[environment]\npackages = ['{pin}']\n"
        results = project.write({"rra.toml": plan}).build()
    assert (results.tasks[0].value, project.manifest()["attempts"]) == (1, [])
    (pitfall,) = pitfalls(project)
    assert "six==7.0" in pitfall.symptom and "more environment" in pitfall.cause
    assert "six==1.0 in place of six==7.0" in pitfall.fix


def test_what_the_rules_avoid_cites_the_code_and_no_error(project, index):
    index.publish("numpy", "1.23.0", "2022-06-01", body="float = float")
    index.publish("numpy", "1.24.0", "2022-12-18")
    index.publish("scikit-learn", "1.1", "2022-06-01", module="sklearn")
    index.publish("six", "1.0", "2020-01-01")
    script = "import numpy as np, six, sklearn\nprint('value:', np.float(six.VERSION))\n"
    plan = f"{PLAN}[environment]\ndate = 2022-12-01\n"
    project.write({"run.py": script, "requirements.txt": "numpy\nsklearn", "rra.toml": plan})
    project.build()
    removed, renamed, undeclared = found = pitfalls(project)
    assert {each.basis for each in found} == {"found"}
    assert removed.symptom.startswith("run.py:2 has: print(") and "numpy 1.23.0" in removed.fix
    assert renamed.symptom == "requirements.txt has: sklearn" and "scikit-learn" in renamed.fix
    assert "six 1.0" in undeclared.fix and "met this error" not in project.guide()

    healthy = {"run.py": script.replace("np.float", "float")}
    project.write(healthy | {"requirements.txt": "numpy\nscikit-learn\nsix"}).build()
    assert pitfalls(project) == []


def test_a_hand_in_is_asked_for_its_pitfalls_and_they_amend_nothing(project):
    project.write({"run.py": NEEDS_PARTS})
    copy = shutil.copytree(project.code, project.root / "copy")
    plan = FIXES["command"][0] + "[[change]]\npaths = ['run.py']\nreason = 'It halves.'\n"
    plan += "trigger = 'File \"/home/ada/copy/run.py\": too large'\n"
    write(copy, {"rra.toml": plan, "run.py": NEEDS_PARTS.replace("4 /", "2 /")})
    assert "pitfalls-unstated" in codes(project.build(worked=copy))
    assert "There may have been more." in project.guide()
    assert "There may have been more." in (project.out / "artifact/README.md").read_text()

    ledger = project.ledger()
    stated = "[[pitfall]]\nsymptom = '/home/ada/cc: no such flag'\nfix = 'Use an older compiler.'\n"
    write(copy, {"rra.toml": plan + stated})
    assert "pitfalls-unstated" not in codes(project.build(worked=copy))
    assert project.ledger() == ledger
    main, trigger = pitfalls(project)
    said = "as reported:** `<local>/cc: no such flag` Cause: Not stated. Fix: Use an older"
    assert main.basis == "reported" and said in project.guide().partition("\n## ")[0]
    assert trigger.basis == "reported" and "/home/ada" not in json.dumps(project.manifest())
    assert "not verified" in project.guide() and "may have been more" not in project.guide()

    write(copy, {"rra.toml": f"{plan}[[pitfall]]\nsymptom = 'It broke.'\n"})
    with pytest.raises(rra.RraError, match=r"pitfall.*fix"):
        project.build(worked=copy)
