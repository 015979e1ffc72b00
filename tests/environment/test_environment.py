"""Real uv against an index of our own. The package names are only labels."""

import datetime

import pytest

from rra.environment.interpreters import suited_versions
from rra.records.survey import Survey
from tests.support.studies import faults, plan_for

RUN = {
    "run.py": "import six\nprint('value:', six.VERSION)\n",
    "rra.toml": plan_for("python run.py"),
}


@pytest.fixture
def six(index):
    for version, date in (("1.0", "2020-01-01"), ("2.0", "2024-01-01"), ("3.0", "2024-09-01")):
        index.publish("six", version, date)
    return index


def test_versions_are_those_of_the_last_change_to_real_code(project, six):
    project.commit(RUN, date="2023-11-01")
    project.commit({"README.md": "A typo."}, date="2025-01-01")
    project.commit({"run.py": RUN["run.py"] + "\n"}, date="2025-02-01", author="format[bot]")
    results = project.build()
    assert (results.tasks[0].value, faults(results)) == (1.0, {"undeclared-dependency"})
    environment = project.manifest()["environment"]
    assert environment["recipe"]["date"] == "2023-11-01"
    assert "six==1.0 \\\n    --hash=sha256:" in (project.artifact / environment["lock"]).read_text()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "version"),
    [
        ({"requirements.txt": "six==2.0  # why\r\n".encode("utf-16")}, 2),
        (
            {
                "requirements.txt": "-r more/base.txt\njson\npkg-resources==0.0.0",
                "more/base.txt": "six<2",
            },
            1,
        ),
        ({"requirements.txt": "six @ file:///build/six_17/src"}, 3),
        ({"setup.py": "NEEDS = ['six<3']\nsetup(name='me', install_requires=NEEDS)"}, 2),
        ({"setup.cfg": "[options]\ninstall_requires =\n  six<3\n"}, 2),
        ({"pyproject.toml": "[project]\nname = 'me'\ndependencies = ['six==1.0']"}, 1),
    ],
)
def test_declared_versions_are_used(project, six, files, version):
    results = project.write({**RUN, **files}).build()
    assert (results.tasks[0].value, faults(results) - {"requirement-dropped"}) == (version, set())


@pytest.mark.parametrize(
    ("setting", "version"), [("date = 2024-06-01", 2), ("packages = ['six==1.0']", 1)]
)
def test_the_plan_overrides(project, six, setting, version):
    project.write(
        {
            **RUN,
            "requirements.txt": "six>=2",
            "rra.toml": f"{RUN['rra.toml']}[environment]\n{setting}",
        }
    )
    assert project.build().tasks[0].value == version


def test_pins_that_contradict_give_way_to_the_next_source_and_become_a_pitfall(project, six):
    six.publish("toolz", "1.0", "2020-01-01", requires=["six>=2"])
    files = {"requirements.txt": "six==1.0\ntoolz", "setup.py": "setup(install_requires=['six<3'])"}
    results = project.write({**RUN, **files}).build()
    assert (results.tasks[0].value, faults(results)) == (2, {"other-versions"})
    assert "six==1.0" in project.manifest()["pitfalls"][0]["symptom"]


def test_an_import_is_mapped_to_its_package_and_a_guess_is_never_installed(project, index):
    index.publish("pyyaml", "5.0", "2020-01-01", module="yaml")
    index.publish("helpers", "1.0", "2020-01-01")
    files = {
        "run.py": "import yaml\nprint('value:', yaml.VERSION)\nimport helpers",
        "unrelated.py": "import torch",
        "rra.toml": plan_for("python run.py"),
    }
    results = project.write(files).build()
    assert results.tasks[0].reason_code == "source-missing"
    assert project.manifest()["environment"]["packages"] == {"pyyaml": "5.0"}
    assert not index.asked & {"helpers", "yaml", "torch"}


def test_an_index_that_is_down_blocks_and_the_next_build_recovers(project, six):
    project.commit({**RUN, "requirements.txt": "six"})
    six.down = True
    results = project.build()
    assert (results.experiments[0].status, results.tasks[0].reason_code) == (
        "blocked",
        "no-environment",
    )
    assert len(project.manifest()["attempts"]) == 1
    assert "No working environment" in project.guide()
    six.down = False
    assert project.build().tasks[0].value == 1


@pytest.mark.parametrize(
    ("date", "named", "bounds", "first"),
    [
        ("2020-02-12", None, "", "3.7"),
        ("2021-04-13", None, "", "3.8"),
        ("2015-01-01", None, "", "3.6"),
        ("2020-02-12", "3.9", "", "3.9"),
        ("2020-02-12", None, ">=3.8", "3.8"),
    ],
)
def test_the_interpreter_is_of_the_codes_time(date, named, bounds, first):
    survey = Survey(python=named, python_bounds=bounds)
    assert suited_versions(survey, datetime.date.fromisoformat(date))[0] == first
