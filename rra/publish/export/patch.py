"""`patch`: the change record as a series of commits, for `git am` or `git apply`."""

import base64
import hashlib
import re
import textwrap
import zlib
from collections.abc import Iterator
from email.header import Header
from email.utils import formataddr

from rra.artifact.rendering import one_line
from rra.base.errors import RraError
from rra.publish.export.output import OPEN, ExportOutput, File, Open, Quoted
from rra.publish.export.save import stamp
from rra.publish.export.source import ExportSource
from rra.records.diffs import file_change, undo
from rra.records.manifest import Change

_NO_AUTHOR = Open(what="the commits' author", how="Give --author 'Family, Given <address>'.")
_SECTIONS = {
    "run": "It is required for the code to run.",
    "correctness": "It is required for correctness.",
    "convenience": "It is a convenience.",
}


def _contents(subject: ExportSource) -> dict[str, bytes]:
    """The versions of changed files by their hashes, as far as src/, diffs and record have them."""
    known: dict[str, bytes] = {}
    steps = [file for change in subject.manifest.changes for file in change.files]
    code = subject.manifest.code
    for step in reversed(steps):
        for sha256 in filter(None, (step.after, step.before)):
            place = subject.root / "src" / step.path
            found = (
                place
                if code.get(step.path) == sha256 and not place.is_symlink()
                else subject.kept(f"record/raw/{step.path}", sha256)
                or subject.kept(f"record/blobs/{sha256}", sha256)
            )
            if found:
                known[sha256] = found.read_bytes()
        after = known.get(step.after) if step.after else b""
        if step.before and step.before not in known and step.diff is not None and after is not None:
            known[step.before] = undo(step, after)
    return known


def _name(path: str) -> bytes:
    """As git quotes it."""
    name = path.encode()
    quoted = re.sub(rb'[^ -~]|["\\]', lambda byte: b"\\%03o" % byte[0][0], name)
    return name if re.fullmatch(rb"[\w./+-]+", name) else b'"%b"' % quoted


def _blob(content: bytes | None) -> bytes:
    if content is None:
        return b"0" * 40
    stored = b"blob %d\0%b" % (len(content), content)
    return hashlib.sha1(stored, usedforsecurity=False).hexdigest().encode()


def _literal(content: bytes) -> Iterator[bytes]:
    packed = zlib.compress(content)
    yield b"literal %d\n" % len(content)
    for start in range(0, len(packed), 52):
        line = packed[start : start + 52]
        length = len(line) + (ord("A") - 1 if len(line) <= 26 else ord("a") - 27)
        yield b"%c%b\n" % (length, base64.b85encode(line, pad=True))
    yield b"\n"


class _Series:
    def __init__(self, subject: ExportSource) -> None:
        self._subject, self._known = subject, _contents(subject)
        self._state: dict[str, str | None] = dict(subject.manifest.source.files)
        self._modes: dict[str, int | None] = {}
        self.quoted: list[Quoted] = []

    def diffs(self, change: Change) -> tuple[list[bytes], list[bytes]]:
        """Its diffs, and a readable copy of each that has to be encoded."""
        diffs, readable = [], []
        for step in change.files:
            path, was = step.path, self._state.get(step.path)
            if was and was == step.after and step.executable:
                names = _name(f"a/{path}"), _name(f"b/{path}")
                diffs.append(b"diff --git %b %b\nold mode 100644\nnew mode 100755\n" % names)
            if was == step.after or (step.after and step.after not in self._known):
                continue  # a passing version of a binary file: the next step makes up for it
            if was and was not in self._known:
                raise RraError(
                    f"{change.id} changes {path}, and a patch needs that file as it was before.",
                    hint="Export the build's folder, whose record has it.",
                )
            before, after = (self._known[sha] if sha else None for sha in (was, step.after))
            diff = file_change(path, before, after)
            text = None if diff.diff is None else diff.diff.encode(diff.encoding, errors="replace")
            hunks = text and text[text.index(b"\n@@ ") + 1 :]
            old, new = _name(f"a/{path}"), _name(f"b/{path}")
            diffs += [b"diff --git %b %b\n" % (old, new), self._mode_lines(path, was, step.after)]
            diffs.append(b"index %b..%b\n" % (_blob(before), _blob(after)))
            # git am takes every line's carriage return away, unless it is told otherwise.
            if hunks is None or b"\r\n" in hunks:
                diffs += [b"GIT binary patch\n", *_literal(after or b"")]
                lines = re.split(rb"\r?\n", hunks)[:-1] if hunks else []
                readable += [b"> %b\n" % line for line in ([new, *lines] if lines else [])]
            elif hunks:
                old, new = old if was else b"/dev/null", new if step.after else b"/dev/null"
                diffs.append(b"--- %b\n+++ %b\n%b" % (old, new, hunks))
            for when, content in (("before", before), ("after", after)):
                shown = (after or b"") + (hunks or b"") if hunks is None or readable else hunks
                self.quoted.append(
                    Quoted(f"{path} {when} {change.id}", File(content or b""), shown)
                )
            self._state[path] = step.after
        return diffs, readable

    def _mode_lines(self, path: str, before: str | None, after: str | None) -> bytes:
        subject = self._subject
        raw = subject.kept(f"record/raw/{path}", subject.manifest.source.files.get(path, ""))
        old = self._modes.get(path, _mode(raw.stat().st_mode) if raw else None)
        if not after:
            return b"deleted file mode %o\n" % (old or _mode(0))
        is_there = f"src/{path}" in subject.manifest.files
        new = _mode((subject.root / "src" / path).lstat().st_mode if is_there else 0)
        self._modes[path] = new
        if not before:
            return b"new file mode %o\n" % new
        if old is None:  # no manifest has the raw code's modes; git then takes the file's own
            return b"new mode %o\n" % new if new & 0o100 else b""
        return b"old mode %o\nnew mode %o\n" % (old, new) if old != new else b""


