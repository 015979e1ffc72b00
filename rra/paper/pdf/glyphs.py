"""Ask PDFium for a page's glyphs, and join those that touch and look alike."""

import ctypes
import math
import re
import sys
from collections.abc import Iterator, Mapping
from itertools import repeat
from typing import Any, NamedTuple

import pypdfium2.raw as pdfium

from rra.paper.pdf.ink import Ink
from rra.paper.pdf.sheet import UNKNOWN, WORD_GAP, Word, upright

_BOLD = re.compile(r"bold|black|heavy|demi|-medi|bx|cmb\d|cmmib|cmbsy|TB[IO]?$|-Bd", re.I)
_FIXED = re.compile(r"mono|courier|cmtt|sftt|txtt|MonL|consol|typewriter|cursor", re.I)
_LINE_END_HYPHEN = 2  # PDFium's code for it
_PLAIN = {_LINE_END_HYPHEN: "-", 0xAD: "-", 0x2010: "-", 0x2011: "-", 0xF0B1: "±", 0xF0B4: "×"}
# Fonts name these glyphs after other signs that look the same.
_PLAIN |= {0x2206: "Δ", 0x2126: "Ω", 0x2217: "*", 0x2BC: "’"}
_LIGATURES = ("ff", "fi", "fl", "ffi", "ffl")
_PLAIN |= dict(zip(range(0xFB00, 0xFB05), _LIGATURES, strict=True))
# Bitmap fonts name no glyph, so those of TeX's T1 encoding arrive as control codes.
_T1 = dict(zip(range(0x1B, 0x20), _LIGATURES, strict=True))
_SPACES = frozenset(map(chr, (0x20, 0xA0, *range(0x2000, 0x200C), 0x202F))) | {"\r\n"}
_BREAKS = frozenset("\t\n\r")
_RUN = re.compile(r"[A-Za-z]+|\r\n|.", re.DOTALL)
_OVERHANG = 0.1  # ems; the box of an f reaches into the space after it


def _by_address(function: Any, result: Any, *arguments: Any) -> Any:
    """The same C function with integers for its handles, which are quick and can be keys."""
    return ctypes.cast(function, ctypes.CFUNCTYPE(result, *arguments))


_holder = _by_address(
    pdfium.FPDFText_GetTextObject, ctypes.c_size_t, pdfium.FPDF_TEXTPAGE, ctypes.c_int
)
_font = _by_address(pdfium.FPDFTextObj_GetFont, ctypes.c_size_t, ctypes.c_void_p)
_render_mode = _by_address(pdfium.FPDFTextObj_GetTextRenderMode, ctypes.c_int, ctypes.c_void_p)


class _Style(NamedTuple):
    angle: int
    size: float
    font: str
    bold: bool
    fixed: bool
    inset: bool


def read_pieces(text: Any, own: Mapping[int, int]) -> list[tuple[int, Word]]:
    """Runs of glyphs with their angles, as drawn. `own` has the text that is in no picture."""
    pieces: list[tuple[int, int, Word]] = []
    page = _characters(text)
    styles, ink = _Styles(text, own), Ink(text, page, own)
    x, y, box = ctypes.c_double(), ctypes.c_double(), pdfium.FS_RECTF()
    last: Word | None = None
    last_style, last_holder, turn = None, 0, 0
    for first, final, holder, letters in _runs(text, page):
        if letters == " " and ink.precedes_number(first):
            holder = _holder(text, first)
            if style := styles.of(holder, first):
                letters = ink.of_blank(first, style.angle, style.size) or " "
        if letters == " ":
            if last and last.text.endswith("f"):
                last.right -= _OVERHANG * last.size
            continue
        if (style := styles.of(holder, first)) is None:
            continue
        pdfium.FPDFText_GetCharOrigin(text, first, x, y)
        pdfium.FPDFText_GetLooseCharBox(text, final, box)
        if style.angle:
            left, base = upright(style.angle, x.value, y.value)
            pdfium.FPDFText_GetCharOrigin(text, final, x, y)
            right = upright(style.angle, x.value, y.value)[0] + _advance(style, box)
        else:
            left, base, right = x.value, -y.value, box.right
        if len(letters) == 1:
            if page[first] not in _SPACES and _is_minus(ink, first, holder, style):
                letters = "−"
            elif not " " < letters <= "~":
                letters = _letter(ord(letters), text, first, style)
            elif ink.may_hide_sign(first, holder, _font(holder), style.size):
                letters = UNKNOWN + letters
        if (
            last
            and style == last_style
            and abs(base - last.base) < 0.3
            and last.left - 0.1 <= left < last.right + WORD_GAP * style.size
            and (holder == last_holder or not letters.isdigit())  # one may be struck out
        ):
            last.text += letters
            last.right = max(last.right, right)
        else:
            last = Word(letters, left, max(left, right), base, *style[1:])
            last_style, last_holder = style, holder
            turn = own.get(holder, turn)
            pieces.append((turn, style.angle, last))
    # PDFium sorts what is nearly level from left to right, which takes cells out of their turn.
    return [(angle, piece) for _, angle, piece in sorted(pieces, key=lambda each: each[0])]


