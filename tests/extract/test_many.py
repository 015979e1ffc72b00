"""`best` and `reduce`: one value from many matches."""

import json

import pytest
from pydantic import ValidationError

import rra
from rra.extract import NoValue, read_task
from rra.records.plan import Extract
from tests.support.launcher import launch
from tests.support.studies import write

BEST = {"pattern": r"test: (\S+)", "best": {"max": r"val: (\S+)"}}
KEYS = {"file": "*.json", "key": "test", "best": {"max": "val"}}
COLUMNS = {"file": "*.csv", "column": "test", "best": {"min": "loss"}}
MEAN = {"pattern": r"acc: ([\d.]+)", "reduce": "mean"}
BAR = "100%|##########| 5/5 [00:01<00:00, 4it/s, val: {} test: {} ]\n"


def epochs(*pairs):
    return "".join(f"epoch {n} val: {val} test: {test}\n" for n, (val, test) in enumerate(pairs))


def read(folder, output, spec):
    """The value, or the code of the refusal."""
    is_log = isinstance(output, str)
    write(folder if is_log else folder / "files", {"stdout.log": output} if is_log else output)
    try:
        return read_task(folder, Extract(**spec).model_dump()).value
    except NoValue as error:
        return error.code


@pytest.mark.parametrize(
    ("output", "spec", "wanted"),
    [
        (epochs((1, 5), (3, 6), (2, 7)), BEST, 6),
        (epochs((1, 5), (3, 6), (3, 7)), BEST, "ambiguous-match"),
        (epochs((1, 5), (3, 6), ("3.0", "6.00")), BEST, 6),
        (epochs((3, 6), (3, 7), (1, 5)), BEST | {"pick": "first"}, 6),
        (epochs((3, 6), (3, 7), (1, 5)), BEST | {"pick": "last"}, 7),
        (epochs(("nan", 9), (3, 6), ("-inf", 7)), BEST, 6),
        (epochs((3, 6), ("inf", 7)), BEST, "non-finite"),
        (epochs(("nan", 6)), BEST, "non-finite"),
        (epochs((1, 5), (3, "nan")), BEST, "non-finite"),
        (epochs((1, 5), ("3x", 6)), BEST, "not-a-number"),
        (epochs((1, 5)) + "val: 3\n", BEST, "no-match"),
        (epochs((3, 5)) + "best val: 3\nfinal test: 9\n", BEST, 5),
        ("val: 1 val: 4 test: 5\nval: 3 test: 6\n", BEST, "ambiguous-match"),
        ("val: 3\ntest: 6\nval: 2\ntest: 7\n", BEST, "no-match"),
        ("val: 3\ntest: 6\nval: 2\ntest: 7\n", BEST | {"pattern": r"val: \S+\ntest: (\S+)"}, 6),
        ("val: 3 test: 6\rval: 2 test: 7\n", BEST | {"pick": "last"}, "progress-bar"),
        (BAR.format(3, 6) + BAR.format(2, 7), BEST, "progress-bar"),
        (BAR.format(3, 6) + BAR.format(2, 7), BEST | {"pick": "last"}, 6),
        ({"a.json": '{"val":1,"test":5}\n{"loss":9}\n{"val":2,"test":4}'}, KEYS, 4),
        ({"a.json": '{"val":[1,3,2],"test":[5,6,7]}'}, KEYS, 6),
        ({"a.json": '{"val":[0,1,3,2],"test":[5,6,7]}'}, KEYS, "no-match"),
        ({"a.json": '[{"val":1,"test":5},{"val":3},{"val":2,"test":7}]'}, KEYS, "no-match"),
        ({"a.json": '{"val":1,"test":5}\n{"val":3,"te'}, KEYS, "not-a-number"),
        ({"a.json": '{"val":2,"test":5}', "b.json": '{"val":1,"test":6}'}, KEYS, 5),
        ({"a.json": '{"val":2,"test":5}', "b.json": '{"test":6}'}, KEYS, "no-match"),
        (
            {"a.json": '{"1":[1,5],"2":[3,6],"3":[2,7]}'},
            KEYS | {"key": "*.1", "best": {"max": "*.0"}},
            6,
        ),
        ({"a.csv": "train,loss,test\n1,,\n,0.5,6\n1,,\n,0.7,7\n"}, COLUMNS, 6),
        ({"a.csv": "m,loss,test\na,1,5\nb,2,6\nb,3,7\n"}, COLUMNS | {"where": {"m": "b"}}, 6),
        ("acc: 0.1\nacc: 0.2\nacc: 0.6\n", MEAN, 0.3),
        ("acc: 0.1\nacc: 0.2\nacc: 0.6\n", MEAN | {"reduce": "sum"}, 0.9),
        ("acc: 9\nacc: 1\nacc: 2\nacc: 4\n", MEAN | {"reduce": "median"}, 3),
        ("acc: 9\nacc: 1\nacc: 2\n", MEAN | {"reduce": "median"}, 2),
        ("acc: 9\nacc: 1\nacc: 2\n", MEAN | {"reduce": "min"}, 1),
        ("acc: nan\nacc: 1\nacc: 2\n", MEAN | {"reduce": "max", "last": 2}, 2),
        ("acc: nan\nacc: 1\nacc: 2\n", MEAN, "non-finite"),
        ("acc:  9\nacc: 10\n", MEAN, "not-a-number"),
        ("acc: 1\nacc: 2\n", MEAN | {"last": 3}, "no-match"),
        ("acc: 1\nacc: 2\racc: 3\nacc: 4\n", MEAN, "progress-bar"),
        ({"2.txt": "acc: 1\n", "10.txt": "acc: 2\n"}, MEAN | {"file": "*", "last": 1}, 2),
        ({"1.txt": "acc: 1\n", "2.txt": "failed\n"}, MEAN | {"file": "*"}, "no-match"),
        ({"a.csv": "m,x\na,1\nb,\n"}, {"file": "*", "column": "x", "reduce": "sum"}, "empty-value"),
    ],
)
def test_a_value_is_right_or_refused(tmp_path, output, spec, wanted):
    assert read(tmp_path, output, spec) == wanted


