"""`rra bench` on implementations, with a scripted judge."""

import json
import re
import shutil
import sys

import pytest

import rra
from rra.bench.main import bench
from rra.records.usage import total_cost
from tests.support.implementers import EXAMPLE, Implementers
from tests.support.judges import (
    CODE,
    EXECUTION,
    RESULT,
    Judging,
    cite,
    key_points,
    leaf,
    marks,
    parent,
    rules,
)
from tests.support.model_server import call
from tests.support.reports import Page
from tests.support.studies import Project, cli, plan_for, write

PAPER = "# Halves\n\nWe count the rows that exceed one, and give their share.\n"
STUDY = {
    "run.py": """
        rows = [3, 1, 4, 1, 5, 9, 2, 6]
        # Count the large rows.
        print("value:", sum(row > 1 for row in rows) / len(rows))
    """,
    "README.md": "We count the large rows. See github.com/Authors/halves.\n",
    "rra.toml": plan_for("python run.py", task='reported = "0.60"\nlocation = "Section 1"'),
}
RUBRIC = parent("all", leaf("counting", weight=2), leaf("a run", EXECUTION), leaf("0.75", RESULT))
INPUTS = {
    "halves/paper.md": PAPER,
    "halves/rubric.json": json.dumps(RUBRIC),
    "halves/addendum.md": "Any eight rows will do.",
    "halves/judge.addendum.md": "Be strict about the share.",
    "authors/main.py": "share = mean(rows > 1)\n",
    "authors/.env": "KEY=1\n",
}
COUNTS = cite("submission/run.py", 4, "sum(row > 1")
THEIRS = cite("reference/main.py", 1, "mean(rows > 1)")
MEASURED = cite("runs/results.txt", 2, "measured 0.75")
RECORD = ["execution-rate", "performance-gap"]
PRICE = '["anthropic:{}"]\ninput = 1\noutput = 1\n'


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("built")).write(STUDY)
    project.build()
    return project.out


@pytest.fixture
def home(tmp_path):
    write(tmp_path, INPUTS)
    write(tmp_path / "code", STUDY)
    return tmp_path


@pytest.fixture
def build(built, home):
    return shutil.copytree(built, home / "build", ignore=shutil.ignore_patterns(".work"))


def entry(submission="code", more="", name="halves"):
    given = f'submission = "{submission}"' if submission else ""
    return f'[[implementation]]\nid = "{name}"\npaper = "halves"\n{given}\n{more}\n'


def graded(home, suite, server=None, measures=("rubric",), **options):
    write(home, {"suite.toml": suite})
    judge = {"model": "judge=anthropic:any", "base_url": server.url} if server else {}
    options = judge | options | {"measures": measures, "progress": rra.Progress()}
    return bench(home / "suite.toml", home / "out", **options)


def outcomes(result):
    return [each.outcome for each in result.papers[0].leaves]


def codes(result):
    return [each.code for each in result.findings]


def test_all_six_measures_of_a_build(home, build):
    steps = {
        CODE: [call("list_files"), rules("pass", COUNTS)],
        EXECUTION: [rules("pass", COUNTS), rules("fail")],
        RESULT: [call("list_files"), rules("pass", MEASURED)],
        "key points": [key_points("give their share")],
        "paper-level": [call("list_files"), marks([20, 20, 10, 5, 0], COUNTS)],
        "code-level": [call("list_files"), marks([25, 25, 25, 5], COUNTS, THEIRS)],
        "mixed-level": [marks([10] * 5, COUNTS, THEIRS)],
    }
    suite = entry("build", 'reference = "authors"\nvalues = { "Section 1" = 1.0, other = 2 }')
    with Judging(steps) as judge:
        result = graded(home, suite, judge, ())
        assert graded(home, suite, judge, ()) == result
    assert list(result.means.model_dump().values()) == [0.75, 55, 80, 50, 1, 0.625]
    page = Page(home / "out/report.html")
    assert "halves 75.00% 55.0 80.0 50.0 100% 62.50%" in page["header"]
    assert "Judged by anthropic:any" in page["header"] and "failed, worth" in page["paper-1"]
    assert (codes(result), result.judge) == (["task-unmatched"], "anthropic:any")
    assert [(each.role, each.requests) for each in result.usage] == [("judge", 12)]
    assert "a pass needs a line under runs/" in judge.replies[EXECUTION][0]
    seen = {
        subject: {path.partition("/")[0] for path in judge.replies[subject][0].split("\n")}
        for subject in (CODE, RESULT, "paper-level", "code-level")
    }
    assert seen[CODE] == seen["paper-level"] == {"submission", "launchers"}
    assert seen[RESULT] == {"runs"} and "reference" in seen["code-level"]
    assert "diagnostic" not in judge.replies[RESULT][0]
    assert ".env" not in judge.replies["code-level"][0]
    assert judge.offered["key points"] == ["read_paper", "search_paper", "submit", "give_up"]
    assert "run.py" not in judge.briefs["key points"][0]
    assert "Any eight rows will do.\n\nBe strict" in judge.briefs[CODE][0]
    assert bench(home / "out/papers/halves/graded.json", home / "again").means.rubric == 0.75


