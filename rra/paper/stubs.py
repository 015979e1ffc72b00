"""Which columns of a table name its rows, and the name that each row has in them."""

import re
from collections.abc import Sequence
from itertools import pairwise, takewhile

from rra.base.words import names_metric
from rra.paper.headers import SETTING, BodyRow, Heading
from rra.paper.sheet import Sheet

_LONGEST_LABEL = 70  # on average; a longer column holds descriptions
_DITTO = ('"', "〃", "''", "”", "″", "ditto")


def blocks(sheet: Sheet, body: Sequence[BodyRow]) -> list[range]:
    """The columns of each part, where a long table is folded into parts side by side."""
    names = [heading[-1].text if heading else "" for heading in body[0].headings]
    starts = [0]
    for column in range(2, sheet.width - 1):
        repeats = names[column] == names[0] and (names[0] or names[column + 1] == names[1])
        is_alike = _is_numeric(sheet, body, column) == _is_numeric(sheet, body, 0)
        is_index = len(body[0].headings[column]) == 1 and not _is_measured(sheet, body, column)
        is_index &= bool(names[0]) and names[column + 1] == names[1]
        has_labels = not _is_numeric(sheet, body, column) or is_index
        if repeats and is_alike and has_labels and column - starts[-1] > 1:
            starts.append(column)
    return [range(*pair) for pair in pairwise([*starts, sheet.width])]


def label_columns(sheet: Sheet, body: Sequence[BodyRow], block: range) -> range:
    """The columns at the left of a block that hold labels and no results."""
    if len(block) == 1 or _holds_results(sheet, body, block):
        return range(block.start, block.start)
    last_number = max((c for c in block[1:] if _is_numeric(sheet, body, c)), default=None)
    end = block.start + 1
    while end < block.stop - 1:
        alike = _repeats(sheet, body, range(block.start, end))
        if last_number is None:
            is_label = alike > 0 and end == block.start + 1
        elif end >= last_number:
            is_label = False
        elif _is_numeric(sheet, body, end):
            run = takewhile(
                lambda c: not _is_numeric(sheet, body, c) or _is_setting(sheet, body, c),
                range(end, min(end + 4, last_number)),
            )
            wider = range(block.start, end + len(list(run)))
            is_label = _repeats(sheet, body, wider) < alike
        else:
            is_label = _is_short(sheet, body, end) and _is_filled(sheet, body, end)
        if not is_label:
            break
        end += 1
    return range(block.start, end)


def row_labels(sheet: Sheet, body: Sequence[BodyRow], block: range, stub: range) -> list[list[str]]:
    """Rows that the stub leaves alike are told apart by a column further right, which also
    keeps its cells."""
    columns, others = list(stub), block[len(stub) :] if stub else range(0)
    if len(others) > 1 and _is_named_setting(sheet, body, others[0]):
        values = {sheet.text(each.row, others[0]) for each in body}
        if len(values) <= len(body) / 2:
            columns.append(others[0])
    words = [c for c in others if not _is_numeric(sheet, body, c) and _is_short(sheet, body, c)]
    sizes = [
        column
        for column in others[:-1][:2]
        if column not in words
        and not _is_measured(sheet, body, column)
        and not any(re.fullmatch(r"\W*\d*\.\d+%?", sheet.text(each.row, column)) for each in body)
    ]
    for column in (*words, *sizes):
        if not (before := _repeats(sheet, body, columns)):
            break
        if _repeats(sheet, body, [*columns, column]) < before:
            columns.append(column)
    return [
        [*each.sections, *_named(sheet, each, columns, texts)]
        for each, texts in zip(body, _filled(sheet, body, columns, len(stub)), strict=True)
    ]


def _named(sheet: Sheet, row: BodyRow, columns: list[int], texts: list[str]) -> list[str]:
    """A bare number or tick says little, so it takes its column's heading with it."""
    labels: list[str] = []
    for column, text in zip(columns, texts, strict=True):
        content, entry = sheet.read(text), sheet.at(row.row, column)
        name = " ".join(each.text for each in row.headings[column] if each.columns == 1)
        is_first, is_group = column == columns[0], entry is not None and entry.rows > 1
        if not text or (entry and entry.column < column and not is_first):
            continue
        if content.kind == "gap" and len(columns) > 1 and not (is_first and is_group):
            continue
        is_tick = content.kind == "mark" and not (is_first and text in "xX+×")
        is_answer = text.lower() in ("y", "n", "yes", "no", "true", "false") and len(columns) > 1
        if name and (is_tick or is_answer or (content.is_numeric and not is_first)):
            text = f"{name} {text}" if is_tick else f"{name} = {text}"
        labels.append(text)
    return labels


def _is_numeric(sheet: Sheet, body: Sequence[BodyRow], column: int) -> bool:
    contents = [sheet.content(each.row, column) for each in body]
    numbers = sum(each.is_numeric for each in contents)
    return numbers > 0 and numbers >= 0.35 * sum(each.kind != "gap" for each in contents)


def _is_short(sheet: Sheet, body: Sequence[BodyRow], column: int) -> bool:
    return sum(len(sheet.text(each.row, column)) for each in body) <= _LONGEST_LABEL * len(body)


def _is_filled(sheet: Sheet, body: Sequence[BodyRow], column: int) -> bool:
    return any(sheet.content(each.row, column).kind != "gap" for each in body)


