"""Which cells are tasks: the authors' own method, in the main tables."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rra.base.errors import RraError
from rra.base.words import COSTS, DATASETS, METRICS, Words, names_metric, words
from rra.drafting.labels import Layer, Name, without_citations
from rra.drafting.vocabulary import core
from rra.records.paper import Cell, Paper, Table

ALL = "all"

_ABLATION = re.compile(
    r"(?i)ablat|sensitivity (?:to|of|analysis)|(?:effect|impact|influence)s? of|\bvarying\b"
)
_DESCRIPTIVE = re.compile(
    r"(?i)statistics|hyper-? ?param|notation|characteristics|architecture|configuration"
    r"|search space|parameter (?:values|settings)|\b(?:settings|constants|parameters)\b"
    r"|(?:summary|overview) of (?:the )?data"
    r"|datasets? (?:used|summary|overview|sizes?)|option|argument|requirement|version"
)
_SETTINGS = re.compile(r"(?i)(?:^|\| )(?:hyper-? ?)?parameters?\b|\| (?:symbol|description|option)")
_SET_UP = re.compile(r"(?i)method|set-?up|\bmodel\b|parameter|implementation")
_RESULTS = re.compile(
    r"(?i)result|perform|score|benchmark|compar|evaluat|estimate|\bmean\b|average|median|\brates?\b"
    r"|replicat|reproduc"
)
_SETTING = re.compile(
    r"(?i)^(?:#|no\. |num(?:ber)?\b)|^(?:epochs?|batch size|learning rate|lr|layers|nodes|edges"
    r"|classes|features|size|year|seeds?|runs|default|dropout|weight decay|optimi[sz]er|samples"
    r"|examples|instances|dim(?:ension)?s?|p-?value)\W*$|^Δ|gain|improvement"
)
_NO_COST = re.compile(r"(?i:time[ -](?:to|steps?|series))|FPs")
_OWN = re.compile(
    r"(?i)\b(?:ours?|proposed|this (?:work|paper|study|repo\w*)|reproduc(?:ed|tion)"
    r"|replicat(?:ed|ion)|re-?implement\w*)\b"
)
_OTHERS = re.compile(
    r"(?i)\[[^\]]*[\d?][^\]]*\]|et al|\b(?:19|20)\d\d\)|\b(?:baselines?|human|chance|oracle"
    r"|majority|reported|published|original|prior work|previous|sota|state.of.the.art"
    r"|upper bound)\b"
)
_ABLATED = re.compile(r"(?i)w/o|\bwithout\b|^\W*no\b|\(no\b|^[-−–] ?[a-z]|\bablat")
_COINED = r"[A-Z][\w-]*[A-Z\d][\w+-]*"
_INTRODUCED = re.compile(
    r"\b(?:[Ww]e (?:propose|introduce|present|develop)|[Oo]ur (?:method|model|approach),?"
    r"|(?:which )?we (?:call|name|term|dub)(?: it)?)\s+([^.;]{0,120})"
)


@dataclass(frozen=True)
class Choice:
    """`--table` and `--row`."""

    tables: tuple[str, ...] = ()
    rows: tuple[str, ...] = ()


@dataclass(frozen=True)
class Chosen:
    table: Table
    cells: tuple[Cell, ...]
    left_out: str  # what was not taken, and why


def own_names(paper: Paper, repository: str) -> list[Words]:
    """What the authors call their method."""
    title = re.sub(r"^\[.*?\]:?", "", paper.title or "")
    names = re.findall(rf"^{_COINED}|^\w+$", title.strip()) + re.findall(r"^([^:]{2,30}):", title)
    opening = " ".join(passage.text for _, passage in list(paper.passages())[:20])
    for said in _INTRODUCED.findall(" ".join(opening.split())):
        said = re.split(r"\b(?:than|outperform|over|against|on|for|of|to|that|which)\b", said)[0]
        names += re.findall(_COINED, said)[:1] or re.findall(r"^[A-Z][a-z]+\b(?=,| *$)", said)
        names += re.findall(r"((?:[A-Z][\w-]+ ){2,})\(", said)
    names += re.findall(rf"implementation of (?:the |our )?[\w\s-]{{,60}}\(({_COINED})\)", opening)
    found = [said for said in map(core, names) if DATASETS.isdisjoint(said)]
    found += [] if DATASETS.issuperset(words(repository)) else [core(repository)]
    return [said for said in dict.fromkeys(found) if said]


def is_own(label: str, names: Sequence[Words]) -> bool:
    layer = Layer.of(label)
    return bool(_OWN.search(label)) or any(Name.of(name).found(layer) for name in names)


def choose(paper: Paper, names: Sequence[Words], choice: Choice) -> list[Chosen]:
    """One entry for each table of the paper."""
    numbers = [re.sub(r"(?i)^tab(?:le|\.)?\s*", "", n).casefold() for n in choice.tables]
    known = [table.number for table in paper.tables]
    for number in numbers:
        if number != ALL and not any(_is_numbered(table, number) for table in paper.tables):
            hint = f"It has {', '.join(known)}. `rra tables` shows them." if known else None
            raise RraError(f"--table: {paper.name} has no table {number}.", hint=hint)
    chosen = []
    for table in paper.tables:
        is_named = any(_is_numbered(table, number) for number in numbers)
        why = "not named by --table" if numbers else _why_not(table)
        if is_named or ALL in numbers or not why:
            chosen.append(_cells(table, names, choice.rows, is_named=is_named))
        else:
            chosen.append(Chosen(table, (), why))
    if not numbers and not any(each.cells for each in chosen):
        chosen = [  # a study of one effect has no other result
            _cells(each.table, names, choice.rows, is_named=False)
            if each.left_out == "an ablation"
            else each
            for each in chosen
        ]
    for row in choice.rows:
        cells = (cell for each in chosen for cell in each.cells)
        if row != ALL and not any(_has_label(cell, row) for cell in cells):
            labels = {label: None for t in paper.tables for c in t.cells for label in c.row}
            raise RraError(
                f"--row: no row or column of the chosen tables is labelled {row!r}.",
                hint=f"Rows of {paper.name}: {'; '.join(list(labels)[:30]) or 'none'}. "
                "--table adds a table.",
            )
    return chosen


def _is_numbered(table: Table, number: str) -> bool:
    return bool(re.fullmatch(f"{re.escape(number)}[a-z]?", table.number.casefold()))


def _why_not(table: Table) -> str:
    first = re.split(r"(?<=[a-z])\. ", table.caption)[0]
    labels = {label for cell in table.cells for label in (*cell.row, *cell.column, cell.text)}
    is_measured = any(map(names_metric, (first, *labels)))
    if table.appendix:
        return "in an appendix"
    if _ABLATION.search(first) or re.search("(?i)ablat", table.section):
        return "an ablation"
    is_described = bool(_DESCRIPTIVE.search(" ".join([first, *table.stub])))
    if is_measured:
        is_result = not is_described or bool(_RESULTS.search(first)) or names_metric(first)
        is_result &= not _SETTINGS.search(" | ".join([first, *table.stub]))
    else:  # something else must say that its numbers are outcomes
        is_result = any(c.spread is not None or _OWN.search(" ".join(c.row)) for c in table.cells)
        is_result |= bool(_RESULTS.search(table.caption))
        is_result &= not _SET_UP.search(table.section)
        is_result = (is_result or bool(_RESULTS.search(table.section))) and not is_described
    return "" if is_result else "not a table of results"


def _has_label(cell: Cell, wanted: str) -> bool:
    """`Ours, Cora` names the cells that have both."""
    labels = Layer.of(*cell.row, *cell.column)
    texts = [label.casefold() for label in (*cell.row, *cell.column)]
    return wanted.casefold() in texts or all(
        part.strip().casefold() in texts or Name.of(core(part)).found(labels)
        for part in wanted.split(",")
    )


def _cells(table: Table, names: Sequence[Words], rows: Sequence[str], *, is_named: bool) -> Chosen:
    numeric = [cell for cell in table.cells if cell.printed]
    results = [cell for cell in numeric if not _is_cost(cell, table)]
    results = results or (numeric if is_named else [])
    if rows and ALL not in rows:
        asked = [c for c in numeric if any(_has_label(c, row) for row in rows)]
        kept = [cell for cell in asked if cell in results] or asked
        return Chosen(table, tuple(kept), "not named by --row" if len(kept) < len(numeric) else "")
    kept = results
    if not rows:
        # The method's own row may have no number that can be read. The others are not it.
        unread = [c for c in table.cells if not c.printed]
        own_rows = [c.row for c in unread if is_own(" ".join(c.row), names)]
        own_columns = [c.column for c in unread if is_own(" ".join(c.column), names)]
        by_row = set(_own_labels([cell.row for cell in results] + own_rows, names, table))
        by_column = set(_own_labels([cell.column for cell in results] + own_columns, names, table))
        kept = [cell for cell in results if cell.row in by_row and cell.column in by_column]
    why = ["baselines and ablations"] if len(kept) < len(results) else []
    why += ["times, sizes and settings"] if len(results) < len(numeric) else []
    return Chosen(table, tuple(kept), ", and ".join(why) if numeric else "it has no numbers")


def _is_cost(cell: Cell, table: Table) -> bool:
    """Times and sizes depend on the machine, or are no outcome at all."""
    for label in (*cell.column[::-1], *cell.row[::-1]):
        said = set(words(label))
        if said & METRICS and not _SETTING.search(label):
            return False
        is_count = re.search(r"(?i)param\w*s\b", label)
        if (said & COSTS - {"second", "parameter"} or is_count) and not _NO_COST.search(label):
            return True
        if _SETTING.search(label) and (label in cell.column or not names_metric(table.caption)):
            return True
    first = set(words(table.caption.partition(". ")[0]))
    is_timing = bool(first & {"runtime", "latency", "throughput", "second", "speedup"})
    has_unit = re.fullmatch(r"[\d.]+ ?(?:m?s|sec|min|h|[KMG]B?)", cell.text)
    return bool(has_unit) or (is_timing and not first & METRICS)


def _own_labels(
    every: Sequence[tuple[str, ...]], names: Sequence[Words], table: Table
) -> Iterator[tuple[str, ...]]:
    """Where some labels are marked as the authors' own, those; else all that are not others'."""
    lines = list(dict.fromkeys(every))
    texts = {line: " ".join(line) for line in lines}
    marked = [line for line in lines if _OWN.search(texts[line])]
    named = [line for line in lines if any(is_own(label, names) for label in line)]
    # A citation on a dataset or a metric does not make it somebody else's result.
    is_data = any(re.search("(?i)data|task|corpus|metric", heading) for heading in table.stub[-1:])
    is_data = is_data and lines[:1] == [table.cells[0].row]

    def is_others(line: tuple[str, ...]) -> bool:
        labels = [
            without_citations(label) if is_data or DATASETS & set(words(label)) else label
            for label in line
        ]
        return any(_OTHERS.search(label) for label in labels if not names_metric(label))

    if len(marked) == len(lines):
        marked = []
    own = marked or [line for line in named if not is_others(line)] or named
    if not marked and len(named) in (0, len(lines)):
        own = [line for line in lines if not is_others(line)] or lines
    yield from [line for line in own if not any(map(_ABLATED.search, line))] or own
