"""From a chosen cell to a claim: its metric, split, statistic, runs and labels."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from rra.base.words import (
    AGGREGATES,
    DATASETS,
    METRICS,
    QUALIFIERS,
    SPLITS,
    Words,
    is_number,
    words,
)
from rra.drafting.claim import Claim, Prose, slug
from rra.drafting.conditions import NOTE_MARK, conditions_of, other_datasets
from rra.drafting.labels import Label, Name, joined, without_citations
from rra.drafting.protocol import POWER, protocol_of, sentences_of
from rra.drafting.selection import Chosen, is_own
from rra.drafting.vocabulary import core
from rra.records.paper import Cell, Paper, Table

_OWN_MARKS = frozenset(["ours", "reproduced", "reproduction", "replicated", "replication"])


@dataclass(frozen=True)
class _Parts:
    """A label taken apart. `Test accuracy on Cora` leaves `cora` to tell it from its rivals."""

    rest: Words
    metric: frozenset[str] = frozenset()
    split: str | None = None
    aggregate: str | None = None


@lru_cache(maxsize=4096)
def _parts(text: str, *, is_metric: bool) -> _Parts:
    said = core(POWER.sub(" ", without_citations(re.sub(r"^(?:Task )?\d+[a-z]?[:)] ", "", text))))
    metric = METRICS.intersection(said) if is_metric else frozenset()
    rest = tuple(word for word in said if word not in metric | SPLITS | AGGREGATES)
    if rest and not metric:  # `Adversarial training` and `Max pooling` are methods
        return _Parts(said)
    splits, aggregates = ([w for w in said if w in kind] for kind in (SPLITS, AGGREGATES))
    return _Parts(rest, metric, next(iter(splits), None), next(iter(aggregates), None))


class _Axis:
    """The labels of a table's rows, or of its columns."""

    def __init__(
        self, lines: Sequence[tuple[str, ...]], headings: Sequence[str], caption: frozenset[str]
    ) -> None:
        self.lines, self.headings = list(dict.fromkeys(lines)), headings
        self.read: dict[tuple[str, ...], list[tuple[Label, _Parts]]] = {}
        named = {METRICS.intersection(words(" ".join(line))) for line in self.lines}
        # Under a caption about accuracy, `Hinge loss` and `Square loss` are methods.
        is_alike = len(self.lines) > 1 and len(named - {frozenset()}) == 1
        is_method = is_alike and bool(caption) and all(map(caption.isdisjoint, named))
        self.has_metric = any(named) and not is_method

    def level(self, depth: int) -> list[str]:
        return list(dict.fromkeys(line[depth] for line in self.lines if len(line) > depth))

    def heading(self, depth: int, line: tuple[str, ...]) -> str:
        """The stub's headings stand over the innermost labels; a column's is the label above."""
        position = depth - len(line) + len(self.headings)
        if self.headings:
            return self.headings[position] if position >= 0 else ""
        return line[depth - 1] if depth else ""

    def parts(self, text: str) -> _Parts:
        return _parts(text, is_metric=self.has_metric)


def claims_of(
    paper: Paper, chosen: Sequence[Chosen], names: Sequence[Words], taken: set[str]
) -> list[Claim]:
    readers = [_TableClaims(paper, each, names) for each in chosen]
    prose = Prose((paper.title or "", *(sentence for _, sentence in sentences_of(paper))))
    several = sum(bool(each.cells) for each in chosen) > 1
    return [c for each in readers for c in each.claims(readers, prose, taken, numbered=several)]


