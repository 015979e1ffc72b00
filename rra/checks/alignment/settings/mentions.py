"""Where a sentence gives a setting a value."""

import re
from collections.abc import Iterator
from dataclasses import replace

from rra.checks.alignment.settings.numbers import Numbers, each_number, numbers_at
from rra.checks.alignment.settings.stated import Mention
from rra.checks.alignment.settings.techniques import techniques_in
from rra.checks.alignment.settings.vocabulary import TERMS, Term

_SYMBOL = r"(?:[A-Za-zα-ωϵ]|lr|wd|eta|alpha|lambda|tau|gamma)(?:_\{?\w+\}?)?"
_LINK = re.compile(
    rf"""(?ix)(?:[ ,]*(?:
        [=:≈]|\((?:{_SYMBOL})\)|\[[^\]\d]*\d{{0,4}}\w*\](?=\ [a-z])|\([A-Z][^()]*\d{{4}}\w?\)
        |(?:for|on|of|in)\ (?:the\ |all\ )?[a-z][\w-]*(?:\ [A-Za-z][\w-]*){{0,2}}?
            (?=\ (?:is|was|are|were|to)\b)
        |(?:of|is|are|was|were|be|been|has|have|to|at|as|with|an?|the|set|fixed|kept|held|equals?
            |rates?|ratio|probability|values?|coefficient|factor|parameter|strength|weight|term
            |size|threshold|norm|level|constant|initial(?:ly|i[sz]ed)?|start(?:s|ing)?|chosen|used
            |standard\ deviation|maximum|max|max-norm
            |global|L_?\{{?2\}}?|always|also|dimension|regulari[sz]ation|applied|width)\b
        |(?P<grid>(?:from|in|over|among|between|within|range|ranging|tuned|searched|selected|varied
            |swept|grid|set\ of)\b|∈|[{{\[])
        |(?P<bound>(?:up\ to|most|about|around|approximately|roughly)\b|~)
        |(?P<first>for\ (?:the\ first\ )?(?=\S+\ (?:steps|epochs|iter)))
        |{_SYMBOL}(?=\ ?(?:[=∈]|of\ |is\ |to\ |was\ ))|\(
    )){{0,9}}\ *"""
)
_ADJECTIVES = re.compile(
    r"(?i)[- ]+(?:(?:independent|different|random(?:ly)?|separate|distinct|training|full"
    r"|total|fixed"
    r"|stratified|seeded|repeated|stacked|full-batch|ReLU|tanh|fully[- ]connected|complete),? )*"
)
_OTHER_QUANTITY = re.compile(  # "a final learning rate" is not the learning rate
    r"(?i)\b(?:final|min(?:imum|imal)?|test(?:ing)?|eval(?:uation)?|validation|inference|effective"
    r"|per-\w+|meta|micro|attention|EMA|norm(?:ali[sz]ation)?|edge|room|decay(?:s|ing)? the"
    r"|(?:reduc|divid|multipl|decreas|drop|lower|scal|anneal)\w+ the)[ -]$"
)
_PART_OF = re.compile(  # "after 10 epochs" is not how long training lasts
    r"(?i)\b(?:every|each|after|first|last|final|next|remaining|additional|further|another|extra"
    r"|within|than|per|until|at|by|in|before|past|beyond|top|the|these|those|patience(?: of| is)?"
    r"|(?:improv|decreas|increas|chang|plateau|warm|froze|freez)[\w-]*(?: \w+){0,2} (?:for|over|of)"
    r"|window(?: size)? of|out of|only|requires?|takes?|took|needs?)"
    r"(?: an?| about| around| only| just)? $"
)
_NOT_THE_TOTAL = re.compile(
    r"(?i) (?:of (?:\w+ )?(?:warm|patience|burn)|without|with no|in a row|later|earlier|faster|more"
    r"|fewer|less|larger|smaller|slower|higher|lower|as \w+|per (?!layer|run|seed|data)|apart"
    r"|each time)"
)
_BOUND = re.compile(
    r"(?i)(?:up to|at most|at least|max(?:imum|\.)?(?: of)?|about|around|approximately"
    r"|roughly|~|≈) ?$"
)
_ARITHMETIC = re.compile(
    r" ?(?:[×*/·^+±°]|, ?(?:\.\.|…)|x ?\d|(?:times|hours?|minutes?|seconds?|[GM]B|ms)\b)"
)
_GOES_ON = re.compile(  # "0.1 for Cora and |0.2 for Pubmed"
    r"(?: [a-z]+){0,2}?(?:(?: (?:for|on|in) (?:[^\s,;()]+,? ){0,5}?[^\s,;()]+| ?\([^()\d][^()]*\))"
    r"(?:[,;] (?:and |but |or )?| and | but | or | \()| \(|,? (?:and|but) )(?:to |of |for )?"
)
_TAIL = re.compile(r"(?: [a-z]+){0,2}? (?:for|on|in|otherwise|elsewhere)\b| ?\([^()\d]")
_EXCEPT = re.compile(
    r"[^;]{0,40}?\b(?:except|but|and|while|whereas) (?:for|on) [^;]{2,40}?"
    r"(?:,? (?:where|for which))?,? (?:it is|it was|we used?|we set it to) "
)
_PICKED = re.compile(
    r"\b(?:select\w*|cho[os]\w+|pick\w*|settled on|used?|found|(?:best|final) \w+ (?:is|was)) "
)


