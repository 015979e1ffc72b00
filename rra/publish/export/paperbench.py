"""`paperbench`: a submission, with reproduce.sh and a README at its root."""

import posixpath

from rra.artifact.documents import front_files
from rra.base.units import show_size
from rra.publish.export.output import ExportOutput, File, Folder, Open
from rra.publish.export.source import ExportSource

_LARGEST = 10**9  # of what a submission may commit


def make(subject: ExportSource) -> ExportOutput:
    manifest = subject.manifest
    holding = {posixpath.dirname(path) for path in subject.tree}
    supplied = tuple(
        Open(what=f"the data file {data.path}", how="It has no URL, so add it under data/.")
        for data in manifest.plan.data
        if not data.url
    )
    empty = sorted(
        path
        for path, entry in subject.tree.items()
        if isinstance(entry, Folder) and path not in holding
    )
    subject = subject.with_files(manifest, front_files(manifest, is_submission=True, empty=empty))
    size = sum(each.size for each in subject.tree.values() if isinstance(each, File))
    notes = {
        "PaperBench forbids the use of a paper's own code, and this is no reimplementation.": (
            not manifest.implementation
        ),
        f"It holds {show_size(size)}, and PaperBench takes 1 GB.": size > _LARGEST,
    }
    return ExportOutput(
        subject.tree,
        next="in it, run git init && git add --force . && git commit; then bash reproduce.sh",
        open=supplied,
        notes=tuple(note for note, holds in notes.items() if holds),
    )