def _mode(mode: int) -> int:
    return 0o100755 if mode & 0o100 else 0o100644


def _message(change: Change, sender: str, place: str) -> bytes:
    """No line of the record's words starts at the margin, where git looks for a diff."""
    title = textwrap.shorten(
        re.split(r"(?<=\.) ", one_line(change.reason))[0], 72, placeholder="..."
    )
    is_plain = title.isascii() and "=?" not in title
    moves = " It may move results." if change.moves_results else ""
    paragraphs = (
        f"Reason: {change.reason}",
        f"Trigger: {change.trigger}",
        f"{_SECTIONS[change.section]}{moves} It was made by a {change.maker}.",
    )
    wrapped = (
        textwrap.fill(
            one_line(each),
            72,
            subsequent_indent="  ",
            break_on_hyphens=False,
            break_long_words=False,
        )
        for each in paragraphs
    )
    lines = (
        f"From {'0' * 40} Mon Sep 17 00:00:00 2001",  # git's fixed mark of a message's start
        f"From: {sender}",
        f"Subject: [PATCH {place}] {change.id}: "
        + (title if is_plain else Header(title, "utf-8").encode()),
        "MIME-Version: 1.0",
        "Content-Type: text/plain; charset=UTF-8",
        "Content-Transfer-Encoding: 8bit",
        *(f"\n{each}" for each in wrapped),
        "---\n",
    )
    return "\n".join(lines).encode()


def make(subject: ExportSource) -> ExportOutput:
    manifest, source = subject.manifest, subject.manifest.source
    if manifest.implementation:
        raise RraError(
            f"{subject.root} is a reimplementation, so there is no authors' code to patch.",
            hint="To publish it, export it --to zip or --to paperbench.",
        )
    if manifest.code == source.files:
        return ExportOutput(
            None,
            next="",
            notes=("There is no change to send: src/ is the raw code.",),
        )
    # Those whom the code names did not make these commits.
    author = next((each for each in subject.credits.own.authors if each.email), None)
    is_mailable = author and author.email.isascii()
    sender = formataddr(
        (author.name, author.email) if author and is_mailable else (OPEN, "unknown@invalid")
    )
    series = _Series(subject)
    commits = [(c, *made) for c in manifest.changes if (made := series.diffs(c))[0]]
    parts = []
    for number, (change, diffs, readable) in enumerate(commits, 1):
        message = _message(change, sender, f"{number}/{len(commits)}")
        intro = [b"These lines end in CRLF, which only the binary form below keeps:\n"]
        parts += [message, *(intro + readable if readable else []), b"\n", *diffs, b"-- \n"]
        parts.append((stamp("patch") if number == len(commits) else "rra").encode() + b"\n\n")
    base = f" at commit {source.commit[:12]}" if source.commit else ""
    dirty = "The raw code had uncommitted changes, on top of which the patch applies."
    reasons = "\n".join(f"{c.reason}\n{c.trigger}" for c in manifest.changes).encode()
    said = [Quoted(each.name, each.file, reasons) for each in subject.manifest_quoted]
    return ExportOutput(
        b"".join(parts),
        next=f"in the authors' repository{base}, give it to git am or git apply",
        open=() if is_mailable else (_NO_AUTHOR,),
        notes=(dirty,) if source.dirty else (),
        quoted=(*series.quoted, *said),
    )