@pytest.mark.parametrize("submission", ["code", "build/artifact"])
def test_without_a_record_only_code_can_pass(home, build, submission):
    write(home, {"halves/blacklist.txt": "# Theirs\nhttps://www.github.com/authors/halves.git\n"})
    with Judging({CODE: [rules("pass", COUNTS)]}) as judge:
        result = graded(home, entry(submission), judge, ["rubric", *RECORD])
        assert graded(home, entry(submission), judge, code_dev=True).means.rubric == 1
    assert (outcomes(result), len(judge.requests)) == (["passed", "unrun", "unrun"], 1)
    assert result.means.model_dump(exclude_none=True) == {"rubric": 0.5}
    assert codes(result) == ["blacklisted", "no-record", "no-record"]
    assert result.findings[0].place == "README.md:1"


def test_a_pass_needs_a_true_line_of_code_and_no_answer_is_no_zero(home):
    prose = cite("submission/README.md", 1, "We count"), cite("submission/run.py", 3, "Count the")
    steps = [
        rules("pass", *prose),
        rules("pass", {**COUNTS, "line": 2}, {**COUNTS, "text": "row"}),
        rules("pass", THEIRS),
        rules("fail", numbers=[2]),
        rules("pass"),
        rules("pass", COUNTS),
    ]
    suite = entry(more='reference = "authors"')
    with Judging({CODE: steps}) as judge:
        result = graded(home, suite, judge)
        assert graded(home, suite, judge) == result
        retried = graded(home, suite, judge, retry=True)
    described, misplaced, hidden, miscounted = judge.replies[CODE]
    assert "not prose or a comment" in described and "no file 'reference/main.py'" in hidden
    assert "Line 4 has it" in misplaced and "quote more" in misplaced
    assert "no number 2" in miscounted and "Number 1 has 0 answers" in miscounted
    assert (result.means.rubric, outcomes(result)[0]) == (None, "unjudged")
    assert codes(result)[:2] == ["role-unfinished", "leaves-unjudged"]
    assert (retried.means.rubric, retried.usage[0].requests) == (0.5, 6)


def test_marks_and_key_points_have_gates(home):
    steps = {
        "key points": [key_points("we take the median", 4), key_points("give their share")],
        "mixed-level": [marks([21, 0, 0, 0, 0], COUNTS), marks([0] * 5)],
    }
    with Judging(steps) as judge:
        result = graded(
            home, entry(more='reference = "authors"'), judge, ["paper-level", "mixed-level"]
        )
    assert re.search("exactly 5 points.*\n.*does not say", judge.replies["key points"][0])
    assert re.search("most is 20.*\n.*under reference/", judge.replies["mixed-level"][0])
    assert (result.means.paper_level, result.means.mixed_level) == (None, 0)
    assert len(judge.briefs["key points"]) == 1


