"""Write an artifact's generated files, and never lose what a person wrote in their place."""

import json
from collections.abc import Mapping

from rra.base.files import sha256_bytes, to_json, write_file
from rra.base.keeper import Keeper
from rra.base.layout import Layout
from rra.base.saved import read_saved
from rra.base.tree import Tree
from rra.records.results import Finding


class ArtifactWriter:
    def __init__(self, layout: Layout, keeper: Keeper) -> None:
        self._layout, self._keeper = layout, keeper
        self._store = layout.record / "generated.json"
        self._groups = read_saved(self._store, dict[str, Tree]) or {}
        self.findings: list[Finding] = []
        self._intent = layout.work / "generating.json"
        self._recover()

    def _recover(self) -> None:
        """What a killed build had written, and not yet noted, is no person's edit."""
        intended = json.loads(self._intent.read_bytes()) if self._intent.is_file() else {}
        for group, files in intended.items():
            noted = self._groups.get(group, {})
            written = {p: s for p, s in files.items() if noted.get(p) != s and self._found(p) == s}
            self._note(group, noted | written)

    def _found(self, path: str) -> str | None:
        return self._keeper.hash_of(self._layout.artifact / path)

    def _note(self, group: str, files: Tree) -> None:
        if files != self._groups.get(group, {}):
            self._groups[group] = files
            write_file(self._store, to_json(self._groups))

    @property
    def files(self) -> Tree:
        return {path: sha for group in self._groups.values() for path, sha in group.items()}

    def put(self, group: str, files: Mapping[str, bytes]) -> None:
        """Make a group hold just these files."""
        before, after = self._groups.get(group, {}), {p: sha256_bytes(c) for p, c in files.items()}
        if after != before:
            write_file(self._intent, to_json({group: after}))
        for path in sorted(before.keys() | after.keys()):
            content, target = files.get(path), self._layout.artifact / path
            runs = content is not None and content.startswith(b"#!")
            for kept in self._keeper.put(target, content, [before.get(path)], executable=runs):
                message = (
                    f"This file is generated, and was written again; your edited copy is {kept}. "
                    "Changes last when they are made in the plan or in src/."
                )
                code = "generated-file-edited"
                self.findings.append(
                    Finding(code=code, severity="warning", message=message, path=path)
                )
        self._note(group, after)
