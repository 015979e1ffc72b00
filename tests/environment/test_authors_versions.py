"""Which of the authors' files, versions and runtimes a build starts from. Nothing is installed."""

import datetime
import itertools

import pytest
from packaging.requirements import Requirement

from rra.base.tree import Hasher
from rra.codebase.dependencies.precedence import in_precedence
from rra.codebase.languages import LANGUAGES
from rra.codebase.revision import Revision
from rra.environment.errors import AFTER_THE_DATE, CONDA_CONFLICT, IN_A_RUN
from rra.environment.findings import dependency_findings, other_runtimes
from rra.environment.interpreters import suited_versions
from rra.environment.recipe_fixes import fixed
from rra.environment.search import RecipeSearch, identity
from rra.records.manifest import Environment, Recipe
from rra.records.plan import Overrides
from rra.records.survey import Needed, Survey
from tests.support.studies import write

DATE = datetime.date(2026, 6, 1)
EXTRAS = "[project]\nname = 'study'\n[project.optional-dependencies]\n"
DUMP = "".join(f"tool{number}==1.0\n" for number in range(30)) + "kelp==1.0\n"


class EveryPython:
    def find(self, version, download):
        return version


def survey_of(folder, files, modules=("kelp",), script="run.py", date=DATE):
    write(folder, files)
    code = Revision(folder, Hasher().tree(folder))
    needed = tuple(Needed(name, script, 1, True, False) for name in modules)
    survey = Survey(tuple(in_precedence(code, ["."], [script])), needed, date=date)
    for language in LANGUAGES:
        survey = language.with_needs(survey, code, [script], "")
    return survey


def tried(survey, error="It failed.", pages=None, most=100):
    errors, found = {}, []
    search = RecipeSearch(
        survey,
        Overrides(),
        EveryPython(),
        lambda recipe: errors.get(identity(recipe)),
        lambda recipe: None,
        lambda name: (pages or {}).get(name, []),
    )
    for recipe in itertools.islice(search, most):
        errors[identity(recipe)] = error
        found.append(recipe)
    return found


def asked(recipe):
    """Each package of the recipe, with its versions on that Python."""
    here = {"python_version": recipe.python, "python_full_version": f"{recipe.python}.0"}
    found = {Requirement(line).name: "" for line in recipe.requirements}
    for each in map(Requirement, (*recipe.requirements, *recipe.constraints)):
        if each.name in found and (not each.marker or each.marker.evaluate(here)):
            found[each.name] = str(each.specifier) or found[each.name]
    return {name + version for name, version in found.items()}


def locked(*packages, table="package"):
    return "".join(f"[[{table}]]\nname = 'kelp'\nversion = '{v}'\n{more}\n" for v, more in packages)


