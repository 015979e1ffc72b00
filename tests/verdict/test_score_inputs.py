"""The files that `rra score` reads."""

import json

import pytest

import rra
from rra.api.score import read_references


@pytest.fixture
def write(tmp_path):
    def write(content, name="file.csv"):
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "content",
    [
        "task,value\né,72.5\né,-1234.5",
        "\ufeffTask;VALUE\r\né;72,5\r\né;-1.234,5\r\n",
        "task\tvalue\né\t72,5\né\t−1\u202f234,5\n".encode("utf-16"),
        'task,value\né,"72,5"\né,"-1234,5"\n'.encode("cp1252"),
        'Task values, May\n,,\n,Value , Task\n,72.5%,é\n\n,,\n,"-1,234.5",e\u0301\n',
        "sep=:\ntask:value:note\né:7.25E+01:first\né:-1'234.5\n",
        "task,value\n,%\né,72.5\n# second machine\nvalue,task\n-1234.5,é\n",
    ],
)
def test_a_spreadsheet_gives_the_same_numbers(write, content):
    path = write(content)
    [task] = rra.score(path, path).tasks
    assert (task.id, task.values, task.result_values) == ("é", (72.5, -1234.5), (72.5, -1234.5))


@pytest.mark.parametrize(
    ("delimiter", "cell", "other", "value"),
    [
        (",", "1.234", "1", 1.234),
        (",", "1,234", "1", None),
        ("\t", "1,234", "0.5", None),
        (",", "1,234", "0,5", 1.234),
        (",", "1,234", "5,000.5", 1234),
        (",", "0,234", "1", 0.234),
        (",", "1,234E+02", "1", 123.4),
        (";", "1,234", "1", 1.234),
        (";", "1,234", "0.5", None),
        (";", "1.234", "1", None),
        (";", "1.234", "0,5", None),
        (";", "1.234", "0.5", 1.234),
        (";", "1.234", "5.000,5", 1234),
    ],
)
def test_a_mark_is_never_guessed(write, delimiter, cell, other, value):
    path = write(f'task|value\na|"{other}"\n\na|"{cell}"\n'.replace("|", delimiter))
    if value:
        assert read_references(path)[0].values[1] == value
    else:
        with pytest.raises(rra.RraError, match=r"line 4: .* can mean 1234 or 1\.2340"):
            read_references(path)


@pytest.mark.parametrize("cell", ["", "NaN", "inf", "#DIV/0!", "#N/A", "failed", "1e999", "1 2"])
def test_one_row_with_no_number_fails_its_task(write, cell):
    references = write("task,value\na,1\nb,1", "old.csv")
    scores = rra.score(write(f"task,value\na,1\na,{cell}\nb,1"), references)
    assert (scores.success_rate, scores.tasks[0].value) == (0.5, None)
    assert "Line 3" in scores.tasks[0].reason


def test_several_rows_are_runs(write):
    references = write("task,value\na,100\nb,100", "old.csv")
    a, b = rra.score(write("task,value\na,99.5\nb,90\na,100.5\nb,110"), references).tasks
    assert (a.value, a.k, a.flags) == (100, 1, ("several-results",))
    assert "scattered-results" in b.flags


def test_reported_follows_the_files_marks(write):
    [found] = read_references(write("paper;task;value;reported\nP;a;97,1;\nP;a;97;97,2 ± 0,4"))
    assert (found.paper, found.reported, found.printed.spread) == ("P", "97.2 ± 0.4", 0.4)


def test_reported_may_keep_the_papers_marks(write):
    [found] = read_references(write("task;value;reported\na;0,5;1.024 ± 0.5\na;1,024;"))
    assert (found.values, found.printed.value) == ((0.5, 1.024), 1.024)


def test_a_real_build_and_its_artifact_are_read_alike(project):
    [built] = project.standard().build(sandbox="none").tasks
    forms = (project.out, project.record / "results.json", project.artifact)
    for references in forms:
        [task] = rra.score(project.out, references).tasks
        assert (task.status, task.value, task.values) == ("reproduced", built.value, built.values)
        assert (task.reported, task.stable) == (built.reported, built.stable)


