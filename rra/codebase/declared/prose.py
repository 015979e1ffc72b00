"""Versions that are only said in a README, or installed by a notebook's own cell."""

import re
from dataclasses import replace

from rra.codebase.declared.lists import declare
from rra.codebase.revision import Revision
from rra.records.survey import Declaration

_MENTION = re.compile(
    r"(?i)(?<![\w/.-])([a-z][\w-]*[a-z]|python)[\s*`|\]]*(?:\(http[^)]*\))?[\s*`|]*"
    r"(?:version|ver\.?|v|==?|:|\(|-)?[\s*`]*v?(\d+\.\d+(?:\.\d+)?+)(?!\d)(?=(.{0,14}))"
)
_ONLY_A_BOUND = re.compile(r"(?i)\s*\)?(\+|or\b|and (above|later|newer|higher|up))")


def is_readme(path: str) -> bool:
    return path.rpartition("/")[2].lower().startswith("readme")


def readme(code: Revision, path: str) -> Declaration:
    """Any word before a version is kept. It counts only if the code imports that package."""
    pins: dict[str, str] = {}
    for line in code.text(path).split("\n"):
        for name, version, after in _MENTION.findall(line):
            is_bound = _ONLY_A_BOUND.match(after) or re.search("(?i)at least|minimum", line)
            # "At least Python 2.7" was written when nobody meant 3 by it.
            if not is_bound or (name.lower() == "python" and version.startswith("2.")):
                pins.setdefault(
                    name.lower(), f"{name.lower()}=={version}{'.*' * (version.count('.') < 2)}"
                )
    found = declare(path, pins.values())
    return replace(found, requirements=(), unusable=(), hearsay=found.requirements)


def notebook_installs(code: Revision, path: str) -> Declaration:
    lines = re.findall(
        r"^\s*pass  # [!%](?:python\d? -m )?pip\d? install (.+)", code.text(path), re.M
    )
    words = (word.strip("\"'") for line in lines for word in line.split("#")[0].split())
    return declare(path, (word for word in words if word[:1].isalpha() and ".txt" not in word))
