"""Every number that a run printed or wrote with a label, and how to find each one again."""

import posixpath
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

from rra.base.files import read_text
from rra.base.tree import walk
from rra.base.words import names_metric
from rra.drafting.labelled.documents import in_csv, in_json
from rra.drafting.labelled.frames import OWN_FILES, is_chatter, without_log_prefix
from rra.drafting.labelled.line import values_in
from rra.drafting.labelled.listed import in_listings
from rra.drafting.labelled.logs import in_text
from rra.drafting.labelled.number import STAMP, Labelled
from rra.extract import NoValue, find_paths
from rra.extract.lines import read_lines

__all__ = ["Labelled", "in_text", "labelled_numbers", "remarks_in"]

_TEXT = (".json", ".jsonl", ".csv", ".tsv", ".txt", ".log", ".out", ".md", ".yaml", ".yml", ".tex")
_LARGEST_FILE = 2**20
_MOST_REMARKS = 500
_REDRAWN = re.compile(rb"\r(?!\n)|\x08|\x1b\[\d*[AFGK]")
_DIGITS = re.compile(r"[-+\d. ]+")
_MOST_FILES = 60
_LINES_AT_EACH_END = 10_000


def labelled_numbers(
    folder: Path, workdir: str, seed: object, *, most_alike: int | None = None
) -> list[Labelled]:
    """`folder` is a run's. `seed` is the one that the code used, which a file's name may hold.

    Of lines that differ only in their numbers, the last `most_alike` are read. That is far quicker.
    """

    def lines(path: Path) -> Iterable[tuple[int, str]]:
        return _thinned(_lines(path), most_alike) if most_alike else _lines(path)

    found = list(in_text(lines(folder / "stdout.log"), "stdout"))
    found += in_text(lines(folder / "stderr.log"), "stderr", stream="stderr")
    written = [path for path in walk(folder) if path.startswith("files/") and path.endswith(_TEXT)]
    sizes = {p: (folder / p).stat().st_size for p in written if not (folder / p).is_symlink()}
    small = (
        path for path, size in sizes.items() if size <= _LARGEST_FILE and not OWN_FILES.search(path)
    )
    for path in sorted(small, key=sizes.__getitem__)[:_MOST_FILES]:
        name = posixpath.relpath(path.removeprefix("files/"), workdir)
        file = _whatever_the_seed(name, folder / "files" / workdir, seed)
        text = _without_nul(read_text(folder / path))
        if path.endswith((".csv", ".tsv")):
            found += in_csv(text, name, file)
        elif path.endswith(".json") and (leaves := in_json(text, name, file)) is not None:
            found += leaves
        else:
            in_file = in_text(lines(folder / path), name, file=file)
            found += (replace(each, context=(*each.context, name)) for each in in_file)
    general = partial(_whatever_the_seed, folder=folder / "files" / workdir, seed=seed)
    return [*found, *in_listings(folder, workdir, general)]


def remarks_in(log: Path) -> list[str]:
    """The lines of a log that have words and no result, each once."""
    lines = (line[:300] for _, line in _lines(log) if re.search(r"[^\W\d_]", line))
    lines = (line for line in lines if not is_chatter(line))
    said = (x for x in lines if not any(names_metric(value.label) for value in values_in(x)))
    return list(dict.fromkeys(without_log_prefix(line)[0] for line in said))[:_MOST_REMARKS]


def _redrawn(path: Path) -> set[int]:
    """The lines that were written over, as a progress bar's is. Their last state is no result."""
    found, number = set(), 1
    with path.open("rb") as raw:
        while piece := raw.readline(_LARGEST_FILE):
            if _REDRAWN.search(piece):
                found.add(number)
            number += piece.endswith(b"\n")
    return found


def _without_nul(text: str) -> str:
    """A selector cannot hold one."""
    return text.replace("\0", "\ufffd")


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """Of a very long log, its two ends. A selector is checked against the whole before use."""
    with suppress(NoValue, OSError):
        redrawn, every = _redrawn(path), read_lines(path, is_stream=True)
        lines = ((n, _without_nul(line)) for n, line in every if n not in redrawn)
        yield from islice(lines, _LINES_AT_EACH_END)
        yield from deque(lines, maxlen=_LINES_AT_EACH_END)


def _thinned(lines: Iterable[tuple[int, str]], most: int) -> list[tuple[int, str]]:
    alike: dict[str, deque[tuple[int, str]]] = {}
    for line in lines:
        alike.setdefault(_DIGITS.sub("", line[1]), deque(maxlen=most)).append(line)
    return sorted(line for each in alike.values() for line in each)


def _whatever_the_seed(name: str, folder: Path, seed: object) -> str:
    """A file's name may hold the seed, the time or the number of epochs."""
    counter = r"(?i:(?<=epoch)|(?<=epochs)|(?<=ep)|(?<=step)|(?<=steps))[-_=]?\d+"
    for pattern in (rf"{STAMP}|{counter}|(?<![\d.]){re.escape(str(seed))}(?!\.?\d)", STAMP):
        general = re.sub(r"\*(?:[-_ T]?\*)+", "*", re.sub(pattern, "*", name))
        if len(find_paths(folder, general)) == 1 and re.search(
            "[A-Za-z]", general.rpartition(".")[0]
        ):
            return general
    return name
