"""The guide's first screen, and that it says only what the record holds."""

import datetime
import re

import pytest

from rra.artifact.documents import GUIDE, README, documents
from rra.artifact.redact import withheld
from rra.records.conclusions import ClaimResult, FigureResult
from rra.records.manifest import Amendment, Manifest, Pitfall, Verification
from rra.records.results import Finding
from rra.records.shapes import TableRow, TableShape
from rra.records.turns import TurnSummary
from tests.support.studies import Project, plan_for

pytestmark = pytest.mark.slow

LONG = " ".join(["many words"] * 200)
STATUSES = ("reproduced", "mismatch", "inconclusive", "invalid", "blocked", "resource-limit")


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("guide"))
    plan = plan_for("python run.py", task="reported = '937 ± 36'")
    readme = "# Tides of *Kelp*\n\nRun it.\n"
    files = {"run.py": "print('value:', sum(range(44)) - 11)", "README.md": readme}
    project.write({**files, "rra.toml": plan}).build()
    return Manifest.model_validate(project.manifest())


def changed(record, **fields):
    return record.model_copy(update=fields)


def with_results(manifest, **fields):
    return changed(manifest, observations=changed(manifest.observations, **fields))


def with_tasks(manifest, count, fields=lambda number: {}, tables=()):
    [planned], [result] = manifest.plan.task, manifest.observations.tasks
    tasks = [changed(planned, id=f"t{n}", location=f"Part {n} {LONG}") for n in range(count)]
    manifest = changed(manifest, plan=manifest.plan.altered(task=tasks, tables=tables))
    results = (changed(result, id=f"t{n}", **fields(n)) for n in range(count))
    return with_results(manifest, tasks=tuple(results))


def table(name, number, column, tasks):
    rows = tuple(TableRow(label=(f"row {n}",), tasks=(f"t{t}",)) for n, t in enumerate(tasks))
    return TableShape(id=name, number=number, columns=((column,),), rows=rows)


def guide(manifest):
    return documents(manifest)[GUIDE].decode()


def first_screen(manifest):
    text = guide(manifest).partition("\n## ")[0]
    assert len(text.split()) <= 250 and len(re.findall(r"(?m)^\|---", text)) == 1, text
    return text


def test_a_small_study_has_its_one_table_on_the_first_screen(manifest):
    text, row = guide(manifest), "| value | 937 ± 36 | 935 | 1 | reproduced | floor |"
    assert row in first_screen(manifest) and text.count(row) == 1
    assert text.startswith("# Reproduction guide: Tides of Kelp\n")
    assert "bash reproduce.sh" in first_screen(manifest) and "obstacle" not in text
    assert "variation between runs is unknown" in text and text.count("variation") == 1
    assert "bash reproduce.sh value" in documents(manifest)[README].decode()
    assert "| withheld |" in first_screen(withheld(manifest))


