"""Measure the PDF reader's tables against the LaTeX reader's, on papers that have both forms.

    python benchmarks/pdf_against_latex.py FOLDER [-v]

Each paper is a folder in FOLDER, with a JSON file whose keys `tex` and `pdf` name its two forms.
Both readers share the labelling of a grid, so a fault there is not seen here.
"""

import argparse
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from rra.base.errors import RraError
from rra.paper.reader import read_paper
from rra.records.paper import Cell, Table

LONGEST_LABEL = 200  # a reader that pastes the whole table into a label has not read it


@dataclass(frozen=True)
class Numbered:
    table: str
    cell: Cell

    def __str__(self) -> str:
        return f"Table {self.table}: {self.cell.row} {self.cell.column} {self.cell.text!r}"


def numeric_cells(tables: Sequence[Table]) -> list[Numbered]:
    """The parts of a table count as that table, and tables with no number as one."""
    return [
        Numbered(re.sub(r"(?<=[\dIVX])[a-z]$|(?<=^u)\d+", "", table.number), cell)
        for table in tables
        for cell in table.cells
        if cell.value is not None
    ]


def words(labels: Sequence[str]) -> list[str]:
    """Citations and cross-references are left out: the source has keys, and the PDF numbers."""
    text = re.sub(r"\[[^\]]*\]", " ", unicodedata.normalize("NFKC", " ".join(labels)))
    return re.findall(r"[^\W_]+", text.casefold())


def has_labels(got: Sequence[str], wanted: Sequence[str]) -> bool:
    text, parts = "".join(words(got)), words(wanted)
    is_short = len(text) <= max(LONGEST_LABEL, 2 * len("".join(parts)))
    return is_short and all(part in text for part in parts)


def same_value(got: Cell, wanted: Cell) -> bool:
    """A source can hold all the digits of a computation, and have TeX round them."""
    digits = (got.printed or "").partition(" ")[0].partition(".")[2]
    is_unrounded = len(re.sub(r"\D", "", (wanted.printed or "").partition(" ")[0])) > 5
    if is_unrounded and digits.isdigit() and wanted.value is not None:
        return got.value == round(wanted.value, len(digits))
    return got.value == wanted.value


def is_right(got: Numbered, wanted: Numbered) -> bool:
    return (
        got.table == wanted.table
        and same_value(got.cell, wanted.cell)
        and got.cell.spread == wanted.cell.spread
        and has_labels(got.cell.row, wanted.cell.row)
        and has_labels(got.cell.column, wanted.cell.column)
    )


def outcomes(latex: list[Numbered], pdf: list[Numbered]) -> Iterator[tuple[str, Numbered]]:
    """`right` or `missed` for each cell of the source, and a fault for each other of the PDF."""
    spare = list(pdf)
    for wanted in latex:
        got = next((each for each in spare if is_right(each, wanted)), None)
        if got:
            spare.remove(got)
        yield "right" if got else "missed", wanted
    tables = {each.table for each in latex}
    for got in spare:
        if got.table not in tables:
            yield "other table", got
        elif any(got.table == each.table and same_value(got.cell, each.cell) for each in latex):
            yield "other labels", got
        else:
            yield "wrong value", got


def measure(listing: Path, verbose: bool) -> Counter[str]:
    forms = json.loads(listing.read_text(encoding="utf-8"))
    cells = {}
    for form in ("tex", "pdf"):
        try:
            cells[form] = numeric_cells(read_paper(listing.parent / forms[form]).tables)
        except RraError as error:
            print(f"  {error.message}")
            cells[form] = []
    found = list(outcomes(cells["tex"], cells["pdf"]))
    counts = Counter(outcome for outcome, _ in found)
    print(f"{listing.parent.name}: {dict(counts)}")
    for outcome, cell in found if verbose else ():
        if outcome != "right":
            print(f"    {outcome}: {cell}")
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("-v", action="store_true", help="print each cell that differs")
    args = parser.parse_args()
    papers = [measure(listing, args.v) for listing in sorted(args.folder.glob("*/*.json"))]
    papers = [counts for counts in papers if counts["right"] + counts["missed"]]
    if not papers:
        parser.error(f"{args.folder} holds no paper with numbers in its tables")
    total = sum(papers, Counter[str]())
    wanted = total["right"] + total["missed"]
    given = max(1, total.total() - total["missed"])
    mean = sum(c["right"] / (c["right"] + c["missed"]) for c in papers) / len(papers)
    print(f"{len(papers)} papers, {total['right']} of {wanted} numeric cells right")
    print(f"recall: {total['right'] / wanted:.1%} of cells, {mean:.1%} as the mean of papers")
    for fault in ("wrong value", "other labels", "other table"):
        print(f"{fault}: {total[fault]} of the PDFs' {given} cells, {total[fault] / given:.2%}")


if __name__ == "__main__":
    main()
