"""The numbers that LaTeX would print: of sections, tables, figures and equations."""

import re
from dataclasses import dataclass

from rra.paper.latex.commands import FIGURES, LONG_TABLES, SECTIONS, TABLES
from rra.paper.latex.state import TexState
from rra.paper.latex.tokens import LITERAL, Token, spelled, tokenize

_STYLES = ("\\arabic", "\\alph", "\\Alph", "\\roman", "\\Roman")
_ROMAN = {"M": 1000, "CM": 900, "D": 500, "CD": 400, "C": 100, "XC": 90, "L": 50, "XL": 40}
_ROMAN |= {"X": 10, "IX": 9, "V": 5, "IV": 4, "I": 1}
_ROWS = ("align", "gather", "eqnarray", "alignat", "flalign")  # each row has a number
_EQUATIONS = ("equation", "multline", *_ROWS)
_SUBFLOATS = ("\\subfloat", "\\subtable", "\\subfigure", "\\subcaptionbox")
_WITH_CHAPTERS = re.compile(r"book|report|scrreprt|memoir|thesis")


@dataclass(frozen=True)
class LabelTarget:
    kind: str
    number: str


class Counters:
    """Numbered commands go on as their name, then literals for their kind and number."""

    def __init__(self, tex: TexState) -> None:
        self._tex = tex
        self._values: dict[str, int] = {}
        self._within = {"subsection": "section", "subsubsection": "subsection"}
        self._theorems: dict[str, str] = {}
        self._class = ""
        self._latest = LabelTarget("", "")
        self._outer: list[LabelTarget] = []
        self._kind: str | None = None  # set by \captionsetup, against the environment's own
        self._kind_depth = 0
        self._has_caption = False
        self._is_numbered = True  # the present row of an equation
        self.labels: dict[str, LabelTarget] = {}

    def value(self, name: str) -> int:
        return self._values.get(name, 0)

    def handle(self, token: Token) -> bool:
        """Act on a command, if it is one that belongs here."""
        text, stream, emit = token.text, self._tex.stream, self._tex.emit
        if text[1:] in SECTIONS:
            is_numbered = not stream.accept("*") and SECTIONS[text[1:]] <= SECTIONS["subsubsection"]
            if text == "\\chapter" and is_numbered and "section" not in self._within:
                self._number_within("section", "chapter")
            emit(token, text, LITERAL + (self._step(text[1:]) if is_numbered else ""))
        elif text in ("\\caption", "\\captionof", "\\subcaption", *_SUBFLOATS):
            self._caption(token)
        elif text == "\\captionsetup":
            stream.optional()
            if kind := re.search(r"\btype ?= ?(table|figure)", stream.name()):
                self._kind, self._kind_depth = kind[1], len(self._tex.environments)
        elif text == "\\ContinuedFloat":
            self._values[self._float()] = self.value(self._float()) - 1
            self._values["sub"] = self.value("last sub")
        elif text == "\\label":
            stream.optional()
            self.labels[self._name()] = self._latest
        elif text in _STYLES:
            stream.push(token.saying(_styled(text, self.value(self._name()))))
        elif text in ("\\setcounter", "\\addtocounter"):
            name, written = self._name(), self._name()
            other = re.fullmatch(r"\\value\{(.*)\}", written)
            if other or re.fullmatch(r"[-+]?\d{1,9}", written):
                amount = self.value(other[1]) if other else int(written)
                self._values[name] = amount + (self.value(name) if text == "\\addtocounter" else 0)
        elif text in ("\\stepcounter", "\\refstepcounter"):
            self._step(self._name())
        elif text in ("\\newcounter", "\\newtheorem"):
            self._declare(is_theorem=text == "\\newtheorem")
        elif text in ("\\numberwithin", "\\counterwithin", "\\counterwithout", "\\@addtoreset"):
            keeps_format = stream.accept("*") or text == "\\@addtoreset"
            name, outer = self._name(), self._name()
            outer = "" if text == "\\counterwithout" else outer
            self._within[name] = outer
            if not keeps_format:
                self._number_within(name, outer)
        elif text in ("\\appendix", "\\appendices"):
            self._appendix(token)
        elif text == "\\documentclass":
            stream.optional()
            self._set_class(self._name())
        elif text == "\\\\" and self._tex.environments[-1] in _ROWS:
            self.end_row(token)
            self._step("equation")
            emit(token, text)
        elif text in ("\\nonumber", "\\notag", "\\tag"):
            if self._is_numbered and any(name in _EQUATIONS for name in self._tex.environments):
                self._values["equation"], self._is_numbered = self.value("equation") - 1, False
            if text == "\\tag":
                emit(token, text)
        else:
            return False
        return True

    def begin(self, token: Token, name: str) -> None:
        self._outer.append(self._latest)
        bare = name.rstrip("*")
        if bare in TABLES or bare in FIGURES:
            self._values["last sub"], self._values["sub"] = self.value("sub"), 0
            self._has_caption = False
        elif name in LONG_TABLES:
            self._step("table")  # whether or not it has a caption
        elif name in _EQUATIONS:
            self._step("equation")
        elif name in self._theorems:
            self._latest = LabelTarget(name, self._step(self._theorems[name]))
        elif name == "appendices":
            self._appendix(token)

    def end_row(self, token: Token) -> None:
        """An equation's number goes on as its tag."""
        if self._tex.environments[-1] in _EQUATIONS:
            if self._is_numbered:
                self._tex.emit(token, "\\tag", "{", LITERAL + self._shown("equation"), "}")
            self._is_numbered = True

    def end(self) -> None:
        self._latest = self._outer.pop()
        if len(self._tex.environments) < self._kind_depth:
            self._kind = None

    def _name(self) -> str:
        return self._tex.spelled(self._tex.stream.argument())

    def _float(self) -> str:
        for name in reversed(self._tex.environments):
            if name.rstrip("*") in (*TABLES, *LONG_TABLES):
                return "table"
            if name.rstrip("*") in (*FIGURES, "algorithm", "listing"):
                return "figure" if name.rstrip("*") in FIGURES else name.rstrip("*")
        return ""

    def _caption(self, token: Token) -> None:
        text, stream = token.text, self._tex.stream
        is_starred = stream.accept("*")
        inside = [name.rstrip("*") for name in self._tex.environments]
        if text == "\\captionof":
            kind = self._name()
        else:
            stated = self._tex.macros.get("\\@captype")
            kind = self._kind or (spelled(stated.body) if stated else self._float())
        if text in _SUBFLOATS:
            self._tex.emit(token, "\\subfloat", LITERAL + text[1:], LITERAL + self._sub())
            return
        if text == "\\subcaption" or "subtable" in inside or "subfigure" in inside:
            kind, number = "sub", "" if is_starred else self._sub()
        elif is_starred:
            number = ""
        else:
            is_long = any(name in LONG_TABLES for name in inside)
            number = self._shown(kind) if is_long else self._step(kind)
            self._latest, self._has_caption = LabelTarget(kind, number), True
            # A label is often written after the box that holds the caption has closed.
            if inside[-1] in ("center", "threeparttable", "adjustbox"):
                self._outer[-1] = self._latest
        self._tex.emit(token, "\\caption", LITERAL + kind, LITERAL + number)

    def _sub(self) -> str:
        """The next letter. Its float's own caption may come before or after it."""
        kind, ahead = self._float(), not self._has_caption
        self._values["sub"] = self.value("sub") + 1
        letter = _styled("\\alph", self.value("sub"))
        self._values[kind] = self.value(kind) + ahead
        self._latest = LabelTarget(kind, self._shown(kind) + letter)
        self._values[kind] -= ahead
        return letter

    def _step(self, name: str) -> str:
        self._values[name] = self.value(name) + 1
        outer = {name}
        for _ in SECTIONS:
            outer = {inner for inner, parent in self._within.items() if parent in outer}
            self._values |= dict.fromkeys(outer - {name}, 0)
        self._latest = LabelTarget(name, self._shown(name))
        return self._latest.number

    def _shown(self, name: str) -> str:
        if f"\\the{name}" not in self._tex.macros:
            return str(self.value(name))
        written = self._tex.spelled(tokenize(f"\\the{name}"), separator="\1")
        return re.sub(r"\\[^\1]*|[{}\1$]", "", written).replace("~", " ").strip()

    def _format(self, name: str, source: str) -> None:
        self._tex.define_as(f"\\the{name}", source)

    def _number_within(self, name: str, outer: str) -> None:
        self._within[name] = outer
        own = f"\\arabic{{{name}}}"
        self._format(name, f"\\the{outer}.{own}" if outer else own)

    def _declare(self, *, is_theorem: bool) -> None:
        stream = self._tex.stream
        stream.accept("*")
        name, outer = self._name(), spelled(stream.optional() or [])
        if is_theorem:
            stream.argument()
            self._theorems[name] = outer or name
            outer = spelled(stream.optional() or [])
        self._number_within(name, outer if is_theorem else "")
        self._within[name] = outer

    def _set_class(self, name: str) -> None:
        self._class = name.rpartition("/")[2].lower()
        if re.match(r"ieeetran|ieeeconf|ieeecolor|revtex", self._class):
            self._format("table", r"\Roman{table}")
            self._format("section", r"\Roman{section}")
            self._format("subsection", r"\thesection-\Alph{subsection}")
        elif _WITH_CHAPTERS.search(self._class):
            for counter in ("section", "table", "figure", "equation"):
                self._within[counter] = "chapter"
                self._format(
                    counter, rf"\ifnum\value{{chapter}}>0 \thechapter.\fi\arabic{{{counter}}}"
                )

    def _appendix(self, token: Token) -> None:
        top = "chapter" if self.value("chapter") else "section"
        self._values[top] = 0
        self._format(top, f"\\Alph{{{top}}}")
        if self._class == "elsarticle":
            self._format("table", r"\Alph{section}.\arabic{table}")
        self._tex.emit(token, "\\appendix")


def _styled(style: str, value: int) -> str:
    text = ""
    if style == "\\arabic" or not 0 < value < 4000:
        return str(value) if style == "\\arabic" else "\\relax"
    if style.lower() == "\\alph":
        text = chr(ord("A") + (value - 1) % 26)
    else:
        for letters, amount in _ROMAN.items():
            count, value = divmod(value, amount)
            text += letters * count
    return text.lower() if style.islower() else text
