"""What rules can tell of written code, and what the probe says of a batch."""

import ast
import json
import runpy
from dataclasses import dataclass

import numpy as np
import pytest
import scipy.sparse

from rra.codebase.revision import Revision
from rra.codegen.interfaces import interface
from rra.codegen.problems import Inspection, layout_faults
from rra.records.blueprint import Blueprint
from tests.support import ROOT
from tests.support.implementers import BLUEPRINT
from tests.support.studies import write

KEYS = {key: value for key, value in BLUEPRINT.items() if key != "choices"}
DESIGN = Blueprint(**KEYS, environment={"packages": ["numpy", "scikit-learn>=1"]})
PROBE = ROOT / "templates" / "tools" / "probe.py"


def problems(folder, files):
    write(folder, files)
    found = Inspection(Revision(folder, dict.fromkeys(files, "")), DESIGN).problems
    return [f"{each.kind} {each}" for each in found]


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"a.py": "def f(:\n"}, "syntax a.py:1"),
        ({"a.py": "x = 1\nreturn x\n"}, "syntax a.py:2"),
        ({"a.json": "{'a': 1}"}, "syntax a.json"),
        ({"a.py": '"""Later."""\n'}, "empty a.py"),
        ({"a.py": "def f():\n    raise NotImplementedError\n"}, "empty a.py:1: f does nothing"),
        ({"a.py": "print(np.pi)\n"}, "import a.py:1: undefined name 'np'"),
        ({"a.py": "from b import g\n", "b.py": "f = 1\n"}, "import a.py:1: b.py has no g"),
        ({"a.py": "import rules\n"}, "import a.py:1: It imports rules.py, which is not written"),
        ({"a.py": "import p.c\n", "p/b.py": "f = 1\n"}, "import a.py:1: The code has no module"),
        ({"a.py": "def f():\n    import torch\n"}, "dependency a.py:2"),
        ({"a.py": "import b\n", "p/b.py": "f = 1\n"}, "layout a.py:1"),
        ({"a.py": "from . import b\n", "b.py": "f = 1\n"}, "layout a.py:1"),
        ({"a.py": "from b import g\nf = g\n", "b.py": "from a import f\ng = f\n"}, "layout a.py"),
        ({"a.py": "from sklearn import datasets\nx = datasets.make_blobs()\n"}, "data a.py"),
    ],
)
def test_a_problem_is_found(tmp_path, files, said):
    [found] = problems(tmp_path, files)
    assert found.startswith(said)


def test_healthy_code_has_none(tmp_path):
    files = {
        "a.py": "import os.path, sklearn.svm\nimport numpy as np\nfrom p import b, SIZE\n",
        "c.py": "try:\n    import tqdm\nexcept ImportError:\n    tqdm = None\n",
        "p/__init__.py": "from .b import SIZE\n",
        "p/b.py": "from . import d\nif d:\n    SIZE, RATE = 1, 2\n",
        "p/d.py": "class Base:\n    def step(self):\n        raise NotImplementedError\n",
        "q/__init__.py": "",
    }
    assert problems(tmp_path, files) == []


@pytest.mark.parametrize(
    "paths",
    [
        ["sklearn.py"],
        ["json/a.py"],
        ["my-model.py"],
        ["README.md"],
        ["close.tsv"],
        ["a.py", "A.py"],
        ["m.py", "m/__init__.py"],
    ],
)
def test_a_layout_is_refused(paths):
    assert list(layout_faults(paths, DESIGN))
    assert not list(layout_faults(["data.py", "models/random.py", "run-all.sh"], DESIGN))


def test_an_interface_is_the_syntax_trees():
    text = "RATE = 0.1\n_a = 1\nclass M(Base):\n  def __init__(s, n: int = 2): 1\n  def _b(s): 1\n"
    lines = ["RATE = 0.1", "class M(Base)", "    def __init__(s, n: int=2)"]
    assert list(interface(ast.parse(text).body)) == lines


@dataclass
class Split:
    x: object
    names: list


@pytest.mark.parametrize(
    ("value", "seen", "numbers", "broken"),
    [
        (np.zeros((2, 3), "float32"), "b: ndarray, shape (2, 3), float32", 6, 0),
        ({"loss": np.float32("nan")}, "b['loss']: float32, shape (), float32", 1, 1),
        (Split(np.ones(2, int), ["a"] * 9), "b.x: ndarray, shape (2,), int64", 2, 0),
        (scipy.sparse.eye(3, format="csr"), "b: csr_matrix, shape (3, 3), float64", 3, 0),
        ([[0.125] * 5] * 4, "b[0]: list of 5", 20, 0),
        (None, "b: NoneType", 0, 0),
    ],
)
def test_the_probe_shows_shapes_and_no_value(capsys, value, seen, numbers, broken):
    runpy.run_path(str(PROBE))["report"]("b", value)
    said = json.loads(capsys.readouterr().out.partition("rra-probe: ")[2])
    assert seen in said["seen"] and "0.125" not in str(said)
    assert (said["numbers"], said["not_finite"]) == (numbers, broken)