def fenced(*lines):
    return "\n".join(["```sh", *lines, "```", ""])


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {"poetry.lock": locked(("1", "source = {type = 'legacy', url = 'https://m'}"))},
            "kelp==1",
        ),
        ({"poetry.lock": locked(("1", "source = {type = 'directory', url = '../k'}"))}, ""),
        (
            {
                "uv.lock": locked(
                    ("1", "resolution-markers = ['python_full_version >= \"3.10\"']"),
                    ("2", "resolution-markers = ['python_full_version < \"3.10\"']"),
                )
            },
            "kelp==1",
        ),
        (
            {
                "pdm.lock": locked(
                    ("1", "requires_python = '>=3.8'"), ("2", "requires_python = '>=3.30'")
                )
            },
            "kelp==1",
        ),
        ({"pylock.lab.toml": locked(("1", ""), table="packages")}, "kelp==1"),
        (
            {"uv.lock": locked(("1", "")), "pyproject.toml": "[project]\ndependencies = ['x']"},
            "kelp==1 x",
        ),
        ({"pyproject.toml": "[tool.pixi.pypi-dependencies]\nkelp = {version = '==1'}"}, "kelp==1"),
        (
            {
                "run.py": "# /// script\n# dependencies = ['kelp==1']\n# ///\n",
                "requirements.txt": "kelp==2",
            },
            "kelp==1",
        ),
        ({"pyproject.toml": EXTRAS + "a = ['kelp==1', 'x']\ndev = ['y']"}, "kelp==1"),
        (
            {
                "pyproject.toml": EXTRAS + "a = ['kelp==1', 'x']\nb = ['kelp==2']",
                "README.md": "`pip install -e '.[a]'`",
            },
            "kelp==1 x",
        ),
        ({"setup.py": "setup(extras_require={'a': ['weed'], 'dev': ['y']})"}, "weed"),
        (
            {"README.md": fenced("$ pip install -U pip kelp-py==1 -i https://m", "pip install x")},
            "kelp-py==1",
        ),
        ({"README.md": fenced("python -m pip install \\", "  seaweed tqdm")}, "seaweed"),
        ({"README.md": "First pip install seaweed and then relax."}, ""),
        (
            {
                "README.md": fenced("pip install kelp==1", "pip install kelp==2"),
                "requirements.txt": "kelp\nx",
            },
            "kelp==1 x",
        ),
        ({"README.md": fenced("pip install kelp==1"), "requirements.txt": "kelp==2"}, "kelp==2"),
        (
            {
                "docker/Dockerfile": "ARG V=1\nRUN apt-get install -y git && \\\n"
                "# why\n  pip3 install kelp==$V"
            },
            "kelp==1",
        ),
        (
            {"Dockerfile": 'RUN ["pip", "install", "kelp==1"]', "requirements.txt": "x==1"},
            "kelp==1 x==1",
        ),
        (
            {
                "lab.def": "From: debian\n%help\n it's pip install y\n%post\n"
                " pip install kelp==1\n%test\n"
            },
            "kelp==1",
        ),
        ({"setup.sh": "pip install kelp==1 -r /app/pins", "pins": "x==1"}, "kelp==1 x==1"),
        ({"requirements.txt": "kelp>=1\nx", "requirements-lock.txt": "kelp==2"}, "kelp==2 x"),
        ({"requirements.txt": "kelp>=1", "requirements-dev.txt": "kelp==2"}, "kelp>=1"),
        (
            {
                "requirements.txt": "kelp==1",
                "paper/pins.txt": "kelp==2",
                "README.md": "`pip install -r paper/pins.txt`",
            },
            "kelp==2",
        ),
        (
            {
                "requirements.txt": "kelp==1",
                "docs/requirements.txt": "x==2",
                "README.md": "`pip install -r docs/requirements.txt`",
            },
            "kelp==1",
        ),
        ({"requirements.txt": DUMP + "python-apt==2"}, "kelp==1.0"),
        ({"requirements.txt": DUMP}, DUMP),
    ],
)
def test_the_first_recipe(tmp_path, files, expected):
    assert asked(tried(survey_of(tmp_path, files), most=1)[0]) == set(expected.split())


@pytest.mark.parametrize(
    "files",
    [
        {"uv.lock": locked(("1", "source = {git = 'https://h/k?branch=b&subdirectory=s#abc'}"))},
        {
            "poetry.lock": locked(
                (
                    "1",
                    "source = {type = 'git', url = 'https://h/k', "
                    "resolved_reference = 'abc', subdirectory = 's'}",
                )
            )
        },
        {"pdm.lock": locked(("1", "git = 'https://h/k'\nrevision = 'abc'\nsubdirectory = 's'"))},
        {
            "pylock.toml": locked(
                (
                    "1",
                    "vcs = {type = 'git', url = 'https://h/k', "
                    "commit-id = 'abc', subdirectory = 's'}",
                ),
                table="packages",
            )
        },
        {
            "pyproject.toml": "[project]\ndependencies = ['kelp>=1']\n[tool.uv.sources]\n"
            "kelp = {git = 'https://h/k', rev = 'abc', subdirectory = 's'}"
        },
    ],
)
def test_a_source_in_git_keeps_its_commit(tmp_path, files):
    [found] = survey_of(tmp_path, files).declared
    lines = (*found.requirements, *found.constraints, *found.unusable)
    assert [x.replace(" ", "") for x in lines] == ["kelp@git+https://h/k@abc#subdirectory=s"]


