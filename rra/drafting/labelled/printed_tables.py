"""Tables that a program prints: with bars, with box lines, or aligned by spaces."""

import re

from rra.base.words import names_metric
from rra.drafting.labelled.frames import staged
from rra.drafting.labelled.line import Value, literal
from rra.drafting.labelled.number import NUMBER

_CELL = re.compile(rf"({NUMBER})( ?%|s)?( ?(?:±|\+/?-) ?{NUMBER} ?%?| \({NUMBER}\))?")
_BARS = re.compile(r"[|│┃║&]")
_RULE = re.compile(r"[\W_]*")


def _cells(line: str) -> list[str]:
    if _BARS.search(line):
        return [cell.strip() for cell in _BARS.split(line.strip().strip("|│┃║\\"))]
    text = line.strip()
    tail = re.search(rf"(?:(?:^|\s+){_CELL.pattern})+$", text)
    if not tail:
        return re.split(r"\s{2,}|\t", text)
    numbers = [found[0] for found in _CELL.finditer(tail[0])]
    return [*filter(None, re.split(r"\s{2,}|\t", text[: tail.start()])), *numbers]


class TableReader:
    """Is shown each line in turn, and remembers the header that they stand under."""

    def __init__(self) -> None:
        self.header = ""
        self._width = 0

    def row(self, line: str) -> list[Value] | None:
        """The line's values, or None if it is no row of a table."""
        if _RULE.fullmatch(line):
            return None
        cells = _cells(line) if len(line) < 400 else []
        numeric = [n for n, cell in enumerate(cells) if _CELL.fullmatch(cell)]
        if not numeric or re.search(r"[:=]\s*[-+]?\.?\d", line):
            self.header, self._width = "" if re.search(r"[:=]", line) else line, 0
            return None
        header = self._names(line, cells, len(cells) - numeric[0])
        # With no bars, a row that is short of a cell does not show which one.
        if not header or self._width not in (0, len(cells)):
            return None
        self._width = len(cells)
        is_keyed = numeric[0] == 0 and header[0] and len(cells) > 1 and not names_metric(header[0])
        numeric = numeric[1:] if is_keyed else numeric
        if not numeric:
            return None
        name = f"{header[0]} = {cells[0]}" if is_keyed else " ".join(cells[: numeric[0]])
        name = staged(header[0], name)
        values, pattern = [], r"^[\s|│┃║]*"
        for position, cell in enumerate(cells):
            found = _CELL.fullmatch(cell)
            if found and position in numeric:
                full = pattern + r"([^\s|│┃║±]+?)(?=s?(?:[\s|│┃║±]|\+/?-|$))"
                label = f"{name} {header[position]}".strip()
                unit = (found[2] or "").strip()
                values.append(Value(label, "", found[1], unit, bool(found[3]), full, full))
            pattern += self._skipping(cell, line, is_label=position < numeric[0])
        return values

    def _skipping(self, cell: str, line: str, *, is_label: bool) -> str:
        text = re.escape(cell) if is_label and cell[:1].isdigit() else literal(cell)
        if _BARS.search(line):
            if is_label and not cell:
                return ""
            return (text if is_label else r"[^|│┃║&]*") + r"\s*[|│┃║&]\s*"
        found = _CELL.fullmatch(cell)
        spread = found and found[3] and literal(re.sub(NUMBER, "X", found[3])).replace("X", r"\S+")
        return (text if is_label else r"\S+(?: %)?" + (spread or "")) + r"\s+"

    def _names(self, line: str, cells: list[str], numbers: int) -> list[str] | None:
        """The header's cells, one for each of the row's."""
        header, width = self.header, len(cells)
        names = _cells(header)
        if len(names) not in (width, numbers) and not _BARS.search(header):
            names = header.split()  # a name may have a space in it, so each must be over its cell
            below = zip(_spans(header, names)[::-1], _spans(line, cells)[::-1], strict=False)
            if not all(a < d and c < b for (a, b), (c, d) in list(below)[:numbers]):
                return None
        if len(names) < 2 or len(names) not in (width, numbers):
            return None
        return [""] * (width - len(names)) + names


def _spans(line: str, cells: list[str]) -> list[tuple[int, int]]:
    spans, end = [], 0
    for cell in cells:
        start = line.index(cell, end)
        spans.append((start, end := start + len(cell)))
    return spans
