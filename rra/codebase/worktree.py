"""Keep artifact/src equal to a revision, adopting what a person has edited there."""

from collections.abc import Iterator, Mapping

from rra.base.errors import RraError
from rra.base.files import json_bytes, sha256_bytes, write_file
from rra.base.keeper import Keeper
from rra.base.layout import Layout
from rra.base.record import Record, Shared
from rra.base.saved import read_saved
from rra.base.tree import Hasher, Tree, executables
from rra.base.units import listed
from rra.codebase.git import git
from rra.codebase.revision import EditError, Revision
from rra.codebase.selection import copy_entry, copy_folders, reason_to_leave
from rra.records.results import RUN_BIT_CHANGED, Finding

OWN_EDIT = "A person's edit, found when the build was run again."
NO_REASON = "Edited directly in src/. No reason was given; rra build --reason states one."


class _OwnEdit(Record):
    """A person's version of a file, and the version that they started from, as blob hashes."""

    base: str | None
    content: str | None
    reason: str | None = None


class _State(Record):
    written: dict[Shared, Shared] = {}  # what src/ held when we last finished with it
    pending: dict[str, str | None] = {}  # what we were writing, should we have been killed
    bases: dict[str, str | None] = {}  # altered files as they were below a person's edits
    edits: dict[str, _OwnEdit] = {}
    own: dict[str, str] = {}  # the hash of each file as a person last wrote it, until it is kept
    run_bits: tuple[str, ...] | None = (
        None  # the executable files of the raw code; None in format 1
    )
    unkeyed_bits: tuple[str, ...] = ()  # those of src/ under format 1, whose runs' keys lack them


