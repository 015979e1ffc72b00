"""`check` as a whole: what it reads, where it points, and how it is silenced."""

import ast
import shutil

import pytest

from rra.api.check import check
from rra.base.errors import RraError
from rra.codebase.python.python2 import as_python_3
from tests.support.checks import checked, found, notebook
from tests.support.studies import write

BAD = "open('/home/ann/x.csv')"
TRAIN = """
    import argparse, torch
    p = argparse.ArgumentParser()
    p.add_argument("--lr", type=float, default=0.1)
    torch.optim.SGD([], lr=p.parse_args().lr)
"""
STUDY = {"train.py": TRAIN, "requirements.txt": "torch", "README.md": "    python train.py\n"}
PAPER = "# Study\n\n## Experiments\n\nWe train by SGD with a learning rate of 0.01.\n"


def test_only_the_authors_own_live_code_raises_an_alarm(tmp_path):
    quiet = {
        "run.py": f'"""Like {BAD}."""\n# {BAD}\nprint("input()", "/home/ann" in "x")\n',
        "tests/pipeline/test_run.py": BAD,
        "test_run.py": f"import pytest\n{BAD}",
        "docs/conf.py": "import sphinx_rtd_theme",
        "third_party/lib/x.py": BAD,
        "myenv/pyvenv.cfg": "home = /usr/bin",
        "myenv/lib/old.py": "print 'é'".encode("latin-1"),
        "data/frequencies.txt": "the 12\nof 7",
    }
    assert found(tmp_path, quiet) == []
    assert found(tmp_path, {"test_model.py": BAD}) == ["error absolute-path test_model.py:1"]


def test_what_no_documented_command_loads_is_no_error(tmp_path):
    files = {
        "README.md": "    python run.py",
        "run.py": "import steps",
        "steps.py": "breakpoint()\nif __name__ == '__main__':\n    breakpoint()",
        "scratch.py": "breakpoint()",
    }
    assert found(tmp_path, files) == [
        "error interactive-prompt steps.py:1",
        "warning interactive-prompt scratch.py:1",
        "warning interactive-prompt steps.py:3",
    ]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"requirements.txt": "pandas"}, ["note undeclared-dependency run.py:1"]),
        ({"README.md": "## Requirements\n- NumPy"}, ["note undeclared-dependency run.py:1"]),
        ({"requirements.txt": "rare"}, ["warning undeclared-dependency run.py:1"]),
        ({"requirements.txt": "tqdm"}, ["error undeclared-dependency run.py:1"]),
        ({"pyproject.toml": '[project.optional-dependencies]\nall = ["numpy>1"]'}, []),
        ({"setup.py": "REQUIRED = ['numpy'] + ['six']"}, []),
        ({"Dockerfile": "FROM x\nRUN pip install six \\\n numpy"}, []),
        ({"requirements/base.txt": "numpy"}, []),
        ({"run.py": "try:\n    import numpy\nexcept ImportError:\n    pass"}, []),
    ],
)
def test_how_surely_an_import_is_undeclared(tmp_path, files, expected):
    assert found(tmp_path, {"run.py": "import numpy"} | files) == expected


@pytest.mark.parametrize("indent", [1, 4, None])
def test_a_notebooks_finding_has_its_cell_and_its_line_in_the_file(tmp_path, indent):
    text = ("# Title\nx", {"cell_type": "markdown"})
    shown = {"outputs": [{"output_type": "display_data", "data": {"source": ["x\n", "y"]}}]}
    content = notebook(text, ("x = 1\n", shown), "def broken(:", f"x\n\n{BAD}\nx", indent=indent)
    broken, path = sorted(checked(tmp_path, {"a.ipynb": content}).findings, key=lambda f: f.message)
    lines = content.decode().split("\n")
    assert (broken.code, broken.message[:7]) == ("syntax-error", "Cell 3:")
    assert path.message.startswith("Cell 4: /home/ann/x.csv")
    assert BAD in lines[path.line - 1] and "broken" in lines[broken.line - 1]


def test_links_are_judged_and_not_followed(tmp_path):
    write(tmp_path, {"code/run.py": "", "store/x.py": BAD})
    for name, target in {"data": "../store", "gone": "x", "loop": "loop", "ok": "run.py"}.items():
        (tmp_path / "code" / name).symlink_to(target)
    assert found(tmp_path / "code", {}) == [
        "warning outer-link data",
        "warning broken-link gone",
        "warning broken-link loop",
    ]


def test_python_2_keeps_its_lines():
    old = (
        'print >>f, "a;#" % \\\n  (1,\n  2),\nif x <> 0777L: print\ntry:\n\texec "x" in g\n'
        'except (A, B), e:\n        raise E, `x`  # why\nf = lambda (a, b): ur"C:\\Users"\nend = 1'
    )
    assert ast.parse(as_python_3(old)).body[-1].lineno == 10


