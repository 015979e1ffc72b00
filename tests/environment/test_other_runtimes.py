"""Notebooks, Python 2, R and compiled extensions, with real packages."""

import json
import shutil

import pytest

from tests.support.reports import Page
from tests.support.studies import Project, plan_for, shell

pytestmark = pytest.mark.slow

STALE = [{"output_type": "stream", "name": "stdout", "text": "value: 0.99\n"}]
NOTEBOOKS = {
    "plain": (["x = 2", "print('value:', x)"], "", [2]),
    "result": (["'value: %s .' % 3"], "", [3]),
    "seeded": (
        ["seed = 0\nk = [1,\n2]\nv = seed * 10 + k", "print('value:', v)"],
        'runs = 2\nparameters = { seed = "{seed}", k = 5 }',
        [5, 15],
    ),
    "overridden": (
        ["k = 1", "k = 0", "print('value:', k)"],
        "parameters = { k = 2 }",
        "sets the parameter k",
    ),
    "unknown": (["print('value: 1')"], "parameters = { rate = 2 }", "no parameter rate"),
    "order": (["print('value:', k)", "k = 3"], "", "NameError"),
    "magic": (["print('value: 1')", "%nosuchmagic"], "", "UsageError"),
    "shell": (["print('value: 1')", "!false\n!true"], "", "shell command failed"),
    "lost": (["%cd /home/author/final", "print('value: 1')"], "", "change of folder failed"),
    "moved": (["%cd -q ..", "print('value:', open('data.txt').read())"], "", [6]),
    "pasted": (["print('value: 1')", '"""old value: 9 """'], "", [1]),
    "killed": (["print('value: 1')", "import os; os._exit(9)"], "", "killed"),
    "argv": (
        ["import argparse\nargparse.ArgumentParser().parse_args()\nprint('value: 4')"],
        "",
        [4],
    ),
    "drawn": (
        ["from IPython.display import SVG\nprint('value: 3')\nSVG('<svg width=\"9\"/>')"],
        "",
        [3],
    ),
    "flood": (["for i in range(200000): print(i)\nprint('value: 5')"], "", [5]),
    "colab": (
        [
            "from google.colab import drive\ndrive.mount('/x')\n!pip install six",
            "import six\nprint('value:', open('../data.txt').read())",
        ],
        "",
        [6],
    ),
    "slow": (["import time"] + ["time.sleep(2)"] * 100, 'timeout = "15s"', "limit"),
}


def notebook(sources):
    cell = {"cell_type": "code", "metadata": {}, "execution_count": 1, "outputs": STALE}
    cells = [{**cell, "source": source.splitlines(keepends=True)} for source in sources]
    metadata = {"kernelspec": {"name": "my-lab-env", "display_name": "Lab"}}
    return json.dumps(
        {"nbformat": 4, "nbformat_minor": 2, "metadata": metadata, "cells": cells}, indent=1
    )


def test_notebooks(project):
    plan = ""
    for name, (sources, more, _) in NOTEBOOKS.items():
        project.write({f"notebooks/{name}.ipynb": notebook(sources)})
        plan += f'[[experiment]]\nid = "{name}"\nnotebook = "notebooks/{name}.ipynb"\n{more}\n'
        plan += f'[[task]]\nid = "{name}"\nexperiment = "{name}"\n'
        plan += "extract = { pattern = 'value: (\\S+)' }\n"
    results = project.write({"rra.toml": plan, "data.txt": "6"}).build(jobs=2)
    for task in results.tasks:
        expected = NOTEBOOKS[task.id][2]
        if isinstance(expected, str):
            assert task.value is None and expected in task.reason, (task.id, task.reason)
        else:
            assert list(task.values) == expected, (task.id, task.reason)
    assert not {"verify-failed", "machine-path"} & {finding.code for finding in results.findings}
    assert "notebooks/drawn.figures/001.svg drawn" in Page(project.out / "report.html")["figures"]


def test_a_quarto_document_gives_only_what_its_code_computes(project):
    text = "---\ntitle: Ferns\n---\nOnce value: 9\n\n```python\nprint('value: 8')\n```\n"
    text += "```{python}\n#| label: a\nfrom ferns import k\n```\n{{< include _more.qmd >}}\n"
    text += "```{python}\n#| eval: false\nk = 0\n```\n"
    text += "```{python}\nfrom IPython.display import Markdown\nMarkdown(f'value: {k}')\n```\n"
    files = {"book/a.qmd": text, "book/_more.qmd": "```{python}\nk *= 3\n```\n"}
    files |= {"book/ferns.py": "k = 2", "book/words.qmd": "No code.", "book/_quarto.yml": ""}
    files |= {"all.sh": "quarto add lab/style\nquarto render book --to pdf\n"}
    assert project.write(files | {"rra.toml": plan_for("bash all.sh")}).build().tasks[0].value == 6


