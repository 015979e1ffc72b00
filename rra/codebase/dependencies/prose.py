"""Versions that are only said in a README, or installed by a notebook's own cell."""

import re
from collections.abc import Iterator
from dataclasses import replace

from rra.codebase.dependencies.lists import declare
from rra.codebase.revision import Revision
from rra.records.survey import Declaration

_MENTION = re.compile(
    r"(?i)(?<![\w/.-])([a-z][\w-]*[a-z]|python)[\s*`|\]]*+(?:\(http[^)]*\))?[\s*`|]*+"
    r"(?:version|ver\.?|v|==?|:|\(|-)?[\s*`]*+v?(\d+\.\d+(?>(?:\.\d+)?))(?!\d)(?=(.{0,14}))"
)
_ONLY_A_BOUND = re.compile(r"(?i)\s*\)?(\+|or\b|and (above|later|newer|higher|up))")


def is_readme(path: str) -> bool:
    return path.rpartition("/")[2].lower().startswith("readme")


def readme(code: Revision, path: str) -> Declaration:
    """Any word before a version is kept. It counts only if the code imports that package."""
    pins: dict[str, str] = {}
    for line in code.text(path).split("\n"):
        for name, version, after in _MENTION.findall(line):
            if newer := name.lower() == "python" and re.match(
                r"\s*(?:or|and|,|/)\s*(3\.\d+)", after
            ):
                version, after = newer[1], ""  # of "2.7 or 3.6", the one that is easier to serve
            is_bound = _ONLY_A_BOUND.match(after) or re.search("(?i)at least|minimum", line)
            # "At least Python 2.7" was written when nobody meant 3 by it.
            if not is_bound or (name.lower() == "python" and version.startswith("2.")):
                version += ".*" if version.count(".") < 2 else ""
                pins.setdefault(name.lower(), f"{name.lower()}=={version}")
    found = declare(path, pins.values())
    # A name that the authors tell readers to install is theirs, and no guess of ours.
    told = declare(path, _installed(re.findall(r"\bpip\d? install ([^`\n]+)", code.text(path))))
    plain = tuple(line for line in told.requirements if "@" not in line)
    return replace(
        found, requirements=(), unusable=(), hearsay=found.requirements, constraints=plain
    )


def notebook_installs(code: Revision, path: str) -> Declaration:
    lines = re.findall(
        r"^\s*pass  # [!%](?:python\d? -m )?pip\d? install (.+)", code.text(path), re.M
    )
    return declare(path, _installed(lines))


def _installed(arguments: list[str]) -> Iterator[str]:
    words = (word.strip("\"'") for line in arguments for word in re.split("[#&;]", line)[0].split())
    return (word for word in words if word[:1].isalpha() and ".txt" not in word)
