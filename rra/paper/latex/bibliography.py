"""The works that a paper cites, from `thebibliography`, BibTeX files or biblatex's `.bbl`."""

import re
from collections.abc import Collection, Iterator

from rra.paper.latex.plain import Context, Writer, plain_text
from rra.paper.latex.tokens import Stream, Token, spelled
from rra.paper.outline import QUOTED_TITLE, reference
from rra.records.paper import Reference

_ENTRY = re.compile(r"^[ \t]*@\w+\s*[{(]\s*([^,\s]+)\s*,", re.MULTILINE)
_FIELD = re.compile(r"\s*,?\s*([\w-]+)\s*=\s*")
_SHOWN = ("author", "title", "journal", "journaltitle", "booktitle", "howpublished", "year", "date")
_LONGEST_FIELD = 1000


def from_items(body: list[Token]) -> Iterator[Reference]:
    starts = [at for at, token in enumerate(body) if token.text == "\\bibitem"]
    for start, end in zip(starts, [*starts[1:], len(body)], strict=False):
        stream = Stream(body[start + 1 : end])
        stream.optional()
        key, tokens = stream.name(), stream.rest[::-1]
        blocks: list[list[Token]] = [[]]
        for token in tokens:
            blocks.append([]) if token.text == "\\newblock" else blocks[-1].append(token)
        texts = [Writer(Context()).write(block) for block in blocks]
        text = " ".join(filter(None, texts))
        quoted = QUOTED_TITLE.search(text)
        title = quoted[1] if quoted else texts[1].rstrip(".") if len(texts) > 1 else None
        yield reference(key, text, title, spelled(tokens))


def bibtex_entries(
    source: str, cited: Collection[str] | None = None
) -> Iterator[tuple[str, dict[str, str]]]:
    """Each one's key and fields."""
    entries = list(_ENTRY.finditer(source))
    for entry, end in zip(entries, [*(e.start() for e in entries[1:]), len(source)], strict=False):
        if cited is None or entry[1] in cited:
            yield entry[1], dict(_fields(source[entry.end() : end]))


def from_bibtex(source: str, cited: Collection[str] | None) -> Iterator[Reference]:
    return (_reference(key, fields) for key, fields in bibtex_entries(source, cited))


def from_biblatex(source: str) -> Iterator[Reference]:
    for key, entry in re.findall(r"(?s)\\entry\{([^}]*)\}(.*?)\\endentry", source):
        fields = dict(re.findall(r"\\field\{(\w+)\}\{(.*)\}", entry))
        fields |= dict(re.findall(r"\\verb\{(\w+)\}\s*\\verb (\S+)", entry))
        fields["author"] = ", ".join(re.findall(r"family=\{(.*)\},", entry))
        yield _reference(key, fields)


def _reference(key: str, fields: dict[str, str]) -> Reference:
    shown = {
        name: plain_text(re.sub(r"(?<!\\)%", r"\\%", fields[name][:_LONGEST_FIELD]))
        for name in _SHOWN
        if fields.get(name)
    }
    text = " ".join(each.rstrip(".") + "." for each in shown.values())
    links = [fields.get("url", ""), fields.get("doi", ""), "arXiv:" + fields.get("eprint", "")]
    return reference(key, text, shown.get("title"), " ".join(links).replace("\\", ""))


def _fields(entry: str) -> Iterator[tuple[str, str]]:
    at = 0
    while field := _FIELD.match(entry, at):
        depth, is_quoted, end = 0, False, len(entry)
        for mark in re.compile(r'\\.|[{}",]').finditer(entry, field.end()):
            depth += (mark[0] == "{") - (mark[0] == "}")
            is_quoted ^= mark[0] == '"' and not depth
            if depth < 0 or (mark[0] == "," and not depth and not is_quoted):
                end = mark.start()
                break
        value = entry[field.end() : end].strip()
        yield field[1].lower(), value[1:-1] if value[:1] in ("{", '"') else value
        at = end