class Worktree:
    def __init__(self, layout: Layout, hasher: Hasher, keeper: Keeper) -> None:
        self._layout, self._hasher, self._keeper = layout, hasher, keeper
        self._store = layout.record / "worktree.json"
        self._state = state = read_saved(self._store, _State) or _State(run_bits=())
        self._replaced: list[Finding] = []
        self._bits: set[str] = set()  # the executable files of src/
        self._own_bits: set[str] = set()  # those of them that a person has made so
        if state.run_bits is None:
            self._save(
                run_bits=tuple(sorted(executables(layout.raw, state.written))),
                unkeyed_bits=tuple(sorted(executables(layout.src, state.written))),
                own={path: edit.content for path, edit in state.edits.items() if edit.content},
            )

    @property
    def run_bits(self) -> list[str]:
        """For the keys of runs: a script may fail or be skipped without its executable bit."""
        return sorted(self._bits ^ set(self._state.unkeyed_bits))

    def findings(self) -> Iterator[Finding]:
        yield from self._replaced
        if self._own_bits:
            path, *more = sorted(self._own_bits)
            message = "It was made executable in src/, which the change record cannot show."
            message += f" The same holds for {listed(more, 5)}." if more else ""
            yield Finding(code=RUN_BIT_CHANGED, severity="warning", message=message, path=path)

    def _save(self, **changes: object) -> None:
        self._state = self._state.model_copy(update=changes)
        write_file(self._store, json_bytes(self._state))

    def _blob_of(self, content: bytes | None) -> str | None:
        if content is None:
            return None
        path = self._layout.blobs / sha256_bytes(content)
        if not path.exists():
            write_file(path, content)
        return path.name

    def blob(self, name: str | None) -> bytes | None:
        return (self._layout.blobs / name).read_bytes() if name else None

    def foreign(self) -> list[str]:
        """Files of src/ that are not as we left them."""
        state, src = self._state, self._layout.src
        if not src.is_dir():
            return []
        found = self._hasher.tree(src)
        return [
            path
            for path in sorted(found.keys() | state.written.keys())
            if found.get(path) not in (state.written.get(path), state.pending.get(path, ""))
        ]

    def set_aside(self) -> dict[str, str | None]:
        """An outside agent's edits are not adopted. Each is kept as a blob until explained."""
        src, found = self._layout.src, {}
        for path in self.foreign():
            self._keeper.keep(src / path, quietly=True)  # they may be a person's
            is_plain = (src / path).is_file() and not (src / path).is_symlink()
            found[path] = self._blob_of((src / path).read_bytes() if is_plain else None)
        if found:
            self._save(written=self._with(found), pending={})
        return found

    def put_back_note(self, edits: Mapping[str, str | None]) -> str:
        """For edits that were set aside, and never explained."""
        src, place_of = self._layout.src, self._keeper.place_of
        kept = [f"{p} (kept as {place_of(src / p, b)})" if b else p for p, b in edits.items()]
        return f"These edits in src/ have no change entry, and are put back: {listed(kept, 5)}."

    def _with(self, taken: Mapping[str, str | None]) -> Tree:
        """What src/ holds, by what we have seen. To look again could miss an edit in between."""
        state, src = self._state, self._layout.src
        landed = {
            p: sha for p, sha in state.pending.items() if self._keeper.hash_of(src / p) == sha
        }
        links = {p: self._hasher.file(src / p) for p in taken if (src / p).is_symlink()}
        return {p: sha for p, sha in (state.written | landed | dict(taken) | links).items() if sha}

    def adopt(self, reason: str | None = None) -> list[str]:
        """Take in a person's edits. Must come before the raw code is pinned again.

        `reason` is for them, and for the earlier ones that have none.
        """
        layout, edits = self._layout, dict(self._state.edits)
        paths = self.foreign()
        for path in paths:
            full = layout.src / path
            if full.is_symlink() or (layout.raw / path).is_symlink():
                why: str | None = "a link cannot be entered in the change record"
            else:
                why = reason_to_leave(layout.src, path)
            if why:
                raise RraError(
                    f"{full} cannot be adopted as a change: {why}.",
                    hint="Put src/ back as it was there, and make that change in CODE.",
                )
            if path in edits:
                base = edits[path].base
            elif path in self._state.bases:
                base = self._state.bases[path]
            else:
                original = layout.raw / path
                base = self._blob_of(original.read_bytes() if original.is_file() else None)
            content = self._blob_of(full.read_bytes() if full.is_file() else None)
            edits[path] = _OwnEdit(base=base, content=content)
        if paths:
            kept = {path: edit for path, edit in edits.items() if edit.base != edit.content}
            taken = {path: edits[path].content for path in paths}
            own = {path: sha for path, sha in (self._state.own | taken).items() if sha}
            self._save(edits=kept, own=own, written=self._with(taken), pending={})
        if reason and not all(edit.reason for edit in self._state.edits.values()):
            self._save(
                edits={
                    path: edit.model_copy(update={"reason": edit.reason or reason})
                    for path, edit in self._state.edits.items()
                }
            )
        return paths

    def with_own_edits(self, below: Revision) -> Revision:
        """A person's edits go on top of everything else, as one entry for each reason."""
        revision, entries = below.copy(), dict[str | None, dict[str, bytes | None]]()
        for path, edit in sorted(self._state.edits.items()):
            current, base, content = (
                below.read(path),
                self.blob(edit.base),
                self.blob(edit.content),
            )
            if current not in (base, content):
                content = self._merge(path, content, base, current)
            if content != current:
                entries.setdefault(edit.reason, {})[path] = content
        for reason, contents in entries.items():
            try:
                revision.apply(
                    contents,
                    section="correctness",
                    reason=reason or NO_REASON,
                    trigger=OWN_EDIT,
                    maker="person",
                )
            except EditError as error:
                raise RraError(f"Your edit in {self._layout.src} is not kept: {error}.") from None
        return revision

    def _merge(self, path: str, *versions: bytes | None) -> bytes:
        folder = self._layout.temporary
        names = ("yours", "base", "new")
        for name, version in zip(names, versions, strict=True):
            (folder / name).write_bytes(version or b"")
        merged = git(folder, "merge-file", "--stdout", *names, alone=True)
        if not merged.ok or None in versions:
            raise RraError(
                f"You edited {self._layout.src / path}, and the same lines have since changed "
                "in CODE or through the plan.",
                hint="Your edit is untouched. Make the two agree, or build into a new folder.",
            )
        return merged.output

    def write(self, below: Revision) -> Revision:
        """Make src/ hold `below` with a person's edits on top, and return that revision."""
        revision = self.show(below)
        edits = {
            path: _OwnEdit(
                base=self._blob_of(below.read(path)),
                content=self._blob_of(content),
                reason=edit.reason,
            )
            for path, edit in self._state.edits.items()
            if (content := revision.read(path)) != below.read(path)
        }
        if edits != self._state.edits:
            self._save(edits=edits)
        return revision

    def show(self, below: Revision) -> Revision:
        """As `write`, for a while. If `below` has a person's edits already, they stay theirs."""
        layout, revision = self._layout, self.with_own_edits(below)
        if not layout.src.is_dir():
            self._save(written={}, pending={})
        found, written = self._hasher.tree(layout.src), self._with({})
        paths = found.keys() | revision.tree.keys()
        stale = {p: revision.tree.get(p) for p in paths if found.get(p) != revision.tree.get(p)}
        if stale:
            self._save(written=written, pending=stale)
        # What CODE has too is no longer only here.
        own = {p: sha for p, sha in self._state.own.items() if sha != self._raw_hash(p)}
        for path in sorted(stale, key=lambda path: (stale[path] is not None, path)):
            is_own = own.get(path) == written.get(path)
            self._replace(path, revision, None if is_own else written.get(path))
            own.pop(path, None)
        layout.src.mkdir(parents=True, exist_ok=True)
        copy_folders(layout.raw, layout.src)
        bases = {path: self._blob_of(content) for path, content in below.altered.items()}
        bits = self._set_bits(revision)
        self._save(written=revision.tree, pending={}, bases=bases, own=own, run_bits=bits)
        return revision

    def _raw_hash(self, path: str) -> str | None:
        return self._keeper.hash_of(self._layout.raw / path)

    def _replace(self, path: str, revision: Revision, ours: str | None) -> None:
        layout, content = self._layout, revision.altered.get(path)
        if path in revision.tree and content is None:
            kept = self._keeper.keep(layout.src / path, [ours])
            copy_entry(layout.raw, layout.src, path, aside=layout.temporary)
        else:
            runs = content is not None and content.startswith(b"#!")
            kept = self._keeper.put(layout.src / path, content, [ours], executable=runs)
        for place in kept:
            message = f"Your version was replaced, and is kept as {place}. To use it, copy it back."
            finding = Finding(code="edit-replaced", severity="warning", message=message, path=path)
            self._replaced.append(finding)

    def _set_bits(self, revision: Revision) -> tuple[str, ...]:
        """Follow the raw code's executable bits, and return them. A person's own stay."""
        src, wanted = self._layout.src, executables(self._layout.raw, revision.tree)
        wanted |= revision.executable & revision.tree.keys()
        found = executables(src, revision.tree)
        withdrawn = found.intersection(self._state.run_bits or ()) - wanted
        for path in (wanted - found) | withdrawn:
            (src / path).chmod(0o755 if path in wanted else 0o644)
        self._bits = (found | wanted) - withdrawn
        self._own_bits = self._bits - wanted - revision.altered.keys()
        return tuple(sorted(wanted))

    def lay_over(self, direct: Mapping[str, str | None]) -> None:
        """Put an outside agent's own edits back on top, as `set_aside` gave them."""
        src = self._layout.src
        for path, blob in direct.items():
            ours, runs = [self._state.written.get(path)], bool(executables(src, [path]))
            self._keeper.put(src / path, self.blob(blob), ours, executable=runs)
