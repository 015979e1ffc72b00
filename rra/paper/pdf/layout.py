"""Turn the lines and rules of a table's body into a grid."""

import re
from collections.abc import Iterator, Sequence

from rra.paper.grid import Entry, Grid, Rule
from rra.paper.pdf.blocks import Block
from rra.paper.pdf.bodies import Body
from rra.paper.pdf.columns import Column, find_columns
from rra.paper.pdf.hyphens import Hyphens
from rra.paper.pdf.phrases import Phrase, cut_phrases
from rra.paper.pdf.rows import Row, find_rows
from rra.paper.pdf.sheet import Line, Sheet, Stroke, long_rules, overlap
from rra.paper.pdf.spans import covered, widen

_MOST_COLUMNS = 200
# A formula has a space after each comma. Only a leading zero shows that `12, 000` is no list.
_THOUSANDS = re.compile(r"^(\d{1,3}), (0\d\d)$")


def lay_out(sheet: Sheet, body: Body, hyphens: Hyphens) -> Grid | None:
    """None where the text does not fall into rows and columns."""
    members = set(body.lines)
    lines = [line for line in sheet.lines if line in members]
    strokes = [
        stroke
        for stroke in sheet.strokes
        if overlap(stroke, body) > -8
        and stroke.bottom > body.top - 4
        and stroke.top < body.bottom + 4
    ]
    columns, phrases = find_columns(cut_phrases(lines, strokes))
    if not 2 <= len(columns) <= _MOST_COLUMNS or _is_overprinted(phrases):
        return None
    strokes = [stroke for stroke in strokes if not _is_in_text(stroke, phrases)]
    rules = long_rules(strokes)
    rows = find_rows(phrases, rules)
    widen(rows, columns, strokes)
    blocks = list(dict.fromkeys(block for row in rows for block in row.blocks))
    return Grid(
        entries=tuple(_entries(blocks, hyphens)),
        rules=tuple(dict.fromkeys(_rules(rules, rows, columns))),
    )


def _is_overprinted(phrases: Sequence[Phrase]) -> bool:
    """Where a table runs into its neighbour, nothing says whose each number is."""
    numbers = sorted((p for p in phrases if p.is_number), key=lambda p: p.base)
    near = ((a, b) for index, a in enumerate(numbers) for b in numbers[index + 1 : index + 40])
    return any(b.base - a.base < 0.4 * min(a.size, b.size) and overlap(a, b) > 2 for a, b in near)


def _is_in_text(stroke: Stroke, phrases: Sequence[Line]) -> bool:
    """An underline, or the bar of a root or a fraction."""
    return stroke.horizontal and any(
        -1 < (stroke.y - phrase.base) / phrase.size < 0.45
        and phrase.left - 1.5 < stroke.left
        and stroke.right < phrase.right + 1.5
        for phrase in phrases
    )


def _entries(blocks: Sequence[Block], hyphens: Hyphens) -> Iterator[Entry]:
    """Two blocks that claim one place become one entry, rather than one hiding the other."""
    places: dict[tuple[int, int], list[Block]] = {}
    for block in blocks:
        places.setdefault((block.rows.start, block.columns.start), []).append(block)
    for (row, column), sharing in places.items():
        phrases = sorted((p for block in sharing for p in block.phrases), key=lambda p: p.order)
        yield Entry(
            text=_THOUSANDS.sub(r"\1,\2", hyphens.join(phrase.text for phrase in phrases)),
            row=row,
            column=column,
            rows=len(sharing[0].rows),
            columns=len(sharing[0].columns),
            bold=_is_bold(phrases[0]),
        )


def _is_bold(phrase: Line) -> bool:
    return phrase.bold or (phrase.words[0].bold and phrase.text[0].isdigit())


def _rules(
    rules: Sequence[Stroke], rows: Sequence[Row], columns: Sequence[Column]
) -> Iterator[Rule]:
    for rule in rules:
        row = sum(each.base < rule.y for each in rows)
        if span := covered(rule, columns):
            yield Rule(row, None if len(span) == len(columns) else span)