@pytest.mark.parametrize(
    "spec",
    [
        BEST | {"best": {"max": "val"}},
        BEST | {"best": {"max": "(a)", "min": "(b)"}},
        BEST | {"pick": 2},
        BEST | {"reduce": "mean"},
        BEST | {"last": 2},
        MEAN | {"pick": "last"},
    ],
)
def test_keys_that_do_not_go_together(spec):
    with pytest.raises(ValidationError):
        Extract(**spec)


def test_the_launcher_gives_the_same_value(tmp_path):
    assert launch(tmp_path, "printf 'acc: %s\\n' 1 2 6", extract=MEAN).values == {"value": 3}


STUDY = {
    "run.py": """
        import json, random
        draw = random.Random(1)
        for epoch in range(6):
            val, test = (sum(draw.random() < 0.8 for _ in range(997)) / 997 for _ in "ab")
            print(f"epoch {epoch} val: {val:.4f} test: {test:.4f}")
            json.dump({"test": test}, open(f"fold{epoch}.json", "w"))
    """,
    "rra.toml": r"""
        [[experiment]]
        id = "main"
        command = "python run.py"

        [[task]]
        id = "early"
        metric = "test accuracy in 6 epochs"
        extract = { pattern = 'test: (\S+)', best = { min = 'val: (\S+)' } }

        [[task]]
        id = "folds"
        extract = { file = "fold*.json", key = "test", reduce = "mean" }

        [[task]]
        id = "peak"
        extract = { pattern = 'test: (\S+)', reduce = "max" }

        [[task]]
        id = "itself"
        extract = { pattern = 'test: (\S+)', best = { max = '(\S+)$' } }
    """,
}


@pytest.mark.slow
def test_a_build_cites_checks_and_doubts_its_matches(project):
    early, folds, peak, itself = project.write(STUDY).build().tasks
    assert [task.doubts for task in (early, folds)] == [(), ()]
    assert peak.doubts == itself.doubts == ("test-selection",) and peak.value == itself.value
    assert [file.lines for file in early.evidence[0].among] == ["1-6"]
    assert "mean of all matches" in project.guide()
    assert "fold0.json, lines 1" in (project.out / "report.html").read_text()
    assert rra.validate(project.artifact).valid

    (project.out / folds.evidence[0].among[0].path).write_text('{"test": 1}')
    verdicts = {task.id: task.verdict for task in rra.audit(project.out).tasks}
    assert verdicts["folds"] == "invalid" != verdicts["early"]

    manifest = project.manifest()
    first, second, *_ = (t["evidence"][0]["among"][0] for t in manifest["observations"]["tasks"])
    first["by"], second["numbers"] = " ".join(first["by"].split()[::-1]), "1"
    (project.artifact / "rra.json").write_text(json.dumps(manifest))
    assert {each.task for each in rra.validate(project.artifact).findings} == {"early", "folds"}
