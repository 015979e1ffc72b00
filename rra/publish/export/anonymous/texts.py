"""Take an identity out of one text, wherever that cannot change what a run computes."""

import json
import posixpath
import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from pygments.token import Keyword, Name, String, Token

from rra.codebase.filenames import is_code
from rra.codebase.statements import Statements, is_remark, lexer_for
from rra.publish.export.anonymous.finder import (
    LONG_WORD,
    Finder,
    Hit,
    Sureness,
    apart,
    link,
    without,
)
from rra.publish.export.anonymous.identity import URL
from rra.publish.export.anonymous.readers import PEOPLE_FILE
from rra.references.licences import LICENCE_FILE

Genre = Literal["prose", "code", "data", "script"]  # a script is one that rra wrote

_PROSE = (".md", ".rst", ".tex", ".bib", ".bbl", ".Rd", ".cff", ".html", ".org", ".log", ".out")
_WOVEN = (".Rmd", ".rmd", ".qmd")
_SETTINGS = (".toml", ".yaml", ".yml", ".cfg", ".ini", ".sbatch", ".slurm", "Dockerfile", ".js")
_PEOPLE_KEY = r"(?i)author|maintainer|copyright|credits|contact|e-?mail|affiliation|\bperson\("
_ABOUT_KEY = _PEOPLE_KEY + r"|citation|bibtex|description|epilog|\bhelp\b|homepage|entity"
_SHOWS = r"(?i)p?print\w*|cat|message|warn(?:ing)?|info|debug|error|disp|\w+(?:Error|Exception)"
_JOINS = ("", "c", "list", "dict", "format", "join", "paste", "paste0", "sprintf")


@dataclass(frozen=True)
class Use:
    """What a file is to the artifact."""

    is_read: bool = False  # by a run or by set-up, for all that is known
    is_foreign: bool = False  # it is a third party's
    is_online: bool = False  # a run may have followed its links


@dataclass
class Rewritten:
    """Each hit has its line."""

    text: str
    taken: list[tuple[int, Hit]] = field(default_factory=list)
    left: list[tuple[int, Hit]] = field(default_factory=list)
    words: set[str] = field(default_factory=set)  # hits that the code uses as its own words


def genre_of(path: str, use: Use) -> Genre:
    name = posixpath.basename(path)
    if is_code(path) or name.endswith(_SETTINGS) or name == "DESCRIPTION":
        return "code"
    is_about = re.match("(?i)readme|notice|change(s|log)|contributing|pkg-info", name)
    if is_about or LICENCE_FILE.fullmatch(name) or PEOPLE_FILE.fullmatch(name):
        return "prose"
    return "prose" if name.endswith(_PROSE) and not use.is_read else "data"


