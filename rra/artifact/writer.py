"""Write an artifact's generated files, and never lose what a person wrote in their place."""

import json
from collections.abc import Mapping

from rra.records.files import remove, sha256_bytes, to_json, write_file
from rra.records.layout import Layout
from rra.records.results import Finding
from rra.records.tree import Hasher, Tree


class ArtifactWriter:
    def __init__(self, layout: Layout, hasher: Hasher) -> None:
        self._layout, self._hasher = layout, hasher
        self._store = layout.record / "generated.json"
        saved = json.loads(self._store.read_bytes()) if self._store.is_file() else {}
        self._groups: dict[str, Tree] = saved
        self.findings: list[Finding] = []

    @property
    def files(self) -> Tree:
        return {path: sha for group in self._groups.values() for path, sha in group.items()}

    def put(self, group: str, files: Mapping[str, bytes]) -> None:
        """Make a group hold just these files."""
        before, after = self._groups.get(group, {}), {p: sha256_bytes(c) for p, c in files.items()}
        for path in sorted(before.keys() | after.keys()):
            target = self._layout.artifact / path
            found = self._hasher.file(target) if target.is_file() else None
            if found == after.get(path):
                continue
            if found and path in before and found != before[path]:
                self._set_aside(path, found)
            if path in files:
                runs = files[path].startswith(b"#!")
                write_file(target, files[path], executable=runs, aside=self._layout.temporary)
            else:
                remove(target)
        if after != before:
            self._groups[group] = after
            write_file(self._store, to_json(self._groups))

    def _set_aside(self, path: str, sha256: str) -> None:
        kept = f"record/replaced/{sha256[:8]}/{path}"
        write_file(self._layout.root / kept, (self._layout.artifact / path).read_bytes())
        message = (
            f"This file is generated, and was written anew; your edited copy is {kept}. "
            "Changes last when they are made in the plan or in src/."
        )
        finding = Finding(
            code="generated-file-edited", severity="warning", message=message, path=path
        )
        self.findings.append(finding)
