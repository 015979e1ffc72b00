"""What is drawn at a number, where a font may code its signs as other characters."""

import ctypes
import re
from collections.abc import Mapping
from typing import Any

import pypdfium2.raw as pdfium

from rra.paper.pdf.sheet import UNKNOWN, upright

_DASHES = frozenset("-−–—‐‑\x02\xad")
_NUMBER = re.compile(r"\.?\d")


class Ink:
    """`page` has one character for each of the text page's; `own` is as `Drawing.text`."""

    def __init__(self, text: Any, page: str, own: Mapping[int, int]) -> None:
        self._text, self._page = text, page
        self._before = dict(zip(list(own)[1:], own, strict=False))
        self._bars: dict[tuple[int, str], bool] = {}
        self._blanks: dict[int, bool] = {}

    def precedes_number(self, index: int) -> bool:
        return bool(_NUMBER.match(self._page, index + 1))

    def is_minus(self, index: int, font: int, angle: int, size: float) -> bool:
        """Whether a glyph that is not coded as a dash is a flat bar at the height of one."""
        key = font, self._page[index]
        if key[1] in _DASHES:
            return False
        if key not in self._bars:
            self._bars[key] = _is_bar(*self._extent(index, angle, size))
        return self._bars[key]

    def of_blank(self, index: int, angle: int, size: float) -> str:
        """What a glyph that is coded as a blank shows. Mostly nothing."""
        width, low, high = self._extent(index, angle, size)
        if _is_bar(width, low, high):
            return "−"
        return UNKNOWN if width > 0.02 and 0.02 < high - low < 0.95 else ""

    def may_hide_sign(self, index: int, holder: int, font: int, size: float) -> bool:
        """PDFium drops a blank that follows a blank, even if it is drawn as a minus sign."""
        if self._page[index - 1 : index] != " " or not _NUMBER.match(self._page, index):
            return False
        if self._follows_lost_glyph(index, holder, size):
            return True
        return self._draws_blank_as_sign(font) and not self._starts_object(index, size)

    def _extent(self, index: int, angle: int, size: float) -> tuple[float, float, float]:
        """The ink's width, and the height of its two edges over the baseline, in ems."""
        left, right, bottom, top, x, y = (ctypes.c_double() for _ in range(6))
        pdfium.FPDFText_GetCharBox(self._text, index, left, right, bottom, top)
        pdfium.FPDFText_GetCharOrigin(self._text, index, x, y)
        x0, y0 = upright(angle, left.value - x.value, bottom.value - y.value)
        x1, y1 = upright(angle, right.value - x.value, top.value - y.value)
        return abs(x1 - x0) / size, -max(y0, y1) / size, -min(y0, y1) / size

    def _follows_lost_glyph(self, index: int, holder: int, size: float) -> bool:
        """Whether a small text object stands just before it, of which no character is left."""
        before = self._before.get(holder)
        if not before or self._holder(index - 2) in (before, holder):
            return False
        one, other = _bounds(before), _bounds(holder)
        short, long = sorted((one[2] - one[0], one[3] - one[1]))
        gap = max(other[0] - one[2], one[0] - other[2], other[1] - one[3], one[1] - other[3])
        is_near = short > 0.02 * size and long < 0.8 * size and gap < 0.5 * size
        nearby = range(max(index - 8, 0), min(index + 8, len(self._page)))
        return is_near and before not in map(self._holder, nearby)

    def _holder(self, index: int) -> int | None:
        if pdfium.FPDFText_IsGenerated(self._text, index):
            return None
        thing = pdfium.FPDFText_GetTextObject(self._text, index)
        return ctypes.cast(thing, ctypes.c_void_p).value

    def _draws_blank_as_sign(self, font: int) -> bool:
        """As a bar or a point. A font that has no blank gives a tall box for it."""
        if font not in self._blanks:
            self._blanks[font] = 0.02 < _height_of_blank(font) < 0.2
        return self._blanks[font]

    def _starts_object(self, index: int, size: float) -> bool:
        matrix, x, y = pdfium.FS_MATRIX(), ctypes.c_double(), ctypes.c_double()
        pdfium.FPDFText_GetMatrix(self._text, index, matrix)
        pdfium.FPDFText_GetCharOrigin(self._text, index, x, y)
        return bool(abs(x.value - matrix.e) + abs(y.value - matrix.f) < 0.2 * size)


def _is_bar(width: float, low: float, high: float) -> bool:
    return 0.2 < width < 1.1 and 0.02 < high - low < 0.11 and low > 0.12 and high < 0.45


def _height_of_blank(font: int) -> float:
    """Of the glyph that a font codes as a blank, in ems."""
    path = pdfium.FPDFFont_GetGlyphPath(ctypes.cast(font, pdfium.FPDF_FONT), ord(" "), 1)
    x, y, heights = ctypes.c_float(), ctypes.c_float(), []
    for index in range(pdfium.FPDFGlyphPath_CountGlyphSegments(path)):
        segment = pdfium.FPDFGlyphPath_GetGlyphPathSegment(path, index)
        pdfium.FPDFPathSegment_GetPoint(segment, x, y)
        heights.append(y.value)
    return float(max(heights, default=0) - min(heights, default=0))


def _bounds(holder: int) -> list[float]:
    """Left, bottom, right and top."""
    sides = [ctypes.c_float() for _ in range(4)]
    pdfium.FPDFPageObj_GetBounds(ctypes.cast(holder, pdfium.FPDF_PAGEOBJECT), *sides)
    return [side.value for side in sides]