class _Code:
    def __init__(self, path: str, text: str) -> None:
        text = text.replace("\ufeff", " ").replace("\r\n", " \n").replace("\r", "\n")  # as long
        self._path, self._text = path, text
        spans = [(0, len(text))]
        if path.endswith(_WOVEN):
            chunks = re.finditer(r"(?ms)^```+ *\{.*?$(.*?)^```|`r ([^`]*)`", text)
            spans, self._path = [chunk.span(chunk.lastindex or 0) for chunk in chunks], "chunks.R"
        lexer = lexer_for(self._path) or lexer_for("script.sh")
        assert lexer
        self._starts: list[int] = [0]
        self._kinds: list[Any] = [String.Doc]
        for start, end in spans:
            for at, kind, _ in lexer.get_tokens_unprocessed(text[start:end] + "\n"):
                self._starts.append(min(start + at, end))
                self._kinds.append(kind)
            self._starts.append(end)
            self._kinds.append(String.Doc)

    def kind(self, hit: Hit) -> Any:
        return self._kinds[bisect_right(self._starts, hit.start) - 1]

    def is_identifier(self, hit: Hit) -> bool:
        return self.kind(hit) in Name or self.kind(hit) in Keyword

    @cached_property
    def _statements(self) -> Statements:
        pieces = zip(self._starts, [*self._starts[1:], len(self._text)], self._kinds, strict=True)
        code = "".join(
            re.sub(".", " ", self._text[start:end]) if is_remark(kind) else self._text[start:end]
            for start, end, kind in pieces
        )
        return Statements(self._path, code)

    def is_under(self, hit: Hit, key: str, call: str = "(?!)") -> bool:
        """Whether it is the value of such a key, or goes straight to such a call."""
        statements = self._statements
        for part in statements.part_at(hit.start).outwards():
            before = statements.code[part.start : hit.start]
            named = re.match(r"""[\s-]*(?:export )?["']?([\w.@-]+)["']?\s*(?:=|:|<-| )""", before)
            if (named and re.search(key, named[1])) or re.fullmatch(call, part.call):
                return True
            if re.search(key, f"{part.call}("):
                return True
            if part.call not in _JOINS:
                return False
        return False

    def is_free(self, hit: Hit, use: Use) -> bool:
        is_doc = self.kind(hit) in String.Doc and self._path.endswith(".py")
        is_argument = is_doc and self._statements.part_at(hit.start).outer
        if is_remark(self.kind(hit)) and not is_argument:
            return _is_free_in_prose(self._text, hit)
        if self.is_identifier(hit) and hit.kind not in ("user", "link"):
            return False
        if hit.sureness == Sureness.FAINT:
            return self.is_under(hit, _PEOPLE_KEY)
        if hit.sureness == Sureness.LIKELY:
            is_said = self.kind(hit) in Token.Literal and _is_in_sentence(self._text, hit)
            if is_said and not use.is_read:
                return True
            return self.is_under(hit, _ABOUT_KEY, _SHOWS if is_said else "(?!)")
        if hit.kind == "link" and "/" in hit.text and not use.is_online:
            return True
        line = self._text[self._text.rfind("\n", 0, hit.start) + 1 : hit.start]
        is_shown = bool(re.match(r"\s*@?echo [^|>$]*$", line))
        is_nowhere = hit.kind in ("user", "address")  # no sandbox shows a home folder
        return not use.is_read or is_nowhere or is_shown or self.is_under(hit, _ABOUT_KEY, _SHOWS)


def _line_before(text: str, hit: Hit) -> str:
    start = max(hit.start - 1000, 0)
    return text[start : hit.start].rpartition("\n")[2]


def _is_free_in_prose(text: str, hit: Hit) -> bool:
    follows_key = re.match(rf"(?i)\W*(?:{_PEOPLE_KEY[4:]})", _line_before(text, hit))
    return hit.sureness > Sureness.FAINT or bool(follows_key and hit.text[0].isupper())


def _is_in_sentence(text: str, hit: Hit) -> bool:
    """Whether it is a long word among others, and so no key, option or label."""
    before, after = text[max(hit.start - 2, 0) : hit.start], text[hit.end : hit.end + 4]
    is_among = re.fullmatch(r"[^\W\d] |[:,] ", before) or re.match(r"(?:'s)? [^\W\d]", after)
    return len(hit.text) >= LONG_WORD and bool(is_among)


def _beside_names(text: str, hits: list[Hit]) -> Iterator[Hit]:
    """A link on the line of an author's name is their page, or their paper."""
    for hit in hits:
        if hit.kind == "name" and hit.sureness == Sureness.SURE:
            start = hit.start - len(_line_before(text, hit))
            line = text[start : hit.end + 1000]
            line = line[: hit.end - start] + line[hit.end - start :].partition("\n")[0]
            for found in re.finditer(URL, line):
                yield link(start + found.start(), found[0].rstrip(".,;:"), Sureness.LIKELY)


