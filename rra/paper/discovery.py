"""Find the paper among a repository's files, from their names and a look at the LaTeX ones."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

from rra.base.files import decode
from rra.base.units import listed
from rra.paper.latex.main_document import document_class, is_paper_class, without_comments
from rra.paper.remote import arxiv_ids_in
from rra.records.results import Finding


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{pattern})(?![a-z])", re.IGNORECASE)


_PAPER = _words(
    r"papers?|articles?|manuscript|preprint|report|camera.?ready|arxiv|publication|write.?up"
    r"|submission|thesis|rescience|journal|openreview|neurips|nips|icml|iclr|cvpr|iccv|eccv|aaai"
    r"|ijcai|acl|emnlp|naacl|kdd|aistats|uai|tmlr|jmlr|joss"
)
_NOT_PAPER = _words(
    r"posters?|slides?|talks?|presentations?|templates?|samples?|examples?|rebuttal|response"
    r"|(?<!for.)reviews?|cover|letter|manual|tutorials?|guide|cheat.?sheet|licen[cs]e|proposal|original"
    r"|references?|literature|related|third.?party|vendor|node_modules|site-packages|tests?"
    r"|instructions?|guidelines?|checklist|cv"
)
_FIGURES = _words(r"fig(?:ure)?s?|plots?|images?|imgs?|graphics|pics?|logos?|diagrams?|charts?")
_SECONDARY = _words(r"supp\w*|appendi\w+|old|backup|draft|archive|diff|copy")
_MAIN = _words(r"main|paper|article|ms|manuscript")
_HEAD = 300_000  # bytes looked at
_MOST_FILES = 2000


def papers_in(root: Path, files: Iterable[str]) -> list[str]:
    """Relative paths, best first: LaTeX before its PDF, and the top README last."""
    names = [name for name in files if not re.search(r"(^|/)\.", name)]
    by_suffix: dict[str, list[str]] = {".tex": [], ".pdf": [], ".md": []}
    for name in sorted(names, key=lambda name: (name.count("/"), name)):
        by_suffix.get(posixpath.splitext(name)[1].lower(), []).append(name)
    documents = {
        name: text
        for name in by_suffix[".tex"][:_MOST_FILES]
        if "\\document" in (text := without_comments(decode(_head(root, name))))
        or "\\begin{document}" in text
    }
    sources = [name for name, text in documents.items() if _is_latex_paper(name, text)]
    stems = {posixpath.splitext(name)[0]: name in sources for name in documents}
    pdfs = [
        name
        for name in by_suffix[".pdf"][:_MOST_FILES]
        if stems.get(name[:-4]) or (name[:-4] not in stems and _is_pdf_paper(root, name))
    ]
    written = [
        name
        for name in by_suffix[".md"]
        if re.fullmatch(r"(?i)paper|article|manuscript", posixpath.basename(name)[:-3])
        and not _NOT_PAPER.search(name)
    ]
    kinds = {name: kind for kind, group in enumerate((sources, written, pdfs)) for name in group}

    def rank(name: str) -> tuple[bool | int | str, ...]:
        is_main = bool(_MAIN.search(posixpath.basename(name)))
        is_built = name[:-4] in stems and f"{name[:-4]}.pdf" in pdfs
        is_secondary = bool(_SECONDARY.search(name))
        return is_secondary, kinds[name], not is_built, not is_main, name.count("/"), name

    return [*sorted(kinds, key=rank), *filter(None, [top_readme(names)])]


def top_readme(files: Iterable[str]) -> str | None:
    readmes = [n for n in files if re.fullmatch(r"(?i)readme(\.(md|markdown|rst|txt))?", n)]
    return min(readmes, key=lambda n: (not n.lower().endswith((".md", ".rst")), n), default=None)


def linked_paper(root: Path, papers: Sequence[str]) -> Iterator[Finding]:
    """Where `papers_in` has only the README. Only offered: it may link others' papers too."""
    has_only_readme = len(papers) == 1 and papers[0].lower().startswith("readme")
    if has_only_readme and (ids := arxiv_ids_in(decode(_head(root, papers[0])))):
        yield Finding(
            code="paper-linked",
            severity="note",
            message=f"The code holds no paper, and its README links arXiv {listed(ids, 3)}.",
            path=papers[0],
            mend=f"If that is its paper, give --paper {ids[0]}.",
        )


def _head(root: Path, name: str, size: int = _HEAD) -> bytes:
    path = root / name
    try:
        if path.is_symlink() or not path.is_file():
            return b""
        with path.open("rb") as file:
            return file.read(size)
    except OSError:
        return b""


def _is_excluded(name: str) -> bool:
    """A paper's folder is often still named for its template, and its file for its subject."""
    folder, base = posixpath.split(name)
    folder = re.sub(r"(?i)template", "", folder)
    is_long_title = len(re.findall(r"[A-Za-z]{3,}", base)) > 5
    return bool(_NOT_PAPER.search(folder) or (_NOT_PAPER.search(base) and not is_long_title))


def _is_latex_paper(name: str, text: str) -> bool:
    if not is_paper_class(document_class(text) or "") or "sphinx" in text[:3000]:
        return False
    if re.search(r"(?i)\\title.{0,80}(formatting instr|author guidelines|template)", text):
        return False
    has_abstract = bool(
        re.search(r"(?i)\\begin\s*\{abstract\}|\\(input|include)\b.*abstract", text)
    )
    has_parts = bool(re.search(r"\\(section|chapter|input|include|subfile|(sub)?import)\b", text))
    if re.fullmatch(r"(?i).*template\w*\.tex", name):  # authors write into the venue's own file
        return has_abstract and "\\cite" in text
    is_named = _PAPER.search(name) or _MAIN.search(posixpath.basename(name))
    return has_parts and not _is_excluded(name) and bool(has_abstract or is_named)


def _is_pdf_paper(root: Path, name: str) -> bool:
    folder, base = posixpath.split(name)
    if _is_excluded(name) or _FIGURES.search(name):
        return False
    is_named = _PAPER.search(base) or _MAIN.fullmatch(base[:-4])
    is_placed = not folder or _PAPER.search(posixpath.basename(folder))
    if not is_named and not is_placed:
        return False
    return _has_pages(root / name) if _head(root, name, 5) == b"%PDF-" else bool(is_named)


def _has_pages(path: Path) -> bool:
    """A figure is one page, and slides lie on their side."""
    import pypdfium2

    try:
        with closing(pypdfium2.PdfDocument(path)) as document:
            width, height = document.get_page_size(0) if len(document) > 1 else (0, 0)
    except pypdfium2.PdfiumError:
        return False
    return bool(height > width)
