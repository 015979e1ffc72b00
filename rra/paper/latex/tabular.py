"""The body of a tabular as a grid."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from rra.paper.grid import Entry, Grid, Rule
from rra.paper.latex import commands
from rra.paper.latex.arguments import skip, skip_row_end, skip_rule_sizes
from rra.paper.latex.macros import Macro
from rra.paper.latex.plain import Context, Writer
from rra.paper.latex.siunitx import with_number_marked
from rra.paper.latex.tokens import MISSING, Stream, Token, spelled

_ROW_ENDS = ("\\\\", "\\tabularnewline", "\\cr")
_PARTS = ("\\endfirsthead", "\\endhead", "\\endfoot", "\\endlastfoot")
_FULL_RULE = re.compile(r"\\(?:\w*h(?:dash)?line|(?:top|mid|bot|bottom|special|col|h)rule)")
_SHORT_RULES = {"\\cmidrule": "op", "\\cline": "", "\\cdashline": "", "\\Xcline": ""}
_ONLY_SPREAD = re.compile(r"[% ]*(?:[_^]\{|[(\[±])[(± ]*\d*(?:\.\d|(?<=± )\d)")
_MOST_SPAN = 1000


@dataclass
class _Row:
    cells: list[list[Token]] = field(default_factory=lambda: [[]])
    rules: list[range | None] = field(default_factory=list)  # above it


@dataclass
class _Column:
    before: list[Token] = field(default_factory=list)
    after: list[Token] = field(default_factory=list)
    options: str | None = None  # of a column whose numbers siunitx or numprint sets
    joint: str = ""  # printed between it and the next, as in `r@{$\pm$}l`


@dataclass(frozen=True)
class Tabular:
    columns: list[Token]
    body: list[Token]
    math: bool = False

    @property
    def is_layout(self) -> bool:
        """Whether it only arranges other tables, or things with captions, on the page."""
        stream, nested = Stream(self.body), 0
        while stream:
            token = stream.next()
            if token.text == "\\begin" and (name := stream.name()) in commands.TABULARS:
                inner = stream.environment(name) or []
                texts = {each.text for each in inner}
                if name != "array" and "&" in texts and "\\\\" in texts:
                    nested += len(inner)
        return nested > 0.6 * len(self.body)

    def grid(self, context: Context, macros: Mapping[str, Macro]) -> Grid:
        columns = _columns(self.columns, context, macros)
        entries: list[Entry] = []
        rules: list[Rule] = []
        for number, row in enumerate(_rows(self.body)):
            rules += [Rule(number, span) for span in row.rules]
            entries += _joined(list(self._entries(row, number, columns, context, macros)), columns)
        return Grid(tuple(_clipped(entries)), tuple(rules))

    def _written(self, cell: list[Token], column: _Column, context: Context) -> tuple[str, bool]:
        """A cell's text, and whether it is bold. It is a group, which a `\\sisetup` ends with."""
        context = replace(context, numbers=context.numbers.with_options(column.options or ""))
        cell = cell if column.options is None else with_number_marked(cell)
        writer = Writer(context, math=self.math)
        text = writer.write([*column.before, *cell, *column.after])
        if writer.has_unknown and _ONLY_SPREAD.match(text):
            text = f"? {text}"  # the value is a macro's, whose definition was not found
        return text, bool(writer.bold)

    def _entries(
        self,
        row: _Row,
        number: int,
        columns: list[_Column],
        context: Context,
        macros: Mapping[str, Macro],
    ) -> Iterator[Entry]:
        at = 0
        for cell in row.cells:
            down, across, taken = _spans(cell)
            column = columns[at] if at < len(columns) else _Column()
            if taken:
                column, cell = _multicolumn(cell, context, macros)
            if at:  # in the first column, a missing file more likely held whole rows
                cell = [t._replace(text="?") if t.text == MISSING else t for t in cell]
            is_hidden = any(token.text == "\\setbox" for token in column.before)
            text, is_bold = self._written(cell, column, context) if spelled(cell) else ("", False)
            if text and not is_hidden:
                yield Entry(text, number, at, down, across, is_bold)
            at += taken or 1


def take_tabular(stream: Stream, name: str) -> Tabular | None:
    """The tabular whose `\\begin` was just taken, if it has an end."""
    if (body := stream.environment(name)) is None:
        return None
    inside = Stream(body)
    if inside.accept("to") or inside.accept("spread"):
        inside.dimension()
    skip(inside, commands.TABULARS[name])
    columns = inside.argument()
    if name.startswith("Nice"):
        inside.optional()
    return Tabular(
        _colspec(columns) if "tblr" in name else columns, inside.rest[::-1], name == "array"
    )


def _colspec(settings: list[Token]) -> list[Token]:
    """tabularray takes its columns alone, or among other settings."""
    stream = Stream(settings)
    while stream:
        text = stream.next().text
        if text == "colspec" and stream.accept("="):
            return stream.argument() if stream.peek() == "{" else []
    outer = re.sub(r"\[.*?\]", "", spelled(settings))
    return [] if re.search(r"[=,]|lines", outer) else settings


def _multicolumn(
    cell: list[Token], context: Context, macros: Mapping[str, Macro]
) -> tuple[_Column, list[Token]]:
    """The column and the content of a `\\multicolumn` that has a number column of its own."""
    stream = Stream(cell)
    if stream.accept("\\multicolumn") and stream.argument():
        own = _columns(stream.argument(), context, macros)
        if own and own[0].options is not None:
            return own[0], stream.argument()
    return _Column(), cell