def test_a_fork_that_only_the_readme_names_is_in_every_recipe(tmp_path):
    readme = fenced("pip install git+https://h/kelp@abcdef1")
    found = tried(survey_of(tmp_path, {"requirements.txt": "kelp==1", "README.md": readme}))
    assert {each.forks for each in found} == {("kelp @ git+https://h/kelp@abcdef1",)}


def test_a_long_list_is_cut_to_the_imports_before_a_pin_is_given_up(tmp_path):
    found = tried(survey_of(tmp_path, {"requirements.txt": DUMP}), most=4)
    assert (asked(found[-1]), found[-1].mends) == ({"kelp==1.0"}, ())
    assert "tool3" in fixed(found[-1], "bash: tool3: command not found").requirements


@pytest.mark.parametrize(
    ("ends", "first"),
    [
        (["-cp38-cp38-any.whl", "-cp39-cp39-any.whl"], ["3.9", "3.8"]),
        (["-cp39-abi3-any.whl"], ["3.13", "3.12"]),
        (["-cp39-cp39-any.whl", ".tar.gz"], ["3.13", "3.9"]),
    ],
)
def test_the_python_is_one_that_the_pins_install_on(tmp_path, ends, first):
    names = ["kelp-2-py3-none-any.whl", *(f"kelp-1{end}" for end in ends)]
    pages = {"kelp": [{"filename": name} for name in names]}
    found = tried(survey_of(tmp_path, {"requirements.txt": "kelp==1"}), pages=pages, most=2)
    assert [each.python for each in found] == first


@pytest.mark.parametrize(
    ("files", "year", "first"),
    [
        ({}, 2013, "2.7"),
        ({}, 2015, "3.4"),
        ({}, 2016, "3.5"),
        ({}, 2017, "3.6"),
        ({"Dockerfile": "ARG V=3.9\nFROM python:${V}-slim"}, 2026, "3.9"),
        ({"pixi.toml": "[dependencies]\npython = '3.10.*'"}, 2026, "3.10"),
        ({"run.py": "# /// script\n# requires-python = '==3.11.4'\n# ///\n"}, 2026, "3.11"),
        ({"pyproject.toml": "[project]\nrequires-python = '>=3.16'"}, 2026, "3.16"),
    ],
)
def test_the_first_python(tmp_path, files, year, first):
    survey = survey_of(tmp_path, files)
    assert suited_versions(survey, datetime.date(year, 6, 1))[0] == first


@pytest.mark.parametrize(
    ("files", "version"),
    [
        ({"README.md": "Made with **R** version 4.1.2."}, "4.1.2"),
        ({"README.md": "Needs R 4.1 or later, or R (>= 4.0). FDR 3.5."}, None),
        ({"README.md": "R 4.0", "Dockerfile": "FROM rocker/r-ver:4.2.1"}, "4.2.1"),
        ({"environment.yml": "dependencies:\n- r-base=4.3"}, "4.3"),
    ],
)
def test_the_r_that_is_stated(tmp_path, files, version):
    assert survey_of(tmp_path, files, (), "run.R").r_packages == (("base", version),)


@pytest.mark.parametrize(
    ("survey", "said"),
    [
        (Survey(python="3.11", date=DATE), ""),
        (Survey(python="3.4"), "Python 3.4"),
        (Survey(python_bounds=">=3.15"), "3.15"),
        (Survey(r_packages=(("base", "3.6"),)), ""),
        (Survey(r_packages=(("base", "3.4.4"),)), "R 3.4.4"),
        (Survey(date=datetime.date(2018, 1, 1)), "sample()"),
    ],
)
def test_another_runtime_is_said(survey, said):
    recipe = Recipe(rung="r", python="3.11", date=None, requirements=(), imports=())
    environment = Environment.model_construct(recipe=recipe, conda={"r-base": "3.6.3"})
    found = other_runtimes(survey, Overrides(), environment)
    assert [said in each for each in found] == ([True] if said else [])


