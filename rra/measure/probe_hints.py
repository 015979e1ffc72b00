"""What the text of the code says about its seeds and caches, to choose the probes."""

import re
from collections.abc import Iterable, Iterator

from rra.codebase.products import rewritten
from rra.codebase.revision import Revision

_MOST_KINDS = 8  # each costs a run. What the code is seen to write needs no probe to be caught
_MOST_HIDDEN = 500  # files, whose names must fit in one variable
_SAVED = re.compile(
    r"(?i)cache|result|\.(?:pkl|pickle|p|np[yz]|pth?|ckpt|joblib|json|h5|rds|rdata)$"
)
_SEEDING = re.compile(
    r"(?:\b(?:\w*_)?seed\w*\(|\b(?:default_rng|RandomState|Random|PRNGKey|SeedSequence)\("
    r"|\b(?:random_state|seed)\s*=\s*(?=[\w.]+\s*[,)]))\s*(?!None\b)[A-Za-z_]"
)
_CAN_DO_WITHOUT = re.compile(
    r"(?i)exist|\bis_?(?:file|dir)\b|\bexcept\b|\btryCatch\b|shelve|sqlite|cache|\bMemory\("
    r"|(?:\[|\btest)\s+(?:!\s+)?-[defs]\s|\|\|"
)
_WRITES = re.compile(
    r"""(?i)dump|save|write|\.to_\w+\(|["'][wa]b?["']|\s>\s*[^\s\d]|shelve|sqlite|cache|Memory\("""
)


def _lines(code: Revision, paths: Iterable[str]) -> Iterator[tuple[str, int, str]]:
    for path in paths:
        for number, line in enumerate(code.text(path).split("\n"), 1):
            yield path, number, re.sub(r"(^|\s)#.*", "", line)


def seeds_a_generator(code: Revision, paths: Iterable[str]) -> bool:
    """Whether some random generator is seeded from a variable."""
    lines = (line for _, _, line in _lines(code, paths) if not line.lstrip().startswith("def "))
    return any(map(_SEEDING.search, lines))


def seed_place(code: Revision, paths: Iterable[str]) -> tuple[str | None, int | None]:
    """Where to look when a seed has no effect: a fixed seed, else where the seed comes in."""
    lines = list(_lines(code, paths))
    fixed = r"(?i)(?:seed|random_state|default_rng|RandomState|Random)\s*[=(]\s*\d"
    for pattern in (fixed, "(?i)seed"):
        for path, number, line in lines:
            if re.search(pattern, line):
                return path, number
    return None, None


def named_files(code: Revision, paths: Iterable[str], commands: str) -> set[str]:
    """Shipped files whose names stand in these files or commands, also with a seed left open."""
    text = "\n".join([commands, *(line for _, _, line in _lines(code, paths))])
    words = set(re.findall(r"[\w.-]+", re.sub(r"\d+|\$?\{[^{}]*\}|%[sd]|\$\w+", "0", text)))
    return {path for path in code.tree if re.sub(r"\d+", "0", path.rpartition("/")[2]) in words}


def kind_of(path: str) -> str:
    """The same for files whose names differ only by a number or a hash."""
    return re.sub(r"[0-9a-f]{8,}|\d+", "0", path)


def possible_caches(
    code: Revision, paths: Iterable[str], commands: str, read: Iterable[str], *, thorough: bool
) -> list[tuple[str, ...]]:
    """Shipped files that the code read, and might have made for itself had they been absent.

    Each kind comes alone, then with what else may tell the code to skip: its folder, and markers.
    Unless `thorough`, only files in a format that code saves its own work in are suspected.
    """
    paths, read = list(paths), list(read)
    # A library may look into a file before it replaces it, as R's readr does. Only a run can tell.
    replaced = rewritten(code, paths, read)[:_MOST_HIDDEN]
    text = "\n".join([commands, *(line for _, _, line in _lines(code, paths))])
    if not (_CAN_DO_WITHOUT.search(text) and _WRITES.search(text)):
        return [tuple(replaced)] if replaced else []
    named = set(re.findall(r"[\w.-]+", text))
    unread = (path for path in code.tree if path not in read and path not in paths)
    markers = [p for p in unread if p.rpartition("/")[2] in named and not p.endswith(".py")]
    suspects = [path for path in read if path not in paths and not path.endswith((".py", ".so"))]

    suspects = [path for path in suspects if thorough or _SAVED.search(path)]

    def unlikely(path: str) -> tuple[bool, bool]:
        return path.rpartition("/")[2] not in text, not _SAVED.search(path)

    kinds: dict[str, list[str]] = {}
    for path in sorted(suspects, key=unlikely):
        kinds.setdefault(kind_of(path), []).append(path)
    hidings: list[tuple[str, ...]] = []
    for alike in list(kinds.values())[:_MOST_KINDS]:
        own, folder = alike[:_MOST_HIDDEN], alike[0].rpartition("/")[0]
        others = {*read, *paths}.difference(alike)
        is_alone = folder and not any(path.startswith(f"{folder}/") for path in others)
        hidings += dict.fromkeys([(*own,), (*own, *markers, *([folder] if is_alone else []))])
    rest = tuple(path for path in replaced if not any(path in each for each in hidings))
    return [*hidings, rest] if rest else hidings
