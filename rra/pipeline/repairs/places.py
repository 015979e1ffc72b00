"""Which shipped file or folder a path of the authors' machine stands for, where that is certain."""

import posixpath
import re
from collections import defaultdict

from rra.pipeline.repairs.case import Case

CODE_ROOT = "RRA_CODE_ROOT"  # the launcher sets it to the top of the run's copy
ABSOLUTE = r"(?:/|~(?=[/\\\"'])|[A-Za-z]:[/\\])"

# A folder of such a name does not say which data it holds.
_PLAIN_FOLDERS = {"data", "dataset", "datasets", "input", "inputs", "files", "src", "code"}
_WORD = re.compile(r"[\w./+-]+")
_QUOTED = re.compile(r"""["']([^"'\n]+)["']""")


def plain(path: str) -> str:
    return re.sub(r"[\\/]+", "/", path)


def folders(case: Case) -> set[str]:
    found = {"."}
    for path in case.code.tree:
        while (path := posixpath.dirname(path)) and path not in found:
            found.add(path)
    return found


def by_ending(case: Case, path: str, shipped: set[str]) -> tuple[list[str], bool]:
    """Those of `shipped` with the longest same ending, and whether more than the name agrees.

    One whose own folders say something else, as cifar10/test.csv does for /cifar100/test.csv, is
    another file.
    """
    parts = plain(path).strip("/").split("/")
    for start, part in reversed(list(enumerate(parts))):  # the repository's own folder
        inner = "/".join(parts[start + 1 :]) or "."
        is_top = part.lower().removesuffix("-main").removesuffix("-master") in case.names
        if is_top and inner in shipped and "/".join(parts[start:]) not in shipped:
            return [inner], True
    for start in range(len(parts)):
        ending = "/".join(parts[start:])
        matches = sorted(each for each in shipped if f"/{each}".endswith(f"/{ending}"))
        if matches:
            above = set(matches[0].removesuffix(ending).lower().split("/")) - {""}
            is_other = len(matches) == 1 and not above <= _PLAIN_FOLDERS
            return [] if is_other else matches, start < len(parts) - 1
    return [], False


def named_files(case: Case) -> dict[str, set[str]]:
    """Each relative path in the code or the command, and the folders from which it is a file."""
    texts = [case.experiment.line, *map(case.code.text, case.files)]
    words = {word for text in texts for word in (*_WORD.findall(text), *_QUOTED.findall(text))}
    by_name = defaultdict(list)
    for path in case.code.tree:
        by_name[posixpath.basename(path)].append(path)
    found: dict[str, set[str]] = {}
    every = folders(case)
    for word in words:
        if not word.startswith("/") and posixpath.basename(word) in by_name:
            starts = {f for f in every if posixpath.normpath(f"{f}/{word}") in case.code.tree}
            if starts:
                found[word] = starts
    return found