class _TableClaims:
    def __init__(self, paper: Paper, chosen: Chosen, names: Sequence[Words]) -> None:
        self.table, self.cells, self.names = chosen.table, chosen.cells, names
        self.protocol = protocol = protocol_of(paper, self.table)
        # A row with no number that can be read is a rival all the same.
        numeric = [cell for cell in self.table.cells if cell.printed]
        self.columns = _Axis([_column(cell) for cell in self.table.cells], (), protocol.metrics)
        self.rows = _Axis([c.row for c in self.table.cells], self.table.stub, protocol.metrics)
        self.rows.has_metric &= not self.columns.has_metric
        self.own = frozenset(word for name in names for word in (*name, joined(name)))
        texts = {text for cell in self.table.cells for text in (*cell.row, *_column(cell))}
        labels = {tuple(w for w in core(without_citations(t)) if w != "ours") for t in texts}
        self.beside = frozenset(word for text in (*texts, *self.table.stub) for word in core(text))
        self.metrics = METRICS.intersection(words(" ".join(w for c in numeric for w in _column(c))))
        settled = {*protocol.variant, protocol.split or "test", "ours"}
        has_spread = any(cell.spread is not None for cell in numeric)
        if protocol.aggregate:
            settled.add(protocol.aggregate)
        elif has_spread or (protocol.runs or 1) > 1 or "mean" in self.beside:
            settled.add("mean")
        settled |= {"std", "se"} if has_spread else {"std", "se"} & self.beside
        settled |= {"baseline"} if any(is_own(text, names) for text in texts) else set()
        settled |= {"best"} if protocol.aggregate in ("min", "max") else set()
        settled |= ((METRICS | SPLITS) & self.beside) | (
            set() if self.metrics else protocol.metrics
        )
        self.conditions = conditions_of(paper, self.table, labels | set(names), frozenset(settled))
        self._wordy: dict[tuple[str, ...], list[Cell]] = {}
        measured = {cell.column for cell in numeric}
        for cell in self.table.cells:
            if cell.column not in measured and not re.match(r"\W*\d", cell.text):
                self._wordy.setdefault(cell.row, []).append(cell)
        self.said = frozenset(word for each in self.conditions for word in each.name.words)

    def claims(
        self, every: "list[_TableClaims]", prose: Prose, taken: set[str], *, numbered: bool
    ) -> Iterator[Claim]:
        table, protocol = self.table, self.protocol
        variant = Label(" ".join(protocol.variant), Name.of(protocol.variant))
        elsewhere = frozenset().union(*(other.said for other in every)) - self.said - self.beside
        # Where columns name their metrics, one that names none we know has a metric of its own.
        is_captioned = len(protocol.metrics) == 1 and not self.columns.has_metric
        for cell in self.cells:
            texts = (*cell.row, *_column(cell))
            read = [*self._line(self.rows, cell.row), *self._line(self.columns, _column(cell))]
            labels, parts = [label for label, _ in read], [part for _, part in read]
            metric = frozenset().union(*(part.metric for part in parts))
            metric_name = next((label.text for label, part in read if part.metric), None)
            if not metric and is_captioned and not self.rows.has_metric:
                metric, metric_name = protocol.metrics, min(protocol.metrics)
            is_varied = any(label.name.words & {*QUALIFIERS, "top"} for label in labels)
            if metric == protocol.metrics and protocol.variant and not is_varied:
                labels.append(variant)
            labels += [*self._remarks(cell.row), *self.conditions]
            power = next(filter(None, map(POWER.search, (*texts, table.caption))), None)
            prefix = [f"t{table.number}"] if numbered and table.number[0] != "u" else []
            said = {w for label in labels for w in (*label.name.words, *core(label.heading))}
            is_others = any(x.rival_words & (self.own | {"ours"}) and not x.is_own for x in labels)
            yield Claim(
                id=slug([*prefix, *(_short(text) for text in texts)], taken),
                location=", ".join([_title(table), *texts]) + f" ({table.place})",
                reported=cell.printed or "",
                labels=tuple(labels),
                metric=metric,
                split=next((p.split for p in parts[::-1] if p.split), protocol.split),
                aggregate=next(
                    (p.aggregate for p in parts[::-1] if p.aggregate), protocol.aggregate
                ),
                explains=frozenset(said if is_others else {*said, *self.own, "ours"}),
                beside=self.beside,
                elsewhere=elsewhere,
                prose=prose,
                doubts=tuple(self._doubts(cell, power)),
                table=table.number,
                cell=cell,
                percent=cell.percent or any("%" in t for t in texts[-1:]) or protocol.percent,
                power=_exponent(power) if power else 0,
                echoes=self._echoed(cell, every),
                has_spread=cell.spread is not None,
                runs=protocol.runs,
                dataset_name=next((label.text for label in labels if _is_dataset(label)), None),
                metric_name=metric_name,
            )

    def _remarks(self, row: tuple[str, ...]) -> Iterator[Label]:
        """Words in the row's other cells, as under a column `Split`, hold for its numbers."""
        for other in self._wordy.get(row, ()):
            said = core(without_citations(other.text))
            yield from [Label(other.text, Name.of(said), is_condition=True)] if said else []

    def _doubts(self, cell: Cell, power: re.Match[str] | None) -> Iterator[str]:
        value = cell.text.rpartition(":")[2]
        said = re.sub(r"(?<=\d)[eE](?=[-+−]?\d)|x ?10", " ", value)
        if re.search(r"[^\W\d]", said) or any(
            map(NOTE_MARK.search, (value, *cell.row, *cell.column))
        ):
            yield "the cell, its row or its column has a mark or a note"
        is_shared = power and power.string == self.table.caption and len(self.metrics) > 1
        if power and (is_shared or (_exponent(power) > 0 and " by" not in power[0])):
            yield "the table's unit can be read two ways"

    def _echoed(self, cell: Cell, every: "list[_TableClaims]") -> str | None:
        """An earlier table with the same cell, under a caption that no word tells from ours."""
        ours = self.protocol
        for other in every[: every.index(self)]:
            theirs = other.protocol
            has_it = any((c.row, c.column) == (cell.row, cell.column) for c in other.table.cells)
            is_apart = ours.metrics and theirs.metrics and ours.metrics != theirs.metrics
            is_apart = is_apart or (ours.split or "test") != (theirs.split or "test")
            if (
                has_it
                and not is_apart
                and (ours.variant, self.said) == (theirs.variant, other.said)
            ):
                return other.table.number
        return None

    def _line(self, axis: _Axis, line: tuple[str, ...]) -> list[tuple[Label, _Parts]]:
        if line not in axis.read:
            axis.read[line] = list(self._labels(axis, line))
        return axis.read[line]

    def _labels(self, axis: _Axis, line: tuple[str, ...]) -> Iterator[tuple[Label, _Parts]]:
        for depth, text in enumerate(line):
            parts, heading = axis.parts(text), axis.heading(depth, line)
            others = {other: axis.parts(other) for other in axis.level(depth) if other != text}
            called = " ".join(sorted(parts.metric)) or heading  # what a bare number counts
            # Another metric is told apart by the metric, and may well be on the same line.
            alike = [each.rest for each in others.values() if each.metric == parts.metric]
            rivals = [self._name(rest, called) for rest in alike if rest and rest != parts.rest]
            rivals += other_datasets(parts.rest)
            is_ours = is_own(text, self.names)
            rivals += [Name.of(("baseline",))] if is_ours and "baseline" not in parts.rest else []
            is_measure = parts.metric or parts.split or parts.aggregate
            is_empty = not parts.rest and (is_measure or not others or depth < len(line) - 1)
            implied = bool(is_empty) or (is_ours and self._is_the_method(text, parts, others))
            name = self._name(parts.rest, called)
            if parts in others.values():  # only neutral words tell them apart
                name, implied = Name(()), False
            setting = _setting(text, heading)
            yield Label(text, name, tuple(rivals), implied, heading, setting, is_ours), parts

    def _is_the_method(self, text: str, parts: _Parts, others: dict[str, _Parts]) -> bool:
        """Whether it is what the code is for: no variant, and with no other that could be."""
        own = [each.rest for other, each in others.items() if is_own(other, self.names)]
        if any("without" not in rest for rest in own):
            return False
        is_marked = re.fullmatch(r"(?i)[A-Za-z]+ \((?:ours|proposed)\)", text)
        is_new = is_marked and self.own.isdisjoint(parts.rest)
        return bool(is_new) or not self._beyond_name(parts.rest)

    def _beyond_name(self, said: Words) -> Words:
        """`large`, of `Ours (large)`."""
        rest = tuple(word for word in said if word not in _OWN_MARKS)
        return () if joined(rest) in self.own else tuple(w for w in rest if w not in self.own)

    def _name(self, said: Words, heading: str) -> Name:
        if said and all(map(is_number, said)):
            called = core(heading)
            return Name.of((*called, *said), (*said, *called)) if called else Name(())
        unmarked = tuple(word for word in said if word not in _OWN_MARKS)
        if said and not (variant := self._beyond_name(said)):
            return Name.of(unmarked, *([("ours",), *self.names] if unmarked != said else []))
        is_variant = said and not all(map(is_number, variant))
        return Name.of(unmarked, variant if is_variant else ())


def _column(cell: Cell) -> tuple[str, ...]:
    """A cell may name its own metric, as `Acc: 81.0` does."""
    inner = re.match(r"([A-Za-z][^:=]*)[:=]", cell.text)
    return (*cell.column, inner[1]) if inner and inner[1] not in cell.column else cell.column


def _setting(text: str, heading: str) -> tuple[Words, str] | None:
    found = re.fullmatch(r"(?:([^=]{1,30}?) ?= ?)?(\d*\.?\d+(?:e-?\d+)?)", text.strip())
    name = core(found[1] or heading) if found else ()
    return (name, found[2]) if found and name else None


def _is_dataset(label: Label) -> bool:
    return bool(DATASETS & label.name.words or re.search("(?i)data ?set|corpus", label.heading))


def _exponent(found: re.Match[str]) -> int:
    return found[3].count("0") if found[3] else int((found[1] or found[2]).replace("−", "-"))


def _short(text: str) -> str:
    if words(text) == ("metric",):
        return ""
    return POWER.sub("", without_citations(text))


def _title(table: Table) -> str:
    return f"Table {table.number}" if table.number[0] != "u" else table.section or "The table"
