"""Walk the expanded source, and gather its sections, tables and references."""

import posixpath
from itertools import count

from rra.base.errors import RraError
from rra.paper.files import Files
from rra.paper.latex import bibliography, commands, source
from rra.paper.latex.arguments import skip
from rra.paper.latex.expansion import Expander
from rra.paper.latex.floats import Caption, Found, Spot, gather
from rra.paper.latex.plain import Context, Writer, tidy
from rra.paper.latex.siunitx import NumberFormat
from rra.paper.latex.tabular import take_tabular
from rra.paper.latex.tokens import LISTING, LITERAL, PAR, Stream, Token, tokenize
from rra.paper.outline import Outline, is_appendix
from rra.records.paper import Paper, Passage, Place, Reference

_FLOATS = (*commands.TABLES, *commands.FIGURES, *commands.LONG_TABLES)
_LISTS = ("itemize", "enumerate", "description", "abstract", "quote", "tablenotes", "algorithm")
_COMPUTED = ("\\pgfplotstabletypeset", "\\csvautotabular", "\\csvreader", "\\csvautobooktabular")


def read_latex(files: Files, main: str) -> Paper:
    text = files.read(main)
    if text is None:
        raise RraError(f"Cannot read {main}.", hint="Check that it is a file that you may read.")
    try:
        tex = Expander(files, main)
        reader = _Reader(tex, tex.expand(tokenize(text, main)))
        reader.read()
        references = reader.references or _references(tex, main, reader.context)
    except RecursionError:
        raise RraError(
            f"{main} has groups or macros nested too deep to follow.",
            hint="Look for a macro that calls itself, or give the PDF.",
        ) from None
    tables = gather(reader.found, reader.captions)
    empty = [f"{t.place}: table {t.number} has no cells to read." for t in tables if not t.cells]
    paper = Paper(
        name=main,
        kind="latex",
        title=reader.title or None,
        sections=reader.outline.sections(),
        tables=tuple(tables),
        references=tuple(references),
        warnings=tuple(dict.fromkeys([*tex.warnings, *empty])),
    )
    if tex.includes.missing and not tables and not any(paper.passages()):
        raise RraError(
            f"{main} has no text of its own, and {' '.join(tex.includes.missing[-2:])}",
            hint="Give the folder that holds all of the paper's files, or its PDF.",
        )
    return paper


def _references(tex: Expander, main: str, context: Context) -> list[Reference]:
    """The BibTeX files say more than the `.bbl` that was made from them, but may be absent."""
    known: dict[str, Reference] = {}
    if found := tex.includes.find(posixpath.splitext(posixpath.basename(main))[0] + ".bbl", ".bbl"):
        is_biblatex = "\\entry{" in found[1]
        items = [] if is_biblatex else tex.expand(tokenize(found[1], found[0]))
        made = [*bibliography.from_biblatex(found[1]), *bibliography.from_items(items)]
        known = {each.key: each for each in made}
    cited = dict.fromkeys([*known, *context.cited])
    # Some classes name the file themselves.
    for name in tex.includes.bibliographies or ["bibliography", "references"]:
        if found := tex.includes.find(name, ".bib"):
            known |= {each.key: each for each in bibliography.from_bibtex(found[1], cited)}
    return [known[key] for key in cited if key in known]