def _is_minus(ink: Ink, index: int, holder: int, style: _Style) -> bool:
    return ink.precedes_number(index) and ink.is_minus(
        index, _font(holder), style.angle, style.size
    )


def _characters(text: Any) -> str:
    count = pdfium.FPDFText_CountChars(text)
    codes = map(pdfium.FPDFText_GetUnicode, repeat(text), range(count))
    return "".join([chr(code) if code <= sys.maxunicode else UNKNOWN for code in codes])


def _runs(text: Any, page: str) -> Iterator[tuple[int, int, int, str]]:
    """The first and last index, text object and letters of each word, and of each other glyph.

    Asking for the place of every letter would take most of the time that a paper needs.
    """
    for run in _RUN.finditer(page):
        first, final, letters = run.start(), run.end() - 1, run[0]
        if letters in _SPACES or (letters in _BREAKS and not _is_unnamed(text, first)):
            yield first, final, 0, " "
            continue
        holder = _holder(text, first)
        if first == final or holder == _holder(text, final):
            yield first, final, holder, letters
        else:
            for index, letter in enumerate(letters, first):
                yield index, index, _holder(text, index), letter


def _advance(style: _Style, box: Any) -> float:
    if style.angle % 90:
        return 0.6 * style.size
    return float(box.top - box.bottom if style.angle % 180 else box.right - box.left)


def _is_unnamed(text: Any, index: int) -> bool:
    return bool(pdfium.FPDFText_HasUnicodeMapError(text, index) == 1)


def _letter(code: int, text: Any, index: int, style: _Style) -> str:
    if code == _LINE_END_HYPHEN and not pdfium.FPDFText_IsHyphen(text, index):
        return UNKNOWN
    if code in _PLAIN:
        return _PLAIN[code]
    if code in _T1 and not style.font:
        return _T1[code]
    # Dropping it could turn a minus sign into nothing, and so one number into another.
    if code < 0xA0 or 0xE000 <= code < 0xF900:
        return UNKNOWN
    return chr(code)


class _Styles:
    """How each text object looks. It has no style if it cannot be seen."""

    def __init__(self, text: Any, own: Mapping[int, int]) -> None:
        self._text, self._own = text, own
        self._matrix = pdfium.FS_MATRIX()
        self._of_object: dict[int, _Style | None] = {0: None}
        self._of_state: dict[tuple[object, ...], _Style | None] = {}

    def of(self, holder: int, index: int) -> _Style | None:
        if holder and holder not in self._of_object:
            matrix = self._matrix
            pdfium.FPDFText_GetMatrix(self._text, index, matrix)
            state = (
                _font(holder),
                _render_mode(holder),
                pdfium.FPDFText_GetFontSize(self._text, index),
                (matrix.a, matrix.b, matrix.c, matrix.d),
                holder not in self._own,
            )
            if state not in self._of_state:
                self._of_state[state] = _style(*state)
            self._of_object[holder] = self._of_state[state]
        return self._of_object[holder]


def _style(
    font: int, mode: int, size: float, matrix: tuple[float, float, float, float], inset: bool
) -> _Style | None:
    a, b, c, d = matrix
    size = abs(size * (a * d - b * c)) / math.hypot(a, b) if a or b else 0
    # Character recognition lays its guesses over a scan as invisible text.
    if mode == pdfium.FPDF_TEXTRENDERMODE_INVISIBLE or not 0.01 < size < math.inf:
        return None
    buffer = ctypes.create_string_buffer(256)
    pdfium.FPDFFont_GetBaseFontName(ctypes.cast(font, pdfium.FPDF_FONT), buffer, len(buffer))
    name = buffer.value.decode(errors="replace").rpartition("+")[2]
    bold = bool(_BOLD.search(name)) or mode == pdfium.FPDF_TEXTRENDERMODE_FILL_STROKE
    angle = round(math.degrees(math.atan2(b, a))) % 360
    return _Style(angle, round(size, 2), name, bold, bool(_FIXED.search(name)), inset)
