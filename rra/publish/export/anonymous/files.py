"""What becomes of each file: it is rewritten, renamed, left out, or stands in the way."""

import posixpath
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from rra.base.files import encoding_of
from rra.base.record import Record
from rra.publish.export.anonymous import binaries
from rra.publish.export.anonymous.finder import Finder, Hit, Sureness, without
from rra.publish.export.anonymous.readers import PEOPLE_FILE
from rra.publish.export.anonymous.texts import Genre, Use, genre_of, rewrite
from rra.publish.export.output import File

Action = Literal["replaced", "renamed", "left out", "kept", "refused"]

_LARGEST_TEXT = 2**26
_UNSEARCHED = "a file that cannot be searched"


class Place(Record):
    """For the user's eyes. It is never written into an export."""

    action: Action
    path: str
    line: int | None = None
    kind: str
    text: str

    def __str__(self) -> str:
        line = f":{self.line}" if self.line else ""
        return f"{self.path}{line}: {self.kind}: {' '.join(self.text.split())[:200]}"


def as_text(file: File) -> tuple[str, str] | None:
    """With its encoding, if that gives the same bytes back."""
    if file.size > _LARGEST_TEXT:
        return None
    with file.open() as stream:
        content = stream.read()
    is_wide = content.startswith((b"\xff\xfe", b"\xfe\xff"))
    if b"\0" in content and not is_wide:
        return None
    try:
        return content.decode(), "utf-8"
    except UnicodeDecodeError:
        encoding = encoding_of(content[: 2**20]) or "utf-8"
    encoding = "utf-16-be" if content.startswith(b"\xfe\xff") else encoding
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError:
        return None
    return (text, encoding) if text.encode(encoding) == content else None


def _is_document(path: str) -> bool:
    is_paged = path.endswith((".pdf", ".docx", ".pptx"))
    return is_paged or genre_of(path, Use()) == "prose"


@dataclass(frozen=True)
class Uses:
    """Of the files of the code, by their paths in it."""

    read: Collection[str]
    is_complete: bool  # if not, only a document counts as unread
    foreign: tuple[str, ...]
    is_online: bool

    def of(self, path: str) -> Use:
        is_read = path in self.read or not (self.is_complete or _is_document(path))
        return Use(is_read, path.startswith(self.foreign), self.is_online)


class Files:
    """`keep` may have paths of the artifact, whose files then stay as they are."""

    def __init__(self, finder: Finder, keep: Sequence[str]) -> None:
        self.finder, self._keep = finder, {posixpath.normpath(each) for each in keep}
        self.places: list[Place] = []

    def is_kept(self, path: str) -> bool:
        return not self._keep.isdisjoint({path, path.removeprefix("src/")})

    def note(self, action: Action, path: str, hits: Iterable[tuple[int | None, Hit]]) -> None:
        for line, hit in hits:
            is_refused = (
                action == "kept" and hit.sureness == Sureness.SURE and not self.is_kept(path)
            )
            said: Action = "refused" if is_refused else action
            self.places.append(
                Place(action=said, path=path, line=line, kind=hit.kind, text=hit.text)
            )

    def content(self, path: str, file: File, use: Use, genre: Genre | None = None) -> File | None:
        """None if it is left out."""
        may_go = not use.is_read and not self.is_kept(path)
        name = posixpath.basename(path)
        if PEOPLE_FILE.fullmatch(name) and may_go and not use.is_foreign and name[-3:] != ".py":
            self.places.append(Place(action="left out", path=path, kind="metadata", text=name))
            return None
        if read := as_text(file):
            done = rewrite(self.finder, path, read[0], use, genre)
            if self.is_kept(path):
                self.note("kept", path, (*done.taken, *done.left))
                return file
            is_stuck = any(hit.sureness == Sureness.SURE for _, hit in done.left)
            new = File(done.text.encode(read[1]), file.executable) if done.taken else file
            # The encoding of a short file is a guess, so its bytes are searched too.
            if is_stuck or read[1] == "utf-8" or not self._names_anyone(new):
                if is_stuck and may_go:
                    self.note("left out", path, done.left)
                    return None
                self.note("replaced", path, done.taken)
                self.note("kept", path, done.left)
                return new
        with file.open() as stream:
            found = binaries.search(self.finder, stream)
        hits = [h for h in found.hits if h.sureness == Sureness.SURE or not use.is_foreign]
        self.note("left out" if may_go else "kept", path, ((None, hit) for hit in hits[:20]))
        if found.unread:
            action: Action = "left out" if may_go else "kept" if self.is_kept(path) else "refused"
            self.places.append(Place(action=action, path=path, kind=_UNSEARCHED, text=found.unread))
        return None if may_go and (hits or found.unread) else file

    def _names_anyone(self, file: File) -> bool:
        with file.open() as stream:
            found = binaries.search(self.finder, stream)
        return any(hit.sureness == Sureness.SURE for hit in found.hits)

    def name(self, name: str, unsure: Collection[str]) -> tuple[str, list[Hit]]:
        """Of one file or folder, and what stays in it. Code may still use the `unsure` words."""
        hits = [hit for hit in self.finder.find(name) if hit.sureness > Sureness.FAINT]
        left = [h for h in hits if h.sureness < Sureness.SURE and h.text.lower() in unsure]
        return without(name, (hit for hit in hits if hit not in left)), left
