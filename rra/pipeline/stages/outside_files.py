"""Files that the runs wanted, and that are no part of the artifact."""

import fnmatch
import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from rra.base.units import listed
from rra.codebase.selection import OUTER_LINK, may_hold_a_key
from rra.codebase.unfetched import unfetched
from rra.execution.reads import Reads
from rra.measure.series import Series
from rra.pipeline.context import BuildContext
from rra.pipeline.stage_results import Measured
from rra.records.fault import Fault
from rra.records.results import Finding

_IGNORED = "git ignores it"
_ADD = (
    "To use it, copy it into artifact/src, where it becomes a change and is published; or name it "
    "in a [[data]] entry, and give its folder with --data."
)
_NO_MODULE = ("missing-module", "source-missing")
_QUOTED = re.compile(r"""["']([^"'\n]{1,200})["']""")
_IMPORTED = re.compile(r"^\s*(?:from|import)\s+([\w.]+)", re.MULTILINE)


def _names_in(given: Measured, series: Series) -> set[str]:
    """Whatever could be a path in the experiment's command and code."""
    names = set(series.experiment.line.split())
    for path in given.reaches[series.experiment.id].files:
        text = given.code.text(path)
        names.update(_QUOTED.findall(text), text.split() if path.endswith(".sh") else ())
        names.update(f"{name.replace('.', '/')}.py" for name in _IMPORTED.findall(text))
    return {re.sub(r"^(?:\.*/)+", "", posixpath.normpath(name)) for name in names} - {"", ".", "*"}


def _is_named(path: str, names: set[str], patterns: list[str]) -> bool:
    ends = [path, *(path[found.end() :] for found in re.finditer("/", path))]
    return any(end in names or any(fnmatch.fnmatchcase(end, p) for p in patterns) for end in ends)


def name_what_was_left_out(ctx: BuildContext, given: Measured) -> list[Finding]:
    """Explains a failure for lack of such a file, and blocks a value made without a folder."""
    reasons = {path: _IGNORED for path in given.pinned.ignored if not may_hold_a_key(path)}
    left_out = given.pinned.source.left_out.items()
    reasons |= {
        path: "it is a link that leaves the code" for path, why in left_out if why == OUTER_LINK
    }
    parts = list(unfetched(given.code))
    reasons |= {part.path: part.why for part in parts}
    fixes = {part.why: part.fix for part in parts}
    findings = []
    for series in (each for each in given.scored.values() if reasons and each.runs):
        runs = series.runs.values()
        missing = {p for run in runs for p in Reads.of(ctx.layout.root / run.folder).missing}
        made = {p[len("files/") :] for run in runs for p in run.outputs if p.startswith("files/")}
        had = [*made, *given.code.tree, *(data.path for data in given.plan.data)]
        # A folder counts as tried, named or present if something in it is.
        tried, there, names = map(_with_folders, (missing, had, _names_in(given, series)))
        patterns = [name for name in names if re.fullmatch(r"[\w./*-]*\*[\w./*-]*", name)]
        patterns = [each for each in patterns if re.search(r"\w", each)]
        wanted = [
            path
            for path in sorted(reasons)
            if path not in there and (path in tried or _is_named(path, names, patterns))
        ]
        if not wanted and series.fault and series.fault.code in _NO_MODULE:
            wanted = [part.path for part in parts if part.is_code]  # its package has another name
        for why in dict.fromkeys(reasons[path] for path in wanted):
            fix = fixes.get(why, _ADD)
            paths = [path for path in wanted if reasons[path] == why]
            said = f"{listed(paths, 5)}, which is not in the artifact: {why}."
            message = f"{series.experiment.id} looks for {said} {fix}"
            findings.append(Finding(code="file-needed", severity="warning", message=message))
            for index, fault in series.faults.items():
                if fault.code in ("missing-file", *_NO_MODULE):
                    reason = f"{fault.cause} It may need {said} — {fix}"
                    series.faults[index] = replace(fault, reason=reason)
            # A single ignored file may be optional, as local settings are.
            is_data = (p in tried and given.pinned.ignored.get(p, True) for p in paths)
            if any(is_data) and not series.fault:
                series.blocked = Fault("file-needed", f"It went on without {said} — {fix}")
    return findings


def _with_folders(paths: Iterable[str]) -> set[str]:
    return {path[: found.start()] for path in paths for found in re.finditer("/|$", path)}


def outside_reads(ctx: BuildContext, given: Measured) -> Iterator[Finding]:
    """Only by its name, since the path is one of this machine."""
    for name, series in given.scored.items():
        folders = (ctx.layout.root / run.folder for run in series.completed)
        if paths := sorted({path for folder in folders for path in Reads.of(folder).outside}):
            message = (
                f"{name} read {listed([posixpath.basename(path) for path in paths], 5)} from "
                "outside the code and its data, so the artifact may not work on another machine. "
                "Its runs are made again when such a file changes. Name it in a [[data]] entry, "
                "and read it by a relative path. "
                f"{series.completed[0].folder}/reads.json has the full paths."
            )
            yield Finding(code="outside-file", severity="warning", message=message)
