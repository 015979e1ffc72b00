"""The settings that a table states: a setting's name in one margin, its scope in the other."""

import re
from collections.abc import Iterator
from dataclasses import replace

from rra.checks.alignment.settings.numbers import numbers_at
from rra.checks.alignment.settings.scopes import Labels, is_label
from rra.checks.alignment.settings.stated import Stated
from rra.checks.alignment.settings.vocabulary import TERMS, Term
from rra.records.paper import Cell, Table

_SEARCH = re.compile(r"(?i)search|range|grid|candidates|sweep|tried|considered|explored|space")
_CHOSEN = re.compile(r"(?i)best|chosen|selected|final|used|optimal")
_OTHERS = re.compile(r"(?i)\b(?:baselines?|original|authors?|theirs|et al)\b")
_SETTINGS = re.compile(r"(?i)parameter|setting|configuration|set-?up|details|value")
_ABLATION = re.compile(r"(?i)ablat|sensitiv|effect of|impact of|varying|different")
_MEASURED = re.compile(r"[=~≈±] ?\d")  # in a margin, it marks one trial among several
_AROUND = re.compile(
    r"(?i)^(?:initial|base|peak|total|training|train|max(?:imum|\.)?|#|no\.|num\.?|number of)[ _]*"
    r"| (?:rate|ratio|probability|prob\.?|coefficient|factor|strength|norm|function|threshold)$"
    r"|^early[- ]stopping (?=patience)|[ ,]+(?:[A-Za-zα-ω](?:_\{?\w+\}?)?)$|:$"
)


def stated_in_table(table: Table, labels: Labels) -> Iterator[Stated]:
    context = tuple(group.labels for group in labels.groups(table.caption))
    is_settings = bool(_SETTINGS.search(" ".join([table.caption, table.section, *table.stub])))
    is_ablation = bool(_ABLATION.search(table.caption)) and not is_settings
    named: dict[str, list[Term]] = {}
    found: list[Stated] = []
    for at, cell in enumerate(table.cells):
        for label, others in _readings(table, at):
            if label not in named:
                named[label] = _terms(label)
            for term in named[label]:
                values, search = _values(term, cell)
                margin = " ".join(others)
                where = ", ".join(each for each in (label, *others) if each)
                stated = Stated(
                    name=term.name,
                    values=values,
                    quote=cell.text,
                    place=table.place,
                    groups=tuple(_group(each) for each in others if _is_scope(each)),
                    context=context or labels.context([table.section], ()),
                    search=search or bool(_SEARCH.search(margin) and not _CHOSEN.search(margin)),
                    others=bool(_OTHERS.search(margin)),
                    aside=is_ablation or bool(_MEASURED.search(margin)),
                    table=where if table.number[:1] == "u" else f"Table {table.number}: {where}",
                )
                found += [stated] if values else []
            if named[label]:
                break
    # A table of results may have a column "Epochs" or "Steps" that holds what was measured.
    is_plain = is_settings or len({each.name for each in found}) > 1
    yield from found if is_plain else (replace(each, aside=True) for each in found)


def _readings(table: Table, at: int) -> Iterator[tuple[str, tuple[str, ...]]]:
    """What may name a cell's setting, each with the labels that are then left for its scope."""
    cell, left = table.cells[at], table.cells[at - 1] if at else None
    if left and left.row == cell.row and left.value is None and re.search("[a-z]{3}", left.text):
        yield left.text, cell.column[:-1]  # two lists of settings side by side
        if left.column == cell.column or left.column[-1:] == table.stub[-1:]:
            return
    for number, label in reversed(list(enumerate(cell.row))):
        yield label, (*cell.row[:number], *cell.column)
    for label in cell.column[-1:]:
        yield label, (*cell.row, *cell.column[:-1])


def _is_scope(label: str) -> bool:
    return is_label(label) and not _SEARCH.search(label)


def _group(label: str) -> tuple[str, ...]:
    uncited = re.sub(r" ?\[[^\]]*\]| ?\((?:ours|[^()]*\d{4}\w?)\)", "", label, flags=re.I)
    return tuple(re.split(r" ?[,&] ?| and | / ", uncited))


def _terms(label: str) -> list[Term]:
    plain = re.sub(r" ?\([^()]*\)| ?\[[^\[\]]*\]", "", label).strip()
    symbols = re.findall(r"\((\S{1,10})\)|[ ,]([α-ω]\S*)$", label)
    forms = [label, plain, _AROUND.sub("", plain), *("".join(each) for each in symbols)]
    forms = [form for form in dict.fromkeys(forms) if form]
    return [
        t for t in TERMS if any(_is_all_of(t, form) or t.after.fullmatch(form) for form in forms)
    ]


def _is_all_of(term: Term, form: str) -> bool:
    found = term.before.match(f"{form} =")
    return bool(found and found.end() == len(form))


def _values(term: Term, cell: Cell) -> tuple[tuple[float, ...], bool]:
    text = cell.text.strip()
    opens = text[:1] in tuple("{[(")
    numbers = numbers_at(text, int(opens))
    if not numbers or cell.spread is not None:
        return (), False
    is_alone = re.fullmatch(r"[\])}]?(?: [a-z]+| ?\([^()]*\))?[.*†]?", text[numbers.end :])
    if not is_alone or not all(map(term.allows, numbers.values)):
        return (), False
    is_list = len(numbers.values) > 1 and (term.name != "hidden size" or text[0] == "{")
    return numbers.values, is_list or numbers.is_range
