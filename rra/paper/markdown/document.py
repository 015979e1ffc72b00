"""Blocks put together as a paper: sections, captioned tables and references."""

import re
from collections.abc import Iterator

from rra.paper.cell_labels import label_grid
from rra.paper.markdown.blocks import Block, Blocks
from rra.paper.markdown.dialects import UNDECODED, without_front_matter
from rra.paper.outline import Outline, is_appendix, lead_in, reference
from rra.records.paper import Paper, Passage, Place, Reference, Table

_CAPTION = re.compile(
    r"(?:(?i:table|tab\.) ?(?P<number>[A-Z]?\.?\d+(?:\.\d+)?[a-z]?|[IVX]+)\b\s*(?:[:.|—–-]|$)"
    r"|(?:[Tt]able)?:(?= ))\s*(?P<text>.*)",
    re.DOTALL,
)
_ATTRIBUTES = re.compile(r"\s*\{[#.-][^{}]*\}$")


def read_markdown(text: str, name: str) -> Paper:
    lines, title = without_front_matter(text.split("\n"))
    blocks = Blocks(lines, restructured=name.lower().endswith(".rst")).all
    captions = _captions(blocks)
    outline = Outline()
    tables: list[Table] = []
    references: list[Reference] = []
    counts = {"": 0, "u": 0}
    for at, block in enumerate(blocks):
        place, section = Place(file=name, line=block.line), outline.current
        if block.kind == "heading":
            heading = _ATTRIBUTES.sub("", block.text)
            title = title or (heading if block.level == 1 or not at else None)
            numbered = re.fullmatch(r"(\d{1,2}(?:\.\d+)*)\.? +(.+)", heading)
            number, heading = numbered.groups() if numbered else (None, heading)
            outline.open(block.level, heading, number, appendix=is_appendix(heading))
        elif block.grid:
            cells, stub = label_grid(block.grid)
            if not cells:
                continue
            own = _CAPTION.fullmatch(
                block.text or (at in captions and blocks[captions[at]].text) or ""
            )
            above = blocks[at - 1].text if at and blocks[at - 1].kind == "paragraph" else ""
            caption = own["text"] if own else block.text or lead_in(section.title, above)
            if not (number := own and own["number"]):
                series = "" if own else "u"  # pandoc numbers the tables that have a caption
                counts[series] += 1
                number = f"{series}{counts[series]}"
            tables.append(
                Table(
                    number=number,
                    caption=_ATTRIBUTES.sub("", " ".join(caption.split())),
                    cells=cells,
                    stub=stub,
                    section=section.title,
                    appendix=section.appendix,
                    place=place,
                )
            )
        elif block.kind == "paragraph" and section.title.lower() in ("references", "bibliography"):
            for entry in re.split(r"\n(?=\[\w+\])", block.text):
                keyed = re.match(r"\[\^?([^\]]+)\]:? *", entry)
                key = keyed[1] if keyed else str(len(references) + 1)
                entry = " ".join(entry[keyed.end() if keyed else 0 :].split())
                references.append(reference(key, entry, addresses=" ".join(block.links)))
        elif block.text.strip():
            outline.add(Passage(text=block.text, place=place, listing=block.kind == "listing"))
    return Paper(
        name=name,
        kind="markdown",
        title=title,
        sections=outline.sections(),
        tables=tuple(tables),
        references=tuple(references),
        warnings=tuple(_undecoded(blocks, name)),
    )


def _undecoded(blocks: list[Block], name: str) -> Iterator[str]:
    if lines := [block.line for block in blocks if UNDECODED in block.text]:
        yield (
            f"{name}:{lines[0]}: the converter left formulas out ({len(lines)} in all). "
            "Run Docling with --enrich-formula, or give the PDF."
        )


def _captions(blocks: list[Block]) -> dict[int, int]:
    """For each table that has one, the block that is its caption."""
    found: dict[int, int] = {}
    for at, block in enumerate(blocks):
        for beside in (at - 1, at + 1) if block.grid and not block.text else ():
            if 0 <= beside < len(blocks) and beside not in found.values():
                kind, text = blocks[beside].kind, blocks[beside].text
                may_be = kind == "paragraph" or (kind == "heading" and beside < at)
                if may_be and _CAPTION.fullmatch(text):
                    found.setdefault(at, beside)
    return found
