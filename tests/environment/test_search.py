"""How the search answers each kind of failure: real uv, against an index of our own."""

import datetime
import itertools

import pytest

from rra.environment.errors import IN_A_RUN
from rra.environment.interpreters import Interpreters
from rra.environment.recipe_fixes import blames_python, fixed, version_fixes, with_fix
from rra.environment.search import RecipeSearch, identity
from rra.records.manifest import Recipe
from rra.records.plan import Overrides
from rra.records.survey import Needed, Survey
from tests.support.studies import codes, plan_for

pytestmark = pytest.mark.slow

RUN = {"run.py": "import six\nprint('value:', six.work())\n", "rra.toml": plan_for("python run.py")}
WORK = "def work(): return VERSION"


def attempts(project):
    return [attempt["error"] for attempt in project.manifest()["attempts"]]


def test_a_package_that_only_a_run_asks_for_is_added(project, index):
    body = (
        "def work():\n    import importlib\n    return importlib.import_module('openpyxl').VERSION"
    )
    index.publish("six", "1.0", "2020-01-01", body=body)
    index.publish("openpyxl", "3.0", "2020-01-01")
    assert project.write(RUN).build().tasks[0].value == 3
    assert attempts(project) == ["ModuleNotFoundError: No module named 'openpyxl'"]
    assert "No module named 'openpyxl'" in project.guide()
    ledger = project.ledger()
    assert project.build().tasks[0].value == 3
    assert project.ledger() == ledger


def test_a_recipe_wins_only_when_the_experiment_starts(project, index):
    index.publish("six", "1.0", "2020-01-01")
    index.publish("six", "2.0", "2024-01-01", body=WORK)
    project.commit(RUN, date="2023-11-01")
    results = project.build()
    assert (results.tasks[0].value, "other-versions" in codes(results)) == (2, True)
    assert attempts(project) == ["AttributeError: module 'six' has no attribute 'work'"]


def test_when_no_recipe_helps_the_first_is_kept_and_is_not_tried_again(project, index):
    index.publish("six", "1.0", "2020-01-01")
    index.publish("six", "2.0", "2024-01-01")
    project.commit(RUN, date="2023-11-01")
    assert project.build().tasks[0].reason_code == "run-failed"
    assert project.manifest()["environment"]["packages"] == {"six": "1.0"}
    ledger = project.ledger()
    project.build()
    assert project.ledger() == ledger


def test_only_the_pin_that_is_in_the_way_is_relaxed(project, index):
    for name, version in (("six", "1.0"), ("six", "2.0"), ("tqdm", "1.0"), ("tqdm", "2.0")):
        index.publish(name, version, "2020-01-01", body=WORK)
    index.publish("toolz", "1.0", "2020-01-01", requires=["six>=2"])
    project.write({**RUN, "requirements.txt": "toolz==1.0\nsix==1.0\ntqdm==1.0"}).build()
    environment = project.manifest()["environment"]
    assert environment["packages"] == {"six": "2.0", "toolz": "1.0", "tqdm": "1.0"}
    assert environment["recipe"]["mends"] == ["six==1.0 relaxed"]


def test_the_date_holds_for_transitive_packages_and_a_later_wheel_is_taken(project, index):
    index.publish("six", "1.0", "2023-01-01", body=WORK, requires=["numpy", "tqdm"])
    index.publish("numpy", "1.0", "2023-01-01", tag="cp27-none-any")
    for name in ("numpy", "tqdm"):
        index.publish(name, "1.0.1", "2024-01-01")
        index.publish(name, "2.0", "2026-01-01")
    index.publish("tqdm", "1.0", "2023-01-01")
    project.commit(RUN, date="2023-11-01")
    project.build()
    assert project.manifest()["environment"]["packages"] == {
        "numpy": "1.0.1",
        "six": "1.0",
        "tqdm": "1.0",
    }


def test_an_index_without_dates_is_named(project, index):
    index.publish("six", "1.0", "2020-01-01", body=WORK)
    del index.releases["six"][0]["upload-time"]
    project.commit(RUN, date="2023-11-01")
    assert project.build().tasks[0].value == 1
    assert ["no upload dates" in error for error in attempts(project)] == [True]


def test_a_source_package_gets_what_its_build_imports(project, index):
    index.publish("numpy", "1.0", "2020-01-01")
    index.publish("six", "1.0", "2020-01-01", body=WORK, source_needs="numpy")
    assert project.write(RUN).build().tasks[0].value == 1
    assert project.manifest()["environment"]["recipe"]["build_needs"] == {"six": ["numpy"]}


