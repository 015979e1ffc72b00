"""DIR/audit: its lock, and what is kept there between the commands of an agent that drives."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from rra.auditor.static_checks import CheckedTask
from rra.base import locks
from rra.base.errors import RraError
from rra.base.files import remove, to_json, write_file
from rra.base.layout import Layout
from rra.base.record import Record
from rra.base.tree import walk
from rra.base.untrusted import UntrustedFolder
from rra.records.audit import AuditFinding

R = TypeVar("R", bound=Record)

_OPEN_ROLE, _EXPERIMENTS = "audit/open-role.json", "audit/experiments.json"


class OpenRole(Record):
    turn: str  # the name of its folder
    subject_sha256: str | None  # of what `rra audit` read; None where a build has the audit


class _Experiments(Record):
    findings: dict[str, tuple[AuditFinding, ...]]  # by the hash of the task and its runs


def own_layout(root: Path) -> Layout:
    return Layout(root / "audit")


@contextmanager
def claimed(root: Path) -> Iterator[None]:
    """The folder may have come with the record, so no link in it is trusted."""
    own = own_layout(root)
    found = (
        ()
        if own.root.is_symlink()
        else walk(own.root, lambda p: p.startswith(("trials/", ".work/")))
    )
    if link := next(
        (p for p in (own.root, *(own.root / n for n in found)) if p.is_symlink()), None
    ):
        raise RraError(f"{link} is a link, which an audit never makes.", hint=f"Delete {own.root}.")
    own.root.mkdir(exist_ok=True)
    with (own.root / "lock").open("ab+") as lock:
        if not locks.try_lock(lock):
            raise RraError(f"Another audit is using {own.root}.", hint="Wait for it.")
        remove(own.work)
        own.temporary.mkdir(parents=True)
        try:
            yield
        finally:
            remove(own.work)


def _read(root: Path, name: str, kind: type[R]) -> R | None:
    with suppress(OSError, ValueError, RecursionError):
        return kind.model_validate_json(UntrustedFolder(root).read(name, 2**28) or b"")
    return None


def open_role(root: Path) -> OpenRole | None:
    return _read(root, _OPEN_ROLE, OpenRole)


def note_open_role(root: Path, role: OpenRole | None) -> None:
    if role:
        write_file(root / _OPEN_ROLE, to_json(role))
    elif UntrustedFolder(root).is_file(_OPEN_ROLE):
        remove(root / _OPEN_ROLE)


def keep_experiments(root: Path, checked: dict[str, CheckedTask]) -> None:
    findings = {
        each.traced.sha256: tuple(lead.finding() for lead in each.suspicions if lead.account)
        for each in checked.values()
        if each.traced
    }
    write_file(root / _EXPERIMENTS, to_json(_Experiments(findings=findings)))


def recall_experiments(root: Path, checked: dict[str, CheckedTask]) -> None:
    """In place of making their runs again, for each call of a tool."""
    kept = _read(root, _EXPERIMENTS, _Experiments)
    for each in checked.values():
        found = kept.findings.get(each.traced.sha256, ()) if kept and each.traced else ()
        settled = {finding.suspicion: finding for finding in found}
        for number, lead in enumerate(each.suspicions):
            if lead.ablations and (was := settled.get(lead.finding().suspicion)):
                each.suspicions[number] = replace(
                    lead, disposition=was.disposition, by="experiment", account=was.account
                )
