"""Open a PDF, or say why it cannot be read, and give its pages as sheets."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from pathlib import Path

import pypdfium2
import pypdfium2.raw as pdfium

from rra.base.errors import RraError
from rra.base.limits import limit
from rra.paper.pdf.captions import TABLE
from rra.paper.pdf.drawing import Box, read_drawing
from rra.paper.pdf.glyphs import read_pieces
from rra.paper.pdf.lines import join_lines
from rra.paper.pdf.sheet import UNKNOWN, Sheet, Stroke, Word, long_rules, overlap, upright

_FEWEST_LETTERS = 150  # a scan may bear a line or two of real text, such as a library's stamp
_OTHER_FORM = "Give the paper's LaTeX source, or a PDF made from it."


@dataclass(frozen=True)
class Document:
    sheets: list[Sheet]
    warnings: list[str]


def open_document(file: Path | bytes, name: str) -> Document:
    sheets: list[Sheet] = []
    pictures, broken = [], []
    with closing(_open(file, name)) as pdf:
        count = len(pdf)
        _check_length(name, count)
        for number in range(1, count + 1):
            try:
                with closing(pdf[number - 1]) as page, closing(page.get_textpage()) as text:
                    drawing = read_drawing(page)
                    pieces = read_pieces(text.raw, drawing.text)
            except pypdfium2.PdfiumError:
                broken.append(number)
                continue
            if drawing.has_image and sum(len(p.text) for _, p in pieces) < _FEWEST_LETTERS:
                pictures.append(number)
            sheets.extend(_sheets(number, pieces, drawing.rules))
    _check_text(name, sheets, scanned=len(pictures) > 0.8 * count)
    warnings = [f"{name}, page {page}: the page is damaged and was not read." for page in broken]
    if pictures:
        pages = ", ".join(map(str, pictures))
        warnings.append(f"{name}: what is only a picture was not read, on page {pages}.")
    return Document(sheets, warnings)


def _open(file: Path | bytes, name: str) -> pypdfium2.PdfDocument:
    try:
        return pypdfium2.PdfDocument(file if isinstance(file, bytes) else file.read_bytes())
    except OSError as error:
        raise RraError(f"Cannot read {name}: {error.strerror}.", hint="Check the path.") from None
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY):
            raise RraError(
                f"{name} is encrypted and needs a password.",
                hint="Save a copy without the password, or give the paper's LaTeX source.",
            ) from None
        raise RraError(
            f"{name} is a broken PDF: it is cut short, damaged or not a PDF at all.",
            hint="Download it again, and check that a PDF viewer opens it.",
        ) from None


def _check_length(name: str, pages: int) -> None:
    if pages > (most := limit("RRA_MAX_PAGES")):
        raise RraError(
            f"{name} has {pages:,} pages, more than the limit of {most:,}.",
            hint="Set RRA_MAX_PAGES to raise this limit, or give only the paper's pages.",
        )


def _check_text(name: str, sheets: Sequence[Sheet], scanned: bool) -> None:
    text = "".join(line.text for sheet in sheets for line in sheet.lines)
    if scanned:
        raise RraError(
            f"{name} is scanned: its pages are pictures, not text.",
            hint=f"{_OTHER_FORM} Digits guessed from a picture are not used.",
        )
    if not text:
        raise RraError(f"{name} has no text: it is empty, scanned or broken.", hint=_OTHER_FORM)
    if text.count(UNKNOWN) > 0.2 * len(text):
        raise RraError(
            f"{name} has broken fonts, which do not name their letters.", hint=_OTHER_FORM
        )


def _sheets(page: int, pieces: list[tuple[int, Word]], rules: Sequence[Box]) -> Iterator[Sheet]:
    """The page as most of its text runs, and again for a table that lies on its side."""
    letters: Counter[int] = Counter()
    for angle, piece in pieces:
        letters[angle] += len(piece.text) if angle % 90 == 0 else 0
    ranked = [angle for angle, count in letters.most_common() if count]
    views = ranked[:1] + [angle for angle in ranked[1:] if _has_caption(pieces, angle)]
    for view in views:
        words: list[Word] = []
        for angle, run in groupby(pieces, key=lambda pair: pair[0]):
            if angle == view:
                words.extend(piece for _, piece in run)
            elif angle not in views:
                words.extend(_labels([piece for _, piece in run], angle, view))
        strokes = [_stroke(box, view) for box in rules]
        _mark_drawn_signs(words, strokes)
        yield Sheet(page, join_lines(_not_struck_out(words, strokes)), strokes)


def _mark_drawn_signs(pieces: Sequence[Word], strokes: Sequence[Stroke]) -> None:
    """A short rule just before a number may be its minus sign, drawn with no font."""
    bars: dict[int, list[Stroke]] = {}
    for bar in strokes:
        if bar.horizontal and bar.right - bar.left < 15:
            bars.setdefault(round(bar.y), []).append(bar)
    for before, piece in pairwise(pieces if bars else ()):
        if piece.text.lstrip(".")[:1].isdigit() and not piece.inset:
            top, bottom = (round(piece.base - ems * piece.size) for ems in (0.4, 0.16))
            near = (bar for y in range(top, bottom + 1) for bar in bars.get(y, ()))
            signs = [bar for bar in near if -0.1 < (piece.left - bar.right) / piece.size < 0.4]
            is_beside = abs(before.base - piece.base) < 1
            # One that crosses the word before strikes that word out.
            if any(not is_beside or overlap(bar, before) < 1 for bar in signs):
                piece.text = UNKNOWN + piece.text


def _not_struck_out(pieces: Sequence[Word], strokes: Sequence[Stroke]) -> list[Word]:
    """A withdrawn number must not be read, least of all as the first digits of its correction."""
    bars: dict[int, list[Stroke]] = {}
    for rule in long_rules(strokes):
        if rule.right - rule.left < 100:
            bars.setdefault(round(rule.y), []).append(rule)

    kept = []
    for piece in pieces:
        struck = 0.0
        if bars and not piece.text[-1].isalpha():
            top, bottom = (round(piece.base - ems * piece.size) for ems in (0.36, 0.16))
            near = (bar for y in range(top, bottom + 1) for bar in bars.get(y, ()))
            struck = max((overlap(bar, piece) for bar in near), default=0)
        if struck <= 0.9 * (piece.right - piece.left):
            kept.append(replace(piece, text=UNKNOWN) if struck > 0.4 * piece.size else piece)
    return kept


def _has_caption(pieces: list[tuple[int, Word]], angle: int) -> bool:
    lines = join_lines([replace(piece) for at, piece in pieces if at == angle])
    return any(TABLE.match(line.text) for line in lines)


def _labels(pieces: Sequence[Word], angle: int, view: int) -> Iterator[Word]:
    """Text at an angle, each line of it as one upright word in the place where it is read."""
    steep = (angle - view) % 180 == 90
    for line in join_lines(pieces):
        starts = [0, *(i + 1 for i, gap in enumerate(line.gaps) if gap > 0.7), len(line.words)]
        for start, end in pairwise(starts):
            words = line.words[start:end]
            # A slanted heading belongs to the column at its foot.
            along = (words[0].left + words[-1].right) / 2 if steep else words[0].left
            across = line.base - 0.3 * line.size
            cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
            x, y = upright(view, along * cos + across * sin, along * sin - across * cos)
            yield replace(
                words[0],
                text=" ".join(word.text for word in words),
                left=x - 0.4 * line.size,
                right=x + 0.4 * line.size,
                base=y + 0.3 * line.size,
                turned=True,
            )


def _stroke(box: Box, view: int) -> Stroke:
    (x0, y0), (x1, y1) = upright(view, *box[:2]), upright(view, *box[2:])
    return Stroke(min(x0, x1), max(x0, x1), min(y0, y1), max(y0, y1))