def test_a_missing_system_library_leads_to_the_headless_build(project, index):
    broken = "raise ImportError('libGL.so.1: cannot open shared object file')"
    index.publish("opencv-python", "4.0", "2020-01-01", module="cv2", body=broken)
    index.publish("opencv-python-headless", "4.0", "2020-01-01", module="cv2")
    files = {
        "run.py": "import cv2\nprint('value:', cv2.VERSION)",
        "requirements.txt": "opencv-python==4.0",
    }
    assert project.write({**RUN, **files}).build().tasks[0].value == 4


@pytest.mark.parametrize(
    ("error", "field", "added"),
    [
        (
            "Failed to build `old==1`: ModuleNotFoundError: No module named 'pkg_resources'",
            "build_needs",
            "old",
        ),
        ("ImportError: Missing optional dependency 'xlrd'. Use pip", "requirements", "xlrd"),
        (
            "AttributeError: module 'cv2' has no attribute 'ximgproc'",
            "requirements",
            "opencv-contrib-python",
        ),
        ("No matching distribution found for rdkit", "conda", "rdkit"),
        ("unable to execute 'swig': No such file or directory", "conda", "swig"),
        ("Error in library(x) : there is no package called ‘VGAM’", "conda", "r-vgam"),
    ],
)
def test_fixes(error, field, added):
    date = datetime.date(2020, 1, 1)
    recipe = Recipe(
        rung="r", python="3.8", date=date, requirements=("opencv-python", "rdkit"), imports=()
    )
    assert added in getattr(fixed(recipe, error), field)
    assert fixed(recipe, "ModuleNotFoundError: No module named 'clip'") is None


def test_which_fixes_change_versions_rests_on_their_kind():
    date = datetime.date(2020, 1, 1)
    recipe = Recipe(rung="r", python="3.8", date=date, requirements=("six",), imports=())
    recipe = fixed(recipe, "No module named 'xlrd'")
    for _ in range(2):
        recipe = fixed(recipe, "six has no usable wheels")
    later = "six may be as new as 2020-12-26, to get one that installs"
    assert version_fixes(recipe) == [later]
    assert version_fixes(with_fix(recipe, "agent", "numpy 1 added")) == [later, "numpy 1 added"]

    stored = recipe.model_dump(exclude={"fix_kinds"})  # by the first release
    old = Recipe(**stored)
    assert (version_fixes(old), identity(old)) == ([later], identity(recipe))
    assert old.model_dump() == stored


def test_an_assumed_gpu_is_repaired_and_flagged(project):
    torch = """
        class Tensor:
            def cuda(self, *_): raise AssertionError("Torch not compiled with CUDA enabled")
            def cpu(self): return self
        def load(path, map_location): return map_location
    """
    script = """
        import torch
        device = "cuda:0"
        torch.Tensor().cuda(0)
        print("value:", sum([device == torch.load("w.pt") != "cuda"]))
    """
    results = project.write({**RUN, "torch.py": torch, "run.py": script}).build()
    assert (results.tasks[0].value, codes(results)) == (1, {"may-move-results"})
    assert "**It may move results.**" in (project.artifact / "change_log.md").read_text()


@pytest.mark.parametrize(
    ("error", "tried"),
    [
        ("RuntimeError: Lapack library not found in compile time", ["cpu", "cuda"]),
        ("KeyError", ["cpu", "cpu"]),
    ],
)
def test_the_large_build_is_fetched_only_if_the_lean_one_is_at_fault(error, tried):
    failed = {}
    search = RecipeSearch(
        Survey(
            needed=(Needed("torch", "run.py", 1, True, False),), date=datetime.date(2023, 11, 1)
        ),
        Overrides(),
        Interpreters(),
        lambda recipe: failed.get(identity(recipe)),
        lambda recipe: recipe.model_copy(update={"conda": ("pytorch-cpu",)}),
    )
    seen = []
    for recipe in itertools.islice(search, 2):
        failed[identity(recipe)] = IN_A_RUN + error
        seen.append("cpu" if "pytorch-cpu" in recipe.conda else "cuda")
    assert seen == tried


def test_the_search_stops_with_the_budget_and_goes_on_from_there(project, index):
    index.publish("six", "1.0", "2020-01-01", body=WORK)
    project.write({**RUN, "requirements.txt": "six==9"})
    [task] = project.build(budget="1ms").tasks
    assert (task.status, task.reason_code) == ("resource-limit", "over-budget")
    [log] = (project.out / "record" / "setup").glob("lock-*.log")
    log.unlink()
    assert project.build().tasks[0].value == 1
    assert not log.exists()


@pytest.mark.parametrize(
    ("error", "is_of_python"),
    [
        ("ValueError: badly formed help string", True),
        ("ValueError: mutable default <class 'A'> for field a: use default_factory", True),
        ("AttributeError: 'FileFinder' object has no attribute 'find_module'", True),
        ("ValueError: badly formed hexadecimal UUID string", False),
    ],
)
def test_what_a_later_python_refuses_leads_to_another(error, is_of_python):
    assert blames_python(IN_A_RUN + error) == is_of_python
