"""A shipped result that is loaded while its computation is off, and the same code with it on."""

import pytest

from tests.support.checks import checked, notebook

LOAD, SAVE = "grid = json.load(open('grid.json'))", "json.dump(sweep(), open('grid.json', 'w'))"
EITHER = f"if {{}}:\n    {SAVE}\nelse:\n    {LOAD}\n"
FLAG = "p = argparse.ArgumentParser()\np.add_argument('--fresh', action='@')\na = p.parse_args()\n"


def said(folder, script, files=(), name="grid.json"):
    code = {"run.py": f"import argparse, json, os\n{script}", name: "[0.9]", **dict(files)}
    return [f.message for f in checked(folder, code).findings if "loads the shipped" in f.message]


@pytest.mark.parametrize(
    ("script", "off", "on", "why"),
    [
        (EITHER.format("@"), "False", "True", "condition on line 2"),
        ("FRESH = @\n" + EITHER.format("FRESH"), "0", "1", "condition on line 3"),
        ("MODE = '@'\n" + EITHER.format("MODE == 'run'"), "load", "run", "condition"),
        (FLAG + EITHER.format("a.fresh"), "store_true", "store_false", "condition"),
        (EITHER.format("os.getenv('FRESH', '@') == '1'"), "0", "1", "condition"),
        (f"@{SAVE}\n{LOAD}", "# ", "", "commented out, on line 2"),
        (f"@\n{SAVE}\n@\n{LOAD}", "'''", "", "commented out, on line 3"),
        ("OUT = 'grid.json'\n@json.dump(1, open(OUT, 'w'))\nopen(OUT)", "# ", "", "commented"),
        (f"def make():\n    {SAVE}\n@make()\n{LOAD}", "# ", "", "which nothing calls"),
        (f"def make():\n    {SAVE}\nif @:\n    make()\n{LOAD}", "0", "1", "condition"),
        (
            f"def f(old=True):\n    if old:\n        {LOAD}\n        return grid\n    {SAVE}\nf(@)",
            "",
            "old=False",
            "never reached after line 3",
        ),
        (f"try:\n    {LOAD}\n@:\n    {SAVE}", "except OSError", "finally", "only if that fails"),
        (f"CACHED = @\nif CACHED:\n    {LOAD}\nelse:\n    grid = sweep()", "1", "0", "condition"),
    ],
)
def test_a_computation_that_is_off(tmp_path, script, off, on, why):
    (message,) = said(tmp_path, script.replace("@", off))
    assert "grid.json" in message and why in message
    assert said(tmp_path, script.replace("@", on)) == []


@pytest.mark.parametrize(
    ("script", "files"),
    [
        (LOAD, {}),
        (f"REAL = True\nif REAL:\n    {LOAD}\nelse:\n    grid = made_up()", {}),
        (EITHER.format("False"), {"sweep.py": f"import json\n{SAVE}"}),
        (EITHER.format("input()"), {}),
        (FLAG.replace("action='@'", "required=True") + EITHER.format("a.fresh == 'yes'"), {}),
        (
            FLAG.replace("@", "store_true") + EITHER.format("a.fresh"),
            {"README.md": "```sh\npython run.py --fresh\npython run.py\n```\n"},
        ),
    ],
)
def test_data_and_what_can_be_computed_again_raise_no_alarm(tmp_path, script, files):
    assert said(tmp_path, script, files) == []


def test_a_file_that_is_not_shipped_is_no_old_result(tmp_path):
    assert said(tmp_path, EITHER.format("False"), name="other.json") == []


def test_in_a_notebook(tmp_path):
    book = notebook("import json\nFRESH = False", EITHER.format("FRESH"))
    assert len(said(tmp_path, "", {"study.ipynb": book})) == 1
