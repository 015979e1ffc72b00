"""A repair never changes which file is read: it is certain, or it is not made."""

import pytest

from rra.base.tree import Hasher
from rra.codebase.python.imports import ImportGraph
from rra.codebase.revision import Revision
from rra.pipeline.repairs import RULES
from rra.pipeline.repairs.case import Case
from rra.records.edits import Edit
from rra.records.plan import Experiment
from tests.support.studies import write

TWO = {"y.csv": "old", "final/y.csv": "new"}


def repaired(folder, command, files, missing=None, **facts):
    """The code after the rules. Without `missing`, nothing has run yet."""
    write(folder, files)
    code, experiment = Revision(folder, Hasher().tree(folder)), Experiment(id="e", command=command)
    error = f"FileNotFoundError: No such file or directory: '{missing}'" if missing else ""
    case = Case(code, experiment, ImportGraph(code).reach(experiment), ("study",), error, **facts)
    for rule in RULES:
        if isinstance(edit := rule(case), Edit):
            code.apply_edit(edit, "rule")
    return code


@pytest.mark.parametrize(
    ("line", "data", "target"),
    [
        ("setwd(dirname(rstudioapi::getSourceEditorContext()$path))", TWO, "final/fit.R"),
        ("own <- getActiveDocumentContext(); setwd(dirname(own$path))", TWO, "final/fit.R"),
        ("setwd(dirname(sys.frame(1)$ofile))", TWO, "final/fit.R"),
        (r'install.packages("a"); setwd("C:\\me\\final\\")', TWO, "final"),
        ("setwd('~/study-main')", TWO, "."),
        ("setwd('/me/desktop')", {"final/y.csv": ""}, "final"),
        ("setwd('/me/desktop')", TWO, None),
        ("setwd('/me/one/final')\nsetwd('/me/two/final')", TWO, None),
    ],
)
def test_a_move_in_r_is_kept_or_left_to_fail(tmp_path, line, data, target):
    script = f"{line}\nread.csv('y.csv')"
    text = repaired(tmp_path, "Rscript final/fit.R", {"final/fit.R": script, **data}).text(
        "final/fit.R"
    )
    assert f'"RRA_CODE_ROOT", "."), "{target}")' in text if target else text == script
    assert "#" not in text


def test_the_package_here_finds_the_top_without_git(tmp_path):
    files = {"a/fit.R": "read.csv(here::here('y.csv'))"}
    assert ".here" in repaired(tmp_path / "bare", "Rscript a/fit.R", files).tree
    assert not repaired(tmp_path / "marked", "Rscript a/fit.R", files | {"s.Rproj": ""}).changes


@pytest.mark.parametrize(
    ("script", "missing", "shipped", "new"),
    [
        ("open('/me/y.csv')", "/me/y.csv", "data/y.csv", "'data/y.csv'"),
        ("open('/me/study/y.csv')", "/me/study/y.csv", "y.csv old/y.csv", "'y.csv'"),
        ("open('/me/y.csv')", "/me/y.csv", "y.csv old/y.csv", None),
        ("open('/me/cifar100/y.csv')", "/me/cifar100/y.csv", "cifar10/y.csv", None),
        ("open('/me/a/y.csv'), open('/me/b/y.csv')", "/me/a/y.csv", "y.csv", None),
        ("open('/me/a/y.csv'), open('/me/b/y.csv')", "/me/a/y.csv", "a/y.csv b/y.csv", "'a/y.csv'"),
        ("A, B = '/me/a/', '/me/b/'", "/me/a/y.csv", "y.csv", None),
        ("os.chdir('old'); open('/me/study/y.csv')", "/me/study/y.csv", "y.csv old/y.csv", None),
        ("open('y.csv')", "y.csv", "a/b/y.csv", "chdir"),
        ("open('y.csv')", "y.csv", "a/b/y.csv a/y.csv", None),
        ("open('y.csv'), open('x.csv')", "y.csv", "a/b/y.csv a/b/x.csv x.csv", None),
    ],
)
def test_a_missing_path_is_repaired_only_to_the_one_file_meant(
    tmp_path, script, missing, shipped, new
):
    files = {"a/b/fit.py": script, **{name: name for name in shipped.split()}}
    text = repaired(tmp_path, "python a/b/fit.py", files, missing).text("a/b/fit.py")
    assert new in text if new else text == script


@pytest.mark.parametrize(
    ("place", "is_ours"),
    [("me/study/main", True), ("me/study/v1.0", False), ("upstream/study/main", False)],
)
def test_only_the_repositorys_own_branch_is_read_from_the_pinned_code(tmp_path, place, is_ours):
    files = {"fit.py": f"URL = 'https://raw.githubusercontent.com/{place}/y.csv'", "y.csv": ""}
    assert bool(repaired(tmp_path, "python fit.py", files, owner="me").changes) == is_ours


@pytest.mark.parametrize(
    ("name", "script", "new"),
    [
        ("a.sh", "source ~/env/bin/activate old && cd final", "true && cd final"),
        ("a.sh", "source settings.sh", None),
        ("a.py", "import google.colab", "pass  # not needed here: import google.colab"),
        ("a.py", "drive.mount('/x'); os.chdir('final')", None),
        ("a.py", "try:\n    import google.colab\nexcept ImportError:\n    F = 'final'", None),
    ],
)
def test_only_set_up_is_switched_off(tmp_path, name, script, new):
    assert repaired(tmp_path, f"run {name}", {name: script}).text(name) == (new or script)


def test_colabs_calls_go_through_but_give_nothing_to_compute_with(tmp_path, monkeypatch):
    script = "from google.colab import files as f, userdata\n"
    script += "from google.colab.patches import cv2_imshow\n"
    script += "f.download(\n    'a.csv')\ncv2_imshow(0)\nname = userdata.get('WHO')\n"
    text, names = repaired(tmp_path, "python a.py", {"a.py": script}).text("a.py"), {}
    monkeypatch.setenv("WHO", "Ann")
    exec(text, names)
    assert names["name"] == "Ann"
    with pytest.raises(TypeError):
        exec(text + "for each in f.upload(): pass", {})
