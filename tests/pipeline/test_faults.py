"""Each folder of faults/ holds one kind of fault and its healthy twin, as two experiments.

expected.toml gives fields of each task's result, and every finding as "code" or "code path:line".
"""

import tomllib
from pathlib import Path

import pytest

import rra
from tests.support.studies import Project

FAULTS = sorted(path for path in (Path(__file__).parent / "faults").iterdir() if path.is_dir())


# Each is a whole build. These few run with the README's command.
QUICK = ("cache_in_disguise", "committed_cache", "pipe_hides_failure", "stale_result_file", "units")


@pytest.mark.parametrize(
    "case",
    [pytest.param(p, id=p.name, marks=() if p.name in QUICK else pytest.mark.slow) for p in FAULTS],
)
def test_fault(case, tmp_path, program):
    expected = tomllib.loads((case / "expected.toml").read_text())
    for name in expected.get("programs", ()):
        program(name)
    project = Project(tmp_path)
    project.write(
        {str(p.relative_to(case)): p.read_bytes() for p in case.rglob("*") if p.is_file()}
    )
    results = project.build(jobs=2)

    for task in results.tasks:
        wanted = {"value": None} | expected["tasks"][task.id]
        if wanted["value"] == "any":
            del wanted["value"]
        found = task.model_dump(mode="json")
        assert {key: found[key] for key in wanted} == wanted, task.reason
    doubts = {
        code for task in results.tasks for code in task.doubts
    }  # these studies compute little
    found = {
        f"{finding.code} {finding.place}".strip()
        for finding in results.findings
        if finding.code not in doubts
    }
    assert found - {"no-sandbox", "reads-untraced"} == set(expected.get("findings", ()))
    for words in expected.get("guide", ()):
        assert words in project.guide()
    assert rra.validate(project.artifact).findings == ()
