"""`--withhold`: the artifact's files as they are without its observations."""

from pathlib import Path

from rra.artifact.documents import documents
from rra.artifact.redact import Measured, withheld
from rra.artifact.scripts import task_lists
from rra.base.files import read_text, to_json
from rra.base.units import listed
from rra.publish.export.output import File
from rra.publish.export.source import ExportSource
from rra.records.diffs import LARGEST_DIFFED


def blinded(subject: ExportSource) -> ExportSource:
    manifest = withheld(subject.manifest)
    plan, pages = manifest.plan, documents(manifest)
    pages |= {name: to_json(tasks).encode() for name, tasks in task_lists(plan).items()}
    return subject.with_files(manifest, pages)


def values_in_code(subject: ExportSource) -> list[str]:
    """The code cannot be masked, and may ship the results of its authors' own runs."""
    measured = Measured(subject.manifest)
    paths = [
        path
        for path, entry in subject.tree.items()
        if path.startswith(("src/", "variants/")) and isinstance(entry, File)
        if isinstance(entry.content, Path) and entry.size <= LARGEST_DIFFED
        if measured.is_in(read_text(entry.content))
    ]
    paths += [
        f"the diff of {change.id}"
        for change in subject.manifest.changes
        if any(measured.is_in(file.diff or "") for file in change.files)
    ]
    said = f"The code is left as it is, and has a number equal to a measured one: {listed(paths)}."
    return [said] if paths else []
