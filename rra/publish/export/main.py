"""`export`: a valid artifact in a form that others ask for. It runs none of the artifact."""

import os
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from rra.artifact import wording
from rra.artifact.documents import MANIFEST
from rra.auditor.saved import audited
from rra.auditor.stored_build import StoredBuild
from rra.base.errors import RraError
from rra.base.layout import MADE_BY_USE
from rra.base.record import Record, StrPath
from rra.base.secrets import secrets
from rra.base.tree import is_litter
from rra.base.units import listed
from rra.publish.export import (
    appendix,
    checklist,
    codecheck,
    crate,
    credits,
    deposit,
    macros,
    notebook,
    paperbench,
    patch,
    redact,
    save,
)
from rra.publish.export.anonymous.files import Place
from rra.publish.export.anonymous.main import Anonymiser
from rra.publish.export.keys import refuse_keys
from rra.publish.export.output import ExportOutput, Open
from rra.publish.export.source import ExportSource
from rra.references.licences import LICENCE_FILE, licence_of

_LARGEST_METADATA = 2**20
_AFTER_ANONYMOUS = "look at what was kept, and at pictures, which are not read; then submit it"


@dataclass(frozen=True)
class _Format:
    make: Callable[[ExportSource], ExportOutput]
    name: str | None  # of its file, where -o is a folder; None if it is a folder itself
    copies: bool = False  # it holds the artifact
    withholds: bool = False


FORMATS = {
    "zip": _Format(deposit.make, "artifact.zip", copies=True, withholds=True),
    "appendix": _Format(appendix.make, "appendix.tex"),
    "checklist": _Format(checklist.make, "checklist.md"),
    "codecheck": _Format(codecheck.make, "codecheck.yml"),
    "ro-crate": _Format(crate.make, None, copies=True),
    "paperbench": _Format(paperbench.make, None, copies=True, withholds=True),
    "notebook": _Format(notebook.make, "walkthrough.ipynb"),
    "latex": _Format(macros.make, "results.tex"),
    "patch": _Format(patch.make, "repairs.patch"),
}


class Exported(Record):
    """What `rra export --json` prints."""

    format: Literal[1] = 1
    to: str
    headline: str
    paths: tuple[str, ...]
    open: tuple[Open, ...]
    notes: tuple[str, ...]
    next: str
    places: tuple[Place, ...] = ()  # with --anonymous


def export(
    folder: StrPath,
    to: str,
    output: StrPath,
    *,
    authors: Sequence[str] = (),
    doi: str | None = None,
    licence: str | None = None,
    withhold: bool = False,
    anonymous: bool = False,
    keep: Sequence[str] = (),
) -> Exported:
    """The arguments are `rra export`'s. Raises RraError for bad input, with nothing written."""
    form, flags = FORMATS[to], credits.given(authors, doi, licence)
    if withhold and not form.withholds:
        can = " and ".join(name for name, each in FORMATS.items() if each.withholds)
        raise RraError(
            f"--withhold makes an artifact for a blind trial, and --to {to} makes none.",
            hint=f"It goes with {can}.",
        )
    _check_anonymous(to, flags, keep, anonymous=anonymous)
    stack = ExitStack()
    try:
        stored, notes = _opened(folder)
        target = _target(output, form, stored)
        is_folder = not form.name and target.suffix != ".zip"
        save.check_free(target, to, is_folder=is_folder)
        if to != "patch":  # which shows no value
            notes += _audit(stored)
        subject = _subject(stored, flags, target)
        if form.copies:
            notes += _left_out(subject)
        anonymiser = Anonymiser(stored, flags.authors, keep) if anonymous else None
        if anonymiser:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory())).resolve()
            subject = anonymiser.anonymous(subject, scratch, copies=form.copies)
            notes += anonymiser.notes
        if withhold:
            notes += redact.values_in_code(subject)
            subject = redact.blinded(subject)
        made = form.make(subject)
        hashes = (*subject.manifest.files.values(), *subject.manifest.source.files.values())
        notes += refuse_keys(made, secrets(), hashes)
        if anonymiser:
            anonymiser.check(made, target.name)
        for path in made.beside:
            save.check_free(path, to, is_folder=False)
        for path, content in made.beside.items():
            save.save_file(path, to, content)
        if is_folder and isinstance(made.content, dict):
            save.save_folder(target, to, made.content)
        elif made.content is not None:
            save.save_file(target, to, made.content, "artifact/" if to == "zip" else "")
    except OSError as error:
        raise RraError(
            f"Cannot export: {error.filename or output}: {error.strerror}.",
            hint="Check that DIR can be read, and that -o can be written.",
        ) from None
    finally:
        stack.close()
    return Exported(
        to=to,
        headline=wording.headline(subject.manifest),
        paths=() if made.content is None else tuple(map(str, (target, *made.beside))),
        open=tuple(each for each in made.open if not (anonymous and each == credits.NO_DOI)),
        notes=(*notes, *made.notes),
        next=_AFTER_ANONYMOUS if anonymous and form.copies else made.next,
        places=anonymiser.places if anonymiser else (),
    )


