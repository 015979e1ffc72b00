"""The artifact's own files without the identity, with a change record that still leads to them."""

import os
import posixpath
import re
from collections.abc import Iterator, Mapping

from rra.base.files import sha256_bytes
from rra.codebase.filenames import is_code
from rra.publish.export.anonymous.files import Files, Place, Uses, as_text
from rra.publish.export.anonymous.finder import Sureness
from rra.publish.export.anonymous.texts import Use, genre_of, rewrite
from rra.publish.export.output import Entry, File, Folder, Link
from rra.records.diffs import file_change, undo
from rra.records.manifest import Change, FileChange, Manifest
from rra.references.licences import LICENCE_FILE

_IN_CODE = re.compile(r"(?:src|variants/[^/]+/[^/]+/files)/(.+)", re.DOTALL)
_TOOL = re.compile(r"(?:experiments|setup|reproduce)/.*\.(?:py|R)")


def is_tool(path: str) -> bool:
    """It is rra's own, and the same in every artifact."""
    return bool(_TOOL.fullmatch(path))


def _in_code(path: str) -> str | None:
    return found[1] if (found := _IN_CODE.fullmatch(path)) else None


class AnonymousTree:
    def __init__(self, files: Files, uses: Uses, tree: Mapping[str, Entry]) -> None:
        """`tree` is without the manifest and the pages that are made from it."""
        self._files, self._uses, self._old = files, uses, tree
        self.entries: dict[str, Entry] = {}
        self.moved: dict[str, str | None] = {}  # None: it is left out
        self._unsure = self._learn_words()
        self._fixed = {
            place
            for path, entry in tree.items()
            if not isinstance(entry, Folder) and (self._use(path).is_read or files.is_kept(path))
            for place in _way_to(path)
        }
        self._names: dict[str, str] = {"": ""}
        for path, entry in tree.items():
            self._add(path, entry)

    def _use(self, path: str) -> Use:
        inner = _in_code(path)
        is_needed = not (path.startswith("variants/") or LICENCE_FILE.fullmatch(path))
        return self._uses.of(inner) if inner else Use(is_read=is_needed, is_online=True)

    def _learn_words(self) -> set[str]:
        """Tell the finder which names are words of the code. Returns all that stay in the code."""
        finder, words, left = self._files.finder, set(), set()
        for path, entry in self._old.items():
            use, is_plan = self._use(path), path.startswith("experiments/") and not is_tool(path)
            is_program = _in_code(path) and genre_of(path, use) == "code"
            if isinstance(entry, File) and (is_plan or is_program) and (read := as_text(entry)):
                done = rewrite(finder, path, read[0], use, "script" if is_plan else None)
                # A pattern of the plan may ignore case.
                words |= done.words | {word.title() for word in done.words if is_plan}
                left |= {h.text.lower() for _, h in done.left if h.sureness < Sureness.SURE}
        finder.words_of_code |= words
        return left

    def new_path(self, path: str) -> str:
        if path not in self._names:
            folder, name = posixpath.split(path)
            new, left = self._files.name(name, self._unsure) if _in_code(path) else (name, [])
            is_module = is_code(name) and not any(
                hit.sureness == Sureness.SURE for hit in self._files.finder.find(name)
            )
            if new != name and (path in self._fixed or is_module):
                new, left = name, self._files.finder.find(name)
            self._files.note("kept", path, ((None, hit) for hit in left))
            whole = posixpath.join(self.new_path(folder), new)
            while new != name and (whole in self._old or whole in self._names.values()):
                whole = posixpath.join(self.new_path(folder), new := f"_{new}")
            if new != name:
                self._files.places.append(Place(action="renamed", path=path, kind="name", text=new))
            self._names[path] = whole
        return self._names[path]

    def _add(self, path: str, entry: Entry) -> None:
        new: Entry | None = entry
        if isinstance(entry, Link):
            folder = posixpath.dirname(path)
            target = posixpath.normpath(posixpath.join(folder, entry.target))
            if (moved := self.new_path(target)) != target:
                new = Link(posixpath.relpath(moved, self.new_path(folder)))
        elif isinstance(entry, File) and not is_tool(path):
            use = self._use(path)
            is_script = use.is_read and not _in_code(path)
            new = self._files.content(path, entry, use, "script" if is_script else None)
        self.moved[path] = self.new_path(path) if new else None
        if new:
            self.entries[self.new_path(path)] = new

    def hashes(self, manifest: Manifest) -> dict[str, str]:
        found = {}
        for path, sha256 in manifest.files.items():
            if moved := self.moved.get(path):
                found[moved] = _hash(self.entries[moved]) or sha256
        return found

    def record(self, manifest: Manifest) -> tuple[dict[str, str], list[Change]]:
        """The raw code's hashes and the changes, as if the code had always been anonymous."""
        steps: dict[str, list[FileChange]] = {}
        for step in (step for change in manifest.changes for step in change.files):
            steps.setdefault(step.path, []).append(step)
        hashes, raw = self.hashes(manifest), {}
        new: dict[int, FileChange] = {}
        for path in dict.fromkeys((*manifest.source.files, *steps)):
            if self.moved.get(f"src/{path}", True):
                moved = self.new_path(f"src/{path}")
                first = hashes.get(moved)
                for old, step in self._steps(path, moved, steps.get(path, []), first):
                    first = step.before
                    if step.before != step.after or step.executable:
                        new[id(old)] = step
                if first:
                    raw[moved.removeprefix("src/")] = first
        changes = (
            each.model_copy(update={"files": tuple(new[id(f)] for f in each.files if id(f) in new)})
            for each in manifest.changes
        )
        return raw, [change for change in changes if change.files]

    def _steps(
        self, path: str, moved: str, chain: list[FileChange], last: str | None
    ) -> Iterator[tuple[FileChange, FileChange]]:
        """From the last to the first. Before one that has no diff, only the hashes are known."""
        if not chain:
            return
        old, new = _bytes(self._old.get(f"src/{path}")), _bytes(self.entries.get(moved))
        name, is_known = moved.removeprefix("src/"), True
        for step in reversed(chain):
            is_known = is_known and step.diff is not None
            made = FileChange(path=name, before=step.before, after=last, diff=None)
            if is_known:
                earlier = undo(step, old or b"") if step.before else None
                before = new if earlier == old else self._earlier(path, earlier)
                is_same = (name, before, new) == (path, earlier, old)
                made, old, new = (
                    step if is_same else file_change(name, before, new),
                    earlier,
                    before,
                )
            last = made.before
            yield step, made.model_copy(update={"executable": step.executable})

    def _earlier(self, path: str, content: bytes | None) -> bytes | None:
        """No run reads an earlier version, so more can be taken out of it."""
        if (
            content is None
            or self._files.is_kept(f"src/{path}")
            or not (read := as_text(File(content)))
        ):
            return content
        finder, use = self._files.finder, Use(is_foreign=self._uses.of(path).is_foreign)
        done = rewrite(finder, path, read[0], use)
        done = rewrite(finder, path, done.text, use, "data") if done.left else done
        return done.text.encode(read[1])


def _way_to(path: str) -> Iterator[str]:
    while path:
        yield path
        path = posixpath.dirname(path)


def _bytes(entry: Entry | None) -> bytes | None:
    if not isinstance(entry, File):
        return None
    with entry.open() as stream:
        return stream.read()


def _hash(entry: Entry) -> str | None:
    """None for a file that is as it was."""
    if isinstance(entry, Link):
        return sha256_bytes(b"link:" + os.fsencode(entry.target))
    is_new = isinstance(entry, File) and isinstance(entry.content, bytes)
    return sha256_bytes(_bytes(entry) or b"") if is_new else None
