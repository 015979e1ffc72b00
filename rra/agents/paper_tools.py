"""Tools that read the paper."""

import re
from collections.abc import Iterator
from typing import Any

from pydantic import Field

from rra.agents.citations import table_text, texts_of
from rra.agents.tools import LONGEST_REPLY, Tool, ToolError
from rra.base.record import Record, Text
from rra.records.paper import Paper, PaperSection

_PART = LONGEST_REPLY - 400
_MOST_HITS = 25


class ReadPaper(Record):
    section: str | None = Field(default=None, description="Its number, or words of its title.")
    table: str | None = Field(default=None, description="Its number, or `all`.")
    part: int = Field(default=1, ge=1, description="Of a text that is too long for one reply.")


class SearchPaper(Record):
    text: Text = Field(description="Plain words in any case. Separate alternatives with |.")


def title_of(section: PaperSection) -> str:
    return " ".join(filter(None, [section.number, section.title])) or "Opening"


def _section(section: PaperSection) -> str:
    passages = (
        f"[{each.place}] {each.text if each.listing else ' '.join(each.text.split())}"
        for each in section.passages
    )
    return "\n".join([f"## {title_of(section)}", *passages])


def _parts(text: str, size: int = _PART) -> Iterator[str]:
    while text:
        end = len(text) if len(text) <= size else text.rfind("\n", 1, size) + 1 or size
        yield text[:end]
        text = text[end:]


def segments(paper: Paper, size: int) -> list[str]:
    """The text with each table after its section. A section is cut only if it is too long."""
    tables, found = list(paper.tables), [""]
    for section in paper.sections:
        own = [table for table in tables if table.section == section.title]
        tables = [table for table in tables if table not in own]
        for part in _parts("\n\n".join([_section(section), *map(table_text, own)]), size):
            found += [""] if found[-1] and len(found[-1]) + len(part) > size else []
            found[-1] += f"{part}\n\n"
    return [*found[:-1], *_parts(found[-1] + "\n\n".join(map(table_text, tables)), size + 2)]


def whole_parts(paper: Paper) -> int:
    return len(list(_parts("\n\n".join(map(_section, paper.sections)))))


def _read(paper: Paper, asked: ReadPaper) -> str:
    if asked.table:
        number = asked.table.lower().removeprefix("table").strip()
        blocks = [table_text(t) for t in paper.tables if number in ("all", t.number.lower())]
        known = ", ".join(table.number for table in paper.tables)
    else:
        named = {each.title for each in paper.sections if _is_named(each, asked.section)}
        blocks = [
            _section(each)
            for each in paper.sections
            if _is_named(each, asked.section) or (not each.number and named & set(each.parents))
        ]
        known = "; ".join(map(title_of, paper.sections))
    if not blocks:
        kind = "table" if asked.table else "section"
        raise ToolError(f"No such {kind} was read from the paper. It has: {known or 'none'}.")
    parts = list(_parts("\n\n".join(blocks)))
    if asked.part > len(parts):
        raise ToolError(f"There are only {len(parts)} parts.")
    return parts[asked.part - 1] + (
        f"\n[Part {asked.part} of {len(parts)}.]" if len(parts) > 1 else ""
    )


def _is_named(section: PaperSection, name: str | None) -> bool:
    """A section comes with those below it."""
    name = (name or "").casefold().removeprefix("section").strip()
    if re.fullmatch(r"\d+(?:\.\d+)*|[a-z](?:\.\d+)*", name):
        return f"{section.number}.".casefold().startswith(f"{name}.")
    return any(name in title.casefold() for title in (title_of(section), *section.parents))


def any_of(text: str) -> re.Pattern[str]:
    """No pattern of a stranger's is run: one can take for ever."""
    words = [re.escape(each.strip()) for each in text.split("|") if each.strip()]
    return re.compile("|".join(words) or re.escape(text), re.IGNORECASE)


def _search(paper: Paper, asked: SearchPaper) -> str:
    hits = [
        f"[{place}] …{flat[max(found.start() - 200, 0) : found.end() + 200]}…"
        for place, text in texts_of(paper)
        if (found := any_of(asked.text).search(flat := " ".join(text.split())))
    ]
    more = f"\n[{len(hits) - _MOST_HITS} more passages.]" if len(hits) > _MOST_HITS else ""
    return "\n".join(hits[:_MOST_HITS]) + more or "The paper does not have those words."


def paper_tools(paper: Paper | None) -> Iterator[Tool[Any]]:
    if paper:
        yield Tool(
            "read_paper",
            "Read a section, or a table. With neither: all the text, without its tables, in parts.",
            ReadPaper,
            lambda asked: _read(paper, asked),
        )
        yield Tool(
            "search_paper",
            "Find words in the paper's text and tables, with their places.",
            SearchPaper,
            lambda asked: _search(paper, asked),
        )
