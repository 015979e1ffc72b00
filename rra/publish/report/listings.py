"""Code as a report quotes it: diffs, and the lines that findings are about."""

from dataclasses import dataclass

from rra.base.keys import mask_keys
from rra.codebase.revision import Revision
from rra.records.manifest import FileChange
from rra.records.results import Finding

_MOST_LINES = 400
_LONGEST_LINE = 400
_AROUND = 2
_KINDS = {"+": "added", "-": "removed", "@": "hunk", "\\": "hunk"}


@dataclass(frozen=True)
class Listing:
    lines: list[tuple[str, str]]  # a class of report.css, and the text
    more: int = 0
    is_outdated: bool = False  # a change has since moved or altered the line


def _cut(line: str) -> str:
    return f"{line[:_LONGEST_LINE]} …" if len(line) > _LONGEST_LINE else line


def diff_of(change: FileChange) -> Listing:
    lines = mask_keys(change.diff or "").removesuffix("\n").split("\n")[2:]
    shown = [(_KINDS.get(line[:1], "same"), _cut(line)) for line in lines[:_MOST_LINES]]
    return Listing(shown, len(lines) - len(shown))


def excerpt_of(finding: Finding, code: Revision) -> Listing | None:
    if not (finding.path and finding.line and finding.code_line):
        return None
    lines, at = mask_keys(code.text(finding.path)).split("\n"), finding.line - 1
    if mask_keys(code.line(finding.path, finding.line)) != mask_keys(finding.code_line):
        return Listing([("meant", f"{finding.line:>4} {finding.code_line}")], is_outdated=True)
    near = range(max(0, at - _AROUND), min(len(lines), at + _AROUND + 1))
    return Listing([("meant" if n == at else "same", _cut(f"{n + 1:>4} {lines[n]}")) for n in near])
