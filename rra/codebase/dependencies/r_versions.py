"""The versions of R and its packages that the authors state outside renv.lock."""

import posixpath
import re
from collections.abc import Sequence

from rra.codebase.dependencies import by_folder
from rra.codebase.dependencies.installs import SCRIPTS
from rra.codebase.revision import Revision
from rra.records.survey import Declaration

_VERSION = r"([34]\.\d(?:\.\d)?)(?!\.?\d)"
_IN_WORDS = (
    rf"(?<![\w.=-])(?<!at least )R[ *`(]+(?:[Vv]ersion:? |v\.? ?|==? ?)?[*`]*{_VERSION}"
    r"(?![ *`)]*(?:\+|or (?:later|newer|higher|above|greater)|and (?:above|later|newer|higher|up)))"
)
# A file's name and how it says so, the surest first.
_STATED = {
    SCRIPTS: rf"(?im)^FROM:?\s+\S*(?:rocker/[\w-]+|r-base|r-studio):(?:\S*-r)?{_VERSION}",
    r"runtime\.txt": rf"^r-{_VERSION}",
    r"(?i)session.?info.*|readme.*": _IN_WORDS,
}


def stated_versions(code: Revision, declared: Sequence[Declaration]) -> dict[str, str]:
    """By name in lower case. "base" is R itself."""
    found: dict[str, str] = {}
    for spec in (spec for each in declared for spec in each.conda):
        if pin := re.fullmatch(r"r-([\w.]+)=(\d[\w.]*)", spec):
            found.setdefault(pin[1], pin[2])
    paths = by_folder(code).get(".", [])
    for name, pattern in _STATED.items():
        for path in (path for path in paths if re.fullmatch(name, posixpath.basename(path))):
            if said := re.search(pattern, code.text(path)):
                found.setdefault("base", said[1])
    return found