def test_an_id_alone_matches_only_where_it_is_unique(write):
    plain = write("task,value\na,1", "plain.csv")
    one = write("paper,task,value\nP,a,1", "one.csv")
    two = write("paper,task,value\nP,a,1\nQ,a,1", "two.csv")
    pairs = ((plain, one), (one, plain), (one, two))
    assert [rra.score(*pair).success_rate for pair in pairs] == [1, 1, 0.5]
    for pair in ((plain, two), (two, plain)):
        with pytest.raises(rra.RraError, match="Several papers"):
            rra.score(*pair)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "It is empty"),
        ("name,score\na,1", "no header"),
        ("task,value\n", "has no task"),
        ("task,value,Value\na,1,2", "two columns"),
        ("task,value\na,72,4", "line 2: the row has more cells"),
        ("task,value\na,1\n,2", "line 3: .* has no task"),
        ('task,value\n"a,1\nb,2', "line 2: .* never closed"),
        ("task,value\na,1\na,nan", "line 3"),
        ("task,value\na,(1.5)", "brackets"),
        ("task,value,reported\na,1,1.0\na,1,1.5", "line 3: .* but earlier"),
        ("task,value,reported\na,1,high", "line 2: 'high'"),
        ("paper,task,value\nP,a,1\n,a,2", "line 3: 'a' has no paper"),
        (b"PK\x03\x04", "workbook"),
        ('{"tasks": [', "line 1: not valid JSON"),
        ('{"tasks": [{"id": "\\ud800"}]}', "broken text"),
        ({"tasks": [{"id": "a", "value": True}]}, "tasks.0.value"),
        ({"tasks": [{"id": "a"}] * 2}, "twice"),
        ({"format": 99, "tasks": []}, "format 99"),
        ({"observations": None}, "withheld"),
    ],
)
def test_bad_input_is_explained(write, content, words):
    with pytest.raises(rra.RraError, match=words):
        read_references(write(content))


def test_absent_files_and_the_limit(write, tmp_path, monkeypatch):
    monkeypatch.setenv("RRA_MAX_TASKS", "1")
    cases = {tmp_path / "no.csv": "Cannot read", tmp_path: "folder"}
    for path, words in (cases | {write("task,value\na,1\nb,1"): "more than 1 "}).items():
        with pytest.raises(rra.RraError, match=words):
            read_references(path)


def test_recorded_tasks_on_either_side(write, tmp_path):
    runs = {"status": "mismatch", "value": 2, "values": [1, 2, 3]}
    tasks = [
        {**runs, "id": "mean", "reported": 2.5, "printed": "2.5"},
        {**runs, "id": "median", "statistic": "median"},
        {**runs, "id": "same", "seed_ignored": True},
        {**runs, "id": "cheat", "status": "invalid"},
        {**runs, "id": "slow", "status": "resource-limit", "value": None, "reason_code": "killed"},
    ]
    write({"tasks": tasks}, "out/record/results.json")
    references = read_references(tmp_path / "out")
    assert [each.values for each in references] == [(1, 2, 3), (2,), (2,), (), ()]
    assert references[0].printed.precision == 0.05
    given = write("task,value\n" + "".join(f"{task['id']},2\n" for task in tasks))
    scores = rra.score(tmp_path / "out", given)
    assert scores.success_rate == 0.6
    assert [(task.status, task.reason_code) for task in scores.tasks[3:]] == [
        ("invalid", "invalid-result"),
        ("resource-limit", "killed"),
    ]


@pytest.mark.parametrize(
    ("new", "old", "tasks"),
    [
        ("a,10 b,40 Total,50", "a,20 b,30 Total,50", "a b"),
        ("AVG.,25 a,10 b,40", "AVG.,25.2 a,20.1 b,30.2", "a b"),
        ("a,1 b,4", "a,2 b,3 Sum:,5 Mean,2.5 a,3 b,4 Sum:,7 Mean,3.5", "a b"),
        ("a,1 b,4 All,#REF!", "a,2 a,3 b,3 b,4 All,5 All,7", "a b"),
        ("a,1 b,4 mean_acc,2.5", "a,2 b,3 mean_acc,2.5", "a b"),
        ("a,1 b,4 mean_iou,7", "a,2 b,3 mean_iou,2.5", "a b mean_iou"),
        ("a,1 b,4", "a,2 b,3 mean_iou,2.5", "a b mean_iou"),
        ("a,1 b,4 overall,9", "a,2 b,3 overall,9", "a b overall"),
        ("total,5", "total,5", "total"),
        ("a,1 b,4 Total,9", "a,2 b,3 Total,9", None),
        ("a,1 b,4 Average,9", "a,2 b,3 Average,2.5", None),
    ],
)
def test_a_total_row_is_no_task(write, new, old, tasks):
    files = [
        write("\n".join(["task,value", *rows.split()]), name)
        for name, rows in (("new.csv", new), ("old.csv", old))
    ]
    if tasks is None:
        with pytest.raises(rra.RraError, match=r"line 4: .* looks like a total"):
            rra.score(*files)
        return
    scores = rra.score(*files)
    assert [task.id for task in scores.tasks] == tasks.split() and not scores.unscored
    assert ("total-row" in {finding.code for finding in scores.findings}) == (tasks == "a b")


def test_totals_of_each_paper_and_over_papers_are_no_tasks(write):
    rows = "p,a,1 p,b,2 p,Total,3 q,a,5 q,b,9 q,Total,14 Mean,a,3 ,Grand-total,17"
    path = write("\n".join(["paper,task,value", *rows.split()]))
    assert [task.paper + task.id for task in rra.score(path, path).tasks] == [
        "pa",
        "pb",
        "qa",
        "qb",
    ]
