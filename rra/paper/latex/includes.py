"""Files that a source brings in: parts of the text, packages of its own, and bibliographies."""

import posixpath

from rra.paper.files import Files
from rra.paper.latex.macros import DEFINERS
from rra.paper.latex.state import TexState
from rra.paper.latex.tokens import LITERAL, MISSING, Stream, Token, spelled, tokenize

_INPUTS = (
    "\\input",
    "\\include",
    "\\subfile",
    "\\@@input",
    "\\includestandalone",
    "\\expandableinput",
    "\\@input",
    "\\variable",  # showyourwork's
)
_IMPORTS = ("\\import", "\\subimport", "\\inputfrom", "\\subinputfrom", "\\includefrom")
_DRAWINGS = (".pgf", ".tikz", ".pdf_tex", ".eps_tex", ".pdf_t", ".pstex_t")


class Includes:
    def __init__(self, tex: TexState, files: Files, main: str) -> None:
        self._tex = tex
        self._files = files
        self._main = main
        self._seen: set[str] = set()
        self._only: list[str] | None = None
        self._imported: dict[str, str] = {}  # for a file, the folder that its own names start in
        self.bibliographies: list[str] = []
        self.missing: list[str] = []  # the warning about each file that was not found

    def handle(self, token: Token) -> bool:
        """Act on a command, if it is one that belongs here."""
        text, stream = token.text, self._tex.stream
        if text in _INPUTS:
            stream.optional()
            name = self._tex.spelled(stream.argument()) if stream.peek() == "{" else _bare(stream)
            if text != "\\include" or self._only is None or name in self._only:
                self._input(token, name, is_import=text == "\\subfile")
        elif text in _IMPORTS:
            stream.accept("*")
            folder, name = (self._tex.spelled(stream.argument()) for _ in range(2))
            self._input(token, posixpath.join(folder, name), is_import=True)
        elif text == "\\includeonly":
            self._only = self._names()
        elif text == "\\endinput":
            while stream and stream.rest[-1].file == token.file:
                stream.next()
        elif text in ("\\usepackage", "\\RequirePackage"):
            options = stream.optional()
            for name in self._names():
                if name == "siunitx":
                    self._number_options(token, options)
                self._package(token, name)
        elif text in ("\\bibliography", "\\addbibresource"):
            stream.optional()
            self.bibliographies += self._names()
        else:
            return False
        return True

    def exists(self, name: list[Token]) -> bool:
        return bool(name and self.find(self._tex.spelled(name), ".tex", name[0].file))

    def find(self, name: str, suffix: str, beside: str = "") -> tuple[str, str] | None:
        """A file's path and text. LaTeX may have been run in any folder above the main file."""
        home = posixpath.dirname(self._main)
        folders = [self._imported.get(beside, home), home, posixpath.dirname(beside), ""]
        for folder in dict.fromkeys(folders):
            for ending in ("",) if name.endswith(suffix) else (suffix, ""):
                path = posixpath.normpath(posixpath.join(folder, name + ending))
                if (text := self._files.read(path)) is not None:
                    return path, text
        return None

    def _names(self) -> list[str]:
        return [name.strip() for name in self._tex.spelled(self._tex.stream.argument()).split(",")]

    def _number_options(self, token: Token, options: list[Token] | None) -> None:
        self._tex.emit(token, "\\sisetup", LITERAL + self._tex.spelled(options or []))

    def _input(self, token: Token, name: str, *, is_import: bool) -> None:
        name = name.replace('"', "").replace("\\_", "_")
        if name.endswith(_DRAWINGS):
            return
        if not (found := self.find(name, ".tex", token.file)):
            if name not in ("glyphtounicode", "epsf", "pdfcolor"):  # these come with TeX
                self._tex.warn(token, f"{name} is missing or outside the paper's folder.")
                self.missing.append(self._tex.warnings[-1])
                self._tex.emit(token, MISSING)
            return
        path, text = found
        if path.endswith(".sty"):
            self._package(token, name)
            return
        if is_import or token.file in self._imported:
            self._imported[path] = (
                posixpath.dirname(path) if is_import else self._imported[token.file]
            )
        self._tex.check_depth(token, f"The include of {name}")
        tokens = tokenize(text, path, token.depth + 1)
        self._tex.spend(token, len(tokens) + 200 if path in self._seen else 0)
        self._seen.add(path)
        self._tex.stream.push(_body(tokens) if self._tex.in_document else tokens)

    def _package(self, token: Token, name: str) -> None:
        """Only plain definitions are taken from a package: the rest of it is about layout."""
        found = self.find(name.removesuffix(".sty") + ".sty", ".sty", token.file)
        if not found or found[0] in self._seen:
            return
        self._seen.add(found[0])
        self._tex.check_depth(token, f"The package {name}")
        stream = Stream(tokenize(found[1], found[0], token.depth + 1, internal=True))
        while stream:
            each = stream.next()
            if each.text == "{":
                stream.until("}")
            elif each.text == "\\newif":
                self._tex.flags.setdefault(stream.name()[3:], False)
            elif each.text in ("\\usepackage", "\\RequirePackage", "\\input"):
                options = stream.optional()
                for inner in stream.name().split(","):
                    if inner.strip() == "siunitx":
                        self._number_options(each, options)
                    self._package(each, inner.strip())
            elif each.text == "\\sisetup":
                self._number_options(each, stream.argument())
            elif each.text in DEFINERS:
                for defined, macro in DEFINERS[each.text](stream):
                    if not macro.is_program:
                        self._tex.define(defined, macro, from_package=True)


def _bare(stream: Stream) -> str:
    """The name in `\\input file`."""
    stream.skip_spaces()
    taken = []
    while stream and stream.rest[-1].text[0] not in " \\{}":
        taken.append(stream.next())
    return spelled(taken)


def _body(tokens: list[Token]) -> list[Token]:
    """A part that can be compiled alone has a preamble and an end that are not the paper's."""
    marks = {
        tokens[at - 2].text: at
        for at in range(len(tokens) - 1, 1, -1)
        if tokens[at].text == "document" and tokens[at - 1].text == "{"
    }
    if "\\begin" not in marks:
        return tokens
    return tokens[marks["\\begin"] + 2 : marks.get("\\end", len(tokens) + 2) - 2]
