"""What a turn costs: how many there are, how long their briefs, and whether those are true."""

import json
import re

import pytest
from click.testing import CliRunner

from rra.agents.briefed import Briefed
from rra.cli.agent_commands import next_, submit, tool
from rra.pipeline.trying.no_value import is_no_value
from tests.support import scripted_roles
from tests.support.scripted_roles import ENTRY, Cast, role_of
from tests.support.studies import plan_for, write

pytestmark = pytest.mark.usefixtures("isolated")

PAPER = """
    # Depth

    We score each model on held-out data.

    Table 1: Test accuracy (%).

    | Model | Reef | Dunes |
    |---|---|---|
    | Deep (ours) | 81.3 | 56.3 |
    | Deep wide (ours) | 56.3 | 31.3 |
"""
CODE = {
    "README.md": "Run `python score.py 0`.\n",
    "score.py": """
        import sys
        for place in range(2):
            print(place, (13 - 4 * int(sys.argv[1]) - 4 * place) / SIXTEEN)
    """,
}
TABLE = """
[[experiment]]
id = "main"
command = "python score.py {net}"
grid = { net = [0, 1] }

[[table]]
id = "t1"
number = "1"
experiment = "main"
rows = { "Deep (ours)" = { net = 0 }, "Deep wide (ours)" = { net = 1 } }
columns = { "Reef" = { place = 0 }, "Dunes" = { place = 1 } }
scale = 100
extract = { pattern = '^{place} (\\S+)$' }
"""


def study(project):
    write(project.root, {"paper.md": PAPER})
    project.write(CODE)
    return {"paper": project.root / "paper.md"}


def said(command, *arguments, answer=None):
    done = CliRunner().invoke(command, [*map(str, arguments)], input=json.dumps(answer))
    assert done.exception is None, done.exception
    return done.stdout


@pytest.mark.slow
def test_a_study_with_one_repair_takes_few_turns_and_words(project):
    project.build(agent="external", **study(project))
    text, briefs = said(next_, project.out), {}
    while "# Your role" in text:
        role, answer = role_of(text), {"summary": "Done."}
        assert role not in briefs
        briefs[role] = text
        if role == "Reproducer":
            edit = {"path": "score.py", "old": "SIXTEEN", "new": "16", **ENTRY}
            said(tool, project.out, "edit", json.dumps(edit))
        answer |= {"toml": TABLE} if role == "Planner" else {}
        answer |= {"findings": []} if role in ("Aligner", "plan", "execution") else {}
        text = said(submit, project.out, "-", answer=answer)
        assert text.startswith("Accepted"), text
    assert "4 reproduced" in text
    assert [*briefs] == ["Intake", "Aligner", "Planner", "plan", "Reproducer", "execution"]
    whole = "\n".join(briefs.values())
    assert len(whole.split()) <= 6000
    assert whole.count("The worst outcome") == whole.count("Read a file, with line") == 1
    for role in ("Intake", "Planner", "Reproducer"):
        opening = briefs[role].split("\n## ")[1]
        assert opening.startswith("What is known") and "name 'SIXTEEN' is not defined" in opening
    assert "pattern" in briefs["plan"] and "extract =" not in briefs["execution"]
    assert "/ 16" in briefs["execution"]


@pytest.mark.slow
def test_a_second_review_is_of_what_changed_and_other_findings_stand(project):
    answer = scripted_roles.submit
    wrong = {
        "severity": "error",
        "role": "planner",
        "task": "deep-ours-reef",
        "message": "Wrong line.",
    }
    doubt = {
        "severity": "warning",
        "role": None,
        "task": "deep-ours-dunes",
        "message": "Few samples.",
    }
    mended = '[[task]]\nid = "deep-ours-reef"\nscale = 10'
    steps = {
        "Planner": [answer(toml=TABLE), answer(toml=mended)],
        "plan": [answer(findings=[wrong, doubt])],
    }
    with Cast(**steps) as cast:
        results = cast.build(project, plan_only=True, **study(project))
    first, second = (each.partition("## To be reviewed")[2] for each in cast.briefs["plan"])
    assert len(re.findall(r"(?m)^- .*extract =", first)) == 4
    assert re.findall(r"(?m)^- (\S+): .*extract =", second) == ["deep-ours-reef"]
    reviews = [each.message for each in results.findings if each.code == "review"]
    assert len(reviews) == 1 and "Few samples" in reviews[0]


@pytest.mark.slow
def test_briefs_say_that_no_environment_builds_and_show_versions(project):
    plan = plan_for("python run.py") + "[environment]\npackages = ['kelp-of-the-lab==17.35']\n"
    project.write({"run.py": "print('value:', 4 / 8)\n", "rra.toml": plan})
    pin = scripted_roles.submit(python="3.11", date=None, requirements=["kelp-of-the-lab==17.35"])
    with Cast(Builder=[pin]) as cast:
        cast.build(project)
    opening = cast.briefs["Builder"][0].split("\n## ")[1]
    assert "No environment could be built" in opening and "#" not in opening
    assert "17.35" in cast.replies["Builder"][0]
    assert [*cast.briefs] == ["plan", "Builder"]


@pytest.mark.parametrize(
    ("line", "is_spared"),
    [
        ("needs numpy>=<1.21>", True),
        ("numpy>=1.16,<<1.24>", True),
        ("R (>= <3.5>)", True),
        ("for Python <3.11>", True),
        ("torch <1.13> has no such function", True),
        ("tried to allocate <20.25> MiB", True),
        ('File "a.py", line <120>', True),
        ("fit.R:<57>", True),
        ("shape (64, <128>)", True),
        ("torch <0.93>", False),
        ("accuracy>=<0.81>", False),
        ("line <0.81>", False),
        ("effect size <0.42>", False),
        ("episode length: <195>", False),
    ],
)
def test_only_what_may_be_a_measured_value_is_masked(line, is_spared):
    before, number, after = re.fullmatch(r"(.*)<([\d.]+)>(.*)", line).groups()
    found = re.compile(re.escape(number)).match(before + number + after, len(before))
    assert is_no_value(found, {"torch": "1.13.1"}) == is_spared


def test_a_context_is_told_nothing_twice_and_a_fresh_one_everything(tmp_path):
    log = "```text\n## Rules\n\nBe true.\n```"
    first, second = (
        f"# {name}\n\n## Log {name}\n\n{log}\n\n## Rules\n\nBe true.\n" for name in "AB"
    )
    assert Briefed(tmp_path / "told", is_fresh=False).tell(first, "next") == first
    short = Briefed(tmp_path / "told", is_fresh=False).tell(second, "next")
    assert log in short and short.count("Be true") == 1 and "As before: Rules." in short
    assert Briefed(tmp_path / "told", is_fresh=True).tell(second, "next") == second
