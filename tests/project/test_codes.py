"""rra/records/codes.toml has every code and no other, and the docs say what it says."""

import re

import pytest

from rra.records.codes import code_table
from rra.records.results import Finding
from tests.support import ROOT
from tests.support.given_codes import given_codes

LISTED = {code for group in code_table().values() for code in group}
ROW = re.compile(r"(?m)^\| `([a-z0-9-]+)` \| (.*) \|$")


def codes_on(page):
    tables = re.findall(r"(?m)^\| Code \| Mean.*\n(?:\|.*\n)+", page.read_text())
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


def test_the_page_of_codes_has_each_meaning():
    sections = (ROOT / "docs/codes.md").read_text().split("\n## ")[1:]
    shown = {
        re.findall(r"(\w+)`?\n", text)[0].lower(): dict(ROW.findall(text)) for text in sections
    }
    assert shown == {name: group for name, group in code_table().items() if name != "check"}


def test_other_pages_list_only_real_codes():
    assert codes_on(ROOT / "docs/check.md") == set(code_table()["check"])
    for page in (ROOT / "docs").glob("*.md"):
        assert codes_on(page) <= LISTED, page.name


def test_a_stored_finding_with_another_code_loads():
    text = '{"code": "of-another-release", "severity": "note", "message": ""}'
    assert Finding.model_validate_json(text).code not in LISTED
