"""Findings that the authors have turned off: by a comment at the line, or in `.rra-ignore`."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from fnmatch import fnmatchcase

from rra.codebase.filenames import PYTHON_SUFFIXES
from rra.codebase.python.python2 import STRING_OR_COMMENT
from rra.codebase.revision import Revision
from rra.records.checked import Silenced, finding
from rra.records.codes import code_table
from rra.records.results import Finding

IGNORE_FILE = ".rra-ignore"

_FORM = r"ignore(?P<whole>-file)?\b *(?:\[(?P<codes>[^]\n]*)\])?(?P<reason>.*)"
_COMMENT = re.compile(rf"(?<![`\"'])(?:#|<!--|%|//|^\s*\.\.)\s*rra: *{_FORM}")
_ONLY_A_COMMENT = re.compile(r"\s*(?:#|<!--|%|//|\.\. )")
_FENCE = re.compile(r"\s*(?:```|~~~)")


@dataclass(frozen=True)
class Suppression:
    path: str
    line: int
    codes: tuple[str, ...]
    reason: str
    lines: range | None = None  # None: the whole file
    pattern: str | None = None  # in the ignore file: the paths that it is for

    def covers(self, found: Finding) -> bool:
        if found.code not in self.codes or not self.reason:
            return False
        if self.pattern is None:
            return found.path == self.path and (self.lines is None or found.line in self.lines)
        pattern, path = self.pattern.removeprefix("./").strip("/"), found.path or ""
        return path == pattern or any(fnmatchcase(path, p) for p in (pattern, f"{pattern}/*"))


def read_suppressions(code: Revision, paths: Iterable[str]) -> list[Suppression]:
    found = list(_in_ignore_file(code.text(IGNORE_FILE)))
    for path in sorted(set(paths) - {IGNORE_FILE}):
        if "rra:" in (text := code.text(path)):
            found += _in_comments(text, path)
    return found


def _suppression(
    path: str,
    number: int,
    form: re.Match[str],
    *,
    lines: range | None = None,
    pattern: str | None = None,
) -> Suppression:
    codes = tuple(filter(None, re.split(r"[\s,]+", form["codes"] or "")))
    reason = " ".join(form["reason"].partition("-->")[0].split()).strip(" :-#")
    return Suppression(
        path, number, codes, reason if re.search(r"\w", reason) else "", lines, pattern
    )


def _in_ignore_file(text: str) -> Iterator[Suppression]:
    for number, raw in enumerate(text.split("\n"), 1):
        line = raw.strip()
        if form := re.fullmatch(rf"(?P<pattern>[^#].*?):?\s+(?:rra: *)?{_FORM}", line):
            yield _suppression(
                IGNORE_FILE, number, form, pattern=form["pattern"].replace("\\", "/")
            )
        elif line and not line.startswith("#"):
            yield Suppression(IGNORE_FILE, number, (), "", pattern=line)


def _in_comments(text: str, path: str) -> Iterator[Suppression]:
    if path.endswith(PYTHON_SUFFIXES):  # a string that looks like a comment is none
        text = STRING_OR_COMMENT.sub(lambda m: m["comment"] or re.sub(".", "_", m[0]), text)
    lines = text.split("\n")
    for index, line in enumerate(lines):
        if form := _COMMENT.search(line):
            covered = None if form["whole"] else _covered(lines, index, line[: form.start()])
            yield _suppression(path, index + 1, form, lines=covered)


def _covered(lines: list[str], index: int, before: str) -> range:
    """Its own line; or, if it stands alone, the statement or the block of code below."""
    first = last = index
    while first and lines[first - 1].endswith("\\"):
        first -= 1
    if not before.strip():
        below = range(index + 1, len(lines))
        last = next(
            (n for n in below if lines[n].strip() and not _ONLY_A_COMMENT.match(lines[n])), index
        )
        if _FENCE.match(lines[last]) and "<!--" in lines[index]:
            last = next((n for n in range(last + 1, len(lines)) if _FENCE.match(lines[n])), last)
        depth = 0
        while last + 1 < len(lines) and last < index + 50:
            code = lines[last].partition("#")[0]
            depth += sum(map(code.count, "([{")) - sum(map(code.count, ")]}"))
            if depth <= 0 and not code.endswith("\\"):
                break
            last += 1
    return range(first + 1, last + 2)


def apply_suppressions(
    findings: Iterable[Finding], suppressions: list[Suppression]
) -> tuple[list[Finding], list[Silenced]]:
    """What is left, with the faults of the suppressions themselves; and what they cover."""
    left, silenced = [], []
    for found in findings:
        if by := next((each for each in suppressions if each.covers(found)), None):
            silenced.append(Silenced(finding=found, reason=by.reason, path=by.path, line=by.line))
        else:
            left.append(found)
    return [*left, *(fault for each in suppressions for fault in _faults(each))], silenced


def _faults(suppression: Suppression) -> Iterator[Finding]:
    def fault(message: str, fix: str) -> Finding:
        return finding(
            "silence-invalid", "warning", suppression.path, suppression.line, message, fix
        )

    form = (
        f"Write `{'PATH ' if suppression.pattern else 'rra: '}ignore[code] why it does not matter`."
    )
    if not suppression.codes:
        yield fault("This suppression names no code, so it has no effect.", form)
    elif not suppression.reason:
        yield fault("This suppression gives no reason, so it has no effect.", form)
    for name in suppression.codes:
        if name not in code_table()["check"]:
            near = get_close_matches(name, code_table()["check"], 1)
            fix = f"Did you mean {near[0]}?" if near else "docs/reference/codes.md lists the codes."
            yield fault(f"{name} is not a code of `rra check`.", fix)
