"""What the authors' other files say of an import that the chosen one leaves open."""

import re
from collections.abc import Iterable

from rra.base.requirements import name_of
from rra.codebase.dependencies.formats import is_secondary
from rra.environment.names import is_known, meant
from rra.records.survey import Declaration, Survey


def offered(survey: Survey) -> list[str]:
    """The packages of install commands, and of the extras that are not for development."""
    return [x for each in survey.declared for extra, x in each.optional if not is_secondary(extra)]


def others_of(declared: Declaration, survey: Survey) -> list[Declaration]:
    """Each as constraints. Those before it have failed, so only their names count."""
    paths = [each.path for each in survey.declared]
    at = paths.index(declared.path) if declared.path in paths else len(paths)
    found = []
    for number, each in enumerate(survey.declared):
        lines = (*each.requirements, *each.constraints, *(line for _, line in each.optional))
        first = {name_of(line): line for line in reversed(lines)}
        kept = [line for line in lines if ";" in line or first[name_of(line)] == line]
        if number < at:
            names = (line if "@" in line else name_of(line) for line in kept)
            found.append(Declaration(each.path, constraints=tuple(names)))
        else:
            found.append(Declaration(each.path, (), tuple(kept), each.conda, hearsay=each.hearsay))
    return [*found[at:], *found[:at]]


def alike(module: str, packages: Iterable[str]) -> list[str]:
    """Those that are the module's name with a word before or after it, as markdown-it-py is."""
    pattern = rf"(?:^|-){re.escape(name_of(module))}(?:-|\d*$)"
    rare = (name for name in packages if re.search(pattern, name) and not is_known(meant(name)))
    return sorted(rare, key=len)
