"""Finished work that was handed in: its changes, and what was left behind."""

from rra.base.record import InnerPath, Record, Sha256
from rra.records.written import PlanChange


class HandedFile(Record):
    path: InnerPath
    before: Sha256 | None  # in the raw code
    after: Sha256 | None  # its name in record/blobs
    executable: bool = False  # the raw code's is not


class HandedChange(Record):
    said: PlanChange
    files: tuple[HandedFile, ...]


class HandIn(Record):
    changes: tuple[HandedChange, ...]
    left_out: tuple[str, ...]  # what the runs in the working copy left behind
    unused: tuple[str, ...]  # the entries of `paths` under which nothing was taken
    unproven: tuple[str, ...]  # data that was taken, and that a run may have made
