"""`report`: write the page of a folder. It runs none of the code, and reads nothing outside."""

import json
import os
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from rra.artifact.documents import MANIFEST
from rra.base import shipped
from rra.base.errors import RraError
from rra.base.files import digest, write_file
from rra.base.keeper import keep_beside
from rra.base.layout import PAPER_FIGURES, REPORT
from rra.base.progress import Progress, Warnings
from rra.base.record import Record, StrPath, refuse_newer
from rra.base.tree import Hasher
from rra.base.untrusted import UntrustedFolder
from rra.publish.report.page import OPENING, body_of, is_unedited, page
from rra.records.bench import Bench
from rra.records.grades import Grades
from rra.records.paper import Paper
from rra.records.results import Results

if TYPE_CHECKING:
    from rra.auditor.stored_build import StoredBuild
    from rra.records.audit import Audit

    RuleAudit = tuple[
        StoredBuild, Audit
    ]  # a folder that an audit has just read, and what its rules found

R = TypeVar("R", bound=Record)

_BENCH, _GRADES, _RESULTS = "bench.json", "grades.json", "record/results.json"
_SOURCES = (
    *(f"artifact/{MANIFEST}", _RESULTS, "record/ledger.jsonl", "record/paper.json"),
    *(PAPER_FIGURES, "audit/audit.json", _BENCH, _GRADES),
)


def report(
    folder: StrPath,
    output: StrPath | None = None,
    paper: StrPath | None = None,
    *,
    progress: Progress | None = None,
) -> Path:
    """The arguments are `rra report`'s. Returns the page's path. Raises RraError for bad input."""
    root = Path(os.path.realpath(Path(folder).expanduser()))
    root = root.parent if root.name in (MANIFEST, _BENCH, _GRADES) else root
    if not any(os.path.lexists(root / name) for name in (MANIFEST, *_SOURCES[:2], *_SOURCES[-2:])):
        raise RraError(
            f"{folder} {'holds nothing finished' if root.exists() else 'does not exist'}.",
            hint="Give an artifact, or the folder of a build, implement, run or bench that has "
            "ended. `rra watch` shows one that has not.",
        )
    target = Path(output).expanduser() if output else root / REPORT
    target = target / REPORT if output and target.is_dir() else target
    _check_target(target, root)
    read = None
    if paper is not None:
        from rra.paper.reader import read_paper

        read = read_paper(paper)
    content = _rendered(root, target, read, None, "")
    try:
        _keep_edits(target, progress or Warnings())
        write_file(target, content)
    except OSError as error:
        message = f"Cannot write {target}: {error.strerror}."
        raise RraError(message, hint="Give -o another place.") from None
    return target


def keep_report(
    root: Path, progress: Progress, hasher: Hasher | None = None, ruled: "RuleAudit | None" = None
) -> None:
    """For a command that has just finished in `root`. Its results stand even if no page can.

    With the command's own `hasher`, a page that rests on the same files is left as it is.
    """
    target, stamp = root / REPORT, _stamp(root, hasher) if hasher else ""
    try:
        _check_target(target, root)
        if hasher and _head(target).startswith(OPENING + stamp.encode()):
            return
        _keep_edits(target, progress)
        content = _renewed(root, hasher, stamp, ruled)
    except RraError as error:
        progress.warn(f"No report was written. {error.message}")
        return
    if hasher or not target.exists() or body_of(target.read_bytes()) != body_of(content):
        write_file(target, content)


def _renewed(root: Path, hasher: Hasher | None, stamp: str, ruled: "RuleAudit | None") -> bytes:
    try:
        return _rendered(root, root / REPORT, None, hasher, stamp, ruled)
    except BaseException:
        (root / REPORT).unlink(missing_ok=True)  # a page must not outlive the results that it shows
        raise


def _keep_edits(target: Path, progress: Progress) -> None:
    if _head(target) and not is_unedited(target.read_bytes()):
        kept = keep_beside(target)
        progress.warn(f"{target} may hold edits of yours, and is kept as {kept.name}.")


def _stamp(root: Path, hasher: Hasher) -> str:
    sources = [hasher.file(root / name) for name in _SOURCES if (root / name).is_file()]
    return digest([sources, hasher.tree(shipped.templates() / "pages"), version("rra")])


def _head(path: Path) -> bytes:
    if path.is_symlink() or not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(200)


def _check_target(target: Path, root: Path) -> None:
    place = Path(os.path.realpath(target.parent))
    closed = ("src", "setup", "experiments") if (root / MANIFEST).exists() else ()
    for name in closed or ("artifact", "record"):
        if place.is_relative_to(root / name) and place != root / "artifact":
            raise RraError(f"{target} would alter {root / name}.", hint="Give -o another place.")
    is_empty = target.is_file() and not target.is_symlink() and not target.stat().st_size
    if os.path.lexists(target) and not is_empty and not _head(target).startswith(OPENING):
        raise RraError(
            f"{target} exists and is not a report of rra's, so it is left alone.",
            hint="Move it, or give `rra report` another place with -o.",
        )


def _rendered(
    root: Path,
    target: Path,
    paper: Paper | None,
    hasher: Hasher | None,
    stamp: str,
    ruled: "RuleAudit | None" = None,
) -> bytes:
    try:
        summaries = [root / name for name in (_BENCH, _GRADES) if (root / name).exists()]
        if summaries:
            if paper:
                raise RraError("--paper has no use with the folder of a benchmark.")
            return _of_bench(max(summaries, key=os.path.getmtime), target)
        if not (root / MANIFEST).exists() and (root / _RESULTS).exists():
            results = _read(root, _RESULTS, Results)
            is_unbuilt = any(each.code == "nothing-built" for each in results.findings)
            if is_unbuilt:
                return page("unbuilt.html.j2", stamp, title=root.name, results=results)
        from rra.auditor.stored_build import StoredBuild
        from rra.publish.report.study import context_of

        stored, audit = ruled or (StoredBuild(root, hasher), None)
        context = context_of(stored, paper, audit)
    except OSError as error:
        raise RraError(f"Cannot read {error.filename or root}: {error.strerror}.") from None
    invalid = any(each.is_invalid for each in context["tasks"])
    # One that shows an invalid task is made again each time, so that each build warns of it.
    return page("study.html.j2", "" if invalid else stamp, **context)


def _of_bench(path: Path, target: Path) -> bytes:
    from rra.publish.report.bench import bench_context, grades_context

    root = path.parent
    if path.name == _GRADES:
        return page("grades.html.j2", **grades_context(_read(root, _GRADES, Grades)))
    is_beside = target.parent.resolve() == root
    context = bench_context(_read(root, _BENCH, Bench), root, is_beside=is_beside)
    return page("bench.html.j2", **context)


def _read(root: Path, name: str, kind: type[R]) -> R:
    path = root / name
    if (content := UntrustedFolder(root).read(name, 2**30)) is None:
        raise RraError(f"{path} is not a plain file in {root}.", hint="Put the file itself there.")
    try:
        refuse_newer(document := json.loads(content), str(path))
        return kind.model_validate(document, extra="ignore")
    except (ValueError, RecursionError):
        hint = "Run the command that made it again; finished runs are kept."
        raise RraError(f"{path} is damaged.", hint=hint) from None
