"""The raw code with changes applied in memory, each one entered in the change record."""

import os
import re
import tempfile
from collections.abc import Collection, Mapping
from functools import lru_cache
from pathlib import Path

from rra.base.files import decode, encoding_of, sha256_bytes
from rra.base.record import is_inner
from rra.base.tree import Tree, is_litter, walk
from rra.codebase.filenames import PYTHON_SUFFIXES, R_SUFFIXES
from rra.codebase.git import git
from rra.codebase.python.cells import notebook_code, quarto_code
from rra.extract.chunks import language_in
from rra.records.diffs import file_change
from rra.records.edits import Edit, Replacement
from rra.records.ledger import Maker
from rra.records.manifest import Change, FileChange
from rra.records.plan import Section

Contents = Mapping[str, bytes | None]  # None: the file is removed

_LONGEST_QUOTE = 400
_USUAL_SIZE = 2**16
_LARGEST_TEXT = 4 * 2**20


class EditError(Exception):
    """A change that does not fit the code."""


_usual_text = lru_cache(maxsize=1024)(decode)  # the rules ask for each file several times


@lru_cache(maxsize=8)
def _notebook_text(content: bytes) -> str:
    return notebook_code(decode(content))


class Revision:
    def __init__(self, raw: Path, files: Tree) -> None:
        self.raw = raw
        self.tree = dict(files)
        self.altered: dict[str, bytes | None] = {}
        self.changes: list[Change] = []
        self._before_last: Contents = {}  # the files of the last change, as it found them

    @property
    def executable(self) -> set[str]:
        """The files that a change has made so."""
        return {file.path for change in self.changes for file in change.files if file.executable}

    def copy(self) -> "Revision":
        twin = Revision(self.raw, self.tree)
        twin.altered, twin.changes = dict(self.altered), list(self.changes)
        twin._before_last = self._before_last
        return twin

    def read(self, path: str) -> bytes | None:
        if path in self.altered:
            return self.altered[path]
        return (self.raw / path).read_bytes() if self._is_plain(path) else None

    def _is_plain(self, path: str) -> bool:
        return path in self.tree and not (self.raw / path).is_symlink()

    def text(self, path: str) -> str:
        """For searching; a notebook's is its code. Empty if absent, or too large to be code."""
        if path.endswith(".ipynb"):
            return _notebook_text(self.read(path) or b"")
        raw = path not in self.altered and self._is_plain(path)
        if raw and (self.raw / path).stat().st_size > _LARGEST_TEXT:
            return ""
        content = self.read(path) or b""
        if self._quarto_language(path) == "python":
            return quarto_code(decode(content))
        return _usual_text(content) if len(content) < _USUAL_SIZE else decode(content)

    def is_python(self, path: str) -> bool:
        return path.endswith(PYTHON_SUFFIXES) or self._quarto_language(path) == "python"

    def is_r(self, path: str) -> bool:
        return path.endswith(R_SUFFIXES) or self._quarto_language(path) == "r"

    def _quarto_language(self, path: str) -> str:
        return language_in(decode(self.read(path) or b"")) if path.endswith(".qmd") else ""

    def line(self, path: str, number: int) -> str:
        """To be quoted. Empty if there is none."""
        return "".join(self.text(path).split("\n")[number - 1 : number]).rstrip()[:_LONGEST_QUOTE]

    def has_folder(self, folder: str) -> bool:
        is_raw = os.path.isdir(self.raw / folder)  # Path.is_dir raises for a very long name
        return is_raw or any(p.startswith(f"{folder}/") for p in self.altered)

    def apply(
        self,
        contents: Contents,
        *,
        section: Section,
        reason: str,
        trigger: str,
        maker: Maker,
        moves_results: bool | None = None,
        executable: Collection[str] = (),
    ) -> None:
        """A change that goes on where the last one ended, with the same words, joins its entry."""
        for path in contents:
            self._check_writable(path)
        before = {path: self.read(path) for path in contents}
        files = _files(before, contents, executable)
        if not files:
            raise EditError("it changes nothing")
        for file in files:
            content = self.altered[file.path] = contents[file.path]
            if content is None:
                del self.tree[file.path]
            else:
                self.tree[file.path] = sha256_bytes(content)
        change = Change(
            id=f"C{len(self.changes) + 1}",
            section=section,
            reason=reason,
            trigger=trigger,
            maker=maker,
            moves_results=moves_results,
            files=files,
        )
        if not self._joins_last(change, before):
            self.changes.append(change)
            self._before_last = before

    def _joins_last(self, change: Change, before: Contents) -> bool:
        last = self.changes[-1] if self._before_last else None
        if not last or change.model_copy(update={"id": last.id, "files": last.files}) != last:
            return False
        first = {**before, **self._before_last}
        executable = {file.path for file in (*last.files, *change.files) if file.executable}
        again = _files(first, {path: self.read(path) for path in before}, executable)
        files = [*(file for file in last.files if file.path not in before), *again]
        if files:
            files.sort(key=lambda file: file.path)
            self.changes[-1] = last.model_copy(update={"files": tuple(files)})
            self._before_last = first
        return bool(files)

    def _check_writable(self, path: str) -> None:
        steps = [path, *map(str, Path(path).parents[:-1])]
        if not is_inner(path) or any(map(is_litter, steps)):
            raise EditError(f"{path} is not a path inside the code")
        if len(path) > 1000 or any(len(os.fsencode(name)) > 255 for name in path.split("/")):
            raise EditError(f"{path[:60]}… is too long for a file's name")
        if any((self.raw / step).is_symlink() for step in steps):
            raise EditError(f"{path} is, or lies behind, a link; change the real file")
        if (self.raw / path).is_dir() or any(step in self.tree for step in steps[1:]):
            raise EditError(f"{path} is a folder, or lies under a file")

    def apply_edit(self, edit: Edit, maker: Maker) -> None:
        contents: dict[str, bytes | None] = {}
        for replacement in edit.replacements:
            content = contents.get(replacement.path, self.read(replacement.path))
            contents[replacement.path] = _replaced(content, replacement)
        self.apply(
            contents,
            section=edit.section,
            reason=edit.reason,
            trigger=edit.trigger,
            maker=maker,
            moves_results=None if maker == "person" else edit.moves_results,
        )

    def patched(self, patch: bytes, scratch: Path) -> Contents:
        """What a unified diff makes of the files that it names."""
        if b"\0" in patch[:100]:
            patch = decode(patch).encode()
        names = re.findall(r"^(?:---|\+\+\+|rename from) ([^\t\n]+)", decode(patch), re.MULTILINE)
        said = "it is not a unified diff"
        for strip in (1, 0):
            paths = {name.strip('" ').split("/", strip)[-1] for name in names} & self.tree.keys()
            with tempfile.TemporaryDirectory(dir=scratch) as name:
                folder, patch_file = Path(name, "code"), Path(name, "patch")
                folder.mkdir()
                for path in paths:
                    (folder / path).parent.mkdir(parents=True, exist_ok=True)
                    (folder / path).write_bytes(self.read(path) or b"")
                keeps_crlf = any(b"\r\n" in (self.read(path) or b"") for path in paths)
                plain = patch if keeps_crlf else patch.replace(b"\r\n", b"\n")
                patch_file.write_bytes(plain.removeprefix(b"\xef\xbb\xbf").rstrip(b"\n") + b"\n")
                options = [f"-p{strip}", "--whitespace=nowarn", "--recount"]
                options += ["--ignore-whitespace"] if keeps_crlf else []
                done = git(folder, "apply", *options, str(patch_file), alone=True)
                if done.ok:
                    made = {p for p in walk(folder) if not (folder / p).is_symlink()}
                    return dict.fromkeys(paths) | {p: (folder / p).read_bytes() for p in made}
                if paths or strip:
                    said = "; ".join(re.findall(r"^(?:error|git): (.+)", done.errors, re.M)) or said
        raise EditError(f"it does not apply: {said}")