def test_leaves_go_in_batches_within_the_cost_and_changed_code_is_judged_again(home):
    rubric = parent("all", *(leaf(f"part {n}") for n in range(25)))
    prices = '["anthropic:any"]\ninput = 100\noutput = 1\n'
    write(home, {"halves/rubric.json": json.dumps(rubric), "prices.toml": prices})
    steps = [rules("pass", COUNTS, numbers=range(1, 13)), rules("unsure", numbers=range(1, 13))]
    with Judging({CODE: steps}) as judge:
        paused = graded(home, entry(), judge, max_cost=0.35, prices=home / "prices.toml")
        assert (paused.stopped, paused.means.rubric) == ("cost-limit", None)
        assert 0 < paused.usage[0].cost <= 0.35
        result = graded(home, entry(), judge, max_cost=9, prices=home / "prices.toml")
        assert (result.means.rubric, len(judge.requests)) == (12 / 25, 3)
        assert "12 of 25 leaves" in result.findings[0].message
        write(home, {"code/run.py": "pass\n"})
        assert graded(home, entry(), judge).means.rubric == 0


def test_the_record_gives_two_measures_with_no_model(home, build):
    write(home / "unbuilt", {".rra-build": "", "artifact/src/a.py": ""})
    with pytest.raises(rra.RraError, match="no build that has ended"):
        graded(home, entry("unbuilt"), measures=RECORD)
    write(home, {"unbuilt/record/results.json": "{}"})
    write(home, {"values.csv": "paper,task,value\nb,value,0.7\nb,value,0.8\n"})
    suite = entry("build", name="a") + entry("build", 'references = "values.csv"', "b")
    write(home, {"suite.toml": suite + entry("unbuilt", name="c") + entry("code", name="d")})
    options = [word for name in RECORD for word in ("--measure", name)]
    done = cli("bench", home / "suite.toml", "-o", home / "out", *options)
    rows = [" ".join(line.split()) for line in done.stdout.splitlines()]
    assert done.returncode == 0, done.stderr
    assert {"a 100% 20.00%", "b 100% 0.00%", "c 0% 100.00%", "d not taken not taken"} < {*rows}
    assert "mean 67% (of 3) 40.00% (of 3)" in rows and "[nothing-built]" in done.stdout


@pytest.mark.parametrize(
    ("pattern", "old", "new"),
    [
        ("record/runs/*-scored-*/stdout.log", "0.75", "0.60"),
        ("record/results.json", '"value": 0.75', '"value": 0.6'),
        ("record/ledger.jsonl", '"seed": 0', '"seed": 1'),
        ("artifact/src/run.py", "row > 1", "row > 2"),
    ],
)
def test_an_altered_record_earns_nothing(home, build, pattern, old, new):
    [path] = build.glob(pattern)
    path.write_text(path.read_text().replace(old, new))
    with Judging() as judge:
        result = graded(home, entry("build"), judge, ["rubric", *RECORD])
    assert (result.means.execution_rate, result.means.performance_gap) == (0, 1)
    assert outcomes(result)[1:] == ["unrun", "unrun"] and "record-unsound" in codes(result)


def agent(home, more=""):
    ruling = {"number": 1, "verdict": "pass", "reason": "I read it.", "evidence": [COUNTS]}
    program = f"open('answer.json', 'w').write({json.dumps({'rulings': [ruling]})!r})\n{more}"
    write(home, {"agent.py": program})
    return f"{sys.executable} {home / 'agent.py'}"


def test_an_outside_agent_judges_and_must_leave_the_code_alone(home):
    meddling = agent(home, f"open({str(home / 'code/run.py')!r}, 'a').write('#')")
    with pytest.raises(rra.RraError, match=r"submission/run\.py changed while it was judged"):
        graded(home, entry(), agent=meddling)
    assert not [*(home / "out").glob("record/transcripts/*/answer.json")]
    assert graded(home, entry(), agent=agent(home)).means.rubric == 0.5


