"""The cited works that are rows or columns in a paper's tables of results."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rra.records.paper import Paper, Table
from rra.references.citations import Citations, Mark, flat
from rra.references.entries import letters, title_of, words

_OURS = re.compile(r"(?i)\b(?:ours?|proposed|this (?:work|paper))\b")
_OF_DATA = re.compile(r"(?i)\b(?:data ?sets?|corpus|corpora|benchmarks?)\b")
_NOT_RESULTS = re.compile(r"(?i)^[^.]*\b(?:statistics|hyper-?parameters? (?:used|for|of|settings))")
_NAME = re.compile(r"\b(?=[\w-]*(?:[A-Z][\w-]*[A-Z]|[A-Za-z]\d[a-z]|[a-z][A-Z]))\w+(?:-\w+)*")
_KIND = r"(?:model|method|algorithm|approach|architecture|network|baseline|layer|unit)s?"
_BEFORE_MARK = re.compile(rf"s?\)?(?: {_KIND})?(?:,? (?:of|by|from|\w+ed (?:by|in)))?[,;]? ?[(\[]?")
_AFTER_MARK = re.compile(
    r"\)?,? (?:\w+ )?(?:propos|introduc|present|develop)\w+ (?:[\w-]+,? ){0,6}\(?"
    r"|\)? ?\(|\)?, (?:called|known as|termed) "
)
_SMALL_WORDS = frozenset(["a", "an", "the", "of", "for", "with", "and", "in", "on", "to", "via"])


@dataclass(frozen=True)
class TableMention:
    """A cited work's place in a table."""

    key: str
    label: str
    table: Table
    is_data: bool  # it is what the methods were tried on
    is_baseline: bool  # it is listed beside the paper's own method

    @property
    def is_main(self) -> bool:
        """Not in an appendix, and not in a table that only ticks off features."""
        return not self.table.appendix and any(c.value is not None for c in self.table.cells)


def rows(paper: Paper, citations: Citations) -> Iterator[TableMention]:
    texts = [flat(passage.text) for _, passage in paper.passages() if not passage.listing]
    texts += [flat(table.caption) for table in paper.tables]
    names = _Names(paper, [(text, marks) for text in texts if (marks := citations.marks(text))])
    for table in paper.tables:
        if _NOT_RESULTS.search(table.caption):
            continue
        down = list(dict.fromkeys(flat(label) for cell in table.cells for label in cell.row))
        across = list(dict.fromkeys(flat(label) for cell in table.cells for label in cell.column))
        is_stub_data = len(table.stub) == 1 and bool(_OF_DATA.search(table.stub[0]))
        for labels, others in ((down, across), (across, down)):
            # Methods run along the side that has "ours", so the other side has the data.
            is_baseline = any(map(names.is_own, labels))
            is_data = any(map(names.is_own, others)) or (is_stub_data and labels is down)
            for label in labels:
                marks = citations.marks(label)
                name = label[: marks[0].start].strip(" (,") or label if marks else label
                keys = [key for mark in marks for key in mark.keys]
                for key in keys or (() if names.is_own(label) else names.keys(label)):
                    yield TableMention(key, name, table, is_data and not is_baseline, is_baseline)


class _Names:
    """Ties a method's name to the work that the text cites beside it, or that has it as a title."""

    def __init__(self, paper: Paper, cited: Sequence[tuple[str, list[Mark]]]) -> None:
        self._cited = cited
        self._titles = {each.key: title_of(each) or "" for each in paper.references}
        self._own = letters((paper.title or "").partition(":")[0])
        self._known: dict[str, str | None] = {}

    def is_own(self, label: str) -> bool:
        return bool(_OURS.search(label) or (self._own and letters(label) == self._own))

    def keys(self, label: str) -> list[str]:
        """By the whole label, else by each name in it, as in "GCN + dropout"."""
        whole = re.sub(r" ?\(.*|[*†‡+]+$|[_^]\{.*", "", label)
        if key := self._key(whole):
            return [key]
        return [key for name in _NAME.findall(label) if (key := self._key(name))]

    def _key(self, name: str) -> str | None:
        if len(re.findall(r"[A-Za-z]", name)) < 2 or letters(name) == self._own:
            return None
        if name not in self._known:
            votes = Counter(self._beside(name))
            votes.update(k for k, title in self._titles.items() if _is_title_of(name, title))
            votes = votes or Counter(self._defined(name))
            self._known[name] = votes.most_common(1)[0][0] if votes else None
        return self._known[name]

    def _defined(self, name: str) -> Iterator[str]:
        """An abbreviation, brought in after a work's whole title."""
        for text, _ in self._cited:
            for found in re.finditer(rf"\({re.escape(name)}s?\)", text):
                before = letters(text[max(found.start() - 200, 0) : found.start()])
                for key, title in self._titles.items():
                    if " " in title and before.endswith(letters(title)):
                        yield key

    def _beside(self, name: str) -> Iterator[str]:
        # A common word is a name only with its capital: "Linear [3]", but not "is linear [3]".
        case = re.IGNORECASE if " " in name or _NAME.fullmatch(name) else re.NOFLAG
        pattern = re.compile(rf"(?<![\w-]){re.escape(name)}(?=s?(?![\w-]))", case)
        for text, marks in self._cited:
            for found in pattern.finditer(text):
                for mark in marks:
                    is_before = found.end() <= mark.start and _BEFORE_MARK.fullmatch(
                        text, found.end(), mark.start
                    )
                    is_after = mark.end <= found.start() and _AFTER_MARK.fullmatch(
                        text, mark.end, found.start()
                    )
                    if len(mark.keys) <= 2 and (is_before or (is_after and case)):
                        yield mark.keys[0]


def _is_title_of(name: str, title: str) -> bool:
    """Whether the name is what comes before the title's colon, or the initials of that."""
    head = title.partition(":")[0]
    initials = "".join(word[0] for word in words(head) if word not in _SMALL_WORDS)
    return letters(name) == letters(head) or (
        len(name) > 2 and name.isupper() and name.lower() == initials
    )