@pytest.mark.parametrize("count", [1, 7, 40, 300])
def test_the_first_screen_is_short_whatever_the_study_and_keeps_the_gravest(manifest, count):
    def fields(n):
        status = STATUSES[(n + 3) % 6]
        said = {"status": status, "reason": f"Reason {n} {LONG}", "rests_on": (f"a {LONG}",)}
        said |= {"value": None} if status in STATUSES[4:] else {}
        return said | {"basis": ("exact", "floor", "interval")[n % 18 // 6] if n % 6 == 3 else None}

    tables = [table(f"s{n}", str(n), LONG, [n]) for n in range(count // 2)]
    study = with_results(
        with_tasks(manifest, count, fields, tables),
        findings=tuple(
            Finding(code=f"c{n}", severity="warning", message=LONG, path=LONG) for n in range(50)
        ),
        claims=tuple(
            ClaimResult(id=s, status=s) for s in ("holds", "fails", "blocked", "inconclusive")
        ),
        figures=tuple(FigureResult(id=s, status=s) for s in ("made", "blocked")),
    )
    needy = changed(study.plan.experiment[0], secrets=tuple(f"KEY{n}" for n in range(50)))
    study = changed(
        study,
        plan=study.plan.altered(title=LONG, experiment=[needy]),
        amendments=(
            Amendment(plan_sha256="0" * 64, reason=LONG, maker="user", after_results=True),
        ),
        pitfalls=(Pitfall(symptom="Error: no", cause=LONG, fix=LONG, source="change:C1"),),
        turns=(TurnSummary(role="planner", player="a model", outcome="accepted", summary="Mine."),),
    )
    text = first_screen(study)
    for words in ("t0 is invalid", "after results had been seen", "(#known-pitfalls)", "more warn"):
        assert words in text
    assert "Mine." not in guide(study) and "Error: no" in documents(study)[README].decode()


def test_a_doubt_is_said_once_and_the_graver_one_first(manifest):
    def fields(n):
        return {"doubts": ("spread-differs", "test-selection")[: 2 if n == 9 else 1]}

    findings = [
        Finding(code="spread-differs", severity="warning", message=f"t{n}: It is 0.{n}, not less.")
        for n in range(30)
    ]
    findings += [Finding(code="test-selection", severity="warning", message="t9: It picks.")]
    study = with_tasks(manifest, 30, fields, [table("a", "1", "Error", range(30))])
    study = with_results(study, findings=tuple(findings))
    assert re.search(r"1 task:\*\* It picks.\n.*30 tasks:\*\* It is 0.0", first_screen(study))
    assert "| Table 1 | 30 | 30 reproduced |" in first_screen(study)
    results = guide(study).partition("\n## Results")[2]
    assert results.count("not less") == 1 and "doubt: spread" not in results
    assert results.count("doubt: test-selection") == 1 and "29 more" in results


def test_the_parts_of_one_table_are_joined_unless_they_overlap(manifest):
    left = table("a", "1", "n_{pairs}", [0, 1])
    text = first_screen(with_tasks(manifest, 4, tables=[left, table("b", "1", "Error", [2, 3])]))
    assert "|  | n_pairs | Error |" in text
    text = guide(with_tasks(manifest, 4, tables=[left, table("b", "1", "n_{pairs}", [2, 3])]))
    assert "**Table 1 (a).**" in text and "**Table 1 (b).**" in text


def test_one_run_inside_a_reported_range_has_no_variation(manifest):
    text = guide(with_tasks(manifest, 1, lambda n: {"basis": "interval"}))
    assert "inside the range that the paper gives" in text and "from run to run" not in text
    text = guide(with_tasks(manifest, 1, lambda n: {"basis": "interval", "n": 5}))
    assert "inside the range" not in text and "from run to run" in text


def test_where_nothing_ran_nothing_is_said_of_runs(manifest):
    fields = {"status": "blocked", "value": None, "reason": "No Python.", "evidence": ()}
    study = with_tasks(manifest, 1, lambda n: fields | {"basis": None, "n": 0})
    ended = changed(study.observations.experiments[0], status="blocked", reason="No Python.")
    study = with_results(study, experiments=(changed(ended, seconds=None, peak_memory=None),))
    nothing = {"environment": None, "sandboxes": (), "verification": Verification(experiment=None)}
    study = changed(study, handed_in=True, **nothing)
    assert "No Python." in first_screen(study)
    for words in ("runs were made", "gave every", "running took", "no GPU"):
        assert words not in guide(study) and words in guide(changed(manifest, handed_in=True))


def test_a_date_is_not_claimed_for_packages_that_are_later(manifest):
    recipe = changed(manifest.environment.recipe, date=datetime.date(2021, 7, 31))
    packages = {"six": "1.16.0", "pip": "21.2.4", "fork": "git+https://example.org/fork@1a2b"}
    later = ("pip 21.2.4 of 2021-08-12",)
    environment = changed(manifest.environment, recipe=recipe, packages=packages, later=later)
    text = guide(changed(manifest, environment=environment))
    assert "up to 2021-07-31.\nThat limit does not hold for pip 21.2.4 of 2021-08-12, fork." in text
    assert "as of 2021-07-31" in recipe.summary
    assert "as of" not in changed(recipe, conda=("r-base",)).summary


def test_a_clone_is_named_after_its_remote(manifest):
    source = changed(manifest.source, url="https://example.org/lab/kelp.git")
    assert changed(manifest, source=source, heading=None).title == "kelp"
