"""Each target gives some bytes to a group of parsers, and raises if one falls or misreads them."""

import json
import math
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from rra.api.score import score
from rra.base.errors import RraError
from rra.base.files import decode, to_json
from rra.codebase.commands import find_commands
from rra.codebase.dependencies import declarations
from rra.codebase.dependencies.packaging_files import PROJECTS, package_names, python_bounds
from rra.codebase.languages.r import r_packages
from rra.codebase.revision import Revision
from rra.drafting.labelled import labelled_numbers
from rra.extract import NoValue, hidden_crash, read_task
from rra.extract.numbers import parse_number
from rra.paper.files import PaperFolder
from rra.paper.latex.document import read_latex
from rra.paper.markdown import read_markdown
from rra.paper.pdf import read_pdf
from rra.records.diffs import file_change, undo
from rra.records.paper import Paper
from rra.records.planfile import parse_plan
from rra.records.printed import parse_printed

_SELECTORS = (
    {"pattern": r"acc: (\S+)"},
    {"pattern": r"acc\w*[:=] ?([\d.]+)", "pick": "last"},
    {"pattern": r"(\d+\.\d+)\nloss", "pick": 2, "after": "test"},
    {"key": "acc", "pick": "first"},
    {"key": "test.0.acc", "file": "r.json"},
    {"column": "acc", "file": "r.csv", "pick": "last"},
    {"column": "acc", "file": "r.csv", "where": {"model": "ours"}},
)
_CODE_FILES = (
    *(
        "requirements.txt",
        "environment.yml",
        "uv.lock",
        "poetry.lock",
        "Pipfile.lock",
        *PROJECTS,
        "DESCRIPTION",
        "renv.lock",
    ),
    *("run.R", "README.md", "README.rst", "run.sh", "Makefile", "run.ipynb"),
)
_PDF = b"""%%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R/Resources<</Font<<
/R <</Type/Font/Subtype/Type1/BaseFont/Times-Roman/Encoding/WinAnsiEncoding>>
/B <</Type/Font/Subtype/Type1/BaseFont/Times-Bold/Encoding/WinAnsiEncoding>> >> >> >> endobj
4 0 obj <</Length %d>> stream
%b
endstream endobj
trailer <</Root 1 0 R>>
"""


def numbers(data: bytes, folder: Path) -> None:
    """The number grammar, printed values, and the files of `rra score`."""
    for text in (decode(data), *decode(data).split()[:8]):
        _one_number(text)
    (path := folder / "scores").write_bytes(data)
    with suppress(RraError):
        json.loads(to_json(score(path, path)), parse_constant=_refuse)


def _one_number(text: str) -> None:
    read = []
    with suppress(NoValue):
        read.append(float(parse_number(text)))
    with suppress(ValueError):
        read.append(parse_printed(text).value)
    assert all(map(math.isfinite, read))
    with suppress(ValueError):
        plain = float(text)
        assert all(value == plain for value in read), f"{plain} is read as {read}"


def _refuse(constant: str) -> None:
    raise AssertionError(f"{constant} is not JSON")


def outputs(data: bytes, folder: Path) -> None:
    """The extractor, and the finder of labelled numbers, which must agree with it."""
    (folder / "files").mkdir(exist_ok=True)
    (folder / "stderr.log").touch()
    for name in ("stdout.log", "files/r.json", "files/r.csv"):
        (folder / name).write_bytes(data)
    hidden_crash(folder)
    for selector in _SELECTORS:
        with suppress(NoValue):
            reading = read_task(folder, selector)
            assert reading.value == float(parse_number(reading.token))
    for found in labelled_numbers(folder, ".", 0)[:4]:
        if chosen := found.selector(folder, ".", 0):
            value = read_task(folder, chosen.model_dump()).value
            assert value == float(parse_number(found.token)), f"{found.token} is read as {value}"


def _check(read: Callable[[], Paper]) -> None:
    with suppress(RraError):
        paper = read()
        paper.model_dump_json()
        for cell in (cell for table in paper.tables for cell in table.cells if cell.printed):
            assert parse_printed(cell.printed or "").value == cell.value, cell


def latex(data: bytes, folder: Path) -> None:
    """The LaTeX reader."""
    whole = b"\\documentclass{article}\n\\begin{document}\n%b\n\\end{document}\n" % data
    (folder / "paper.tex").write_bytes(data if b"\\documentclass" in data else whole)
    _check(lambda: read_latex(PaperFolder(folder, root=folder), "paper.tex"))


def markdown(data: bytes, folder: Path) -> None:
    """The Markdown reader, with its HTML and drawn tables."""
    _check(lambda: read_markdown(decode(data), "paper.md"))


def pdf(data: bytes, folder: Path) -> None:
    """The bytes draw a page, so that they get past PDFium and reach the layout rules."""
    _check(lambda: read_pdf(_PDF % (len(data), data), "paper.pdf"))


def code(data: bytes, folder: Path) -> None:
    """Dependency files, and the commands in READMEs, scripts and Makefiles."""
    files = dict.fromkeys(_CODE_FILES, data) | {"train.py": b"", "run.py": b""}
    revision = Revision(folder, dict.fromkeys(files, ""))
    revision.altered.update(files)
    declarations(revision, ["."], ["run.ipynb"])
    python_bounds(revision)
    package_names(revision)
    r_packages(revision, ["run.R"], "Rscript run.R")
    find_commands(revision)


def records(data: bytes, folder: Path) -> None:
    """Plans; and diffs, both true ones and ones that are anything at all."""
    with suppress(RraError):
        parse_plan(decode(data), "plan.toml").model_dump_json()
    before, after = data[: len(data) * 2 // 3], re.sub(rb"\d", b"", data[len(data) // 3 :])
    change = file_change("f", before, after)
    assert change.diff is None or undo(change, after) == before
    with suppress(ValueError):
        undo(change.model_copy(update={"diff": decode(data)}), after)


TARGETS: dict[str, Callable[[bytes, Path], None]] = {
    each.__name__: each for each in (numbers, outputs, latex, markdown, pdf, code, records)
}
