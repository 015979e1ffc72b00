"""The commands that a draft chooses where no README gives a plain call of a script."""

import subprocess
from types import SimpleNamespace

import pytest

from rra.base.errors import RraError
from rra.base.tree import walk
from rra.codebase.commands import find_commands
from rra.codebase.python.imports import ImportGraph
from rra.codebase.revision import Revision
from rra.drafting.drafter import Drafter
from rra.drafting.routes import Routes
from rra.drafting.selection import Choice
from rra.extract.quarto import documents_of
from rra.records.plan import Experiment
from tests.support.checks import notebook
from tests.support.studies import write

BOOKS = {f"books/{name}.ipynb": notebook("print(1)") for name in "abcdefg"}
MAKEFILE = "sim:\n\t@printf '#!/bin/sh\\necho made $$1' >sim; chmod +x sim\n"


def code_of(folder, files):
    write(folder, files)
    return Revision(folder, dict.fromkeys(walk(folder), ""))


def chosen(folder, files, command=None):
    source = SimpleNamespace(name="study", files={})
    drafter = Drafter(code_of(folder, files), source, None, command, Choice())
    return [trial.route.experiment for trial in drafter.trials]


@pytest.mark.slow
@pytest.mark.parametrize(
    "readme",
    [
        "```\ngit clone x\ncd x/core\nmake\nsudo make install\n./sim 3\n```",
        "In the folder core:\n\n    make\n    ./sim 3\n\nUsage:\n\n    ./sim [-v] <size>\n",
        "```\ncd core && make\n```\nThen:\n```\n./sim 3\n```",
        "```\ncd core && make\n```\nThen:\n```\n./core/sim 3\n```",
        "Run `make -C core`, and then `core/sim 3`.",
    ],
)
def test_a_program_is_built_and_then_started(tmp_path, program, readme):
    program("make")
    [experiment] = chosen(tmp_path, {"core/Makefile": MAKEFILE, "README.md": readme})
    argv = ["bash", "-ec", experiment.command]
    said = subprocess.check_output(argv, cwd=tmp_path / experiment.workdir, text=True)
    assert said.splitlines()[-1] == "made 3"


def test_a_program_that_nothing_builds_is_no_command(tmp_path):
    files = {"Makefile": MAKEFILE, "README.md": "```\nmake\n./other\n```"}
    assert [each.command for each in chosen(tmp_path, files)] == ["make"]


@pytest.mark.parametrize(
    ("page", "command"), [("notes/my steps.md", "python b.py"), ("CONTRIBUTING.md", "python a.py")]
)
def test_a_linked_page_gives_commands(tmp_path, page, command):
    files = {"a.py": "if __name__ == '__main__': pass", "b.py": "", page: "`python b.py`"}
    files["README.md"] = f"See [this](./{page.replace(' ', '%20')}#top)."
    assert [each.command for each in chosen(tmp_path, files)] == [command]


def test_scripts_that_work_at_their_top_level_are_the_last_resort(tmp_path):
    files = dict.fromkeys(("wet.R", "dry.R"), "source('common.R')\nprint(f())")
    files |= {"common.R": "set.seed(1)", "unused.R": "library(x)\nf <- function() 1"}
    assert [e.command for e in chosen(tmp_path, files)] == ["Rscript dry.R", "Rscript wet.R"]
    assert [e.command for e in chosen(tmp_path, {"main.R": ""})] == ["Rscript main.R"]


def test_the_notebooks_that_the_readme_points_to_are_all_planned(tmp_path):
    with pytest.raises(RraError, match="which of these"):
        chosen(tmp_path, BOOKS | {"README.md": "We like books."})
    assert [e.notebook for e in chosen(tmp_path, {"README.md": "Run `books`."})] == list(BOOKS)
    named = chosen(tmp_path, {"README.md": "Open [it](books/c.ipynb)."})
    assert [each.notebook for each in named] == ["books/c.ipynb"]


