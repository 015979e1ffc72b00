"""A valid artifact, as every format sees it."""

import os
import posixpath
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from rra.artifact import wording
from rra.artifact.documents import MANIFEST
from rra.base.errors import RraError
from rra.base.files import sha256_bytes, to_json
from rra.base.record import is_inner
from rra.base.tree import is_litter
from rra.publish.export.credits import Credits
from rra.publish.export.output import Entry, File, Folder, Link, Quoted, entry_at
from rra.records.ledger import RunEntry
from rra.records.manifest import Manifest
from rra.records.plan import Experiment
from rra.records.results import ExperimentResult, Results


@dataclass(frozen=True)
class ExportSource:
    root: Path  # the artifact's folder
    manifest: Manifest
    credits: Credits
    destination: Path
    kept: Callable[[str, str], Path | None]  # a file of the record, if it has the hash given
    licence_files: tuple[str, ...] = ()  # that a person has put beside the manifest
    replaced: Mapping[str, bytes] = field(default_factory=dict)  # in place of those on disk
    runs: Mapping[str, RunEntry] = field(default_factory=dict)  # with a build's record

    @property
    def results(self) -> Results:
        if self.manifest.observations is None:
            raise RraError(
                f"The observations of {self.root} are withheld, and this format shows them.",
                hint="Export the full artifact.",
            )
        return self.manifest.observations

    @cached_property
    def ended(self) -> dict[str, ExperimentResult]:
        observations = self.manifest.observations
        return {each.id: each for each in observations.experiments} if observations else {}

    def has_failed(self, experiment: Experiment) -> bool:
        return experiment.id in self.ended and self.ended[experiment.id].status != "completed"

    @cached_property
    def experiments(self) -> list[Experiment]:
        """Each after those that it needs, and last those that did not complete."""
        plan = self.manifest.plan
        ranked = sorted(plan.experiment, key=self.has_failed)
        names = (name for each in ranked for name in (*plan.ancestors(each), each.id))
        return [plan.experiments[name] for name in dict.fromkeys(names)]

    @property
    def seconds(self) -> float:
        return wording.seconds(self.manifest)

    def with_files(self, manifest: Manifest, files: Mapping[str, bytes]) -> "ExportSource":
        """With this manifest, which then lists these files in place of any that it had."""
        hashes = manifest.files | {name: sha256_bytes(text) for name, text in files.items()}
        manifest = manifest.model_copy(update={"files": hashes})
        replaced = {**self.replaced, **files, MANIFEST: to_json(manifest).encode()}
        return replace(self, manifest=manifest, replaced=replaced)

    @property
    def manifest_quoted(self) -> tuple[Quoted, ...]:
        """For a page, which may show any of the manifest's words but none of its code."""
        words = self.manifest.model_dump(
            mode="json", exclude={"changes": {"__all__": {"files"}}, "plan": {"file"}}
        )
        return (Quoted(MANIFEST, File(self.root / MANIFEST), to_json(words).encode()),)

    @cached_property
    def tree(self) -> dict[str, Entry]:
        """What the manifest lists, and so nothing that use has made."""
        paths = (MANIFEST, *self.manifest.files, *self.licence_files)
        tree = {path: entry_at(self.root / path) for path in paths if path not in self.replaced}
        links = {path: entry.target for path, entry in tree.items() if isinstance(entry, Link)}
        for path, target in links.items():
            if not is_inner(posixpath.join(posixpath.dirname(path), target)):
                raise RraError(
                    f"The link {self.root / path} passes through a folder above the artifact.",
                    hint="Make it a direct link in CODE, and build again.",
                )
        tree |= {path: File(page, page.startswith(b"#!")) for path, page in self.replaced.items()}
        tree["src"] = Folder()
        for folder, names, _ in os.walk(self.root / "src"):
            names[:] = [n for n in names if not is_litter(n) and not Path(folder, n).is_symlink()]
            tree |= {Path(folder, n).relative_to(self.root).as_posix(): Folder() for n in names}
        return tree