def verify_elsewhere(project, **variables):
    moved = shutil.copytree(project.artifact, project.root / "moved here")
    done = shell(moved / "verify.sh", cwd="/", XDG_CACHE_HOME=project.root / "xdg", **variables)
    assert done.returncode == 0, done.stderr


def test_python_2_comes_from_conda_forge_with_packages_of_its_time(project):
    script = "import six\nprint 'value:', 7 / 2, six.__version__"
    project.commit({"run.py": script, "rra.toml": plan_for("python run.py")}, date="2016-06-01")
    assert project.build().tasks[0].value == 3
    environment = project.manifest()["environment"]
    assert (environment["python_version"][:3], environment["packages"]) == (
        "2.7",
        {"six": "1.10.0"},
    )
    verify_elsewhere(project)


def test_an_old_python_that_is_not_installed_is_fetched(project, monkeypatch):
    monkeypatch.setenv("RRA_OWN_PYTHONS", "ignore")
    script = "import six, sys\nprint('value:', sys.version_info[1])"
    project.commit({"run.py": script, "rra.toml": plan_for("python run.py")}, date="2020-01-01")
    assert project.build().tasks[0].value == 7
    assert project.manifest()["environment"]["conda"]["python"].startswith("3.7")


def test_r_scripts_and_r_markdown(tmp_path):
    report = "---\nparams:\n  k: 1\n---\n```{r}\ncat('value:', params$k * 2)\n```\n"
    report += "Once value: 1\n```{r, echo=TRUE, eval=FALSE}\n# value: 2\n```\n```\nvalue: 3\n```\n"
    report += "F1 was 0.5, and is `r params$k / 8`.\n"
    more = '[[experiment]]\nid = "report"\nnotebook = "report.Rmd"\nparameters = { k = 4 }\n'
    more += '[[task]]\nid = "report"\nexperiment = "report"\n'
    more += "extract = { pattern = 'value: (\\S+)' }\n"
    more += '[[experiment]]\nid = "knit"\ncommand = """Rscript knit.R"""\n'
    more += '[[task]]\nid = "knit"\nexperiment = "knit"\n'
    more += "extract = { file = 'report.md', pattern = 'F1 was #, and is ([\\d.]*\\d)' }\n"
    more += '[[experiment]]\nid = "quarto"\nnotebook = "paper.qmd"\n'
    more += '[[task]]\nid = "quarto"\nexperiment = "quarto"\n'
    more += "extract = { pattern = 'value: (\\S+)' }\n"
    files = {
        "paper.qmd": "value: 1\n```{r}\n#| label: fit\ncat('value:', 14 / 2)\n```\n"
        "```{r}\n#| eval: false\ncat('value: 2')\n```\n",
        "knit.R": 'params <- list(k = 2)\nknitr::knit("report.Rmd")',
        "run.R": 'setwd("/Users/author/study")\nsource("lib.R")\ncat("value:", f(), "\\n")',
        "lib.R": 'f <- function() jsonlite::fromJSON("[3]")',
        ".Rprofile": 'source("renv/activate.R")\n',
        "report.Rmd": report,
        "rra.toml": plan_for("Rscript run.R", task='experiment = "main"') + more,
    }
    results = Project(tmp_path).write(files).build()
    assert [task.value for task in results.tasks] == [3, 8, 0.25, 7], results.tasks


def test_each_shown_figure_is_kept(project):
    script = "import matplotlib.pyplot as plt\n"
    script += (
        "for k in (1, 2):\n    plt.plot([0, k])\n    lines = len(plt.gca().lines)\n    plt.show()\n"
    )
    script += "plt.savefig('late.png')\nprint('value:', lines)"
    files = {"run.py": script, "rra.toml": plan_for("PYTHONPATH=. python run.py")}
    assert project.write(files).build().tasks[0].value == 1
    [folder, *_] = project.record.rglob("shown.figures")
    first, second = (path.read_bytes() for path in sorted(folder.iterdir()))
    assert first != second == (folder.parent / "late.png").read_bytes()


def test_the_codes_own_extension_is_compiled(project, program):
    program("gcc")
    setup = """
        from setuptools import setup
        from Cython.Build import cythonize
        setup(name="mine", ext_modules=cythonize("fast.pyx"))
    """
    files = {"setup.py": setup, "fast.pyx": "def f(int x): return x * 3"}
    files |= {
        "run.py": "import fast\nprint('value:', fast.f(2))",
        "rra.toml": plan_for("python run.py"),
    }
    assert project.write(files).build().tasks[0].value == 6


def test_python_3_4_gets_a_pip_that_runs_on_it(project):
    script = "import six, sys\nprint('value:', sys.version_info[1])"
    project.commit({"run.py": script, "rra.toml": plan_for("python run.py")}, date="2015-06-01")
    assert project.build().tasks[0].value == 4
