"""Read a suite file. Its paths start from its own folder."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError

from rra.base.errors import RraError
from rra.base.inputs import read_input, refuse_lfs_pointer
from rra.base.record import Record, refuse_newer
from rra.codebase.source import local_path
from rra.records.bench import Suite, SuiteImplementation, SuitePaper
from rra.records.planchecks import suggestion
from rra.records.planfile import read_toml

_SEE = "docs/reference/bench.md describes a suite."
_TABLES: dict[object, type[Record]] = {"paper": SuitePaper, "implementation": SuiteImplementation}
_PATHS = (
    *("code", "paper", "artifact", "plan", "references", "submission", "reference", "data"),
    *("rubric", "addendum", "judge_addendum", "blacklist"),
)
# A paper's folder in PaperBench.
_BESIDE_RUBRIC = {
    "rubric": ("rubric.json",),
    "addendum": ("addendum.md",),
    "judge_addendum": ("judge.addendum.md",),
    "blacklist": ("blacklist.txt",),
    "paper": ("paper.md", "paper.pdf"),
}
_FOR_IMPLEMENTER = ("requirements", "data", "tables", "rows", "mode", "lineage", "max_rounds")


def read_suite(path: Path) -> Suite:
    """It has papers to reproduce or implementations to grade, and never both."""
    document = read_toml(read_input(path), str(path))
    refuse_newer(document, str(path))
    try:
        suite = Suite.model_validate(document)
    except ValidationError as error:
        raise RraError(f"{path}: {_explained(error)}", hint=_SEE) from None
    if bool(suite.paper) == bool(suite.implementation):
        said = "both [[paper]] and" if suite.paper else "neither a [[paper]] nor an"
        raise RraError(f"{path} has {said} [[implementation]], and needs one kind.", hint=_SEE)
    entries: Sequence[SuitePaper | SuiteImplementation] = suite.paper or suite.implementation
    for name, count in Counter(each.id.lower() for each in entries).items():
        if count > 1:
            raise RraError(f"{path}: the id {name!r} is used twice.", hint=_SEE)
    return Suite(
        paper=tuple(_paper(each, path) for each in suite.paper),
        implementation=tuple(_implementation(each, path) for each in suite.implementation),
    )


def _explained(error: ValidationError) -> str:
    first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    place = ", ".join(str(s + 1) if isinstance(s, int) else s for s in first["loc"])
    if first["type"] != "extra_forbidden":
        return f"{place}: {first['msg']}"
    known = _TABLES[first["loc"][0]] if len(first["loc"]) > 1 else Suite
    return f"{place}: unknown key; {suggestion(str(first['loc'][-1]), known.model_fields)}"


def _beside(suite: Path, given: str) -> str:
    return os.path.normpath(suite.resolve().parent / os.path.expanduser(given))


def _located(entry: SuitePaper | SuiteImplementation, suite: Path) -> dict[str, str]:
    """Every path is checked now, and not hours into the benchmark."""
    found = {}
    for key in _PATHS:
        if not (given := getattr(entry, key, None)) or "://" in given or not local_path(given):
            continue
        if os.path.exists(full := _beside(suite, given)):
            found[key] = full
        elif key != "paper" or "/" in given or given.endswith((".pdf", ".tex", ".md")):
            raise RraError(f"{suite}: paper {entry.id!r}, {key}: there is nothing at {full}.")
    return found


def _paper(paper: SuitePaper, suite: Path) -> SuitePaper:
    found = _located(paper, suite)
    if paper.artifact and (paper.plan or paper.requirements):
        raise RraError(
            f"{suite}: paper {paper.id!r} has an artifact, so plan and requirements have no use.",
            hint=_SEE,
        )
    return paper.model_copy(update=found)


def _implementation(entry: SuiteImplementation, suite: Path) -> SuiteImplementation:
    found, place = _located(entry, suite), f"{suite}: paper {entry.id!r}"
    idle = [key for key in _FOR_IMPLEMENTER if key in entry.model_fields_set]
    for is_wrong, said in (
        (entry.submission and idle, f"has a submission, and so no use for {', '.join(idle)}"),
        (entry.values and entry.references, "has both values and references"),
        (entry.ref and not entry.reference, "has a ref, and no reference that it is a commit of"),
        (entry.data and not os.path.isdir(found.get("data", "")), "needs a folder as its data"),
    ):
        if is_wrong:
            raise RraError(f"{place} {said}.", hint=_SEE)
    if (words := entry.requirements) and os.path.isfile(_beside(suite, words)):
        found["requirements"] = _beside(suite, words)
    elif words and len(words.split()) == 1 and words.endswith((".md", ".txt")):
        raise RraError(f"{place}, requirements: there is nothing at {_beside(suite, words)}.")
    if "paper" in found and ((folder := Path(found["paper"])) / "rubric.json").is_file():
        del found["paper"]
        for key, names in _BESIDE_RUBRIC.items():
            for path in (folder / name for name in names if (folder / name).is_file()):
                found.setdefault(key, str(path))
        if "paper" not in found:
            raise RraError(f"{place}: {folder} has a rubric.json, but no paper.md or paper.pdf.")
    for name in found.values():
        refuse_lfs_pointer(Path(name))
    return entry.model_copy(update=found)
