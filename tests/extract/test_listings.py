"""Results that are no text, with only the standard library. test_libraries.py has the others."""

import json
import pickle
from pathlib import Path

import pytest

import rra
from rra.extract import NoValue, listed_keys, read_task
from tests.support.launcher import launch
from tests.support.studies import plan_for, shell

SAVE = """
    import argparse, collections, dataclasses, gzip, pickle, decimal

    @dataclasses.dataclass
    class Scores:
        acc: float

    Pair = collections.namedtuple("Pair", "a b")

    class Negated:
        def __reduce__(self):
            import operator
            return operator.neg, (5,)

    saved = {
        "scores": Scores(0.5), "args": argparse.Namespace(lr=0.25), "pair": Pair(1, 2),
        "history": collections.defaultdict(list, val=[1, 3, 2], test=[5, 6, 7]),
        "weights": list(range(300_000)), "odd": Negated(), ("cora", 2): decimal.Decimal("0.10"),
        "rows": [{"model": "a", "acc": 1}, {"model": "b", "acc": 2}], "lost": float("nan"),
    }
    saved["self"] = saved
    pickle.dump(saved, open("results.dat", "wb"))
    with gzip.open("folds.pkl.gz", "wb") as file:
        for acc in (1, 2, 6):
            pickle.dump({"acc": acc}, file)
    pickle.dump([Scores(0.5), Pair(1, 2)], open("oldest.pkl", "wb"), 0)
    open("cut.pkl", "wb").write(pickle.dumps(saved)[:90])
    open("model.pkl", "wb").write(b"cjaxlib\\nArray\\n.")
    open("plain.yaml", "w").write('{"acc": 0.50}')
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    root, extract = tmp_path_factory.mktemp("listed"), {"file": "results.dat", "key": "scores.acc"}
    ran = launch(root, "python save.py", {"save.py": SAVE}, extract, RRA_ENGINE="1")
    assert ran.values == {"value": 0.5}
    return ran.folder


@pytest.mark.parametrize(
    ("spec", "wanted"),
    [
        ({"key": "args.lr"}, 0.25),
        ({"key": "pair.1"}, 2),
        ({"key": "cora.2"}, 0.1),
        ({"key": "history/test/-1"}, 7),
        ({"key": "history.test", "best": {"max": "history.val"}}, 6),
        ({"column": "rows.acc", "where": {"rows.model": "b"}}, 2),
        ({"file": "folds.pkl.gz", "key": "acc", "reduce": "mean"}, 3),
        ({"file": "oldest.pkl", "key": "0.acc"}, 0.5),
        ({"file": "oldest.pkl", "key": "1.1"}, 2),
        ({"file": "plain.yaml", "key": "acc"}, 0.5),
        ({"key": "weights.-1"}, "too-large"),
        ({"key": "lost"}, "non-finite"),
        ({"key": "odd"}, "not-a-number"),
        ({"key": "absent"}, "no-match"),
        ({"file": "cut.pkl", "key": "scores.acc"}, "unreadable-output"),
    ],
)
def test_any_key_is_read_with_no_new_run(run, spec, wanted):
    try:
        assert read_task(run, {"file": "results.dat", **spec}).value == wanted
    except NoValue as error:
        assert error.code == wanted


def test_the_keys_are_listed_and_a_missing_library_is_named(run):
    found = listed_keys(run)
    assert found["results.dat"]["history.val"] == ["1", "3", "2"]
    assert "needs jaxlib; name that under [environment] packages" in found["model.pkl"]


def test_a_run_with_no_such_file_starts_no_reader(tmp_path):
    ran = launch(
        tmp_path, "echo 1 >a.txt; mkdir .hydra; echo 'a: 1' >.hydra/a.yaml", RRA_ENGINE="1"
    )
    assert ran.status == 0 and not (ran.folder / "listings").exists()


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_pickle_with_no_listing_is_not_opened(tmp_path):
    (tmp_path / "files").mkdir()
    (tmp_path / "files/a.pkl").write_bytes(pickle.dumps({"a": 1, "b": Touch(tmp_path / "ran")}))
    with pytest.raises(NoValue, match="was not listed"):
        read_task(tmp_path, {"file": "a.pkl", "key": "a"})
    assert listed_keys(tmp_path) == {} and not (tmp_path / "ran").exists()


STUDY = """
    import pickle, random
    draw = random.Random(1)
    acc, f1 = (sum(draw.random() < 0.8 for _ in range(997)) / 997 for _ in "ab")
    pickle.dump({"acc": acc, "f1": f1}, open("out.pkl", "wb"))
"""


@pytest.mark.slow
def test_a_build_keeps_both_hashes_and_a_new_key_costs_no_run(project, tmp_path):
    plan = plan_for("python run.py", extract='file = "out.pkl", key = "acc"')
    [task] = project.write({"run.py": STUDY, "rra.toml": plan}).build().tasks
    [cited], [run] = task.evidence, project.ledger("scored")
    [original] = cited.originals
    assert original.sha256 == run["outputs"]["files/out.pkl"] != cited.sha256
    assert not task.doubts and list(run["inputs"]) == ["src/run.py"]
    assert rra.validate(project.artifact).valid
    launcher = project.artifact / "experiments/run_main.sh"
    roots = {"OUTPUT_ROOT": tmp_path / "own", "ENV_ROOT": tmp_path / "env"}
    assert (
        shell(project.artifact / "setup/01_environment.sh", cwd=tmp_path, **roots).returncode == 0
    )
    assert shell(launcher, cwd=tmp_path, **roots).returncode == 0
    assert json.loads((tmp_path / "own/main/run0/metrics.json").read_text()) == {
        "value": task.values[0]
    }

    [other] = project.write({"rra.toml": plan.replace('"acc"', '"f1"')}).build().tasks
    assert other.value != task.value and len(project.ledger("scored")) == 1
    (project.out / original.path).write_bytes(pickle.dumps(Touch(tmp_path / "ran")))
    assert rra.audit(project.out).tasks[0].verdict == "invalid"
    assert not (tmp_path / "ran").exists()


@pytest.mark.slow
def test_a_constant_that_is_logged_is_not_reproduced(project):
    script = """
        import pickle, random
        logged = []
        def log_metric(*pair):
            logged.append(dict([pair]))
        log_metric("test/acc", 0.914)
        log_metric("test/f1", sum(random.Random(n).random() < 0.8 for n in range(997)) / 997)
        pickle.dump(logged, open("out.pkl", "wb"))
    """
    extract = 'file = "out.pkl", key = "test/acc"'
    plan = plan_for("python run.py", task='reported = "0.914"', extract=extract)
    plan += '[[task]]\nid = "f1"\nextract = { file = "out.pkl", key = "test/f1" }\n'
    typed, computed = project.write({"run.py": script, "rra.toml": plan}).build().tasks
    assert (typed.status, typed.reason_code) == ("invalid", "value-in-code")
    assert (computed.status, computed.doubts) == ("measured", ())
