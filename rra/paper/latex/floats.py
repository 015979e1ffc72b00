"""Match tabulars with their captions, and so with their numbers."""

from dataclasses import dataclass, replace

from rra.paper.cell_labels import label_grid
from rra.paper.grid import Grid
from rra.paper.outline import lead_in
from rra.records.paper import Cell, PaperSection, Place, Table


@dataclass(frozen=True)
class Spot:
    """Where something stands among the document's groups and environments."""

    order: int
    boxes: tuple[int, ...]  # those around it, outermost first
    float_depth: int | None  # how many of them lie around its float, with the float itself
    prose: int  # how many passages outside floats came before
    place: Place
    section: PaperSection


@dataclass(frozen=True)
class Caption:
    spot: Spot
    kind: str  # table, figure, sub, and so on
    number: str
    text: str


@dataclass(frozen=True)
class Found:
    spot: Spot
    grid: Grid
    above: str  # the text just before it


def gather(found: list[Found], captions: list[Caption]) -> list[Table]:
    """Tabulars under one caption are one table. A numbered table with none has no cells."""
    mains = [each for each in captions if each.kind != "sub"]
    subs = [each for each in captions if each.kind == "sub"]
    groups: dict[tuple[int, str], tuple[Caption | None, list[Found]]] = {}
    for each in found:
        caption = _caption_of(each, mains, found)
        if caption is None or caption.kind != "table" or not caption.number:
            groups[each.spot.order, ""] = (caption, [each])
            continue
        if sub := _sub_caption_of(each, subs, found):
            text = " ".join(
                filter(
                    None, (caption.text, sub.text and sub.number and f"({sub.number})", sub.text)
                )
            )
            caption = replace(caption, number=caption.number + sub.number, text=text)
        groups.setdefault((caption.spot.order, caption.number), (caption, []))[1].append(each)
    used = {caption.spot.order for caption, _ in groups.values() if caption}
    numbers = {
        caption.number for caption, _ in groups.values() if caption and caption.kind == "table"
    }
    for caption in mains:
        is_table = caption.kind == "table" and caption.number
        if is_table and caption.spot.order not in used and caption.number not in numbers:
            groups[caption.spot.order, caption.number] = (caption, [])

    tables, unnumbered = [], 0
    for (_, number), (own, parts) in sorted(groups.items(), key=lambda item: item[0]):
        cells, stub = _cells(parts)
        if not number and not any(cell.row and cell.text for cell in cells):
            continue
        unnumbered += not number
        spot = parts[0].spot if parts or not own else own.spot
        above = parts[0].above if parts else ""
        tables.append(
            Table(
                number=number or f"u{unnumbered}",
                caption=own.text if own else lead_in(spot.section.title, above),
                cells=cells,
                stub=stub,
                section=spot.section.title,
                appendix=spot.section.appendix,
                place=spot.place,
            )
        )
    return tables


def _cells(parts: list[Found]) -> tuple[tuple[Cell, ...], tuple[str, ...]]:
    labelled = [label_grid(each.grid) for each in parts]
    has_titles = len(parts) > 1 and all(0 < len(each.above) < 120 for each in parts)
    cells = [
        cell.model_copy(update={"row": (part.above, *cell.row)}) if has_titles else cell
        for part, (found, _) in zip(parts, labelled, strict=True)
        for cell in found
    ]
    return tuple(cells), labelled[0][1] if labelled else ()


def _caption_of(tabular: Found, captions: list[Caption], found: list[Found]) -> Caption | None:
    """Look in the smallest box around it that has a caption, and no further than its float."""
    spot = tabular.spot
    if spot.float_depth is None:
        captions = [
            c for c in captions if c.spot.float_depth is None and c.spot.prose == spot.prose
        ]
    else:  # a starred caption only names a panel, where its float has a numbered one
        own = spot.boxes[: spot.float_depth]
        captions = [each for each in captions if each.spot.boxes[: len(own)] == own]
        captions = [each for each in captions if each.number] or captions
    for depth in range(len(spot.boxes), (spot.float_depth or 0) - 1, -1):
        box = spot.boxes[:depth]
        if inside := [each for each in captions if each.spot.boxes[:depth] == box]:
            tables = [each for each in inside if each.kind == "table"]
            numbered = [each for each in tables if each.number]
            return _nearest(tabular, numbered or tables or inside, found, box)
    return None


def _sub_caption_of(tabular: Found, captions: list[Caption], found: list[Found]) -> Caption | None:
    spot = tabular.spot
    for depth in range(len(spot.boxes), (spot.float_depth or len(spot.boxes)) - 1, -1):
        box = spot.boxes[:depth]
        if inside := [each for each in captions if each.spot.boxes == box]:
            return _nearest(tabular, inside, found, box)
    return None


def _nearest(
    tabular: Found, captions: list[Caption], found: list[Found], box: tuple[int, ...]
) -> Caption:
    """Captions stand above their tables if the box begins with one, and else below."""
    order, prose = tabular.spot.order, tabular.spot.prose
    beside = (each.spot for each in found if each.spot.prose == prose)
    first = min(spot.order for spot in beside if spot.boxes[: len(box)] == box)
    before = [each for each in captions if each.spot.order < order]
    after = [each for each in captions if each.spot.order > order]
    return before[-1] if not after or captions[0].spot.order < first else after[0]