def _files(
    before: Contents, after: Contents, executable: Collection[str]
) -> tuple[FileChange, ...]:
    return tuple(
        file_change(path, before[path], new).model_copy(update={"executable": path in executable})
        for path, new in sorted(after.items())
        if before[path] != new or path in executable
    )


def _replaced(content: bytes | None, replacement: Replacement) -> bytes:
    """The file keeps its encoding and its line ends."""
    if content is None and replacement.find:
        raise EditError(f"the code has no file {replacement.path}")
    encoding = encoding_of(content or b"") or "utf-8"
    try:
        text = (content or b"").decode(encoding, "surrogateescape")
        return _with_replacement(text, replacement).encode(encoding, "surrogateescape")
    except UnicodeError:
        raise EditError(
            f"{replacement.path} is saved as {encoding}, which cannot hold the new text"
        ) from None


def _with_replacement(text: str, replacement: Replacement) -> str:
    find, replace = replacement.find, replacement.replace
    if not find:
        return text + replace
    if "\r\n" in text:
        find, replace = (re.sub(r"\r?\n", "\r\n", each) for each in (find, replace))
    # In a notebook a line ends at a JSON string's quote, or at an escaped newline.
    edges = (
        (r'(?:(?<=(?<!\\)")|(?<=\\n))', r'(?=\\n|")')
        if replacement.path.endswith(".ipynb")
        else ("^", r"(?=\r?$)")
    )
    pattern = f"(?m){edges[0]}{re.escape(find)}{edges[1]}" if replacement.lines else re.escape(find)
    text, count = re.subn(pattern, lambda _: replace, text)
    if count != 1 and not (count and replacement.lines):
        raise EditError(
            f"{replacement.find!r} occurs {count} times in {replacement.path}, and must occur once"
        )
    return text
