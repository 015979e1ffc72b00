"""Tell which file holds a paper, and in what form."""

import os
import re
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from rra.base.errors import RraError
from rra.base.files import decode, is_lfs_pointer
from rra.base.limits import check_paper_size
from rra.base.tree import is_litter, walk
from rra.paper.files import Files, PaperFolder
from rra.paper.latex.main_document import main_file

_FORMS = "A paper is a PDF, LaTeX (a file, a folder or an archive), Markdown, or an arXiv id."
_ARCHIVES = (b"\x1f\x8b", b"PK\x03\x04", b"BZh", b"\xfd7zXZ")
_ARCHIVE_SUFFIXES = (".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz")
_TEXT_SUFFIXES = (".md", ".markdown", ".rst", ".rmd", ".qmd")
_LATEX = re.compile(
    r"^[ \t]*\\(?:document(?:class|style)|begin\s*\{(?:document|tab\w+\*?|longtable)\}"
    r"|(?:sub)*section\*?\{)",
    re.MULTILINE,
)


@dataclass(frozen=True)
class PaperSource:
    """The file that holds a paper, among those that it may refer to."""

    kind: Literal["pdf", "latex", "markdown"]
    name: str
    files: Files
    main: str  # its name among them
    content: Path | bytes

    def data(self) -> bytes:
        return self.content if isinstance(self.content, bytes) else self.content.read_bytes()


def _is_local(given: str, root: Path | None) -> bool:
    return bool(given) and os.path.lexists(root / given if root else given)


def on_arxiv(given: str, root: Path | None) -> str | None:
    """Its arXiv id, unless a file has that name."""
    if _is_local(given, root):
        return None
    from rra.paper import remote

    return remote.arxiv_id(given)


def find_source(given: str, root: Path | None) -> PaperSource:
    if not _is_local(given, root):
        return _downloaded(given)
    path = root / given if root else Path(given)
    if root and not Path(os.path.realpath(path)).is_relative_to(root.resolve()):
        raise RraError(f"{given} leads outside {root}.", hint="Name the paper itself with --paper.")
    if path.is_dir():
        return _in_folder(path, root)
    if not path.is_file():
        raise RraError(f"{given} is not a file that can be read.", hint=_FORMS)
    return source_in_file(path, _name(path, root), root)


def _name(path: Path, root: Path | None) -> str:
    if root is None:
        return path.name
    return Path(os.path.relpath(path.parent.resolve() / path.name, root.resolve())).as_posix()


def _downloaded(given: str) -> PaperSource:
    from rra.paper import remote

    if re.match(r"https?://", given, re.IGNORECASE):
        return source_in_file(*remote.download(given), None)
    raise RraError(f"There is no paper at {given!r}.", hint=_FORMS)


def _in_folder(folder: Path, root: Path | None) -> PaperSource:
    from rra.paper.discovery import papers_in

    names = list(walk(folder, is_litter))
    found = papers_in(folder, names)
    main = main_file(PaperFolder(folder, root=folder), names)
    if main and not any(name.lower().endswith((".tex", ".pdf")) for name in found):
        found.insert(0, main)
    lone = [name for name in names if name.lower().endswith((".pdf", ".md"))]
    if not found and len(lone) != 1:
        raise RraError(f"No paper was found in {folder}.", hint=f"Name its file. {_FORMS}")
    path = folder / (found or lone)[0]
    return source_in_file(path, _name(path, root or folder), root, folder)


def source_in_file(
    path: Path, name: str, root: Path | None, folder: Path | None = None
) -> PaperSource:
    check_paper_size(name, path.stat().st_size)
    if is_lfs_pointer(path):
        raise RraError(
            f"{name} is a Git LFS pointer, not the paper.", hint="Run `git lfs pull`, then retry."
        )
    try:
        with path.open("rb") as file:
            head = file.read(1024)
    except OSError as error:
        raise RraError(f"Cannot read {path}: {error.strerror}.", hint=_FORMS) from None
    suffix = path.suffix.lower()
    if not head:
        raise RraError(f"{name} is empty.", hint=_FORMS)
    if head.startswith(_ARCHIVES) or head[257:262] == b"ustar":
        return _in_archive(path, name)
    base = root or folder or path.resolve().parent
    main = _name(path if root else path.resolve(), base)
    found = PaperSource("pdf", name, PaperFolder(base, root=root), main, path)
    if head.lstrip().startswith(b"%PDF-") or (suffix == ".pdf" and b"%PDF-" in head):
        return found
    text = _as_text(path.read_bytes(), name)
    is_latex = suffix in (".tex", ".ltx") or _LATEX.search(re.sub(r"(?s)```.*?```", "", text))
    if is_latex and (
        suffix not in _TEXT_SUFFIXES or re.match(r"(?>(?:\s*+%.*+)*)\s*\\document", text)
    ):
        return replace(found, kind="latex")
    if suffix == ".pdf":
        return found  # whose reader says what is wrong with it
    if suffix in _ARCHIVE_SUFFIXES:
        raise RraError(f"{name} is not an archive, or is damaged.", hint="Fetch it again.")
    return replace(found, kind="markdown")


def _as_text(data: bytes, name: str) -> str:
    text = decode(data)
    start = text[:4096]
    if re.match(r"\s*(<\?xml[^>]*>\s*)?<(!doctype html|html)", start, re.IGNORECASE):
        raise RraError(
            f"{name} is a web page, not a paper.", hint=f"Save the paper itself. {_FORMS}"
        )
    is_binary = len(re.findall(r"[\x00-\x08\x0e-\x19]", start)) > len(start) / 100
    if (is_binary or start.startswith(("%!PS", "{\\rtf"))) and not name.lower().endswith(".pdf"):
        typed = "Otherwise give no paper, and type its numbers into the plan (reported or values)."
        raise RraError(f"{name} is in a form that cannot be read.", hint=f"{_FORMS} {typed}")
    return text


def _in_archive(path: Path, name: str) -> PaperSource:
    from rra.paper.packed import Packed

    packed = Packed(path, name)
    if main := main_file(packed, packed.names):
        return PaperSource("latex", main, packed, main, packed.data(main))
    for suffixes in ((".pdf",), (".tex",), (".md",), ("",)):
        inner = [each for each in packed.names if each.lower().endswith(suffixes)]
        if len(inner) == 1 and not packed.data(inner[0]).startswith(_ARCHIVES):
            with tempfile.TemporaryDirectory(prefix="rra-") as folder:
                copy = Path(folder, Path(inner[0]).name)
                copy.write_bytes(packed.data(inner[0]))
                kind = source_in_file(copy, inner[0], Path(folder)).kind
            return PaperSource(kind, inner[0], packed, inner[0], packed.data(inner[0]))
    raise RraError(
        f"{name} holds no LaTeX file with \\documentclass, and no single PDF.",
        hint=f"Unpack it and name the paper's file. {_FORMS}",
    )
