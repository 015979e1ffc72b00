"""What report.html says when things went wrong, and that no sentence contradicts another."""

from pathlib import Path

import pytest

from rra.publish.report.cautions import by_gravity
from rra.publish.report.log_ends import without_paths
from rra.records.results import Finding
from tests.support.reports import KEY, Page, troubled
from tests.support.studies import plan_for

slow = pytest.mark.slow


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return troubled(tmp_path_factory.mktemp("troubled"))


@pytest.fixture(scope="module")
def page(built):
    return Page(built.out / "report.html")


@slow
def test_the_gravest_warning_leads(page):
    said = page["cautions"]
    assert said.startswith("Read with care. The plan was amended after results had been seen.")
    assert said.index("value-in-code") < said.index("alone did not") < said.index("spread (64.2")
    assert said.count("amended") == 1


@slow
def test_a_long_error_with_a_dash_is_whole_and_leaks_nothing(built, page):
    assert "ValueError: bad shape — expected 3" in page["no_value"]
    assert "expected 3 " + " ".join(f"layer {n}" for n in range(50)) in page["task-3"]
    assert "token " in page["task-3"] and 'File "…/crash.py"' in page["task-3"]
    html = (built.out / "report.html").read_text()
    assert KEY not in html and str(built.root) not in html


@slow
def test_each_failure_has_its_advice_and_its_log(page):
    assert "Raise --timeout" in page["task-4"] and "What to do:" in page["task-4"]
    assert "cora: 71.52 pubmed" in page["task-5"] and "rra extract" in page["task-5"]
    assert "stderr.log: no task has me What to do:" in page["unfinished"]


@slow
def test_a_doubt_about_every_value_is_said_once_and_in_words(page):
    assert page["header"].count("value-in-code") == page["tables"].count("value-in-code") == 1
    assert "The number is written in the code" in page["cautions"]
    assert page["matched"].count("a doubt about every value") == 1
    assert "?" not in page.cells["#task-1"] and "?1" in page.cells["#task-2"]
    assert "?1 The paper's ± does not fit the runs" in page["tables"]
    assert "spread-differs a doubt. The paper's ±" in page["words"]


@slow
def test_a_paper_found_in_the_code_is_not_denied(page):
    assert "As read from paper.md" in page["tables"] and "no paper" not in page["body"]


@slow
def test_where_nothing_ran_the_page_does_not_say_that_it_did(project, isolated):
    project.write({"rra.toml": plan_for("echo value: 1", "network = true")}).build()
    page = Page(project.out / "report.html")
    assert "No scored run was made" in page["changes"] and "--allow-network" in page["task-1"]
    for words in (" ran ", "run on", "each plot", "else in the paper", "Matched"):
        assert words not in page["body"]


def test_a_typo_that_is_an_error_comes_after_graver_warnings():
    levels = {"text-disagrees": "warning", "reported-twice": "error", "forecast": "note"}
    levels |= {"other-versions": "warning", "value-shipped": "warning", "code-amended": "warning"}
    found = (Finding(code=code, severity=level, message="") for code, level in levels.items())
    assert [each.code for each in by_gravity(found)] == [
        *("code-amended", "value-shipped", "other-versions"),
        *("reported-twice", "text-disagrees", "forecast"),
    ]


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ('File "/home/Ada King/a/b.py", line 3', 'File "…/b.py", line 3'),
        ("cwd=/Users/ada, 2>/home/ada/x", "cwd=…, 2>…/x"),
        ("PATH=/u/ada/bin:/u/ada/sbin", "PATH=…/bin:…/sbin"),
        ("gcc -I/u/ada/include file:///u/ada/w.whl", "gcc -I…/include file://…/w.whl"),
        ("/e/lib/site-packages/torch/nn.py:7: boom", "…/torch/nn.py:7: boom"),
        ("in /our place/out/x.csv and /our place/out", "in …/x.csv and …"),
        ("1/2/3 of data/a/b at https://example.org/a/b, a / b", None),
    ],
)
def test_a_log_loses_the_folders_of_absolute_paths(line, shown):
    assert without_paths(line, Path("/our place/out")) == (shown or line)