def _rows(body: list[Token]) -> list[_Row]:
    stream, rows, depth = Stream(body), [_Row()], 0
    parts: dict[str, list[_Row]] = {}
    while stream:
        token = stream.next()
        text, row = token.text, rows[-1]
        if text in ("{", "\\begin", "}", "\\end") or depth > 0:
            depth += (text in ("{", "\\begin")) - (text in ("}", "\\end") and depth > 0)
            row.cells[-1].append(token)
        elif text == "&":
            row.cells.append([])
        elif text in _ROW_ENDS:
            skip_row_end(stream)
            rows.append(_Row())
        elif text in _PARTS:
            parts[text], rows = rows, [_Row()]
        elif text in _SHORT_RULES:
            skip(stream, _SHORT_RULES[text])
            for first, last in re.findall(r"(\d{1,3})(?: ?- ?(\d{1,3}))?", stream.name()):
                row.rules.append(range(int(first) - 1, int(last or first)))
            skip(stream, {"\\cdashline": "o", "\\Xcline": "d"}.get(text, ""))
        elif text == "\\hhline":
            marks = re.sub(r"\{.*?\}|[^-=~]", "", stream.name())
            spans = [range(*found.span()) for found in re.finditer("[-=]+", marks)]
            row.rules += spans if "~" in marks else [None]
        elif text == "\\noalign":
            if any(_FULL_RULE.fullmatch(t.text) for t in stream.argument()):
                row.rules.append(None)
        elif _FULL_RULE.fullmatch(text):
            if text == "\\hrule":
                skip_rule_sizes(stream)
            skip(stream, commands.ARGUMENTS.get(text, "").removesuffix("o"))
            if re.match(r"\[[\d.]+(pt|em|ex|mm|cm)|\[\\", spelled(stream.rest[:-7:-1])):
                stream.optional()
            row.rules.append(None)
        elif text == "\\caption":
            skip(stream, "ddod")
        else:
            row.cells[-1].append(token)
    return [*parts.get("\\endfirsthead", parts.get("\\endhead", [])), *rows]


def _spans(cell: list[Token]) -> tuple[int, int, int]:
    """Rows and columns spanned, and how many columns a `\\multicolumn` takes from the row."""
    stream, down, across, taken = Stream(cell), 1, 1, 0
    while stream:
        text = stream.next().text
        if text == "\\begin":
            stream.environment(stream.name())
        elif text == "\\multicolumn":
            across = taken = max(1, _count(stream.name()))
        elif text in ("\\multirow", "\\multirowcell", "\\multirowthead"):
            stream.optional()
            down = _count(stream.name())
        elif text == "\\Block":
            stream.optional()
            rows, _, columns = stream.name().partition("-")
            down, across = _count(rows), max(1, _count(columns))
        elif text == "\\SetCell":
            options = dict(re.findall(r"\b([rc]) ?= ?(\d+)", spelled(stream.optional() or [])))
            down, across = _count(options.get("r", "")), _count(options.get("c", ""))
    return down, across, taken


def _count(written: str) -> int:
    found = re.match(r"-?\d{1,6}(\.\d+)?", written)
    return max(-_MOST_SPAN, min(round(float(found[0])), _MOST_SPAN)) or 1 if found else 1


def _clipped(entries: list[Entry]) -> Iterator[Entry]:
    """Authors tune a multirow's count until it looks centred, so it spans only what is blank."""
    filled = {(e.row, c) for e in entries for c in range(e.column, e.column + e.columns)}
    height = max((each.row for each in entries), default=0) + 1
    for entry in entries:
        step, count = (1 if entry.rows > 0 else -1), 1
        while count < abs(entry.rows) and 0 <= (row := entry.row + step * count) < height:
            if (row, entry.column) in filled:
                break
            filled.add((row, entry.column))
            count += 1
        yield replace(entry, row=min(entry.row, entry.row + step * (count - 1)), rows=count)


def _joined(entries: list[Entry], columns: list[_Column]) -> list[Entry]:
    joined: list[Entry] = []
    for entry in entries:
        last = joined[-1] if joined else None
        joint = columns[entry.column - 1].joint if 0 < entry.column <= len(columns) else ""
        is_next = last and last.column + last.columns == entry.column and entry.columns == 1
        if last and is_next and joint and re.search(r"\d", last.text) and entry.text[0].isdigit():
            text = last.text + (" ± " if joint == "±" else joint) + entry.text
            joined[-1] = replace(last, text=text, columns=last.columns + 1)
        else:
            joined.append(entry)
    return joined


def _columns(written: list[Token], context: Context, macros: Mapping[str, Macro]) -> list[_Column]:
    stream, before = Stream(written), []
    columns: list[_Column] = []
    for _ in range(_MOST_SPAN):  # column types may be defined in terms of themselves
        if not (found := stream.single()):
            break
        text = found[0].text
        if macro := macros.get(f"column {text}"):
            stream.push(macro.expanded(found[0], stream))
        elif text == "*":
            count = min(_count(stream.name()), 100)
            stream.push(stream.argument() * count)
        elif text == ">":
            before += stream.argument()
        elif text in ("<", "@", "!"):
            inserted = stream.argument()
            if columns and text == "<":
                columns[-1].after = inserted + columns[-1].after
            elif columns and not spelled(inserted).startswith("\\extracolsep"):
                columns[-1].joint += Writer(context).write(inserted)
        elif text in ("{", "["):
            stream.until("}" if text == "{" else "]")
        elif text.isalpha():
            options = spelled(stream.optional() or [])
            is_numeric = text in "Sn" or re.search(r"\bsi\b", options)
            columns.append(_Column(before, options=options if is_numeric else None))
            before = []
    return columns