def rewrite(
    finder: Finder, path: str, text: str, use: Use, genre: Genre | None = None
) -> Rewritten:
    if path.endswith(".ipynb") and not genre and (done := _notebook(finder, text, use)):
        return done
    genre = genre or ("data" if path.endswith(".ipynb") else genre_of(path, use))
    hits = finder.find(text)
    is_named = any(hit.sureness == Sureness.SURE and hit.kind != "user" for hit in hits)
    # A file in a third party's folder that names an author is theirs, as a paper in a template is.
    is_foreign = use.is_foreign and (
        not is_named or LICENCE_FILE.fullmatch(posixpath.basename(path))
    )
    if is_foreign:
        hits = [hit for hit in hits if hit.sureness == Sureness.SURE or hit.kind != "address"]
    done = Rewritten(text)
    if not hits:
        return done
    code = _Code(path, text) if genre == "code" else None
    if genre == "prose" and not is_foreign:
        hits = apart([*hits, *_beside_names(text, hits)])

    def is_free(hit: Hit) -> bool:
        if is_foreign and hit.sureness < Sureness.SURE:
            return False
        if code:
            return code.is_free(hit, use)
        if genre == "prose":
            return _is_free_in_prose(text, hit)
        if hit.sureness < Sureness.SURE:
            is_note = path.endswith(".txt") and not use.is_read and _is_in_sentence(text, hit)
            return is_note and hit.sureness == Sureness.LIKELY
        if genre == "script":
            return hit.kind == "user" or bool(re.match(r"\s*(#|--note=)", _line_before(text, hit)))
        return not use.is_read or (path.endswith(".json") and hit.kind == "user")

    line, counted = 1, 0
    for hit in hits:
        line, counted = line + text.count("\n", counted, hit.start), hit.start
        if is_free(hit):
            done.taken.append((line, hit))
            continue
        if hit.sureness > Sureness.FAINT:
            done.left.append((line, hit))
        around = text[max(hit.start - 1, 0) : hit.start] + text[hit.end : hit.end + 1]
        is_code_word = code and (around in ("''", '""') or code.is_identifier(hit))
        is_used = genre == "script" or (is_code_word and not is_foreign)
        if is_used and hit.sureness < Sureness.SURE and not re.search(r"\w", around):
            done.words.add(hit.text)
    done.text = without(text, (hit for _, hit in done.taken))
    return done


def _notebook(finder: Finder, text: str, use: Use) -> Rewritten | None:
    """None if it is no notebook. Lines are those of the file."""
    done = Rewritten(text)

    def line_of(hit: Hit) -> int:
        at = max(text.find(each) for each in (hit.text, json.dumps(hit.text)[1:-1]))
        return text.count("\n", 0, max(at, 0)) + 1

    def changed(value: Any, genre: Genre, key: str = "") -> Any:
        if isinstance(value, dict):
            for name in value.keys() & {"executionInfo", "authorship_tag", "provenance", "authors"}:
                if value.pop(name):  # what Colab and Jupyter note of their user
                    hit = Hit(0, 0, name, "user", Sureness.SURE, "")
                    done.taken.append((line_of(hit), hit))
            return {name: changed(each, genre, name) for name, each in value.items()}
        is_lines = isinstance(value, list) and all(isinstance(each, str) for each in value)
        if isinstance(value, list) and not (is_lines and re.match("source$|text", key)):
            return [changed(each, genre, key) for each in value]
        if not (is_lines or isinstance(value, str)) or re.match("image/(?!svg)|id$|cell_type", key):
            return value
        part = rewrite(finder, cell_name, "".join(value), use, genre)
        done.taken += [(line_of(hit), hit) for _, hit in part.taken]
        done.left += [(line_of(hit), hit) for _, hit in part.left]
        done.words |= part.words
        return value if not part.taken else part.text.splitlines(True) if is_lines else part.text

    try:
        document = json.loads(text.removeprefix("\ufeff"))
        is_r = document.get("metadata", {}).get("kernelspec", {}).get("language") == "R"
        cell_name = "cell.R" if is_r else "cell.py"
        for cell in document["cells"]:
            source = changed(
                cell["source"], "code" if cell["cell_type"] == "code" else "prose", "source"
            )
            cell |= changed(cell | {"source": ""}, "prose") | {"source": source}
        document["metadata"] = changed(document.get("metadata", {}), "prose")
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
    if done.taken:
        return replace(done, text=json.dumps(document, indent=1) + "\n")
    return done
