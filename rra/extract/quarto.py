"""The documents that Quarto runs when it renders a whole project."""

from __future__ import annotations

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

SETTINGS = "_quarto.yml"


def _listed(settings: str, key: str) -> list[str]:
    """The words of a YAML key's value, in a block or in brackets."""
    plain = re.sub(r"(?m)(?:^|[ \t])#.*", "", settings.replace("\r\n", "\n"))
    value = re.search(rf"(?m)^( *){key}:(.*(?:\n(?:\1[ -].*|$))*)", plain)
    items = re.findall(r"""["']([^"'\n]+)["']|([^\s,\[\]]+)""", value[2] if value else "")
    return [re.sub(r"^(!?)\.?/", r"\1", "".join(each)) for each in items if each[1] != "-"]


def _matches(path: str, pattern: str) -> bool:
    """A wildcard with no folder before it matches in every folder."""
    forms = (pattern, pattern.replace("**/", ""), f"{pattern.rstrip('/')}/*")
    return any(fnmatchcase(path, form) for form in forms)


def documents_of(settings: str, paths: Iterable[str]) -> list[str]:
    """In order. `paths` are below the project. An .ipynb is typeset as it is, and not run."""
    found = sorted(path for path in paths if path.lower().endswith((".qmd", ".rmd")))
    found = [path for path in found if not re.search(r"(?:^|/)[._]", path)]
    if chapters := [word for word in _listed(settings, "book") if word in found]:
        return list(dict.fromkeys(chapters))
    patterns = _listed(settings, "render")
    wanted = [each for each in patterns if not each.startswith("!")]
    if not wanted:
        found = [path for path in found if not re.search(r"(?i)(?:^|/)readme\.", path)]
    chosen = dict.fromkeys(p for each in wanted or ["*"] for p in found if _matches(p, each))
    unwanted = [each[1:] for each in patterns if each.startswith("!")]
    return [path for path in chosen if not any(_matches(path, each) for each in unwanted)]