def mentions_in(text: str) -> list[Mention]:
    found = list(techniques_in(text))
    if numbers := each_number(text):
        for term in TERMS:
            found += [*_called(text, term), *_counted(text, term, numbers)]
    distinct = {(each.name, each.start): each for each in reversed(found)}
    return sorted(distinct.values(), key=lambda each: each.start)


def _called(text: str, term: Term) -> Iterator[Mention]:
    """The learning rate is 0.1; a 0.1 learning rate."""
    for name in term.before.finditer(text):
        if _OTHER_QUANTITY.search(text[max(name.start() - 24, 0) : name.start()]):
            continue
        link = _LINK.match(text, name.end())
        assert link
        numbers = numbers_at(text, link.end())
        is_next_item = "," in link[0] and not re.search(r"[a-z=]", link[0])
        is_citation = re.fullmatch(r" ?\[", link[0]) and numbers and min(numbers.values) >= 1
        if not numbers or is_next_item or is_citation or (link["first"] and term.name != "warm-up"):
            yield from _leading(text, term, name)
            continue
        if len(numbers.values) > 1 and not link["grid"]:
            yield from _respectively(text, name.start(), numbers)
            numbers = _own_share(text, name.start(), numbers)
        noun = _noun(text, numbers.end)
        lasts = term.name in ("patience", "warm-up") and noun in ("epochs", "iterations")
        if (noun in (None, term.name) or lasts) and not _ARITHMETIC.match(text, numbers.end):
            first = Mention(term.name, (), 0, 0, bool(link["grid"]), bool(link["bound"]))
            yield from _series(text, term, numbers, numbers.end, first)


def _leading(text: str, term: Term, name: re.Match[str]) -> Iterator[Mention]:
    for number in each_number(text[: name.start()])[-1:]:
        is_fraction = 0 < number.values[0] < 1 and term.allows(number.values[0])
        follows = re.search(r"(?:\b(?:an?|with|and|use|using|apply)|,) $", text[: number.start])
        if is_fraction and follows and text[number.end : name.start()] == " ":
            yield Mention(term.name, number.values, number.start, name.end())


def _listed_before(text: str, at: int) -> list[Term]:
    """The settings that are named in a list just before `at`, in their order."""
    listed = re.search(r"(?: \S)?(?:,| and|, and)(?: the| an?)? $", text[:at])
    for term in TERMS if listed else ():
        for found in term.before.finditer(text[:at]):
            if listed and found.end() == listed.start():
                return [*_listed_before(text, found.start()), term]
    return []


def _singles(text: str, numbers: Numbers) -> list[Numbers]:
    return [each for each in each_number(text) if numbers.start <= each.start < numbers.end]


def _respectively(text: str, at: int, numbers: Numbers) -> Iterator[Mention]:
    singles = _singles(text, numbers)
    listed = _listed_before(text, at)
    for term, single in zip(listed, singles, strict=False):
        if len(singles) == len(listed) + 1 and term.allows(single.values[0]):
            yield Mention(term.name, single.values, single.start, single.end)


