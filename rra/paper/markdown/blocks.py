"""A Markdown file as a flat run of headings, paragraphs, listings and grids."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from html import unescape
from typing import Any, Literal

from markdown_it.token import Token

from rra.paper.grid import Entry, Grid
from rra.paper.markdown.dialects import from_converters, from_restructured, with_fixed_tables
from rra.paper.markdown.drawn import drawn_tables
from rra.paper.markdown.formulas import IN_PROSE
from rra.paper.markdown.markup import HtmlTable, Image, Text, cell_text, flatten, new_parser

_LISTINGS = ("fence", "code_block", "formula")
_HTML_PART = re.compile(
    r"<!--.*?(?:-->|\Z)|<h(?P<level>[1-6])\b[^>]*>(?P<heading>.*?)(?:</h[1-6]>|\Z)"
    r"|<pre\b[^>]*>(?P<listing>.*?)(?:</pre>|\Z)|(?P<table><table\b)",
    re.DOTALL | re.IGNORECASE,
)
_EMBEDDED = re.compile(r"data:image/[\w+.-]+;base64,([\w+/=%]*)", re.IGNORECASE | re.ASCII)
_NUMBERED_STEP = re.compile(r"^\s*\d{1,3}: ", re.MULTILINE)
_ALGORITHM = re.compile(r"[*_]*Algorithm \d.*(?:  |\\)\n")  # the break shows that it is no sentence


@dataclass(frozen=True)
class Block:
    kind: Literal["heading", "paragraph", "listing", "table"]
    line: int
    text: str = ""  # a table's is its own caption
    level: int = 0
    links: tuple[str, ...] = ()
    grid: Grid | None = None
    images: tuple[Image, ...] = ()


class Blocks:
    def __init__(self, lines: list[str], *, restructured: bool) -> None:
        self._parser = new_parser()
        self._links: dict[str, Any] = {}
        self.embedded: dict[str, str] = {}  # for a short address, the base64 that it replaces
        lines = [_EMBEDDED.sub(self._set_aside, line) for line in lines]
        self._read_to = 0  # an HTML table may run over several of the parser's blocks
        lines = lines if restructured else from_converters(lines)
        listed: set[int] = set()
        for token in () if restructured else self._parser.parse("\n".join(lines), self._links):
            is_code = token.type in _LISTINGS or token.content.startswith("<!--")
            listed.update(range(*token.map) if token.map and is_code else ())
        outside = ["" if at in listed else line for at, line in enumerate(lines)]
        drawn = []
        for span, grid in drawn_tables(outside):
            entries = tuple(self._entry(each) for each in grid.entries)
            drawn.append(Block("table", span.start + 1, grid=replace(grid, entries=entries)))
            lines[span.start : span.stop] = [""] * len(span)
        if restructured:
            lines = from_restructured(lines)
        else:
            lines = [
                lines[at] if at in listed else fixed
                for at, fixed in enumerate(with_fixed_tables(lines))
            ]
        self._lines = lines
        parsed = self._blocks(self._parser.parse("\n".join(lines), self._links))
        self.with_images = sorted([*drawn, *parsed], key=lambda block: block.line)
        self.all = [each for each in self.with_images if each.text.strip() or not each.images]

    def _set_aside(self, found: re.Match[str]) -> str:
        """The parser takes seconds for each megabyte of an address."""
        address = f"embedded:{len(self.embedded) + 1}"
        self.embedded[address] = found[1]
        return address

    def _html(self, markdown: str) -> str:
        return str(self._parser.renderInline(markdown, self._links))

    def _entry(self, entry: Entry) -> Entry:
        text = cell_text(self._html(re.sub(r"\[\^\w+\]", "", entry.text)))
        return replace(entry, text=text.line, bold=text.bold)

    def _blocks(self, tokens: Sequence[Token]) -> Iterator[Block]:
        for at, token in enumerate(tokens):
            if not token.map or token.map[1] <= self._read_to:
                continue
            line = token.map[0] + 1
            if token.type in _LISTINGS:
                yield Block("listing", line + (token.type == "fence"), token.content.rstrip("\n"))
            elif token.type == "heading_open":
                title = flatten(self._html(tokens[at + 1].content)).line
                yield Block("heading", line, title, int(token.tag[1]))
            elif token.type == "table_open":
                yield from self._pipe_table(tokens, at, line)
            elif token.type == "html_block":
                yield from self._html_blocks(*token.map)
            elif token.type == "paragraph_open":
                source = tokens[at + 1].content
                if re.search("<table[ >]", re.sub("`.*?`", "", source)):
                    yield from self._html_blocks(*token.map)
                elif len(_NUMBERED_STEP.findall(source)) > 2 or _ALGORITHM.match(source):
                    steps = (each.rstrip() for each in self._lines[slice(*token.map)])
                    yield Block("listing", line, "\n".join(steps))
                else:
                    html = self._parser.renderInline(source, self._links | {IN_PROSE: True})
                    yield from _paragraph(flatten(html), line)

    def _pipe_table(self, tokens: Sequence[Token], start: int, line: int) -> Iterator[Block]:
        rows: list[list[str]] = []
        for at in range(start, len(tokens)):
            if tokens[at].type == "table_close":
                break
            if tokens[at].type == "tr_open":
                rows.append([])
            elif tokens[at].type == "inline":
                rows[-1].append(tokens[at].content)
        # With no blank line between, the text below a table is parsed as more rows.
        count = len(rows)
        while count > 1 and "|" not in self._lines[line + count - 1]:
            count -= 1
        entries = tuple(
            self._entry(Entry(text, row, column))
            for row, texts in enumerate(rows[:count])
            if not all(re.fullmatch(r":?-{3,}:?|", text) for text in texts)
            for column, text in enumerate(texts)
        )
        has_header = any(each.text for each in entries if each.row == 0)
        yield Block("table", line, grid=Grid(entries, header_rows=1 if has_header else None))
        after = "\n".join(self._lines[line + count : line + len(rows)])
        yield from _paragraph(flatten(self._html(after)), line + count + 1)

    def _html_blocks(self, start: int, stop: int) -> Iterator[Block]:
        start = max(start, self._read_to)
        html, line = "\n".join(self._lines[start:stop]), start + 1
        while found := _HTML_PART.search(html):
            yield from _paragraph(flatten(html[: found.start()]), line)
            line += html.count("\n", 0, found.start())
            html, length = html[found.start() :], len(found[0])
            if found["table"]:
                whole = "\n".join([html, *self._lines[stop:]])
                length = _table_length(whole) or len(html)
                if length > len(html):
                    stop = self._read_to = line + whole.count("\n", 0, length)
                    html = whole[:length] + whole[length:].partition("\n")[0]
                table = HtmlTable(html[:length])
                caption = flatten("".join(table.caption)).line
                yield Block("table", line, caption, grid=table.grid(self._parser))
            elif found["level"]:
                yield Block("heading", line, flatten(found["heading"]).line, int(found["level"]))
            elif found["listing"]:
                text = unescape(re.sub(r"</?\w[^<>\n]*>", "", found["listing"]))
                blank = len(text) - len(text.lstrip("\n"))
                yield Block("listing", line + blank, text.strip("\n"))
            line += html.count("\n", 0, length)
            html = html[length:]
        yield from _paragraph(flatten(html), line)


def _table_length(html: str) -> int | None:
    depth = 0
    for tag in re.finditer(r"<(/?)table\b[^>]*>", html, re.IGNORECASE):
        depth += -1 if tag[1] else 1
        if not 0 < depth < 10:
            return None if depth else tag.end()
    return None


def _paragraph(text: Text, line: int) -> Iterator[Block]:
    plain = str(text)
    if plain.strip() or text.images:
        line += len(plain) - len(plain.lstrip("\n")) if plain.strip() else 0
        links, images = tuple(text.links), tuple(text.images)
        yield Block("paragraph", line, plain.strip("\n"), links=links, images=images)