def test_a_notebook_can_be_given_as_the_command(tmp_path):
    assert chosen(tmp_path, BOOKS, "./books/b.ipynb")[0].notebook == "books/b.ipynb"
    with pytest.raises(RraError, match="has no notebook"):
        chosen(tmp_path, BOOKS, "b.ipynb")


def test_a_quarto_document_with_code_is_a_notebook(tmp_path):
    files = {"a.qmd": "```{r}\n1\n```", "b.qmd": "```{python}\n1\n```", "c.qmd": "Only words."}
    assert [each.notebook for each in chosen(tmp_path, files)] == ["a.qmd", "b.qmd"]
    [told] = chosen(tmp_path, {"README.md": "`quarto render b.qmd --to pdf`"})
    assert told.notebook == "b.qmd"


def test_imports_are_followed_through_a_justfile(tmp_path):
    code = code_of(tmp_path, {"justfile": "fit:\n  python -m fit\n", "fit.py": "import six"})
    reach = ImportGraph(code).reach(Experiment(id="main", command="just fit"))
    assert [each.module for each in reach.outside] == ["six"]


@pytest.mark.parametrize(
    ("settings", "names"),
    [
        ("project:\n  type: website", "a.qmd b.Rmd old/c.qmd"),
        ("project:\n  render:\n    - b.Rmd # first\n\n    - ./a.qmd\nx: old/", "b.Rmd a.qmd"),
        ("project:\r\n  render:\r\n  - '*.qmd'\r\n  - '!old/'\r\n", "README.qmd a.qmd"),
        ("project:\n  render: [old/c.qmd]\n  title: a.qmd", "old/c.qmd"),
        ("book:\n  chapters:\n    - old/c.qmd\n  appendices: [a.qmd]", "old/c.qmd a.qmd"),
    ],
)
def test_a_quarto_project_selects_its_documents(settings, names):
    paths = ["b.Rmd", "a.qmd", "old/c.qmd", "_part.qmd", "_site/d.qmd", "README.qmd", "e.ipynb"]
    assert documents_of(settings, paths) == names.split()


def test_imports_are_followed_into_a_quarto_project(tmp_path):
    files = {f"p/{name}.qmd": f"```{{python}}\nimport {name}\n```" for name in ("six", "toml")}
    graph = ImportGraph(code_of(tmp_path, files | {"p/_quarto.yml": "render: [six.qmd]"}))
    for command in ("quarto render p --to pdf", "cd p && quarto render"):
        reach = graph.reach(Experiment(id="main", command=command))
        assert [each.module for each in reach.outside] == ["six"]


def planned(folder, files):
    """Each command or notebook, with those that it needs."""
    source = SimpleNamespace(name="study", files={})
    trials = Drafter(code_of(folder, files), source, None, None, Choice()).trials
    return {t.route.command.line: [need.command.line for need in t.route.needs] for t in trials}


@pytest.mark.parametrize(
    ("line", "is_command"),
    [
        ("python go.py all", True),
        ("python go.py f1 data/x.csv k=2 --fast", True),
        ("python go.py draws every figure", False),
        ("python go.py works.", False),
        ("python go.py " + "1000 " * 40 + "and so on", False),
    ],
)
def test_a_line_of_prose_that_is_a_whole_command(tmp_path, line, is_command):
    found = planned(tmp_path, {"go.py": "", "README.md": f"To draw it\n{line}\n"})
    assert list(found) == [line if is_command else "python go.py"]


@pytest.mark.parametrize(
    ("readme", "endings"),
    [
        (
            "`python go.py {m}`, where `{m}` is `ols` for `plain` fits,\nor `gam`. Or `x`.",
            "ols gam",
        ),
        ("```\npython go.py <m>\n```\nHere `<m>` can be one of `ols`/`gam`.", "ols gam"),
        ("`python go.py {m}`, where `{m}` is a folder that has `ols` and `gam`.", ""),
        ("`python go.py {m}`, where `{m}` is `ols` or a name of your own.", ""),
        ("`python go.py {m}`, where `{k}` is `ols` or `gam`.", ""),
    ],
)
def test_a_blank_takes_the_values_that_the_readme_lists(tmp_path, readme, endings):
    found = find_commands(code_of(tmp_path, {"go.py": "", "README.md": readme}))
    filled = [each.line for each in found if not each.has_blanks]
    assert filled == [f"python go.py {ending}" for ending in endings.split()]


