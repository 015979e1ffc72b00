"""Dependency files as people save them: what each asks to be installed for `import numpy`."""

import json

import pytest

from rra.base.tree import Hasher
from rra.codebase.dependencies import declarations
from rra.codebase.languages.r import r_packages
from rra.codebase.python.syntax import is_python_2
from rra.codebase.revision import Revision
from rra.environment.findings import dependency_findings
from rra.environment.wants import wants
from rra.records.plan import Overrides
from rra.records.survey import Needed, Survey
from tests.support.studies import write

EXPORT = """
    name: lab
    dependencies:
      - conda-forge::numpy=1.21.2=py39h0_0
      - libcxx=12.0.0=habc_0
      - appnope=0.1.2
      - python=3.9.7=h1_0
      - pip:
        - -r file:extra.txt
"""


def code_of(folder, files):
    write(folder, files)
    return Revision(folder, Hasher().tree(folder))


def survey_of(folder, files, *modules):
    needed = tuple(Needed(name, "run.py", 1, True, False) for name in modules or ["numpy"])
    return Survey(tuple(declarations(code_of(folder, files), ["."], [])), needed)


def asked(survey, python="3.9"):
    found = wants(survey.declared[0], survey, Overrides(), python)
    used = [found.constraints.get(name, line) for name, line in found.requirements.items()]
    return {*used, *found.conda}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {"requirements.txt": "numpy=1.21.2=py39h0_0\ntqdm=4.62.3=pypi_0\nzlib=1.2=h7_0"},
            "numpy==1.21.2 tqdm==4.62.3",
        ),
        (
            {"conda-list.txt": "# Name Version\nnumpy 1.21.2 py39h0_0\ntqdm 4.62.3 pypi_0 pypi"},
            "numpy==1.21.2 tqdm==4.62.3",
        ),
        ({"pip_packages.txt": "Package Version\n------- -------\nnumpy   1.21.2"}, "numpy==1.21.2"),
        (
            {"spec-file.txt": "@EXPLICIT\nhttps://example.org/linux-64/numpy-1.21.2-py39_0.conda"},
            "numpy==1.21.2",
        ),
        ({"requirements.txt": "numpy=1.21.2"}, "numpy==1.21.2"),
        ({"lab.yaml": EXPORT, "extra.txt": "einops==0.3"}, "numpy==1.21.2 einops==0.3"),
        ({"environment.yml": "dependencies:\n- python=3.9\n"}, "numpy"),
        ({"environment.yml": "dependencies:\n- numpy=1.21\n"}, "numpy==1.21.*"),
        (
            {"requirements.txt": "torch==1.13.1+cu117\nsklearn==0.0\npywin32==2"},
            "numpy torch==1.13.1+cu117 scikit-learn",
        ),
        (
            {"requirements.txt": "opencv-python\nopencv-contrib-python"},
            "numpy opencv-contrib-python",
        ),
        ({"requirements.txt": "numpy>=1\nnumpy<2"}, "numpy<2,>=1"),
        ({"Pipfile": '[packages]\nnumpy = "==1.20"\nsix = {version = "*"}'}, "numpy==1.20 six"),
        (
            {"Pipfile.lock": json.dumps({"default": {"numpy": {"version": "==1.20"}}})},
            "numpy==1.20",
        ),
        (
            {"pyproject.toml": '[tool.poetry.dependencies]\nnumpy = "^1.20"\nsix = "~1.2.3"'},
            "numpy<2.0,>=1.20 six<1.3.0,>=1.2.3",
        ),
        (
            {"pyproject.toml": '[tool.poetry.dependencies]\nnumpy="^1.2 || ^2.0"\nsix=">=1 <2"'},
            "numpy<3.0,>=2.0 six<2,>=1",
        ),
        ({"env.yml": "dependencies:\n- numpy 1.21.2 py39_0"}, "numpy==1.21.2"),
        ({"env.yml": "dependencies:\n- main/linux-64::numpy[version='>=1.2']"}, "numpy>=1.2"),
        (
            {"poetry.lock": '[[package]]\nname = "numpy"\nversion = "1.20.1"'},
            "numpy==1.20.1",
        ),
        (
            {"uv.lock": '[[package]]\nname = "numpy"\nversion = "2.0.1"\nsource.registry = "x"'},
            "numpy==2.0.1",
        ),
        (
            {"README.md": "Tested with **NumPy** 1.16 on Ubuntu 18.04; see Table 2.1."},
            "numpy==1.16.*",
        ),
        ({"README.md": "Needs Python 3.7 and numpy 1.16 or later."}, "numpy"),
    ],
)
def test_what_is_asked_for(tmp_path, files, expected):
    assert asked(survey_of(tmp_path, files)) == set(expected.split())