def _own_share(text: str, at: int, numbers: Numbers) -> Numbers:
    """Of "32 and 10 epochs" the first; of "rate and momentum are 0.1 and 0.9" the last."""
    singles = _singles(text, numbers)
    if len(singles) == len(_listed_before(text, at)) + 1:
        return singles[-1]
    is_other = _noun(text, numbers.end) or re.match(
        r"[- ](?!respectively|for|on|in|and|with|to|as|at|is|was|were|are)[a-z]",
        text[numbers.end :],
    )
    if is_other and len(singles) > 1 and not numbers.is_range:
        return replace(numbers, values=numbers.values[:-1], end=singles[-2].end)
    return numbers


def _noun(text: str, at: int) -> str | None:
    """The setting that a number before `at` counts."""
    if between := _ADJECTIVES.match(text, at):
        for term in TERMS:
            if term.after.match(text, between.end()):
                return term.name
    return None


def _counted(text: str, term: Term, singles: list[Numbers]) -> Iterator[Mention]:
    """200 epochs; 5-fold."""
    done = 0
    for single in singles:
        numbers = numbers_at(text, single.start) if single.start >= done else None
        between = _ADJECTIVES.match(text, numbers.end) if numbers else None
        noun = term.after.match(text, between.end()) if between else None
        if not numbers or not noun or numbers.percent:
            continue
        before = text[max(numbers.start - 60, 0) : numbers.start]
        is_listed = re.search(
            r"(?i)(?:\b(?:for|over|with|after|use|using|between|from)|[{\[(]) ?$", before
        )
        if len(numbers.values) > 1 and not (is_listed or numbers.is_range):
            continue  # "a batch size of 32 and 10 epochs": the next number is tried alone
        done = numbers.end
        unit = noun[0].split()[-1].lower()
        if _is_total(term, unit, before, text, noun.end()):
            first = Mention(term.name, (), 0, 0, False, bool(_BOUND.search(before)))
            yield from _series(text, term, numbers, noun.end(), first)


def _is_total(term: Term, unit: str, before: str, text: str, end: int) -> bool:
    if _NOT_THE_TOTAL.match(text, end) or re.search(
        r"[×x*±] ?$|(?:Table|Figure|Section) $", before
    ):
        return False
    is_one = re.search(r"(?i)\b(?:one|single)[- ]\w+$", text[:end])
    if is_one and (term.name != "epochs" or not re.search(r"\bfor (?:an? |one )?$", before)):
        return False  # "a single epoch takes an hour"
    if unit == "steps" and not re.search(r"(?i)\b(?:for|of|runs?|takes?) (?:\w+ ){0,3}$", before):
        return False
    part = _PART_OF.search(before)
    if part and term.name in ("components", "neighbours", "warm-up"):
        return part[0].lower().strip() in ("first", "top", "the", "in", "after", "only")
    return not part or bool(_BOUND.search(before) and part[0] == "at ")


def _series(text: str, term: Term, numbers: Numbers, end: int, first: Mention) -> Iterator[Mention]:
    """A value, and the values for other datasets that follow it without the name."""
    while all(map(term.allows, numbers.values)):
        search = first.search or numbers.is_range
        yield replace(first, values=numbers.values, start=numbers.start, end=end, search=search)
        picked = _PICKED.search(text, end) if len(numbers.values) > 1 else None
        one = numbers_at(text, picked.end()) if picked else None
        if one and one.values[0] in numbers.values and not _noun(text, one.end):
            yield Mention(term.name, one.values[:1], one.start, one.end)
        link = _EXCEPT.match(text, end)
        more = numbers_at(text, link.end()) if link else None
        for stop in range(end + 2, 0 if more else min(end + 70, len(text))):
            if text[stop].isdigit() and _GOES_ON.fullmatch(text, end, stop):
                more = numbers_at(text, stop)
                more = more if more and _TAIL.match(text, more.end) else None
                break
        if not more or _noun(text, more.end) or _names_another(text, more.end):
            return
        numbers, end = more, more.end


def _names_another(text: str, at: int) -> bool:
    return bool(re.compile(r" (?!for\b|on\b|in\b|otherwise|elsewhere)[a-z]").match(text, at))