def _check_anonymous(
    to: str, flags: credits.Stated, keep: Sequence[str], *, anonymous: bool
) -> None:
    if keep and not anonymous:
        raise RraError("--keep says what --anonymous may leave.", hint="Add --anonymous.")
    if anonymous and to == "patch":
        raise RraError(
            "A patch must fit the authors' own files, so it cannot be anonymous.",
            hint="An anonymous zip has every change, in change_log.md.",
        )
    if anonymous and flags.doi:
        raise RraError("A DOI leads to its authors.", hint="With --anonymous, leave --doi out.")


def _opened(folder: StrPath) -> tuple[StoredBuild, list[str]]:
    root, notes = Path(os.path.realpath(Path(folder).expanduser())), []
    root = root.parent if root.name == MANIFEST else root
    stored = StoredBuild(root)
    if stored.subject == "reproduction":
        stored = StoredBuild(root / "artifact")
        notes.append("The values are the artifact's own, and not those of this reproduction.")
    if errors := [f"{f.place}: {f.message}" for f in stored.faults if f.severity == "error"]:
        raise RraError(
            "\n".join([f"{folder} is not a valid artifact, so nothing was written.", *errors[:5]]),
            hint="rra validate lists every fault. After an edit of src/, run rra build again.",
        )
    return stored, notes


def _audit(stored: StoredBuild) -> list[str]:
    """A manifest can be forged so that it agrees with itself. The audit's rules go further."""
    if stored.manifest.observations is None:
        return []
    tasks = audited(stored).audit.tasks
    faults = [
        f"{task.id}: {task.findings[0].place}: {task.findings[0].message}"
        for task in tasks
        if task.verdict == "invalid"
    ]
    if faults:
        raise RraError(
            "\n".join([f"{stored.root} fails its audit, so nothing was written.", *faults[:5]]),
            hint="rra audit gives the evidence. Fix the cause, and build again.",
        )
    doubted = [
        task.id
        for task in tasks
        if any(each.disposition == "open" and each.violation for each in task.findings)
    ]
    said = f"The audit has an open doubt about {listed(doubted, 5)}; see rra audit."
    return [said] if doubted else []


def _target(output: StrPath, form: _Format, stored: StoredBuild) -> Path:
    if not os.fspath(output).strip("-"):
        raise RraError("-o needs a path.", hint="An export is not written to standard output.")
    target = Path(output).expanduser()
    if form.name and (target.is_dir() or os.fspath(output).endswith("/")):
        target /= form.name
    target, root = Path(os.path.realpath(target)), stored.root
    build = root if stored.top else root.parent
    is_build = (build / "record" / "ledger.jsonl").is_file()
    for kept in (root / stored.top, *([build / "record", build / ".work"] if is_build else [])):
        if target.is_relative_to(kept):
            raise RraError(
                f"{output} lies inside {kept}, which an export never writes to.",
                hint=f"Put it beside that: -o {kept.parent / target.name}",
            )
    return target


def _subject(stored: StoredBuild, flags: credits.Stated, target: Path) -> ExportSource:
    root, manifest = stored.root / stored.top, stored.manifest

    def read(path: str) -> bytes | None:
        return stored.read(stored.top + path, _LARGEST_METADATA)

    def kept(path: str, sha256: str) -> Path | None:
        full, is_there = (
            stored.root / path,
            stored.subject == "build" and stored.folder.is_file(path),
        )
        return full if is_there and stored.hasher.file(full) == sha256 else None

    names = filter(LICENCE_FILE.fullmatch, sorted(os.listdir(root)))
    return ExportSource(
        root=root,
        manifest=manifest,
        credits=credits.gather(
            flags,
            read,
            licence_of(stored.code),
            manifest.source.url,
            is_written=manifest.implementation is not None,
        ),
        destination=target,
        kept=kept,
        licence_files=tuple(name for name in names if stored.folder.is_file(stored.top + name)),
        runs=stored.runs,
    )


def _left_out(subject: ExportSource) -> list[str]:
    known = {path.partition("/")[0] for path in subject.tree}
    known |= {*MADE_BY_USE, credits.CITATION, credits.ZENODO}
    names = [n for n in sorted(os.listdir(subject.root)) if n not in known and not is_litter(n)]
    return [f"Left out, as no part of the artifact: {listed(names)}."] if names else []
