"""`rra extract`: what runs offer, extracts tried on them, and that no try tells a masked value."""

import json

import pytest

from rra import RraError
from rra.base.files import to_json
from rra.base.layout import MARKER
from rra.base.tree import Hasher
from rra.execution.ledger import Ledger
from rra.pipeline.trying.main import extract_from
from rra.pipeline.trying.text import as_text
from rra.records import plantext
from rra.records.ledger import GENESIS, RunEntry, Usage
from rra.records.results import ExperimentResult, Results
from tests.support import grids
from tests.support.model_server import call
from tests.support.scripted_roles import ROUTE, Cast, submit, unlabelled
from tests.support.studies import cli, plan_for, write


def outputs(accuracy="0.8731", errors="47"):
    epochs = [{"epoch": 11, "val": 0.25, "test": 0.125}, {"epoch": 12, "val": 0.375}]
    epochs[1]["test"] = float(accuracy)
    listing = {"curve": [0.125, float(accuracy)], "f1": float(accuracy)}
    return {
        "stdout.log": f"noise 0.25\ntest accuracy: {accuracy}\nerrors: \x1b[31m{errors}\x1b[0m\n",
        "stderr.log": "",
        "files/log.jsonl": "".join(f"{json.dumps(each)}\n" for each in epochs),
        "files/table.csv": f"model,noise,auc\nwide,0.25,{accuracy}\n",
        f"files/best-{accuracy}.txt": "loss: 1.5\n",
        "files/saved.pkl": b"\x80\x04 nothing can load this",
        "listings/saved.pkl.listing": f'# {{"files": {{}}}}\n{json.dumps(listing)}\n',
    }


def record(root, files, command="python run.py --noise 0.25", *, has_results=False):
    """A build's folder with one more run."""
    name = f"run{len(list(root.glob('record/runs/*')))}"
    write(root, {MARKER: "{}"} | {f"record/runs/{name}/{p}": text for p, text in files.items()})
    hashes = ("key", "plan_sha256", "code_sha256", "environment_sha256")
    entry = RunEntry(
        **dict.fromkeys(hashes, GENESIS),
        id=name,
        experiment="main",
        command=command,
        variant=None,
        hidden=(),
        index=0,
        seed=0,
        started="",
        ended="",
        seconds=1,
        limit=9,
        exit=0,
        sandbox="none",
        network=False,
        traced="none",
        inputs={},
        kind="scored" if has_results else "diagnostic",
        resources=Usage(threads=1, cpu_seconds=None, peak_memory=None),
        outputs=Hasher().tree(root / "record/runs" / name),
    )
    Ledger(root / "record/ledger.jsonl").append(entry)
    if has_results:
        ended = ExperimentResult(id="main", status="completed", runs=(name,))
        write(root, {"record/results.json": to_json(Results(experiments=(ended,), tasks=()))})
    return root


def test_each_offer_has_an_extract_that_reads_it(tmp_path):
    [run] = extract_from(record(tmp_path, outputs(), has_results=True)).runs
    offered = {(each.source, each.label): each for each in run.numbers}
    wanted = [("stdout", "test accuracy"), ("log.jsonl", "test"), ("table.csv", "auc")]
    for name in (*wanted, ("saved.pkl", "f1"), ("saved.pkl", "curve")):
        extract = plantext.value(offered[name].extract.model_dump(exclude_defaults=True))
        [tried] = extract_from(tmp_path, extract=extract).tried
        assert offered[name].value == tried.value == "0.8731"
    assert (offered["log.jsonl", "test"].count, len(run.files)) == (2, 4)


def test_a_line_between_thousands_of_epochs_is_offered(tmp_path):
    epochs = "".join(f"epoch {n} loss: {1 / n:.5f}\n" for n in range(1, 1001))
    log = {"stdout.log": f"{epochs}wide accuracy: 0.8731\n{epochs}", "stderr.log": ""}
    said = as_text(extract_from(record(tmp_path, log)))
    assert "wide accuracy: 0.#### (stdout)" in said and "the last of many" in said


