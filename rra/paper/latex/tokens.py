"""LaTeX source as tokens that remember their place, and a stream to take arguments from.

pylatexenc's parser needs every macro's arguments to be known in advance, so it cannot read a
paper that defines its own. Only its table of symbols is used.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from rra.base.errors import RraError

LITERAL = "\0"  # starts the text of a token that stands for itself
LISTING = "\\ listing"  # followed by one literal; no source can spell this name
MISSING = "\\ missing"  # stands for text that is not known, such as that of an absent file
PAR = "\\par"

_MOST_WASTED = 3_000_000
_VERBATIM = "verbatim|Verbatim|BVerbatim|lstlisting|minted|alltt|comment|filecontents|CCSXML"
_PATTERN = (
    rf"(?P<word>[^\W_]+)|(?P<space>[ \t]*\n(?:[ \t]*\n)*[ \t]*|[ \t]+)|(?P<comment>%.*\n?[ \t]*)"
    rf"|(?P<block>\\begin ?\{{(?P<name>(?:{_VERBATIM})\*?)\}}"
    rf"(?s:(?P<body>.*?))(?:\\end ?\{{(?P=name)\}}|\Z))"
    r"|(?P<verb>\\(?:verb\*?|lstinline(?:\[[^\]\n]*\])?)(?P<bar>[^\w\s{\[\\])(?P<code>.*?)(?P=bar))"
    r"|(?P<link>(?P<linker>\\(?:url|href))\{(?P<address>(?![^{}]*#\d\})[^{}\\\s]*)\})"
    r"|(?P<command>\\[LETTERS]+)(?:[ \t]*(?:\n(?![ \t]*\n)[ \t]*)?)|(?P<other>\\[\s\S]|.)"
)
_SCANNERS = [re.compile(_PATTERN.replace("LETTERS", f"A-Za-z{at}")) for at in ("", "@")]


class Token(NamedTuple):
    text: str  # a command, a run of letters and digits, a space, or one other character
    file: str
    line: int
    depth: int = 0  # how many macros and includes it came through

    def saying(self, *texts: str) -> list["Token"]:
        return [Token(text, self.file, self.line, self.depth) for text in texts]


def tokenize(source: str, file: str = "", depth: int = 0, *, internal: bool = False) -> list[Token]:
    """With `internal`, `@` is a letter, as it is in a package."""
    source = source.replace(LITERAL, "")
    tokens: list[Token] = []
    line, position, scanner = 1, 0, _SCANNERS[internal]
    while found := scanner.match(source, position):
        kind, text, position = found.lastgroup, found[0], found.end()
        if kind == "word":
            tokens.append(Token(text, file, line, depth))
            continue
        here = Token(text, file, line, depth)
        if kind == "space":
            after_comment = text[0] == "\n" and _follows_line_end(source, found.start())
            tokens += here.saying(PAR if text.count("\n") > 1 or after_comment else " ")
        elif kind == "command":
            tokens += here.saying(found["command"])
            if found["command"] in ("\\makeatletter", "\\makeatother"):
                scanner = _SCANNERS[internal or found["command"] == "\\makeatletter"]
        elif kind == "other":
            tokens.append(here._replace(text="\\ ") if text[1:].isspace() else here)
        elif kind == "verb":
            tokens += here.saying(LITERAL + found["code"])
        elif kind == "link":
            tokens += here.saying(found["linker"], "{", LITERAL + found["address"], "}")
        elif kind == "block" and not found["name"].startswith(("comment", "filecontents", "CCS")):
            options, newline, code = found["body"].partition("\n")
            start = here._replace(line=line + bool(newline))
            tokens += start.saying(LISTING, LITERAL + (code if newline else options).rstrip())
        line += text.count("\n")
    return tokens


def _follows_line_end(source: str, at: int) -> bool:
    while at and source[at - 1] in " \t":
        at -= 1
    return source[at - 1 : at] == "\n"


def spelled(tokens: Iterable[Token]) -> str:
    """Tokens as a name or a key."""
    return "".join(token.text for token in tokens).replace(LITERAL, "").strip()


def is_command(text: str) -> bool:
    return text[0] == "\\"


class Stream:
    def __init__(self, tokens: Iterable[Token] = ()) -> None:
        self.rest = list(tokens)[::-1]  # the next token is the last
        self._wasted = 0

    def __bool__(self) -> bool:
        return bool(self.rest)

    def next(self) -> Token:
        return self.rest.pop()

    def push(self, tokens: list[Token]) -> None:
        self.rest += reversed(tokens)

    def peek(self) -> str:
        """The next token that is not a space."""
        return next((each.text for each in reversed(self.rest) if each.text != " "), "")

    def skip_spaces(self) -> None:
        while self.rest and self.rest[-1].text == " ":
            self.rest.pop()

    def accept(self, text: str) -> bool:
        if self.peek() != text:
            return False
        self.skip_spaces()
        self.rest.pop()
        return True

    def single(self) -> list[Token]:
        """One command or character."""
        self.skip_spaces()
        if not self.rest:
            return []
        token = self.rest.pop()
        if len(token.text) > 1 and token.text[0] not in ("\\", LITERAL):
            self.rest.append(token._replace(text=token.text[1:]))
            return token.saying(token.text[0])
        return [token]

    def argument(self) -> list[Token]:
        if self.peek() in ("}", "&", PAR):
            return []
        if not self.accept("{"):
            return self.single()
        return self.until("}") or []

    def name(self) -> str:
        return spelled(self.argument())

    def optional(
        self, opening: str = "[", closing: str = "]", *, across_paragraphs: bool = False
    ) -> list[Token] | None:
        if self.peek() != opening:
            return None
        self.skip_spaces()
        first = self.rest.pop()
        inside = self.until(closing, across_paragraphs=across_paragraphs)
        if inside is None:
            self.rest.append(first)
        return inside

    def until(self, closing: str, *, across_paragraphs: bool = True) -> list[Token] | None:
        """What comes before `closing` in this group. Where it never comes, nothing is taken."""
        depth, rest = 0, self.rest
        for index in range(len(rest) - 1, -1, -1):
            text = rest[index].text
            if text == closing and not depth:
                taken = rest[:index:-1]
                del rest[index:]
                return taken
            depth += (text == "{") - (text == "}")
            if depth < 0 or (text == PAR and not across_paragraphs):
                self.waste(len(rest) - index)
                return None
        self.waste(len(rest))
        return None

    def waste(self, tokens: int) -> None:
        """Each search for an end that never comes is long, and many of them would take hours."""
        self._wasted += tokens
        if self._wasted > _MOST_WASTED:
            raise RraError(
                f"{self.rest[-1].file}:{self.rest[-1].line}: too many groups are never closed.",
                hint="Check that LaTeX compiles this source, or give the PDF.",
            )

    def environment(self, name: str) -> list[Token] | None:
        """The body of an environment whose `\\begin` was taken. Names are single tokens here."""
        depth, rest = 0, self.rest
        for index in range(len(rest) - 1, 0, -1):
            text = rest[index].text
            if text in ("\\begin", "\\end") and rest[index - 1].text == LITERAL + name:
                depth += 1 if text == "\\begin" else -1
                if depth < 0:
                    taken = rest[:index:-1]
                    del rest[index - 1 :]
                    return taken
        self.waste(len(rest))
        return None

    def dimension(self) -> str:
        """A length or a number as TeX's own commands take it, without braces."""
        ahead = [each.text for each in self.rest[:-25:-1]]
        found = _DIMENSION.match("".join(x + "\1" if is_command(x) else x for x in ahead))
        left = len(found[0]) if found else 0
        while left > 0:
            token = self.rest.pop()
            left -= len(token.text) + is_command(token.text)
            if left < 0:
                self.rest.append(token._replace(text=token.text[left:]))
        return found[0].strip(" =") if found else ""


_LENGTH = (
    r"[-+ ]*(?:[\d.]* ?\\\w*(?:width|height|skip|sep|indent|fill?|stretch|@)\x01"
    r"|[\d.]+ ?(?:true)?(?:pt|em|ex|mm|cm|in|bp|sp|pc|mu|fill?)?) ?"
)
_DIMENSION = re.compile(rf" ?=? ?{_LENGTH}(?:(?:plus|minus){_LENGTH})*")
