"""What a paper says of all the cells of a table, other than their metric, split and runs."""

import re
from collections.abc import Iterator
from itertools import groupby

from rra.base.words import DATASETS, Words, is_number, names_metric
from rra.drafting.labels import Label, Name, joined, without_citations
from rra.drafting.protocol import OF_PROTOCOL, POWER, citing, paragraphs_of, without_runs
from rra.drafting.vocabulary import NARRATIVE, core, terms
from rra.records.paper import Paper, Table

NOTE_MARK = re.compile(r"[*†‡§¶⋆★♦♠♣]|\^\{?[a-z]\b|\[\^")
_OF_NUMBERS = re.compile(
    r"(?i)\b(?:results?|numbers|values|scores|figures|table|rows?|columns?|entries|notes?"
    r"|report\w*|evaluat\w+|measured|obtained|averaged?|test\w*|trained|data|was|were)\b"
)
_VALUES = r"(?:results?|numbers?|scores?|values|figures)"
_OF_ANY_TABLE = re.compile(
    r"(?i)\bwe (?:\w+ )?(?:report|evaluate|test|measure|quote|tabulate)\b|\b(?:is|are) reported\b"
    r"|\b(?:test|evaluation) (?!accuracy)\w+ (?:is|are|was|were|ha[sv]e?)\b|\btab(?:les?|ulated)\b"
    rf"|\b(?:these|those|our|reported|quoted) {_VALUES}|{_VALUES} (?:\w+ )?(?:above|below|here)\b"
    r"|\b(?:the|each|every|all) (?:\w+ )?(?:cells?|entry|entries|rows?|columns?)\b"
    rf"|^(?:the )?{_VALUES} (?:is|are|was|were|comes?|refers?)\b"
)
_OF_ALL_TABLES = re.compile(
    rf"(?i)\bthroughout\b|\b(?:all|every|each) (?:\w+ )?(?:{_VALUES}|tables?|experiments?)\b"
)


def _statements(paper: Paper, table: Table) -> Iterator[str]:
    """Its caption and headings, and each sentence that speaks of its numbers."""
    yield table.caption
    yield from (heading for heading in table.stub if len(core(heading)) > 1)
    for section in (each for each in paper.sections if each.title == table.section):
        yield from (title for title in (*section.parents, section.title) if title != paper.title)
        # A single sentence right below a table is a note on it.
        below = [
            p.text
            for p in section.passages
            if not p.listing and (p.place.line or 0) > (table.place.line or 0)
        ]
        yield from (
            text for text in below[:1] if not re.search(r"[.!?]\s+\S|:$", text) and not citing(text)
        )
    for section, sentences in paragraphs_of(paper):
        is_beside = section.title == table.section
        topic: set[str] = set()  # the tables that the paragraph has last named
        for sentence in sentences:
            cited = citing(sentence)
            topic = cited or topic
            is_general = not cited and _may_be_of(sentence, is_beside=is_beside)
            if table.number in topic or is_general or _OF_ALL_TABLES.search(sentence):
                yield sentence


def _may_be_of(sentence: str, *, is_beside: bool) -> bool:
    """Whether a sentence that gives no table's number may speak of this table."""
    if _OF_ANY_TABLE.search(sentence) or OF_PROTOCOL.search(sentence):
        return True
    is_about = _OF_NUMBERS.search(sentence) or names_metric(sentence) or NOTE_MARK.match(sentence)
    return is_beside and bool(is_about)


def conditions_of(
    paper: Paper, table: Table, labels: set[Words], settled: frozenset[str]
) -> list[Label]:
    """Each run of words that is not neutral, not `settled`, and none of the table's `labels`."""
    spelt = {joined(label) for label in labels}
    found: dict[Words, None] = {}
    for text in _statements(paper, table):
        plain = without_runs(POWER.sub(" ", without_citations(text)))
        for clause in re.split(r"[,;:()]|\.(?!\d)", plain):
            counted = set(core(clause)) - settled - NARRATIVE
            runs = (
                tuple(run) for is_in, run in groupby(terms(clause), counted.__contains__) if is_in
            )
            found |= {run: None for run in runs if joined(run) not in spelt}
    return [
        Label(" ".join(run), _name(run), tuple(other_datasets(run)), is_condition=True)
        for run in found
    ]


def _name(said: Words) -> Name:
    """`5 folds` is `--folds 5`."""
    return Name.of(said, said[::-1] if len(said) == 2 and is_number(said[0]) else ())


def other_datasets(said: Words) -> list[Name]:
    if DATASETS.isdisjoint(said):
        return []
    return [Name.of((name,)) for name in sorted(DATASETS) if name not in said]