TRIES = [
    None,
    r"pattern = 'accuracy: (\S+)'",
    r"pattern = 'accuracy: (0\.8\d+)'",
    r"pattern = 'accuracy: 0\.(\d)'",
    r"pattern = 'errors: (4\d)'",
    r"pattern = '(\d+)'",
    r"pattern = '(accuracy.*)'",
    r"pattern = 'errors: (\d+)', after = '0.8731'",
    r"pattern = 'loss: (\S+)', file = 'best-0.87*'",
    r"pattern = 'loss: (\S+)', file = 'best-*'",
    r"pattern = '(.*)', file = 'saved.pkl'",
    "column = 'noise', file = 'table.csv', where = { auc = '0.8731' }",
    "key = 'epoch', file = 'log.jsonl', best = { max = 'test' }",
    "key = 'test', file = 'log.jsonl', reduce = 'sum'",
    "key = 'curve', file = 'saved.pkl'",
]


@pytest.mark.parametrize("extract", TRIES)
def test_no_answer_depends_on_a_masked_value(tmp_path, extract):
    one = extract_from(record(tmp_path / "one", outputs()), extract=extract)
    other = extract_from(record(tmp_path / "other", outputs("0.1024", "93")), extract=extract)
    assert one.masked and (one.runs or one.tried)
    assert one == other


@pytest.mark.parametrize(
    "extract",
    [
        r"pattern = 'accuracy: (\S+)', after = 'noise 0.25'",
        "column = 'auc', file = 'table.csv', where = { noise = '0.25' }",
        "key = 'test', file = 'log.jsonl', best = { max = 'val' }",
        "pattern = '\"epoch\": 12.*\"test\": ([\\d.]+)', file = 'log.jsonl'",
        "{ key = 'f1', file = '*.pkl' }",
    ],
)
def test_labels_and_shapes_outlast_the_mask(tmp_path, extract):
    [tried] = extract_from(record(tmp_path, outputs()), extract=extract).tried
    assert tried.value.startswith("0.###") and "0.###" in tried.quote


def test_values_are_masked_again_while_an_agent_has_a_turn(tmp_path):
    assert "0.8731" in as_text(extract_from(record(tmp_path, outputs(), has_results=True)))
    turn = {"turn": {"role": "planner", "player": "someone", "outcome": "open"}}
    write(tmp_path, {"record/transcripts/01-planner/turn.json": json.dumps(turn)})
    assert "8731" not in as_text(extract_from(tmp_path))


def test_a_table_is_tried_on_the_run_of_each_point_and_nothing_is_written(tmp_path):
    root = tmp_path / "out"
    for model, value in (("gcn", 0.34), ("kelp", 0.44)):
        files = {"stdout.log": f"accuracy: {value}\n", "stderr.log": ""}
        record(root, files, f"python train.py cora {model}", has_results=True)
    write(tmp_path, {"plan.toml": grids.PLAN})
    before = Hasher().tree(root)
    found = extract_from(root, plan=tmp_path / "plan.toml", tasks=["t2"])
    assert [(each.task, each.value, each.reason_code) for each in found.tried] == [
        ("t2-gcn-cora", "34", None),
        ("t2-gcn-citeseer", None, "not-run"),
        ("t2-kelp-cora", "44", None),
        ("t2-kelp-citeseer", None, "not-run"),
    ]
    assert Hasher().tree(root) == before


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"extract": "accuracy: (\\S+)"}, "not valid TOML"),
        ({"extract": "pattern = 'none'"}, "0 groups"),
        ({"extract": "key = 'a', file = '../stdout.log'"}, "inside the code"),
        ({"extract": "key = 'a', file = '/etc/hostname'"}, "inside the code"),
        ({"run": "absent"}, "It has: run0"),
        ({"tasks": ["valeu"]}, "no task 'valeu'"),
    ],
)
def test_bad_input_is_refused(tmp_path, options, said):
    write(record(tmp_path, outputs()), {"record/plan.toml": plan_for("python run.py")})
    with pytest.raises(RraError, match=said):
        extract_from(tmp_path, **options)


@pytest.mark.slow
def test_a_planner_and_then_a_person_use_it(project, isolated):
    steps = [
        call("extract"),
        call("extract", toml=ROUTE),
        call("extract", extract={"pattern": r"^(0\.8125)$"}),
        submit(toml=ROUTE),
    ]
    with Cast(Planner=steps) as cast:
        assert cast.build(project, **unlabelled(project)).tasks[0].status == "reproduced"
    listing, tried, guessed = cast.replies["Planner"][:3]
    assert "python score.py" in listing and "##.## at stdout.log, line 1" in tried
    assert "matches nothing" in guessed and "8125" not in listing + tried
    done = cli("extract", project.out, "--task", "deep-*", "--json")
    assert (done.returncode, json.loads(done.stdout)["tried"][0]["value"]) == (0, "81.25")