class _Reader:
    def __init__(self, tex: Expander, tokens: list[Token]) -> None:
        self.context = Context(tex.counters.labels)
        self.outline = Outline()
        self.title = ""
        self.found: list[Found] = []
        self.captions: list[Caption] = []
        self.references: list[Reference] = []
        self._tex = tex
        self._stream = Stream(tokens)
        self._writer = Writer(self.context)
        self._order = count()
        self._boxes: list[tuple[int, str]] = []  # each with its environment's name, or "{"
        self._in_preamble = tex.in_document
        self._in_appendix = False
        self._prose = 0
        self._above = ""
        self._start: Token | None = None  # of the passage that is being written
        self._line = 0
        self._formats: dict[int, NumberFormat] = {}  # as it was when each box was opened
        self._grouped: list[NumberFormat] = []  # likewise at each open `\begingroup`

    def read(self) -> None:
        stream = self._stream
        while stream:
            token = stream.next()
            if token.text[0] == "\\" and self._structure(token):
                continue
            if token.text in ("$", "\\[") and self._bare_display(token):
                continue
            if token.text == "{":
                self._open(token, "{")
            elif token.text == "}" and self._boxes and self._boxes[-1][1] == "{":
                self._close(len(self._boxes) - 1)
            self._write(token)
        self._flush()

    def _write(self, token: Token) -> None:
        parts = self._writer.parts
        before = len(parts)
        self._writer.take(token, self._stream)
        if len(parts) == before or not "".join(parts[before:]).strip():
            return
        if self._start is None:
            self._start, self._line = token, token.line
        elif token.file == self._start.file and token.line > self._line:
            parts.insert(before, "\n" * (token.line - self._line))
            self._line = token.line

    def _flush(self) -> None:
        lines = "".join(self._writer.parts).split("\n")
        if self._start and not self._in_preamble:
            text = "\n".join(map(tidy, lines)).strip()
            self.outline.add(Passage(text=text, place=_place(self._start)))
            self._prose += self._float_depth() is None and len(text) > 120
            self._above = " ".join(text.split())
        self._writer.parts.clear()
        self._start = None

    def _text(self) -> str:
        return Writer(self.context).write(self._stream.argument())

    def _open(self, token: Token, name: str) -> None:
        self._tex.check_depth(token._replace(depth=len(self._boxes)), "A group")
        self._boxes.append((next(self._order), name))
        self._formats[self._boxes[-1][0]] = self.context.numbers

    def _close(self, depth: int) -> None:
        """A `\\sisetup` ends with the group that it stands in."""
        self.context.numbers = self._formats[self._boxes[depth][0]]
        del self._boxes[depth:]

    def _float_depth(self) -> int | None:
        depths = (at + 1 for at, (_, name) in enumerate(self._boxes) if name.rstrip("*") in _FLOATS)
        return max(depths, default=None)

    def _spot(self, token: Token) -> Spot:
        boxes = tuple(number for number, _ in self._boxes)
        section = self.outline.current
        if self._in_appendix and not section.appendix:
            section = section.model_copy(update={"appendix": True, "title": ""})
        order = next(self._order)
        return Spot(order, boxes, self._float_depth(), self._prose, _place(token), section)

    def _structure(self, token: Token) -> bool:
        text, stream = token.text, self._stream
        if text in (PAR, "\\item"):
            self._flush()
            self._writer.set_math(False)
            if text == "\\item" and (term := stream.optional()):
                stream.push([*term, *token.saying(" ")])
        elif text == "\\begin":
            self._begin(token, stream.name())
        elif text == "\\end":
            self._end(stream.name())
        elif text[1:] in commands.SECTIONS:
            self._flush()
            number = stream.name()
            stream.optional()
            self._section(commands.SECTIONS[text[1:]], self._text(), number)
        elif text == "\\caption":
            self._caption(token)
        elif text == "\\subfloat":
            self._subfloat(token)
        elif text == "\\title":
            stream.optional()
            title = self._text()
            self.title = self.title or title
        elif text == "\\abstract" and stream.peek() == "{":
            name = LITERAL + "abstract"
            stream.push(
                [*token.saying("\\begin", name), *stream.argument(), *token.saying("\\end", name)]
            )
        elif text == "\\twocolumn":
            stream.push(stream.optional(across_paragraphs=True) or [])
        elif text == "\\begingroup":
            self._grouped.append(self.context.numbers)
        elif text == "\\endgroup" and self._grouped:
            self.context.numbers = self._grouped.pop()
        elif text == "\\appendix":
            self._in_appendix = True
        elif text == "\\footnote":
            stream.optional()
            stream.push([*token.saying(" ", "("), *stream.argument(), *token.saying(")")])
        elif text == LISTING:
            self._listing(token, stream.next().text[1:])
        elif text in _COMPUTED:
            skip(stream, "od")
            self._tex.warn(token, f"a table made by {text} cannot be read; give the PDF.")
        else:
            return False
        return True

    def _section(self, level: int, title: str, number: str) -> None:
        self._in_appendix |= is_appendix(title) and level <= 2 and self._prose > 3
        self._above = ""
        self._prose += 1
        self.outline.open(level, title.rstrip(".:"), number or None, appendix=self._in_appendix)

    def _caption(self, token: Token) -> None:
        self._flush()
        kind, number = self._stream.name(), self._stream.name()
        self._stream.optional()
        text = self._text()
        self.captions.append(Caption(self._spot(token), kind, number, text))
        if text and kind not in ("table", "sub"):
            self.outline.add(Passage(text=text, place=_place(token)))
        self._above = ""

    def _subfloat(self, token: Token) -> None:
        """Rewritten as a group that holds its caption."""
        stream = self._stream
        command, letter = stream.name(), stream.name()
        caption = stream.argument() if command == "subcaptionbox" else stream.optional()
        other = stream.optional()
        stream.optional()
        caption = caption if command == "subcaptionbox" or other is None else other
        opening = token.saying("{", "\\caption", LITERAL + "sub", LITERAL + letter, "{")
        closing = token.saying("}")
        stream.push([*opening, *(caption or []), *closing, *stream.argument(), *closing])

    def _begin(self, token: Token, name: str) -> None:
        stream, bare = self._stream, name.rstrip("*")
        if bare in (*_FLOATS, *_LISTS, "document") or (
            name in commands.TABULARS and name != "array"
        ):
            self._flush()
        if name == "thebibliography":
            self.references += bibliography.from_items(stream.environment(name) or [])
            return
        if name in commands.UNREAD:
            stream.environment(name)
            return
        if (bare in source.DISPLAYS or bare in source.ALGORITHMS) and self._as_source(token, name):
            return
        if bare in _FLOATS:
            self._above = ""
        is_table = name != "array" or any(n.rstrip("*") in commands.TABLES for _, n in self._boxes)
        if name in commands.TABULARS and is_table and not self._in_preamble:
            self._tabular(token, name)
            return
        if name == "document":
            self._in_preamble, self._boxes, self._writer = False, [], Writer(self.context)
        elif name == "abstract":
            self._in_preamble = False
            self.outline.open(2, "Abstract")
        self._open(token, name)
        self._writer.environment("\\begin", name, stream)

    def _listing(self, token: Token, text: str) -> None:
        self._flush()
        self.outline.add(Passage(text=text, place=_place(token), listing=True))

    def _is_in_prose(self) -> bool:
        in_table = any(name.rstrip("*") in commands.TABLES for _, name in self._boxes)
        return not (self._in_preamble or in_table)

    def _bare_display(self, token: Token) -> bool:
        stream, is_dollar = self._stream, token.text == "$"
        is_doubled = bool(stream) and stream.rest[-1].text == "$"
        if self._writer.style.math or (is_dollar and not is_doubled) or not self._is_in_prose():
            return False
        opening = [stream.next()] if is_dollar else []
        closing = "$" if is_dollar else "\\]"
        body = stream.until(closing, across_paragraphs=False)
        if body is None or self._states_values(body) or (is_dollar and not stream.accept("$")):
            stream.push(opening if body is None else [*opening, *body, *token.saying(closing)])
            return False
        self._listing(token, f"\\[ {source.formula_source(body, self.context)} \\]")
        return True

    def _states_values(self, body: list[Token]) -> bool:
        is_flat = all(token.text != "\\begin" for token in body)
        return is_flat and source.states_values(Writer(self.context, math=True).write(body))

    def _as_source(self, token: Token, name: str) -> bool:
        """Take a displayed formula or an algorithm whole, unless it is better read as text."""
        body = self._stream.environment(name) if self._is_in_prose() else None
        if body is None:
            return False
        if name.rstrip("*") in source.ALGORITHMS:
            text = source.algorithm_source(self._without_captions(body), self.context, token)
        elif self._states_values(body):
            self._stream.push([*body, *token.saying("\\end", LITERAL + name)])
            return False
        else:
            text = source.formula_source(body, self.context)
        self._listing(token, f"\\begin{{{name}}}\n{text}\n\\end{{{name}}}")
        return True

    def _without_captions(self, body: list[Token]) -> list[Token]:
        """They become passages of their own."""
        stream, rest = Stream(body), []
        stream.optional()
        while stream:
            if (token := stream.next()).text != "\\caption":
                rest.append(token)
                continue
            _, number, _ = stream.name(), stream.name(), stream.optional()
            text = (
                f"Algorithm {number}".strip() + f": {Writer(self.context).write(stream.argument())}"
            )
            self.outline.add(Passage(text=text, place=_place(token)))
        return rest

    def _end(self, name: str) -> None:
        if name.rstrip("*") in (*_FLOATS, *_LISTS):
            self._flush()
        names = [each for _, each in self._boxes]
        if name in names:
            self._close(len(names) - 1 - names[::-1].index(name))
        self._writer.environment("\\end", name, self._stream)

    def _tabular(self, token: Token, name: str) -> None:
        tabular = take_tabular(self._stream, name)
        if tabular is None:
            self._tex.warn(token, f"this {name} has no end, and was not read as a table.")
            return
        self._open(token, name)
        captions = [at for at, each in enumerate(tabular.body) if each.text == "\\caption"]
        if tabular.is_layout or (captions and name not in commands.LONG_TABLES):
            self._stream.push([*tabular.body, *token.saying("\\end", LITERAL + name)])
            return
        above = self._above
        if captions:
            self._stream, waiting = Stream(tabular.body[captions[0] + 1 :]), self._stream
            self._caption(token)
            self._stream = waiting
        grid = tabular.grid(self.context, self._tex.macros)
        self.found.append(Found(self._spot(token), grid, above))
        self._above = ""
        self._boxes.pop()


def _place(token: Token) -> Place:
    return Place(file=token.file, line=token.line)
