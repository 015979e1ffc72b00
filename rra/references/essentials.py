"""The few files of a repository that show its method, its data and its training."""

import posixpath
import re
from collections import Counter
from dataclasses import dataclass

from rra.codebase.filenames import CODE_SUFFIXES
from rra.codebase.python.imports import imports_in
from rra.codebase.revision import Revision
from rra.codebase.selection import reason_to_leave
from rra.references.entries import words
from rra.references.licences import LICENCE_FILE

MOST_FILES = 12
LARGEST_FILE = 60_000  # characters
MOST_TEXT = 200_000
_MOST_OPENED = 200

README = re.compile(r"(?i)readme(?:\.(?:md|rst|txt|markdown))?")
_SETTINGS = re.compile(r"(?i)(?:conf|param|default|setting|option).*\.(?:ya?ml|toml|gin|json)$")
_ASIDE = re.compile(
    r"(?i)(?:^|/)(?:\.|(?:tests?|docs?|third[-_]?party|vendor(?:ed)?|external|node_modules|build"
    r"|site-packages)/|test_|(?:setup|conftest|_?version)\.py$)|_(?:test|pb2)\.py$|secret|credential"
)
_TELLING = (
    (4, r"model|net(?:work)?s?\b|layer|module|arch|agent|algo|method|loss"),
    (4, r"train|main|\brun|experiment|solver"),
    (2, r"data|load|preprocess|conf|param|default"),
    (1, r"eval|metric|util"),
    (-4, r"plot|vis(?:ual|\b)|figure|demo|download|logg|example|tutorial"),
)
_WORKS = re.compile(r"def (?:forward|call|__call__|fit)\b|\.backward\(|optimi[sz]er|add_argument")


@dataclass(frozen=True)
class Code:
    """What is kept of a repository."""

    name: str
    commit: str | None
    licence: str | None
    texts: dict[str, str]


def is_candidate(path: str) -> bool:
    """By its name alone."""
    if LICENCE_FILE.fullmatch(path) or README.fullmatch(path):
        return True
    is_kind = path.endswith(CODE_SUFFIXES) or _SETTINGS.search(path)
    return bool(is_kind) and path.isprintable() and not _ASIDE.search(path)


def has_code(code: Revision) -> bool:
    return any(path.endswith(CODE_SUFFIXES) and is_candidate(path) for path in code.tree)


def essential_files(code: Revision, title: str) -> dict[str, str]:
    """Their texts, the README first and then the most telling. A notebook's text is its code."""
    named = {word for word in words(title) if len(word) > 2}
    paths = [p for p in code.tree if is_candidate(p) and not LICENCE_FILE.fullmatch(p)]
    paths = sorted(paths, key=lambda path: (-_by_name(path, named), path))[:_MOST_OPENED]
    texts = {
        path: text
        for path in paths
        if not reason_to_leave(code.raw, path)
        and (text := code.text(path)).strip()
        and len(text) <= LARGEST_FILE
        and "\0" not in text
    }
    readme = "".join(text for path, text in texts.items() if README.fullmatch(path))
    imported = Counter(
        name
        for path, text in texts.items()
        if path.endswith(".py")
        for name in {
            part
            for each in imports_in(text, path)
            for part in (*each.module.split("."), *each.names)
        }
    )

    def worth(path: str) -> float:
        name, text = posixpath.basename(path), texts[path]
        signs = min(imported[name.partition(".")[0]], 3) + 2 * bool(_WORKS.search(text))
        return _by_name(path, named) + signs + 2 * (name in readme) - 4 * (len(text) < 100)

    # Each further file of one folder is worth less, so that fifty configurations do not fill it.
    taken: Counter[tuple[str, str]] = Counter()
    worths = {}
    for path in sorted(texts, key=lambda path: -worth(path)):
        group = posixpath.dirname(path), posixpath.splitext(path)[1]
        worths[path] = worth(path) - taken[group] * (0.5 if path.endswith(CODE_SUFFIXES) else 3)
        taken[group] += 1
    kept: dict[str, str] = {}
    for path in sorted(worths, key=lambda path: -worths[path]):
        if len(kept) < MOST_FILES and sum(map(len, kept.values())) + len(texts[path]) <= MOST_TEXT:
            kept[path] = texts[path]
    return kept


def _by_name(path: str, named: set[str]) -> float:
    if README.fullmatch(path):
        return 100
    stem = posixpath.splitext(path)[0]
    score = sum(weight for weight, sign in _TELLING if re.search(sign, " ".join(words(stem))))
    is_named = bool(named & set(words(posixpath.basename(stem))))
    return score + 3 * is_named - 0.5 * path.count("/") - 2 * path.endswith((".ipynb", ".sh"))
