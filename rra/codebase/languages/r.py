"""R as a `Language`: the packages that code uses, with the versions in renv.lock."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from rra.codebase.dependencies.r_versions import stated_versions
from rra.codebase.revision import Revision
from rra.records.survey import Declaration, Survey

BASE = """base compiler datasets graphics grDevices grid methods parallel splines stats stats4
tcltk tools utils"""
_NAME = r"[A-Za-z][A-Za-z0-9.]*"
_USE = re.compile(
    rf"""\b(?:library|require|requireNamespace)\(\s*["']?({_NAME})["']?\s*(?:\)|,(?![^)]*character\.only))"""
    rf"|(?<![\w.])({_NAME}):::?[A-Za-z.`]"
)
_LOCK = "renv.lock"


class R:
    interpreter = "Rscript"
    scripts: tuple[str, ...] = (".R", ".r")
    notebooks: tuple[str, ...] = (".Rmd", ".rmd")

    def index(self, code: Revision, path: str) -> None:
        return None

    def with_needs(
        self, survey: Survey, code: Revision, paths: Sequence[str], commands: str
    ) -> Survey:
        found = r_packages(code, paths, commands)
        stated = stated_versions(code, survey.declared) if found else {}
        versions = ((name, found[name] or stated.get(name.lower())) for name in found)
        unread = [Declaration(_LOCK, unusable=("(the whole file)",))]
        if not found or _LOCK not in code.tree or _locked_versions(code):
            unread = []
        return replace(survey, r_packages=tuple(versions), declared=(*survey.declared, *unread))


def r_packages(code: Revision, paths: Sequence[str], commands: str) -> dict[str, str | None]:
    """Empty unless the commands use R. "base" stands for R itself."""
    scripts = [path for path in paths if code.is_r(path)]
    shell = "\n".join([commands, *(code.text(p) for p in paths if not code.is_python(p))])
    if not scripts and not re.search(r"\bRscript\b|(?:^|[\s;&])R\s+(?:-e|-f|--\w|CMD)", shell):
        return {}
    text = re.sub(r"(?m)(^|\s)#.*", "", shell)
    names = {"".join(groups) for groups in _USE.findall(text)}
    names |= (
        {"knitr"} if any(path.lower().endswith((".rmd", ".qmd")) for path in scripts) else set()
    )
    description = code.text("DESCRIPTION")
    for listed in re.findall(r"(?m)^(?:Depends|Imports):((?:.*\n?)(?:[ \t].*\n?)*)", description):
        names |= set(re.findall(rf"(?:^|,)\s*({_NAME})", listed))
    names -= {"R", "renv", *BASE.split(), *re.findall(r"(?m)^Package:\s*(\S+)", description)}
    versions = _locked_versions(code)
    return {name: versions.get(name) for name in ["base", *sorted(names)]}


def _locked_versions(code: Revision) -> dict[str, str]:
    versions: dict[str, str] = {}
    with suppress(ValueError, KeyError, TypeError, AttributeError):
        lock = json.loads(code.text(_LOCK))
        versions = {name: str(package["Version"]) for name, package in lock["Packages"].items()}
        versions["base"] = str(lock["R"]["Version"])
    return versions