JUST = {
    "justfile": """\
fetch:
  curl -O example.org/wind.csv
wind-run method:
  python wind.py --method {{method}}
wind-analyze method digits="2":
  python wind_analyze.py --method {{method}}
""",
    **dict.fromkeys(
        ("wind.py", "wind_analyze.py"),
        "import argparse\np = argparse.ArgumentParser()\n"
        "p.add_argument('--method', required=True)\nprint(p.parse_args().method)",
    ),
}


def test_each_run_of_a_recipe_is_followed_by_its_own_summary(tmp_path):
    readme = """1. Run `just fetch`.
2. Run `just wind-run {m}`, where `{m}` is `ols`, `gam` or `knn`.
3. Run `just wind-analyze {m}`."""
    methods = ("ols", "gam", "knn")
    assert planned(tmp_path, JUST | {"README.md": readme}) == {
        **{f"just wind-run {each}": [] for each in methods},
        **{f"just wind-analyze {each}": [f"just wind-run {each}"] for each in methods},
    }


def test_a_recipe_is_not_called_without_its_arguments(tmp_path):
    with pytest.raises(RraError, match="no command"):
        planned(tmp_path, JUST)
    with_default = 'fit k="a b":\n  python wind.py --method ols'
    assert list(planned(tmp_path, {"justfile": with_default})) == ["just fit"]


@pytest.mark.parametrize(
    ("between", "script", "needs"),
    [
        ("", "wind_summary.py", True),
        ("", "analyze_text.py", False),
        ("# B", "wind_summary.py", False),
    ],
)
def test_a_summary_needs_only_the_runs_that_it_is_of(tmp_path, between, script, needs):
    readme = f"`python wind.py 1`\n\n`python wind.py 2`\n\n{between}\n\n`python {script}`"
    code = code_of(tmp_path, {"wind.py": "", script: "", "README.md": readme})
    *runs, summary = Routes(code, find_commands(code)).written
    assert summary.needs == (runs if needs else [])


@pytest.mark.parametrize(
    ("listed", "needs"),
    [
        ("a _ gone b c", {"a": "", "b": "a", "c": "ab"}),
        ("a c _ b c _ gone c _ c a", {"a": "", "b": "", "c": "ab"}),
    ],
)
def test_a_list_of_notebooks_is_no_shell(tmp_path, listed, needs):
    lines = "\n".join("" if name == "_" else f"books/{name}.ipynb" for name in listed.split())
    assert planned(tmp_path, BOOKS | {"README.md": f"```bash\n{lines}\n```"}) == {
        f"books/{name}.ipynb": [f"books/{each}.ipynb" for each in before]
        for name, before in needs.items()
    }


@pytest.mark.parametrize(
    ("before", "line"),
    [
        ("Make it by `mkdir out`.", "mkdir -p out && python go.py"),
        ("`mkdir -p out/a out/b`", "mkdir -p out/a out/b && python go.py"),
        ("`mkdir out`\n# Other", "python go.py"),
        ("`mkdir ../out`, `mkdir /data` or `mkdir ~/out`", "python go.py"),
        ("`mkdir work && cd work`", "python go.py"),
    ],
)
def test_a_folder_that_the_section_asks_for_is_made(tmp_path, before, line):
    assert list(planned(tmp_path, {"go.py": "", "README.md": f"{before}\n`python go.py`"})) == [
        line
    ]


def test_a_citation_sets_no_variables(tmp_path):
    readme = "```\n@misc{x,\nyear={2020}\n}\n```\n```\nK=2\n```\n```\ncp a b\npython go.py\n```"
    found = planned(tmp_path, {"go.py": "", "README.md": readme})
    assert list(found) == ["K=2\ncp a b\npython go.py"]
