"""Versions that are only said in a README, or installed by a notebook's own cell."""

import re
from dataclasses import replace

from rra.codebase.dependencies.installs import Installs, installs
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
    found, told = declare(path, pins.values()), told_installs(code.text(path))
    commands = declare(path, told.pip.values(), told.conda.values())
    # A name that the authors tell readers to install is theirs, and no guess of ours. In a
    # sentence it may be only the next word, so there an import must bear it out.
    said = installs(re.findall(r"\bpip\d? install [^`\n]+", code.text(path))[::-1]).pip | told.pip
    plain = tuple(line for line in declare(path, said.values()).requirements if "@" not in line)
    return replace(
        commands,
        requirements=(),
        unusable=(),
        python=commands.python or found.python,
        hearsay=found.requirements,
        constraints=plain,
        optional=tuple(("", line) for line in commands.requirements),
    )


def told_installs(text: str) -> Installs:
    """Those set as code. Of two versions of one package, the second is only an alternative."""
    commands, is_fenced = [], False
    for line in re.sub(r"\\[ \t\r]*\n", " ", re.sub(r"(?s)<!--.*?-->", "", text)).split("\n"):
        if re.fullmatch(r"\s*(?:```|~~~)[^`]*", line):
            is_fenced = not is_fenced
        elif is_fenced or re.match(r"(?:  +|\t|\$ )\s*[a-z$.][^`]*$", line):
            commands.append(re.sub(r"^\s*(?:\(\S+\)\s*)?[$>!%]\s*", "", line))
        else:
            spans = re.findall(r"`([^`]+)`|<code>([^<]+)</code>", line)
            commands += ["".join(span).removeprefix("$ ") for span in spans]
    wanted = [each for each in commands if re.search(r"install|create|update|sync|\.sh", each)]
    return installs(wanted[::-1])


def notebook_installs(code: Revision, path: str) -> Declaration:
    found = installs(re.findall(r"^\s*pass  # [!%](.*\binstall .+)", code.text(path), re.M))
    return declare(path, found.pip.values(), found.conda.values())
