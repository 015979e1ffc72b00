"""Which of several LaTeX files is the paper."""

import posixpath
import re
from collections.abc import Iterable

from rra.paper.files import Files

_MAIN_NAMES = ("main", "paper", "article", "ms", "manuscript")
_NOT_MAIN = re.compile(
    r"suppl?(?![a-z])|supplement|appendi|rebuttal|response|cover|letter|poster|slides|template"
    r"|sample|example|(?<![a-z])(old|backup|draft|diff|copy)(?![a-z])",
    re.IGNORECASE,
)


def without_comments(text: str) -> str:
    return re.sub(r"(?<!\\)%.*", "", text)


def document_class(text: str) -> str | None:
    found = re.search(r"\\document(?:class|style)\s*(?:\[[^\]]*\])?\s*\{([^}]*)\}", text)
    return found[1].strip() if found else None


def is_paper_class(name: str) -> bool:
    return not re.search("beamer|poster|standalone|subfiles|letter|lttr|slides|cv$|minimal", name)


def main_file(files: Files, names: Iterable[str]) -> str | None:
    """The file that would be compiled: a whole document, preferably with an abstract."""
    ranked = []
    for name in names:
        if not name.lower().endswith((".tex", ".ltx")) or not (text := files.read(name)):
            continue
        text = without_comments(text)
        kind = document_class(text)
        has_body = bool(re.search(r"\\begin\s*\{document\}", text))
        if kind is None and not has_body:
            continue
        includes = len(re.findall(r"\\(?:input|include|subfile|(?:sub)?import)\b", text))
        stem = posixpath.splitext(posixpath.basename(name))[0].lower()
        rank = (
            is_paper_class(kind or ""),
            has_body or includes > 0,
            not _NOT_MAIN.search(name),
            not re.search(r"(?i)\\title.{0,80}(instructions|guidelines|template|supplement)", text),
            stem in _MAIN_NAMES,
            -name.count("/"),
            len(text) + 5000 * includes,
        )
        ranked.append((rank, name))
    return max(ranked)[1] if ranked else None