@pytest.mark.parametrize(
    ("suite", "options", "said"),
    [
        (entry(), {}, "needs a judge for rubric, and none was named"),
        (entry(), {"agent": "external"}, "external cannot be one"),
        (entry(), {"model": "jugde=anthropic:any"}, "did you mean 'judge'"),
        (entry(None), {"measures": RECORD}, "only a model or an agent can write one"),
        (entry(), {"measures": ["code-level"]}, "no paper of the suite has the authors' code"),
        (entry(), {"measures": ["rubrik"]}, "did you mean 'rubric'"),
        (entry(), {"measures": RECORD, "code_dev": True}, "none is graded here"),
        (entry(), {"conditions": ["raw"]}, "--condition has no use"),
        (entry(more='rubrik = "x"'), {}, "did you mean 'rubric'"),
        (entry(more='rubric = "x"'), {}, "there is nothing at"),
        (entry(more="lineage = 2"), {}, "no use for lineage"),
        (entry(more="values = { a = nan }"), {}, "finite"),
        (entry() * 2, {}, "used twice"),
        (entry() + '[[paper]]\nid = "a"\ncode = "code"', {}, "needs one kind"),
        ('[[paper]]\nid = "a"\ncode = "code"', {}, "--measure has no use"),
        (entry("."), {}, "is inside the submission"),
        (entry(None, 'data = "halves"'), {}, "its rubric would reach the implementer"),
        (entry(None, 'data = "authors"\nreference = "authors"'), {}, "its reference would reach"),
        (entry(None, 'requirements = "halves/rubric.json"'), {}, "through its requirements"),
    ],
    ids=range(19),
)
def test_a_bad_suite_is_refused_before_anything_is_paid(home, suite, options, said):
    with pytest.raises(rra.RraError, match=said):
        graded(home, suite, **options)
    assert not (home / "out").exists()


class Both(Judging):
    """The implementing roles of the bandits example, and the judge, at one address."""

    def __init__(self, steps, cast):
        self.cast, self.to_implementers = cast, []
        super().__init__(steps)

    def _next(self, request):
        if "# Your role: Judge" in request.brief:
            return super()._next(request)
        self.to_implementers.append(request)
        return self.cast._next(request)


@pytest.mark.slow
@pytest.mark.usefixtures("isolated")
def test_a_paper_is_implemented_and_then_graded(home):
    shutil.copytree(EXAMPLE, home / "halves", dirs_exist_ok=True)
    write(home, {"prices.toml": "".join(PRICE.format(name) for name in ("writer", "marker"))})
    more = 'mode = "fast"\ndata = "halves/code/arms"\nreference = "halves/code"\n'
    suite = entry(None, more + 'values = { "Table 1, UCB, Close" = 24.321 }')
    steps = {
        CODE: [rules("pass", cite("submission/rules.py", 8, "< 0.1"), numbers=range(1, 5))],
        EXECUTION: [rules("pass", cite("runs/results.txt", 1, "close: every run completed"))],
    }
    measures = ["rubric", *RECORD]
    with Implementers() as cast, Both(steps, cast) as server:
        options = {"model": ["anthropic:writer", "judge=anthropic:marker"], "jobs": 2}
        options["prices"] = home / "prices.toml"
        paused = graded(home, suite, server, measures, max_cost=0.015, **options)
        assert (paused.stopped, paused.papers) == ("cost-limit", ())
        spent = total_cost(graded(home, suite, server, RECORD, max_cost=10, **options).usage)
        paused = graded(home, suite, server, measures, max_cost=spent, **options)
        assert (paused.stopped, total_cost(paused.usage)) == ("cost-limit", spent)
        result = graded(home, suite, server, measures, max_cost=10, **options)
        assert graded(home, suite, server, measures, **options) == result
        with pytest.raises(rra.RraError, match="begun from other inputs"):
            graded(home, suite + 'requirements = "Be quick."', server, measures, **options)
    assert result.means.rubric == pytest.approx(5 / 6) and codes(result) == []
    assert (result.means.execution_rate, result.papers[0].gaps[0].value) == (
        1,
        pytest.approx(20.66),
    )
    assert {each.model for each in result.usage if each.role == "judge"} == {"anthropic:marker"}
    assert sum(each.requests for each in result.usage) == len(server.requests)
    assert not re.search(
        "dry-run|smoke|diagnostic", server.briefs[EXECUTION][0].split("## The runs")[1]
    )
    told = json.dumps([each.body for each in server.to_implementers])
    assert "Any eight rows" in told
    assert not re.search(r"Be strict|printed standard deviations|policies\.py|24\.321", told)


def test_an_outside_agent_implements_while_a_model_is_to_judge(home):
    with Judging() as judge:
        paused = graded(home, entry(None), judge, agent="external")
    assert (paused.stopped, judge.requests) == ("waiting-for-agent", [])
    assert paused.findings[0].mend == f"rra next {home / 'out/papers/halves/implementation'}"