@pytest.mark.parametrize(
    ("error", "count"),
    [
        (f"{CONDA_CONFLICT} r-base, r-kelp: No candidates were found for r-kelp *.", 1),
        (f"{CONDA_CONFLICT} r-base, r-kelp: they need different versions of icu", 1),
        (IN_A_RUN + 'Error in f() : could not find function "f"', 2),
        ("It failed.", 6),
    ],
)
def test_an_error_of_r_is_not_met_on_every_python(tmp_path, error, count):
    survey = survey_of(tmp_path, {"run.R": "library(kelp)"}, (), "run.R")
    assert len([each for each in tried(survey, error) if not each.mends]) == count


@pytest.mark.parametrize(
    ("listed", "said", "wanted"),
    [
        ("torch", "Tested with PyTorch 2.1.", "torch==2.1.*"),
        ("torch", "It needs PyTorch 2.1 or later.", "torch"),
        ("torch==2.3", "Tested with PyTorch 2.1.", "torch==2.3"),
    ],
)
def test_a_version_in_the_readme_completes_a_bare_name(tmp_path, listed, said, wanted):
    survey = survey_of(tmp_path, {"requirements.txt": listed, "README.md": said}, ["torch"])
    assert asked(tried(survey, most=1)[0]) == {wanted}


def test_a_release_that_is_gone_is_asked_for_once_and_costs_a_dump_only_that_pin(tmp_path):
    dump = f"{DUMP}conda==1.0\nsix==1.0\n"
    survey = survey_of(tmp_path, {"requirements.txt": dump}, ["kelp", "six"])
    gone = "Because there is no version of kelp==1.0 and you require kelp==1.0, it fails."
    assert [asked(each) for each in tried(survey, gone, most=2)] == [
        {"kelp==1.0", "six==1.0"},
        {"kelp", "six==1.0"},
    ]
    assert "kelp==1.0" in asked(tried(survey, f"{gone} {AFTER_THE_DATE}", most=2)[1])


@pytest.mark.parametrize(
    "why", ["only kelp[all]<=1.0 is available", "there is no version of kelp[all]==2"]
)
def test_a_later_release_goes_before_giving_up_what_the_authors_ask_for(tmp_path, why):
    (recipe,) = tried(survey_of(tmp_path, {"requirements.txt": "kelp[all]==2"}), most=1)
    error = f"Because {why} and you require kelp[all]==2, it fails."
    assert asked(fixed(recipe, error, relax=True)) == {"kelp"}
    error += f" {AFTER_THE_DATE}"
    assert not fixed(recipe, error)  # the file's own date is tried first
    better = fixed(recipe, error, relax=True)
    assert asked(better) == {"kelp==2"} and better.later["kelp"] > DATE


def test_a_build_is_given_the_packaging_tool_that_it_imports(tmp_path):
    (recipe,) = tried(survey_of(tmp_path, {"requirements.txt": "kelp==2"}), most=1)
    error = "Failed to build `kelp==2`: ModuleNotFoundError: No module named '{}'"
    assert fixed(recipe, error.format("wheel")).build_needs == {"kelp": ("wheel",)}
    assert not fixed(recipe, error.format("unheard_of"))


def test_a_very_large_lock_is_read(tmp_path):
    files = {"uv.lock": locked(("1", "")) + f"# {'x' * 5 * 2**20}\n"}
    assert asked(tried(survey_of(tmp_path, files), most=1)[0]) == {"kelp==1"}


@pytest.mark.parametrize(("end", "is_named"), [("}", False), (",}", True)])
def test_an_renv_lock_that_cannot_be_read_is_named(tmp_path, end, is_named):
    lock = '{"R": {"Version": "4.1.2"}, "Packages": {}' + end
    survey = survey_of(tmp_path, {"renv.lock": lock, "run.R": "1"}, (), "run.R")
    found = dependency_findings(survey, Overrides(), "3.12", "")
    assert [each.path for each in found] == (["renv.lock"] if is_named else [])
