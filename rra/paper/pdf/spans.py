"""How many columns a heading covers: by the rule under it, the rules beside it, or its centring."""

import re
from collections.abc import Sequence
from functools import cache

from rra.paper.pdf.blocks import Block
from rra.paper.pdf.columns import Column
from rra.paper.pdf.rows import Row
from rra.paper.pdf.sheet import Stroke, middle, overlap
from rra.paper.pdf.subheadings import adopt_orphans, share_repeats

_WIDEST_SEARCH = 40  # columns on each side


def covered(stroke: Stroke, columns: Sequence[Column]) -> range:
    found = [
        index
        for index, column in enumerate(columns)
        if overlap(stroke, column)
        > 0.5 * min(column.right - column.left, stroke.right - stroke.left)
    ]
    return range(found[0], found[-1] + 1) if found else range(0)


def widen(rows: Sequence[Row], columns: Sequence[Column], strokes: Sequence[Stroke]) -> None:
    for index, row in enumerate(rows):
        blocks = sorted(row.blocks, key=lambda block: block.left)
        below = rows[index + 1] if index + 1 < len(rows) else None
        heads = below is not None and _heads_groups(index, row, below, len(columns))
        options: list[list[range]] = []
        sure = set()
        for block in blocks:
            room = _room(block, rows, len(columns))
            is_turned = block.phrases[0].words[0].turned
            if block.rows.stop != index + 1 or room == block.columns or is_turned:
                options.append([block.columns])
                continue
            span = _underlined(block, row, below, columns, strokes) if below and heads else None
            if span := span or _walled(block, room, columns, strokes):
                options.append([span])
                sure.add(block)
            elif (heads and _has_parts(block, row, below)) or not _is_aligned(block, columns):
                options.append(_centred(block, room, columns))
            else:
                options.append([block.columns])
        for block, span in zip(blocks, _choose(options), strict=True):
            block.columns = span
        if heads and below:
            guessed = [block for block in blocks if block not in sure]
            share_repeats(guessed, row, below)
            adopt_orphans(guessed, row, below, columns)


def _heads_groups(index: int, row: Row, below: Row, width: int) -> bool:
    """Whether a row has fewer headings than there are columns, and more headings under it."""
    own = [block for block in row.blocks if block.rows.start == index or len(block.rows) == 1]
    under = [block for block in below.blocks if block.columns.start and block not in row.blocks]
    results = sum(map(_is_result, under))
    if len(own) == 1 and not own[0].phrases[0].is_numeric:
        return True
    if index > 2 and any(block.phrases[0].is_numeric for block in own):
        return False
    return len(row.blocks) < width and (results <= len(under) / 2 or len(own) <= (width + 1) / 2)


def _has_parts(block: Block, row: Row, below: Row | None) -> bool:
    """A heading right above a result names that column alone."""
    under = [other for other in below.blocks if other.shares_column(block)] if below else []
    is_sparse = below is not None and len(below.blocks) <= len(row.blocks)
    return len(row.blocks) == 1 or is_sparse or not any(_is_result(other) for other in under)


def _is_result(block: Block) -> bool:
    return block.phrases[0].is_number and bool(
        re.search(r"\.\d\d|\d\d\.\d|[±^]", block.phrases[0].text)
    )


def _room(block: Block, rows: Sequence[Row], width: int) -> range:
    others = [o for index in block.rows for o in rows[index].blocks if o is not block]
    start = max((o.columns.stop for o in others if o.left < block.left), default=0)
    stop = min((o.columns.start for o in others if o.left > block.left), default=width)
    return range(min(start, block.columns.start), max(stop, block.columns.stop))


def _underlined(
    block: Block, row: Row, below: Row, columns: Sequence[Column], strokes: Sequence[Stroke]
) -> range | None:
    for stroke in strokes:
        if stroke.horizontal and row.base < stroke.y < below.base - 2:
            over = [other for other in row.blocks if stroke.left < middle(other) < stroke.right]
            span = covered(stroke, columns)
            is_long = stroke.right - stroke.left > 0.6 * (block.right - block.left)
            is_own = is_long and over == [block] and span.start > 0
            centred = abs(middle(stroke) - middle(block)) < 0.25 * (stroke.right - stroke.left)
            if is_own and (centred or block.left - stroke.left < block.size):
                return span
    return None


def _walled(
    block: Block, room: range, columns: Sequence[Column], strokes: Sequence[Stroke]
) -> range | None:
    y = block.base - 0.3 * block.size
    walls = [s.left for s in strokes if not s.horizontal and s.top < y < s.bottom]
    left = max((x for x in walls if x < block.left + 1), default=None)
    right = min((x for x in walls if x > block.right - 1), default=None)
    if left is None or right is None:
        return None
    span = covered(Stroke(left, right, y, y), columns)
    is_centred = abs((left + right) / 2 - middle(block)) < 0.4 * block.size
    fits = room.start <= span.start and span.stop <= room.stop
    # In a table with rules between all columns, a missing one shows cells that were merged.
    inner = {round(s.left) for s in strokes if not s.horizontal and left + 3 < s.left < right - 3}
    is_merged = len(inner) >= len(span) - 1
    return span if span and fits and (is_centred or is_merged) else None


def _is_aligned(block: Block, columns: Sequence[Column]) -> bool:
    if len(block.columns) > 1:
        return False
    column = columns[block.columns.start]
    offsets = (block.left - column.left, block.right - column.right, middle(block) - middle(column))
    return (
        block.phrases[0].is_numeric
        or min(map(abs, offsets)) < 0.3 * block.size
        or block.columns.start == 0
    )


def _centred(block: Block, room: range, columns: Sequence[Column]) -> list[range]:
    """The runs of columns that it is centred on, or else those that it touches."""
    touched = block.columns
    starts = range(max(room.start, touched.start - _WIDEST_SEARCH), touched.start + 1)
    stops = range(touched.stop, min(room.stop, touched.stop + _WIDEST_SEARCH) + 1)
    errors = {
        range(start, stop): abs((columns[start].left + columns[stop - 1].right) / 2 - middle(block))
        for start in starts
        for stop in stops
    }
    if touched.start == 0 and abs(block.left - columns[0].left) < 0.3 * block.size:
        return [touched]
    best = min(errors.values())
    if len(touched) == 1 and errors[touched] < 0.03 * block.size:
        errors = {span: error for span, error in errors.items() if error < 0.1 * block.size}
    if best > 1.2 * block.size:
        return [touched]
    near = [span for span, error in errors.items() if error < best + 0.25 * block.size]
    return near if touched in near else [*near, touched]


def _choose(options: Sequence[Sequence[range]]) -> tuple[range, ...]:
    """One run for each heading, so that none overlap and they cover most, and evenly."""

    @cache
    def best(index: int, free: int) -> tuple[float, tuple[range, ...]]:
        if index == len(options):
            return 0, ()
        choices = []
        for span in options[index]:
            score, rest = best(index + 1, span.stop)
            penalty = 1000 * max(0, free - span.start)
            choices.append((score + len(span) ** 0.9 - penalty, (span, *rest)))
        return max(choices, key=lambda choice: choice[0])

    return best(0, 0)[1]
