"""Input just over each limit, given to a command whose memory and processor time are capped."""

import gzip
import json
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise
from pathlib import Path

from rra.base.limits import limit

from .rows import RRA, Row, fixture, fresh, measure

MOST_SECONDS, MOST_MEGABYTES = 30, 1000
_CAPPED = f'ulimit -t {MOST_SECONDS} -d {MOST_MEGABYTES * 1000} && exec "$@"'


def _over(name: str) -> int:
    return limit(f"RRA_MAX_{name}") + 1


def _sparse(path: Path, size: int) -> None:
    with path.open("wb") as file:
        file.write(b"%PDF-1.7\n")
        file.truncate(size)


def _document(folder: Path, body: str) -> None:
    text = rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}"
    (folder / "paper.tex").write_text(text)


def _heavy_paper(folder: Path) -> None:
    _sparse(folder / "paper.pdf", _over("PAPER_BYTES"))


def _long_paper(folder: Path) -> None:
    import pypdfium2

    document = pypdfium2.PdfDocument.new()
    for _ in range(_over("PAGES")):
        document.new_page(595, 842)
    document.save(folder / "paper.pdf")


def _includes(folder: Path) -> None:
    _document(folder, r"\input{part0}")
    for depth in range(_over("NESTING") + 1):
        (folder / f"part{depth}.tex").write_text(rf"\input{{part{depth + 1}}}")


def _macros(folder: Path) -> None:
    names = ["\\m" + "x" * depth for depth in range(_over("NESTING") + 1)]
    chain = "".join(rf"\def{a}{{{b} .}}" for a, b in pairwise(names))
    _document(folder, chain + names[0])


def _many_in_a_folder(folder: Path) -> None:
    for number in range(_over("FILES")):
        if number % 1000 == 0:
            (part := folder / "code" / str(number)).mkdir(parents=True)
        (part / str(number)).touch()


def _many_in_a_zip(folder: Path) -> None:
    with zipfile.ZipFile(folder / "code.zip", "w") as archive:
        for number in range(_over("FILES")):
            archive.writestr(f"{number // 1000}/{number}", b"")


def _many_in_a_tar(folder: Path) -> None:
    with gzip.open(folder / "code.tar.gz", "wb", compresslevel=1) as archive:
        for number in range(_over("FILES")):
            archive.write(tarfile.TarInfo(f"{number // 1000}/{number}").tobuf())
        archive.write(bytes(1024))


def _heavy_folder(folder: Path) -> None:
    _sparse(fresh(folder / "code") / "data.bin", _over("BYTES"))


def _heavy_tar(folder: Path) -> None:
    """Only the header, which is all that may be read."""
    member = tarfile.TarInfo("data.bin")
    member.size = _over("BYTES")
    (folder / "code.tar").write_bytes(member.tobuf() + bytes(2**16))


def _tasks(folder: Path) -> None:
    names = [f"t{number}" for number in range(_over("TASKS"))]
    tables = (f'[[task]]\nid = "{name}"\nblocked = "No data."\n' for name in names)
    (fresh(folder / "code") / "rra.toml").write_text("".join(tables))
    (folder / "values.csv").write_text("task,value\n" + "".join(f"{name},1\n" for name in names))
    manifest = {"format": 1, "plan": {"task": [{"id": name} for name in names]}}
    (fresh(folder / "artifact") / "rra.json").write_text(json.dumps(manifest))


_BUILD = "-o out --command true"
# What is given, its maker, the command, and the limit that the refusal must name.
_CASES: tuple[tuple[str, Callable[[Path], None], str, str], ...] = (
    ("A paper of over 200 MB", _heavy_paper, "tables paper.pdf", "PAPER_BYTES"),
    ("2,001 pages", _long_paper, "tables paper.pdf", "PAGES"),
    ("Includes over 100 deep", _includes, "tables paper.tex", "NESTING"),
    ("Macros over 100 deep", _macros, "tables paper.tex", "NESTING"),
    ("1,000,001 files in a folder", _many_in_a_folder, f"build code {_BUILD}", "FILES"),
    ("1,000,001 files in a zip", _many_in_a_zip, f"build code.zip {_BUILD}", "FILES"),
    ("1,000,001 files in a tar", _many_in_a_tar, f"build code.tar.gz {_BUILD}", "FILES"),
    ("Over 100 GB in a folder", _heavy_folder, f"build code {_BUILD}", "BYTES"),
    ("Over 100 GB in a tar", _heavy_tar, f"build code.tar {_BUILD}", "BYTES"),
    ("100,001 tasks in a plan", _tasks, "build code -o out", "TASKS"),
    ("100,001 tasks in a manifest", _tasks, "validate artifact", "TASKS"),
    ("100,001 tasks to score", _tasks, "score values.csv --references values.csv", "TASKS"),
)


def limits(folder: Path) -> Iterator[Row]:
    for given, make, command, name in _CASES:
        with ProcessPoolExecutor(1) as pool:  # a child's peak memory starts at its parent's
            place = pool.submit(fixture, folder / make.__name__.strip("_"), make).result()
        fresh(place / "out")
        capped = ("bash", "-c", _CAPPED, "bash", RRA, *command.split())
        cost = measure(*capped, cwd=place, statuses=range(-64, 256))
        is_named = f"RRA_MAX_{name}" in cost.output and "Traceback" not in cost.output
        yield Row(
            given,
            f"{cost.seconds:.1f} s, {cost.megabytes:.0f} MB",
            "",
            f"Refused by name within {MOST_SECONDS} s and {MOST_MEGABYTES:,} MB",
            is_named and cost.seconds < MOST_SECONDS,
        )
