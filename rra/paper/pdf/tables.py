"""Read the floats of a paper as tables."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rra.paper.cell_labels import label_grid
from rra.paper.grid import Grid
from rra.paper.pdf.bodies import Body
from rra.paper.pdf.captions import SUBCAPTION, TABLE
from rra.paper.pdf.floats import AFTER, BEFORE, Float
from rra.paper.pdf.hyphens import Hyphens
from rra.paper.pdf.layout import lay_out
from rra.paper.pdf.sheet import Line, overlap
from rra.records.paper import Cell, Place, Table


def read_float(found: Float, name: str, hyphens: Hyphens) -> Iterator[Table]:
    """One table for each part that has a caption of its own, or else one for all."""
    number, caption = "", ""
    if found.caption:
        caption = hyphens.join(line.text for line in found.caption.lines)
        opening = TABLE.match(caption)
        number, caption = found.caption.number, caption[opening.end() if opening else 0 :].strip()
    parts: dict[tuple[str, str], tuple[list[Cell], tuple[str, ...]]] = {}
    for body, title in zip(found.bodies, _subcaptions(found), strict=True):
        grid = lay_out(found.sheet, body, hyphens)
        if grid and body is found.bodies[-1]:
            grid = _with_sequels(grid, found.sequels, hyphens)
        cells, stub = label_grid(grid) if grid else ((), ())
        found.notes += title
        text = hyphens.join(line.text for line in title)
        if text and not SUBCAPTION.match(text):
            cells = tuple(c.model_copy(update={"column": (text, *c.column)}) for c in cells)
            text = ""
        if cells:
            parts.setdefault((text[1:2], text[3:].strip()), ([], stub))[0].extend(cells)
    for (letter, title_text), (part, stub) in parts.items():
        yield Table(
            number=number + letter,
            caption=f"{caption} {title_text}".strip(),
            cells=tuple(part),
            stub=stub,
            place=Place(file=name, page=found.sheet.page),
        )


def _subcaptions(found: Float) -> list[list[Line]]:
    """The lines from `(a)` on that stand before each body, or else after each."""
    lines, members = found.sheet.lines, set(found.lines)
    best: list[list[Line]] = [[] for _ in found.bodies]
    for side in (BEFORE, AFTER) if found.caption else ():
        titles = []
        for body in found.bodies:
            places = [lines.index(line) for line in body.lines]
            index = (max(places) if side == AFTER else min(places)) + side
            near: list[Line] = []
            while 0 <= index < len(lines) and lines[index] not in members and len(near) < 6:
                near.append(lines[index])
                index += side
            titles.append(_subcaption(near, side, body))
        if sum(map(bool, titles)) > max(1, sum(map(bool, best))):
            best = titles
    if not any(best) and len(best) > 1:
        names = [_name(body, lines, members) for body in found.bodies]
        return names if all(names) else best
    return best


def _name(body: Body, lines: list[Line], taken: set[Line]) -> list[Line]:
    """A few words just above a part that has no letter."""
    index = min(map(lines.index, body.lines)) - 1
    line = lines[index]
    is_near = overlap(line, body) > 0 and 0 < body.top - line.bottom < 1.5 * line.size
    return [line] if index >= 0 and is_near and line not in taken and len(line.words) < 9 else []


def _subcaption(near: Sequence[Line], side: int, body: Body) -> list[Line]:
    if side == BEFORE:
        count = next((i + 1 for i, line in enumerate(near) if SUBCAPTION.match(line.text)), 0)
        title = list(near[:count][::-1])
    else:
        title = list(near[:1]) if near and SUBCAPTION.match(near[0].text) else []
        for line in near[1:] if title else ():
            if not 0 < line.base - title[-1].base < 1.4 * line.size or SUBCAPTION.match(line.text):
                break
            title.append(line)
    return title if title and overlap(title[0], body) > 0 else []


def _with_sequels(grid: Grid, sequels: Sequence[Float], hyphens: Hyphens) -> Grid:
    """The rows from later pages go under those of the first, and so under its headings."""
    width = max(entry.column + entry.columns for entry in grid.entries)
    for sequel in sequels:
        more = lay_out(sequel.sheet, sequel.bodies[0], hyphens)
        if not more or max(entry.column + entry.columns for entry in more.entries) != width:
            break
        height = max(entry.row + entry.rows for entry in grid.entries)
        grid = Grid(
            entries=grid.entries + tuple(replace(e, row=e.row + height) for e in more.entries),
            rules=grid.rules + tuple(replace(r, row=r.row + height) for r in more.rules),
        )
        sequel.is_joined = True
    return grid