def _is_measured(sheet: Sheet, body: Sequence[BodyRow], column: int) -> bool:
    numbers = [c for each in body if (c := sheet.content(each.row, column)).kind == "number"]
    exact = sum(each.digits > 2 and "." in str(each.printed) for each in numbers)
    return exact > len(numbers) / 3 or any(each.spread is not None for each in numbers)


def _is_named_setting(sheet: Sheet, body: Sequence[BodyRow], column: int) -> bool:
    heading = body[0].headings[column]
    names = [each.text for each in heading[-2:] if each.columns == 1]
    is_named = any(SETTING.fullmatch(name) and not names_metric(name) for name in names)
    if not is_named or not _is_numeric(sheet, body, column) or _is_measured(sheet, body, column):
        return False
    contents = [sheet.content(each.row, column) for each in body]
    fine = {each.value for each in contents if each.digits > 1 and "." in str(each.printed)}
    is_result = len(fine) > len(body) / 2 or any(
        each.percent and each.digits > 2 for each in contents
    )
    return not is_result and not _is_grouped(heading)


def _is_grouped(heading: Heading) -> bool:
    return any(each.columns > 1 and each.column > 0 for each in heading)


def _is_setting(sheet: Sheet, body: Sequence[BodyRow], column: int) -> bool:
    """Whether a column's numbers were chosen rather than measured."""
    if _is_measured(sheet, body, column) or _is_grouped(body[0].headings[column]):
        return False
    contents = [sheet.content(each.row, column) for each in body]
    texts = {sheet.text(each.row, column) for each in body}
    is_round = all(each.digits <= 1 for each in contents)
    has_words = sum(each.kind == "text" for each in contents) > len(body) / 4
    is_few = len(texts) <= len(body) / 2
    return is_round or has_words or is_few or _is_named_setting(sheet, body, column)


def _holds_results(sheet: Sheet, body: Sequence[BodyRow], block: range) -> bool:
    """Whether even the first column is one of results, so that rows have no labels."""
    contents = [sheet.content(each.row, block.start) for each in body]
    heading = body[0].headings[block.start]
    if not heading or not all(each.kind == "number" for each in contents):
        return False
    if len(heading) > 1 and heading[0].columns > 1 and _is_measured(sheet, body, block.start):
        return True
    has_spreads = all(each.spread is not None for each in contents)
    return has_spreads or (len(body) == 1 and not SETTING.fullmatch(heading[-1].text))


def _repeats(sheet: Sheet, body: Sequence[BodyRow], columns: Sequence[int]) -> int:
    """How many rows these columns fail to tell from an earlier one."""
    labels = _filled(sheet, body, columns, len(columns))
    keys = {
        (row.sections, id(row.headings), *texts) for row, texts in zip(body, labels, strict=True)
    }
    return len(body) - len(keys)


def _filled(
    sheet: Sheet, body: Sequence[BodyRow], columns: Sequence[int], inheriting: int
) -> list[list[str]]:
    """Each row's labels, with a blank standing for the label of its group."""
    rows: list[list[str]] = [[] for _ in body]
    for index, column in enumerate(columns):
        texts = [sheet.text(each.row, column) for each in body]
        for at in range(1, len(texts)):
            texts[at] = texts[at - 1] if texts[at] in _DITTO else texts[at]
        has_ticks = all(sheet.read(text).kind in ("mark", "gap") for text in texts)
        if index < inheriting and not (has_ticks and set(texts) - {"", "+", "×"}):
            is_outer = index == 0 or index < inheriting - 1
            for group in _groups(sheet, body, column, rows):
                own = _unwrapped(texts[group]) if index < inheriting - 1 else texts[group]
                texts[group] = _spread_out(own, may_be_centred=is_outer)
        for labels, text in zip(rows, texts, strict=True):
            labels.append(text)
    return rows


def _groups(
    sheet: Sheet, body: Sequence[BodyRow], column: int, left: list[list[str]]
) -> list[slice]:
    """Runs of rows with no line, section or outer label between them."""
    has_lines = not sheet.rules_every_row
    cuts = [
        index
        for index in range(1, len(body))
        if body[index].row != body[index - 1].row + 1
        or left[index] != left[index - 1]
        or (has_lines and sheet.is_ruled(body[index].row, column))
    ]
    return [slice(*pair) for pair in pairwise([0, *cuts, len(body)])]


def _unwrapped(texts: list[str]) -> list[str]:
    """A group's label may be set on several lines, beside the rows of the group."""
    texts = list(texts)
    for at in range(len(texts) - 1, 0, -1):
        if (
            "" in texts
            and texts[at - 1] not in ("", texts[at])
            and re.match(r"\((?!\w\))|[-=] ?\w|\[", texts[at])
        ):
            texts[at - 1 : at + 1] = [f"{texts[at - 1]} {texts[at]}", ""]
    return texts


def _spread_out(texts: list[str], *, may_be_centred: bool) -> list[str]:
    places = [index for index, text in enumerate(texts) if text]
    if places and places[0] > 0:
        size, rest = divmod(len(texts), len(places))
        is_even = not rest and all(at // size == index for index, at in enumerate(places))
        if not may_be_centred:
            return texts
        if is_even:
            return [texts[at] for at in places for _ in range(size)]
        filled: list[str] = []
        for at, following in pairwise([*places, len(texts)]):
            end = following if following == len(texts) else min(following, 2 * at - len(filled) + 1)
            filled += [texts[at]] * (max(end, at + 1) - len(filled))
        return filled
    filled = []
    for text in texts:
        filled.append(text or (filled[-1] if filled else ""))
    return filled
