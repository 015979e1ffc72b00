"""A paper's prose, sentence by sentence, and whose work each part of a sentence speaks of."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from rra.records.paper import Paper, Place

_END = re.compile(
    r"(?<!\bal)(?<!\be\.g)(?<!\bi\.e)(?<!\b[vV]s)(?<!\b[cC]f)(?<!\bEq)(?<!\b(?:Fig|Tab|Sec|App))"
    r"(?<!\bresp)(?<!\bapprox)(?<!\bNo)[.!?][)\"”]?\s+(?=[^\sa-z]|[a-z]+[A-Z])|\s+(?=•)"
)
_SAME_LENGTH = str.maketrans("\n\t\xa0‐‑`", "   -- ")
_LONGEST_QUOTE = 260

_WE = r"\b(?:we|our|ours|this (?:paper|work|study))\b"
_THEY = (
    r"\bbaselines?\b|\bet al\b|\b(?:prior|previous|earlier|existing|related|past|other) "
    r"(?:\w+ )?(?:works?|stud(?:y|ies)|methods?|approaches|papers?|literature)|\bthey\b|\btheir\b"
    r"|\b(?:the|original) authors?\b|\boriginal(?:ly\b| \w+)|\bcompet(?:ing|itors?)\b|\bwho\b"
    r"|\bSOTA\b|\bstate[- ]of[- ]the[- ]art\b"
    r"|\b(?:typically|usually|commonly|often)\b|\b[A-Z]\w+ \((?:19|20)\d\d\w?\)"
    r"|(?:^|, |; )\[[^\]]+\] (?:\w+ly )?(?:use|train|set|report|propos|recommend|suggest)"
)
_FOLLOWS = re.compile(
    r"(?i)\b(?:following|follows?|as in|as (?:\w+ )?(?:by|in)|like|same as|similar(?:ly)? to|per"
    r"|in line with|according to|based on|from|of|than|and(?: all| the)*|including)"
    r"(?: the| that| those)?(?: \S+){0,3} ?$"
)
_ASIDE = re.compile(
    r"(?i)\b(?:ablat\w+|sensitivity|preliminary|pilot|tried|initially|for (?:example|instance)|e\.g"
    r"|we also (?:tr[iy]|test|experiment|ran|run|evaluat|explor|consider|stud)\w*"
    r"|^(?:if|when)(?! (?:train|fine|using the|the valid))|such as|suppose|would|could|might"
    r"|(?:increas|decreas|reduc|rais|lower|chang|doubl|halv|switch|remov|replac)ing"
    r"|(?<=we )(?:then |later )?(?:increas|decreas|reduc|rais|lower|chang|switch)e?d?"
    r"|larger|smaller|future work|quick|smoke|demo|debug\w*|an earlier|even with|even after"
    r"|time taken|(?:extra|additional) experiments?)\b"
)
_CONTRAST = re.compile(r"(?i)\b(?:instead of|rather than|as opposed to|compared (?:to|with)|not)\b")
_ASIDE_TITLE = re.compile(
    r"(?i)ablat|sensitiv|effects? of|impact of|influence of|robustness|beyond"
    r"|additional (?:exp|res)"
    r"|future|varying|extension|discussion|limitation|what was|communication|computational req"
)
_OTHERS_TITLE = re.compile(r"(?i)related work|prior work|previous work|^baselines?\b|background")


@dataclass(frozen=True)
class Sentence:
    text: str  # on one line, with the passage's offsets
    passage: str
    start: int
    place: Place  # the passage's
    titles: tuple[str, ...]  # of its sections, outermost first
    earlier: tuple[str, ...] = ()  # the sentences before it in its paragraph

    def place_of(self, at: int) -> Place:
        if self.place.line is None:
            return self.place
        line = self.place.line + self.passage.count("\n", 0, self.start + at)
        return self.place.model_copy(update={"line": line})

    def quote(self, at: int) -> str:
        """All of it, or of a long one the words around `at`."""
        text = self.passage[self.start : self.start + len(self.text)]
        if len(text) > _LONGEST_QUOTE:
            start = text.rfind(" ", 0, max(at - _LONGEST_QUOTE // 2, 0)) + 1
            end = text.find(" ", start + _LONGEST_QUOTE)
            text = text[start : end if end > 0 else None]
        return " ".join(text.split())

    def is_of_others(self, start: int, end: int) -> bool:
        """The last subject named before the words decides."""
        before = self.text[:start]
        if re.match(r"(?i)[^,;.]{0,30}?\b(?:for|in|by) (?:\w+ ){0,3}baselines?\b", self.text[end:]):
            return not re.search(rf"(?i){_WE}|\bboth\b", self.text[end:])
        ours = [found.start() for found in re.finditer(_WE, before, re.I)]
        theirs = [
            found
            for found in re.finditer(_THEY, before[:1].lower() + before[1:])
            if not _FOLLOWS.search(before[: found.start()])
        ]
        if any(found[0].startswith("baseline") for found in theirs):
            last = max(found.start() for found in theirs)
            return not re.search(r"(?i)\bours?\b|\b(?:while|whereas|but|;) we\b", before[last:])
        if theirs:
            return theirs[-1].start() > max(ours, default=-1)
        heading = self.earlier[0] if self.earlier and len(self.earlier[0]) < 30 else ""
        if re.search(r"(?i)^baselines?\b", heading) or any(map(_OTHERS_TITLE.search, self.titles)):
            return not re.search(r"(?i)\bour\b", before)
        continues = re.match(r"(?:It|These|This|Both)\b", before) and not ours and self.earlier
        return bool(continues and re.search(r"(?i)\bbaseline|et al\b.*\buse", self.earlier[-1]))

    def is_aside(self, start: int) -> bool:
        before = self.text[:start].rpartition(";")[2]
        if re.search(r"\b(?:one|single)\b.*\b(?:took|takes)\b", self.text[start:]):
            return True  # how long one epoch takes
        cues = list(_ASIDE.finditer(before))
        chosen = r"(?i)\b(?:we|and) (?:\w+ly )?(?:use|set|cho|select|settl|adopt|train|keep|fix)"
        soft = cues and cues[-1][0].lower()[:4] not in ("abla", "sens", "we a", "prel", "pilo")
        if cues and not (soft and re.search(chosen, before[cues[-1].end() :])):
            return True
        if any(
            not re.search(r"[,)]|\bbut\b", before[c.end() :]) for c in _CONTRAST.finditer(before)
        ):
            return True
        heading = self.earlier[:1] if self.earlier and len(self.earlier[0]) < 50 else ()
        return any(map(_ASIDE_TITLE.search, [*self.titles[-2:], *heading]))


def sentences_of(paper: Paper) -> Iterator[Sentence]:
    for section, passage in paper.passages():
        titles = tuple(t for t in (*section.parents, section.title) if t != paper.title)
        if not passage.listing:
            yield from split(passage.text, passage.place, titles)
        elif paper.kind == "latex" and passage.text.startswith("\\begin{algorithm"):
            from rra.paper.latex.plain import plain_text

            lines = map(plain_text, passage.text.split("\n"))
            yield from split("\n".join(lines), passage.place, titles)
    for table in paper.tables:
        if not table.number.startswith("u"):  # else its caption is prose that was read above
            yield from split(table.caption, table.place, (table.section,))


def split(text: str, place: Place, titles: tuple[str, ...]) -> Iterator[Sentence]:
    flat = text.translate(_SAME_LENGTH)
    start = 0
    earlier: tuple[str, ...] = ()
    for end in [*(found.end() for found in _END.finditer(flat)), len(flat)]:
        if sentence := flat[start:end].rstrip():
            yield Sentence(sentence, text, start, place, titles, earlier)
            earlier = (*earlier[:1], *earlier[1:][-4:], sentence)
        start = end