def test_a_conda_name_is_not_taken_for_a_name_on_the_python_index(tmp_path):
    survey = survey_of(tmp_path, {"env.yml": "dependencies:\n- openmm=7.5\n"}, "openmm")
    assert asked(survey) == {"python=3.9", "openmm=7.5"}


def test_a_readme_vouches_for_what_it_says_to_install_and_may_name_two_pythons(tmp_path):
    readme = {"README.md": "Python 2.7 or 3.6. Run `pip install -U rare`."}
    survey = survey_of(tmp_path, readme, "rare", "guess")
    assert (asked(survey), survey.declared[0].python) == ({"rare"}, "3.6")


def test_the_standard_library_is_the_target_pythons(tmp_path):
    survey = survey_of(tmp_path, {"requirements.txt": "json\ndataclasses"}, "json")
    assert (asked(survey, "3.6"), asked(survey, "3.7")) == ({"dataclasses"}, set())


def test_drops_and_disagreements_are_reported(tmp_path):
    files = {
        "lab.yaml": EXPORT,
        "extra.txt": "",
        "requirements.txt": "numpy==1.10.1\nsvn+https://example.org/x",
    }
    survey = survey_of(tmp_path, files)
    assert [each.python for each in survey.declared] == [None, "3.9"]
    found = {f.code: f.message for f in dependency_findings(survey, Overrides(), "3.9", "lab.yaml")}
    assert set(found) == {"requirement-skipped", "requirement-dropped", "declarations-disagree"}
    assert "libcxx=12.0.0, appnope=0.1.2" in found["requirement-dropped"]


@pytest.mark.parametrize(
    "name", ["pyproject.toml", "Pipfile", "Pipfile.lock", "uv.lock", "env.yml", "setup.py"]
)
def test_a_broken_file_does_not_end_the_reading(tmp_path, name):
    survey = survey_of(tmp_path, {name: "dependencies:\n[{ = \n", "requirements.txt": "six"})
    assert ("six",) in [each.requirements for each in survey.declared]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('print "hi"', True),
        ("for i in xrange(3): pass", True),
        ("from six.moves import xrange\nxrange(3)", False),
        ("xrange = range\nxrange(3)", False),
        ("print(1)  # was xrange(3)", False),
        ("def broken(:", False),
    ],
)
def test_python_2(text, expected):
    assert is_python_2(text) is expected


def test_r_packages_come_from_the_code_and_their_versions_from_renv(tmp_path):
    lock = {
        "R": {"Version": "3.6.1"},
        "Packages": {"MASS": {"Version": "7.3-51"}, "BH": {"Version": "1"}},
    }
    files = {
        "a.R": "library(MASS)\n# library(no)\nx <- readr::read_csv(stats::f())",
        "renv.lock": json.dumps(lock),
        "DESCRIPTION": "Package: mine\nImports: glue (>= 1.0),\n    utils\nTitle: x",
    }
    found = r_packages(code_of(tmp_path, files), ["a.R"], "Rscript a.R")
    assert found == {"base": "3.6.1", "MASS": "7.3-51", "glue": None, "readr": None}


@pytest.mark.parametrize("text", ["name: 2021-02-30\ndependencies: [tqdm]", "dependencies:x: 1"])
def test_a_conda_file_that_yaml_cannot_load_leaves_the_others(tmp_path, text):
    survey = survey_of(tmp_path, {"environment.yml": text, "requirements.txt": "numpy==1.21.2"})
    assert asked(survey) == {"numpy==1.21.2"}
