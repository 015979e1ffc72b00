"""`export`: a valid artifact in a form that others ask for. It runs none of the artifact."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from rra.artifact.documents import MANIFEST
from rra.artifact.exports import (
    appendix,
    blinding,
    checklist,
    codecheck,
    crate,
    credits,
    deposit,
    macros,
    notebook,
    paperbench,
    patch,
    saving,
    wording,
)
from rra.artifact.exports.keys import refuse_keys
from rra.artifact.exports.made import Made, Open
from rra.artifact.exports.subject import Subject
from rra.records.base import Record, StrPath
from rra.records.errors import RraError
from rra.records.layout import MADE_BY_USE
from rra.records.secrets import secrets
from rra.records.tree import is_litter
from rra.records.units import listed
from rra.roles.auditor.dossier import Dossier
from rra.roles.auditor.saved import audited
from rra.roles.lineage.licences import LICENCE_FILE, licence_of

_LARGEST_METADATA = 2**20


@dataclass(frozen=True)
class _Format:
    make: Callable[[Subject], Made]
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


def export(
    folder: StrPath,
    to: str,
    output: StrPath,
    *,
    authors: Sequence[str] = (),
    doi: str | None = None,
    licence: str | None = None,
    withhold: bool = False,
) -> Exported:
    """The arguments are `rra export`'s. Raises RraError for bad input, with nothing written."""
    form, flags = FORMATS[to], credits.given(authors, doi, licence)
    if withhold and not form.withholds:
        can = " and ".join(name for name, each in FORMATS.items() if each.withholds)
        raise RraError(
            f"--withhold makes an artifact for a blind trial, and --to {to} makes none.",
            hint=f"It goes with {can}.",
        )
    try:
        dossier, notes = _opened(folder)
        target = _target(output, form, dossier)
        is_folder = not form.name and target.suffix != ".zip"
        saving.check_free(target, to, is_folder=is_folder)
        if to != "patch":  # which shows no value
            notes += _audit(dossier)
        subject = _subject(dossier, flags, target)
        if form.copies:
            notes += _left_out(subject)
        if withhold:
            notes += blinding.still_telling(subject)
            subject = blinding.blinded(subject)
        made = form.make(subject)
        hashes = (*subject.manifest.files.values(), *subject.manifest.source.files.values())
        notes += refuse_keys(made, secrets(), hashes)
        if is_folder and isinstance(made.content, dict):
            saving.save_folder(target, to, made.content)
        elif made.content is not None:
            saving.save_file(target, to, made.content, "artifact/" if to == "zip" else "")
    except OSError as error:
        raise RraError(
            f"Cannot export: {error.filename or output}: {error.strerror}.",
            hint="Check that DIR can be read, and that -o can be written.",
        ) from None
    return Exported(
        to=to,
        headline=wording.headline(subject.manifest),
        paths=() if made.content is None else (str(target),),
        open=made.open,
        notes=(*notes, *made.notes),
        next=made.next,
    )


def _opened(folder: StrPath) -> tuple[Dossier, list[str]]:
    root, notes = Path(os.path.realpath(Path(folder).expanduser())), []
    root = root.parent if root.name == MANIFEST else root
    dossier = Dossier(root)
    if dossier.subject == "reproduction":
        dossier = Dossier(root / "artifact")
        notes.append("The values are the artifact's own, and not those of this reproduction.")
    if errors := [f"{f.place}: {f.message}" for f in dossier.faults if f.severity == "error"]:
        raise RraError(
            "\n".join([f"{folder} is not a valid artifact, so nothing was written.", *errors[:5]]),
            hint="rra validate lists every fault. After an edit of src/, run rra build again.",
        )
    return dossier, notes


def _audit(dossier: Dossier) -> list[str]:
    """A manifest can be forged so that it agrees with itself. The audit's rules go further."""
    if dossier.manifest.observations is None:
        return []
    tasks = audited(dossier).audit.tasks
    faults = [
        f"{task.id}: {task.findings[0].place}: {task.findings[0].message}"
        for task in tasks
        if task.verdict == "invalid"
    ]
    if faults:
        raise RraError(
            "\n".join([f"{dossier.root} fails its audit, so nothing was written.", *faults[:5]]),
            hint="rra audit gives the evidence. Mend the cause, and build again.",
        )
    doubted = [
        task.id
        for task in tasks
        if any(each.disposition == "open" and each.violation for each in task.findings)
    ]
    return [f"The audit has an open doubt about {listed(doubted, 5)}; see rra audit."] * bool(
        doubted
    )


def _target(output: StrPath, form: _Format, dossier: Dossier) -> Path:
    if not os.fspath(output).strip("-"):
        raise RraError("-o needs a path.", hint="An export is not written to standard output.")
    target = Path(output).expanduser()
    if form.name and (target.is_dir() or os.fspath(output).endswith("/")):
        target /= form.name
    target, root = Path(os.path.realpath(target)), dossier.root
    build = root if dossier.top else root.parent
    is_build = (build / "record" / "ledger.jsonl").is_file()
    for kept in (root / dossier.top, *([build / "record", build / ".work"] if is_build else [])):
        if target.is_relative_to(kept):
            raise RraError(
                f"{output} lies inside {kept}, which an export never writes to.",
                hint=f"Put it beside that: -o {kept.parent / target.name}",
            )
    return target


def _subject(dossier: Dossier, flags: credits.Stated, target: Path) -> Subject:
    root, manifest = dossier.root / dossier.top, dossier.manifest

    def read(path: str) -> bytes | None:
        return dossier.read(dossier.top + path, _LARGEST_METADATA)

    def kept(path: str, sha256: str) -> Path | None:
        full, is_there = dossier.root / path, dossier.subject == "build" and dossier.is_plain(path)
        return full if is_there and dossier.hasher.file(full) == sha256 else None

    names = filter(LICENCE_FILE.fullmatch, sorted(os.listdir(root)))
    return Subject(
        root=root,
        manifest=manifest,
        credits=credits.gather(
            flags,
            read,
            licence_of(dossier.code),
            manifest.source.url,
            is_written=manifest.implementation is not None,
        ),
        destination=target,
        kept=kept,
        licence_files=tuple(name for name in names if dossier.is_plain(dossier.top + name)),
        runs=dossier.runs,
    )


def _left_out(subject: Subject) -> list[str]:
    known = {path.partition("/")[0] for path in subject.tree}
    known |= {*MADE_BY_USE, credits.CITATION, credits.ZENODO}
    names = [n for n in sorted(os.listdir(subject.root)) if n not in known and not is_litter(n)]
    return [f"Left out, as no part of the artifact: {listed(names)}."] * bool(names)