def test_git_shows_what_a_reader_gets_and_an_archive_is_read_alike(project, tmp_path):
    first = project.commit({"run.py": "import extras", ".gitignore": "extras.py"})
    project.write({"extras.py": "", "out/.keep": "", "more.py": "open('out/x', 'w')"})
    (project.code / "out/.keep").unlink()
    before = sorted((p, p.stat().st_mtime_ns) for p in project.code.rglob("*"))
    folder, ignored = check(project.code).findings
    assert (folder.code, ignored.message) == (
        "output-folder",
        "extras.py is imported, but git ignores it.",
    )
    assert sorted((p, p.stat().st_mtime_ns) for p in project.code.rglob("*")) == before
    assert [f.place for f in check(f"file://{project.code}", ref=first).findings] == ["run.py:1"]
    write(tmp_path / "plain", {"study/run.py": BAD})
    archive = shutil.make_archive(tmp_path / "study", "zip", tmp_path / "plain")
    assert [f.place for f in check(archive).findings] == ["run.py:1"]


def test_bad_input(tmp_path):
    write(tmp_path, {"code/run.py": ""})
    (tmp_path / "empty").mkdir()
    for words, code, options in [
        ("There is no", "absent", {}),
        ("holds no files", "empty", {}),
        ("not a zip or tar", "code/run.py", {}),
        ("not a git repository", "code", {"ref": "v1"}),
        ("no paper at", "code", {"paper": tmp_path / "absent.pdf"}),
    ]:
        with pytest.raises(RraError, match=words):
            check(tmp_path / code, **options)


def test_the_paper_is_found_given_or_left_out(project, tmp_path):
    project.commit(STUDY | {"paper.md": PAPER})
    project.commit({"train.py": TRAIN + "\n"})
    result = check(project.code)
    contradiction, later = result.findings
    assert (result.paper, result.paper_found) == ("paper.md", True)
    assert (contradiction.code, contradiction.place) == ("contradiction", "train.py:4")
    assert "learning rate of 0.01" in contradiction.quote
    assert (later.code, "in 1 commit" in later.message) == ("code-after-paper", True)
    write(tmp_path, {"other.md": PAPER.replace("0.01", "0.1")})
    given = check(project.code, paper=tmp_path / "other.md")
    assert (given.paper, given.paper_found, given.findings) == ("other.md", False, ())
    assert check(project.code, find_paper=False).findings == ()


def test_a_plans_commands_are_the_ones_held_against_the_paper(tmp_path):
    plan = '[[experiment]]\nid = "a"\ncommand = "python train.py --lr 0.01"'
    assert found(tmp_path, STUDY | {"paper.md": PAPER, "rra.toml": plan}, find_paper=True) == []


def test_a_plan_that_has_no_command_yet_hides_no_contradiction(tmp_path):
    plan = '[[experiment]]\nid = "unplanned"\ncommand = "false"'
    write(tmp_path, STUDY | {"paper.md": PAPER, "rra.toml": plan})
    assert "contradiction" in {finding.code for finding in check(tmp_path).findings}


def test_a_found_paper_that_cannot_be_read_is_a_note(tmp_path):
    files = {"run.py": "", "paper.pdf": "Not a PDF."}
    assert found(tmp_path, files, find_paper=True) == ["note paper-unread paper.pdf"]


@pytest.mark.parametrize(
    "files",
    [
        {"a.py": f"{BAD}  # rra: ignore[absolute-path] our cluster"},
        {"a.py": "# rra: ignore[set-order, absolute-path]: our cluster\nopen(\n  '/home/a/x')"},
        {"a.py": f"{BAD}\n# rra: ignore-file[absolute-path] our cluster"},
        {"a.ipynb": notebook("1", f"# rra: ignore[absolute-path] our cluster\n{BAD}")},
        {"a.yaml": "data: /home/ann/x  # rra: ignore[absolute-path] our cluster"},
        {"requirements.txt": "# rra: ignore[requirement-invalid] our cluster\nsklearn"},
        {"README.md": "<!-- rra: ignore[stale-command] our cluster -->\n```\nls\npython a.py\n```"},
        {"old runs/a.py": BAD, ".rra-ignore": "# why\nold runs/ ignore[absolute-path] our cluster"},
        {
            "x/a.ipynb": notebook("1", kernel="lab"),
            ".rra-ignore": "*.ipynb  ignore[notebook-kernel] our cluster\r\n".encode("utf-16"),
        },
    ],
)
def test_a_silence_with_a_reason(tmp_path, files):
    result = checked(tmp_path, files)
    assert (result.findings, [each.reason for each in result.silenced]) == ((), ["our cluster"])


@pytest.mark.parametrize(
    ("above", "complaint"),
    [
        ("# rra: ignore[absolute-path]", "gives no reason"),
        ("# rra: ignore because", "names no code"),
        ("# rra: ignore[absolute-paths] because", "absolute-paths is not a code"),
        ("# rra: ignore[set-order] because", None),
        ("x = 1  # rra: ignore[absolute-path] because", None),
        ("'''\n# rra: ignore[absolute-path] because'''", None),
    ],
)
def test_a_silence_that_does_not_count(tmp_path, above, complaint):
    kept, *others = checked(tmp_path, {"a.py": f"{above}\n{BAD}"}).findings
    assert kept.code == "absolute-path"
    assert [(f.code, f.line, complaint in f.message) for f in others] == [
        ("silence-invalid", 1, True)
    ] * bool(complaint)
