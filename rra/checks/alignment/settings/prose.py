"""The settings that one sentence states, and what it says each of."""

import re
from collections.abc import Iterator
from dataclasses import replace

from rra.checks.alignment.settings.mentions import mentions_in
from rra.checks.alignment.settings.scopes import PARTS, Group, Labels
from rra.checks.alignment.settings.sentences import Sentence
from rra.checks.alignment.settings.stated import Groups, Mention, Stated

_SEARCH = re.compile(
    r"(?i)\b(?:search\w*|sweep\w*|swept|grid|tun(?:e|ed|ing)|tried|try|var(?:y|ied|ying)|explor\w+"
    r"|experiment(?:ed)? with|consider\w*|compar\w+|tested|candidates?|chosen from|either"
    r"|between)\b"
)
_RESULT = re.compile(
    r"(?i)\b(?:best|select\w*|cho(?:o?se|sen)|final\w*|found|settled|use[ds]?|set)\b"
)
_EVERYWHERE = re.compile(
    r"(?i)\b(?:all|every|each|both) (?:of )?(?:the |our |\w+ )?(?:data ?set|experiment|task|model)"
)
_CLAUSE = re.compile(r";|,? \b(?:while|whereas|except|but)\b|,? and (?=(?:for|on) [^,]+,)")


def stated_in(sentence: Sentence, labels: Labels) -> Iterator[Stated]:
    text = sentence.text
    mentions = mentions_in(text)
    if not mentions:
        return
    groups = [g for g in labels.groups(text) if all(m.start != g.start for m in mentions)]
    turns = groups and re.match(r"(?:For|On) ", text)  # it leaves what the sentences before were of
    context = labels.context(sentence.titles, () if turns else sentence.earlier)
    context = () if _EVERYWHERE.search(text) else context
    for mention in mentions:
        peers = [m for m in mentions if m.name == mention.name]
        peers = [m for m in peers if not isinstance(m.values[0], bool)]
        if peers and mention.values[0] is True:
            continue  # its number says more
        stated = Stated(
            name=mention.name,
            values=mention.values,
            quote=sentence.quote(mention.start),
            place=sentence.place_of(mention.start),
            groups=_scope(text, mention, peers, _free(text, mention, mentions, groups)),
            context=context,
            search=mention.search or _is_search(text, mention, peers),
            others=sentence.is_of_others(mention.start, mention.end),
            aside=sentence.is_aside(mention.start),
            bound=mention.bound,
        )
        paired = [group for group in groups if len(group.labels) == len(mention.values) > 1]
        if paired and not mention.search and re.search(r"\bresp(?:ectively|\.)", text):
            nearest = min(paired, key=lambda group: abs(group.start - mention.start))
            rest = tuple(each for each in stated.groups if each != nearest.labels)
            for value, label in zip(mention.values, nearest.labels, strict=True):
                yield replace(stated, values=(value,), groups=(*rest, (label,)), search=False)
        else:
            yield stated


def _is_search(text: str, mention: Mention, peers: list[Mention]) -> bool:
    cues = [
        cue
        for cue in _SEARCH.finditer(text, 0, mention.start)
        if "fine" not in text[: cue.start()][-5:]
    ]
    if len(mention.values) > 1:
        return bool(cues) or " or " in text[mention.start : mention.end]
    return bool(cues) and len(peers) > 1 and not _RESULT.search(text, cues[-1].end(), mention.start)


def _free(text: str, mention: Mention, mentions: list[Mention], groups: list[Group]) -> list[Group]:
    """Without those that tell the values of another setting apart."""
    others = [m for m in mentions if m.name != mention.name and not isinstance(m.values[0], bool)]
    varied = [m for m in others if sum(other.name == m.name for other in others) > 1]
    if sum(each.name == mention.name for each in mentions) > 1:
        return groups
    return [
        g for g in groups if not any(m.end <= g.start and _is_attached(text, m, g) for m in varied)
    ]


def _scope(text: str, mention: Mention, peers: list[Mention], groups: list[Group]) -> Groups:
    """The labels of its clause, less those that belong to another value of the same setting."""
    breaks = [found.start() for found in _CLAUSE.finditer(text)]
    start = max((at for at in breaks if at < mention.start), default=0)
    end = min((at for at in breaks if at >= mention.end), default=len(text))
    earlier = [peer for peer in peers if start <= peer.start < mention.start]
    later = [peer for peer in peers if mention.start < peer.start < end]
    before = [group for group in groups if start <= group.start < mention.start]
    after = [g for g in groups if mention.end <= g.start < (later[0].start if later else end)]
    leads = bool(before) and (not earlier or before[0].start < earlier[0].start)
    attached = [group for group in after[:1] if _is_attached(text, mention, group)]
    if earlier:
        own = [g for g in before if g.start > earlier[-1].end]
        own = [g for g in own if not _is_attached(text, earlier[-1], g)] if leads else []
        before = own or [group for group in before if group.start < earlier[0].start]
        before = own if not attached else before
    if leads and (later or earlier):
        after = attached
    after = [g for g in after if g in attached or not PARTS.fullmatch(g.labels[0])]
    return tuple(dict.fromkeys(group.labels for group in [*before, *after]))


def _is_attached(text: str, mention: Mention, group: Group) -> bool:
    between = text[mention.end : group.start]
    return bool(
        re.fullmatch(
            r"(?: [a-z]+)? (?:for|on|in|during) (?:the case of )?(?:the |both )?| ?\(", between
        )
    )
