"""The findings of `check` for other tools: SARIF 2.1.0, and GitHub's workflow commands."""

import re
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from rra.base.files import to_json
from rra.base.printable import one_line
from rra.cli.findings import details, opening, summary
from rra.records.checked import Checked
from rra.records.codes import code_table
from rra.records.results import Finding

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)


def sarif(checked: Checked, prefix: str = "") -> str:
    findings = [*checked.findings, *(each.finding for each in checked.silenced)]
    codes = sorted({each.code for each in findings})
    # SARIF asks that all results of a run have `suppressions`, or none.
    suppressions: list[list[dict[str, Any]]] = [[] for _ in checked.findings]
    for each in checked.silenced:
        kind = "inSource" if each.path == each.finding.path else "external"
        location = _location(prefix + each.path, each.line)
        suppressions.append([{"kind": kind, "justification": each.reason, "location": location}])
    meanings = code_table()["check"]
    rules = [
        {"id": code, "shortDescription": {"text": f"{meanings.get(code, code)}."}} for code in codes
    ]
    results = [
        {
            "ruleId": each.code,
            "ruleIndex": codes.index(each.code),
            "level": each.severity,
            "message": {"text": _plain(_text(each))},
            # Code scanning refuses a result with no place, so the code as a whole stands in.
            "locations": [_location(prefix + (each.path or "") or ".", each.line)],
            "suppressions": suppressed,
        }
        for each, suppressed in zip(findings, suppressions, strict=True)
    ]
    driver = {"name": "rra", "version": version("rra"), "rules": rules}
    run = {"tool": {"driver": driver}, "results": results}
    return to_json({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _location(path: str, line: int | None) -> dict[str, Any]:
    region = {"region": {"startLine": line}} if line else {}
    return {"physicalLocation": {"artifactLocation": {"uri": quote(path)}, **region}}


def _plain(text: str) -> str:
    """In a SARIF message, braces mark placeholders, and `[text](target)` is a link."""
    text = re.sub(r"\[([^][]*)\]\(", r"\\[\1\\](", text)
    return text.replace("{", "{{").replace("}", "}}")


def _text(finding: Finding) -> str:
    return "\n".join([one_line(finding.message), *details(finding)])


def github(checked: Checked, prefix: str = "") -> str:
    lines = []
    for each in checked.findings:
        values = {"file": each.path and prefix + each.path, "line": each.line, "title": each.code}
        properties = ",".join(f"{key}={_escaped(str(v), ':,')}" for key, v in values.items() if v)
        level = "notice" if each.severity == "note" else each.severity
        lines.append(f"::{level} {properties}::{_escaped(_text(each))}")
    # The runner also obeys `##[command]` anywhere in a line that is no command already.
    lines += [
        line.replace("##[", "## [") for line in (*opening(checked, prefix), *summary(checked))
    ]
    return "".join(f"{line}\n" for line in lines)


def _escaped(text: str, more: str = "") -> str:
    return re.sub(f"[%\\x00-\\x1f{more}]", lambda found: f"%{ord(found[0]):02X}", text)
