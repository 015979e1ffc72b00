import textwrap

import pytest

import rra
from rra.records.planfile import parse_plan, read_plan_text
from tests.support.studies import PLAN, plan_for

GOOD = textwrap.dedent(PLAN)
SECOND = '[[experiment]]\nid = "second"\ncommand = "true"\n'


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            GOOD.replace("runs = 3", "runz = 3", 1),
            "experiment 'main', runz: unknown key; did you mean 'runs'?",
        ),
        (
            GOOD.replace("pattern", "patern"),
            "task 'accuracy', extract, patern: unknown key; did you mean 'pattern'?",
        ),
        (GOOD.replace("[[task]]", "[[tasks]]"), "did you mean 'task'?"),
        (GOOD.replace("[[task]]", "[task]"), "write [[task]]"),
        (GOOD.replace("runs = 3", "runs = ", 1), "line 5"),
        (GOOD.replace("runs = 3", "runs = 0", 1), "runs: must be greater than or equal to 1"),
        (GOOD.replace("runs = 3", "runs = true", 1), "runs: must be a valid integer"),
        (GOOD.replace("'", '"'), "single quotes"),
        (GOOD.replace("mean", "average"), "statistic: must be 'single', 'mean'"),
        (GOOD.replace('"main"', '"../x"'), "use letters"),
        (GOOD.replace("90.6 ± 0.4", "good"), "task 'accuracy', reported"),
        (GOOD.replace("(", "").replace(")", ""), "0 groups"),
        (GOOD.replace(")", ""), "not a regular expression"),
        (GOOD.replace("scale = 100", "scale = nan"), "finite"),
        ("format = 2\n" + GOOD, "format 2"),
        ("", "experiment: this key is required"),
        (GOOD + GOOD, "used twice"),
        (GOOD + SECOND, "name its experiment"),
        (plan_for("x", task='experiment = "mian"'), "did you mean 'main'?"),
        (plan_for("x", task='statistic = "std"'), "at least 2 runs"),
        (plan_for("x", "runs = 2\nseeds = [1, 2, 3]"), "seeds lists 3"),
        (plan_for("x", "seeds = [1, 1]"), "twice"),
        (plan_for("x", 'timeout = "soon"'), "not a duration"),
        (plan_for("x", 'workdir = "../up"'), "inside the code"),
        (plan_for("x", 'workdir = "absent"'), "no folder 'absent'"),
        (plan_for("x", 'outputs = ["/etc/x"]'), "inside the code"),
        (plan_for("x", 'needs = ["main"]'), "cycle"),
        (
            plan_for("x", 'needs = ["second"]\nruns = 2', 'experiment = "main"') + SECOND,
            "fewer runs",
        ),
        (plan_for("x", 'variants = [{ ref = "v1" }]'), "git repository"),
        (plan_for("x", extract="key = 'a', pick = 0"), '"first", "last" or a position'),
        (plan_for("x", extract="key = 'a', column = 'b'"), "exactly one"),
        (plan_for("x", extract="key = 'a', file = '../../x'"), "inside the code"),
        (GOOD + '[[file]]\nsource = "gone.py"\nreason = "r"', "no file gone.py beside the plan"),
        (GOOD + '[[file]]\nsource = "../plan.toml"\npath = "x"\nreason = "r"', "plan's folder"),
        (
            GOOD + '[[file]]\npath = "train.py"\nfind = "zzz"\nreplace = ""\nreason = "r"',
            "occurs 0 times",
        ),
        (
            GOOD + '[[ambiguity]]\nid = "a"\ntype = "conflict"\ngap = "g"\nresolution = "r"',
            "follows",
        ),
    ],
)
def test_a_bad_plan_is_refused_by_place_and_leaves_nothing(project, text, said):
    (project.root / "plan.toml").write_text(text)
    with pytest.raises(rra.RraError) as refusal:
        project.standard().build(plan=project.root / "plan.toml")
    assert said in f"{refusal.value.message} {refusal.value.hint}"
    assert "plan.toml" in refusal.value.message
    assert not project.out.exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_a_plan_reads_the_same_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "p").write_bytes(GOOD.replace("\n", "\r\n").encode(encoding))
    assert parse_plan(read_plan_text(tmp_path / "p"), "p") == parse_plan(GOOD, "p")


def test_an_unquoted_value_keeps_its_digits():
    assert parse_plan(plan_for("x", task="reported = 0.50"), "p").task[0].reported == "0.50"
