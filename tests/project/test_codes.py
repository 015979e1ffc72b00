"""rra/records/codes.toml has every code and no other, and the docs say what it says."""

import re

import pytest

from rra.records.codes import code_table
from rra.records.results import Finding
from tests.support import ROOT
from tests.support.given_codes import given_codes

LISTED = {code for group in code_table().values() for code in group}
ROW = re.compile(r"(?m)^\| `([a-z0-9-]+)` \| (.*) \|$")
PAGE = ROOT / "docs/reference/codes.md"
SECTIONS = {
    "reasons": "Reasons\n\nThe `reason_code` of a task or experiment.",
    "build": "Findings of `build`\n\nA build also reports reasons, and the audit's findings.",
    "check": "Findings of `check`",
    "audit": "Findings of `audit`",
    "validate": "Findings of `validate`",
    "run": "Findings of `run`",
    "implement": "Findings of `implement`",
    "score": "Findings and reasons of `score`",
    "bench": "Findings of `bench`",
    "pauses": "Pauses\n\nA paused build has one of these as `stopped`. The same command resumes.",
}


def page():
    assert SECTIONS.keys() == code_table().keys()
    parts = ["# Codes\n\nCodes stay the same between releases. Messages may change.\n"]
    for group, heading in SECTIONS.items():
        rows = "".join(f"| `{c}` | {text} |\n" for c, text in sorted(code_table()[group].items()))
        parts.append(f"## {heading}\n\n| Code | Meaning |\n|---|---|\n{rows}")
    return "\n".join(parts)


def codes_on(path):
    tables = re.findall(r"(?m)^\| Code \| .*\n(?:\|.*\n)+", path.read_text())
    return {code for table in tables for code, _ in ROW.findall(table)}


@pytest.mark.slow
def test_the_table_has_the_codes_that_the_source_gives():
    paths = (ROOT / "rra").rglob("*.py")
    given = given_codes(
        {".".join(p.relative_to(ROOT).with_suffix("").parts): p.read_text() for p in paths}
    )
    assert {code: module for code, module in given.items() if code not in LISTED} == {}
    assert LISTED - given.keys() == set(), "nothing gives these, or given_codes cannot follow them"


def test_a_code_is_found_where_it_is_given_and_not_where_it_is_read():
    source = """
CAUSES = (("pattern", "in-table"),)
class Fault:
    code: str
    reason: str
def failed(line, fault):
    if fault.code == "compared":
        return Finding(code="one" if line else "other", path="no-code")
    code = next((code for pattern, code in CAUSES if pattern in line), "default")
    return Fault(code, "why")
"""
    assert set(given_codes({"module": source})) == {"in-table", "default", "one", "other"}


def test_the_page_of_codes_is_up_to_date():
    assert PAGE.read_text() == page()


def test_other_pages_list_only_real_codes():
    for path in (ROOT / "docs").rglob("*.md"):
        assert codes_on(path) <= LISTED, path.name


def test_a_stored_finding_with_another_code_loads():
    text = '{"code": "of-another-release", "severity": "note", "message": ""}'
    assert Finding.model_validate_json(text).code not in LISTED


if __name__ == "__main__":
    PAGE.write_text(page())
