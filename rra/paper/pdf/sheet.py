"""What stands on a page. Lengths are points, text is upright, and y grows downwards."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

UNKNOWN = "\ufffd"  # stands for a glyph that its font does not name
WORD_GAP = 0.13  # ems; TeX's thin space is 0.17


class Extent(Protocol):
    @property
    def left(self) -> float: ...
    @property
    def right(self) -> float: ...


def overlap(one: Extent, other: Extent) -> float:
    """The width that two things share. It is negative where there is a gap between them."""
    return min(one.right, other.right) - max(one.left, other.left)


def upright(angle: int, x: float, y: float) -> tuple[float, float]:
    """A point of the PDF's space, as seen by a reader of text that runs at `angle` degrees."""
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    return x * cos + y * sin, x * sin - y * cos


def middle(thing: Extent) -> float:
    return (thing.left + thing.right) / 2


@dataclass(slots=True)
class Word:
    text: str
    left: float
    right: float
    base: float
    size: float
    font: str = ""
    bold: bool = False
    fixed: bool = False  # in a typewriter font, whose spaces are wide
    inset: bool = False  # part of an included picture
    turned: bool = False  # a whole label that is set at an angle


def commonest(words: Iterable[Word]) -> tuple[str, float]:
    """The font and size of most letters."""
    counts: Counter[tuple[str, float]] = Counter()
    for word in words:
        counts[word.font, round(word.size, 1)] += len(word.text)
    return counts.most_common(1)[0][0]


@dataclass(eq=False)
class Line:
    """Words that were drawn one after another on a baseline."""

    words: Sequence[Word]
    left: float = field(init=False)
    right: float = field(init=False)
    base: float = field(init=False)
    size: float = field(init=False)
    text: str = field(init=False)

    def __post_init__(self) -> None:
        self.left, self.right = self.words[0].left, self.words[-1].right
        main = max(self.words, key=lambda word: word.size * min(len(word.text), 3))
        self.base, self.size = main.base, main.size
        self.text = " ".join(word.text for word in self.words)

    @property
    def top(self) -> float:
        return self.base - 0.7 * self.size

    @property
    def bottom(self) -> float:
        return self.base + 0.2 * self.size

    @cached_property
    def bold(self) -> bool:
        return 2 * sum(len(w.text) + 1 for w in self.words if w.bold) > len(self.text) + 1

    @cached_property
    def gaps(self) -> list[float]:
        """The spaces between its words, in ems."""
        pairs = zip(self.words, self.words[1:], strict=False)
        return [(b.left - a.right) / max(a.size, b.size) for a, b in pairs]


@dataclass(frozen=True, slots=True)
class Stroke:
    """A horizontal or vertical rule."""

    left: float
    right: float
    top: float
    bottom: float

    @property
    def y(self) -> float:
        return (self.top + self.bottom) / 2

    @property
    def horizontal(self) -> bool:
        return self.right - self.left > self.bottom - self.top


def long_rules(strokes: Iterable[Stroke]) -> list[Stroke]:
    """Horizontal rules from top to bottom, with dashes and the edges of cells made one."""
    levels: list[list[Stroke]] = []
    for stroke in sorted((s for s in strokes if s.horizontal), key=lambda s: s.y):
        if levels and stroke.y - levels[-1][0].y < 0.7:
            levels[-1].append(stroke)
        else:
            levels.append([stroke])
    rules: list[Stroke] = []
    for level in levels:
        first, *rest = sorted(level, key=lambda s: s.left)
        rules.append(first)
        for stroke in rest:
            last = rules[-1]
            is_dash = stroke.right - stroke.left < 6
            if stroke.left < last.right + (5 if is_dash else 2.2):
                rules[-1] = Stroke(last.left, max(last.right, stroke.right), last.top, last.bottom)
            else:
                rules.append(stroke)
    return rules


@dataclass(eq=False)
class Sheet:
    """A page, or the part of it that has to be turned to be read."""

    page: int
    lines: list[Line]  # as they were drawn, which typesetters do in reading order
    strokes: list[Stroke]
