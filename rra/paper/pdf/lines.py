"""Join runs of glyphs into words, with what is raised and lowered, and words into lines."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from rra.paper.pdf.sheet import UNKNOWN, WORD_GAP, Line, Word

_ACCENTS = dict(
    zip(
        "´`¨ˆ˜¯˘ˇ˚˝˙¸",
        "\u0301\u0300\u0308\u0302\u0303\u0304\u0306\u030c\u030a\u030b\u0307\u0327",
        strict=True,
    )
)
_ACCENTED = re.compile(f"([{''.join(_ACCENTS)}])([^\\W\\d_ˆˇ])")
_SURROGATE = re.compile("[\ud800-\udfff]")


def join_lines(pieces: Sequence[Word]) -> list[Line]:
    """The pieces are used up: they become the words."""
    rows: list[list[Word]] = []
    for word in _words(_with_signs_lowered(pieces)):
        last = rows[-1][-1] if rows else None
        if (
            last
            and not (last.turned or word.turned)
            and abs(word.base - last.base) < 0.25 * max(word.size, last.size)
            and word.left > last.right - 0.5 * word.size
        ):
            rows[-1].append(word)
        else:
            rows.append([word])
    return [Line(row) for row in rows]


def _with_signs_lowered(pieces: Sequence[Word]) -> Sequence[Word]:
    """A root or a tall bracket hangs from its origin, which is well above its line."""
    for index in reversed(range(len(pieces) - 1)):
        sign, after = pieces[index], pieces[index + 1]
        hangs = sign.text == "√" or "CMEX" in sign.font or "MathExtension" in sign.font
        if (
            hangs
            and after.left - sign.right < sign.size
            and 0 < after.base - sign.base < 1.2 * sign.size
        ):
            sign.base = after.base if after.size > 0.9 * sign.size else sign.base + 0.75 * sign.size
    return pieces


def _words(pieces: Sequence[Word]) -> Iterator[Word]:
    word: Word | None = None
    scripts: list[Word] = []
    for piece in pieces:
        if word and (scripts or not _is_apart(word, piece)):
            if _is_script(piece, word, scripts):
                scripts.append(piece)
                continue
            _add_scripts(word, scripts)
            if _absorb(word, piece):
                continue
        if word:
            yield _tidy(_add_scripts(word, scripts) if scripts else word)
        word = piece
    if word:
        yield _tidy(_add_scripts(word, scripts) if scripts else word)


def _is_apart(word: Word, piece: Word) -> bool:
    is_spaced = piece.size == word.size and piece.left > word.right + WORD_GAP * word.size
    return is_spaced or word.turned or piece.turned


def _is_script(piece: Word, word: Word, scripts: Sequence[Word]) -> bool:
    rise = (word.base - piece.base) / word.size
    is_nested = scripts and piece.size < 0.92 * scripts[-1].size and -0.6 < rise < 1
    if piece.size > 0.92 * word.size or not (
        0.15 < rise < 0.75 or -0.45 < rise < -0.08 or is_nested
    ):
        return False
    end = max([word.right, *(script.right for script in scripts)])
    return word.right - 0.35 * word.size < piece.left < end + 0.45 * word.size


def _add_scripts(word: Word, scripts: list[Word]) -> Word:
    """Scripts can have scripts of their own, and one pair can follow another."""
    groups: list[list[Word]] = []
    for script in scripts:
        first = groups[-1][0] if groups else None
        is_nested = first and script.size < 0.92 * first.size
        is_apart = first and script.left - max(s.right for s in groups[-1]) > 0.3 * first.size
        is_level = (
            first and abs(script.base - first.base) < (0.01 if is_apart else 0.1) * first.size
        )
        # A signed script after a space is a bound, and no part of the exponent before it.
        is_bound = is_apart and script.text[0] in "+−±" and groups[-1][-1].text[-1].isdigit()
        if (is_nested or is_level) and not is_bound:
            groups[-1].append(script)
        else:
            groups.append([script])
    for group in groups:
        mark = "^" if group[0].base < word.base else "_"
        word.text += f"{mark}{{{' '.join(each.text for each in _words(group))}}}"
        word.right = max(word.right, *(script.right for script in group))
    scripts.clear()
    return word


def _absorb(word: Word, piece: Word) -> bool:
    """Lengthen a word by a piece that touches it, if it does."""
    size = max(word.size, piece.size)
    if (
        not max(word.left - 0.3 * size, word.right - size)
        < piece.left
        < word.right + WORD_GAP * size
    ):
        return False
    drop = (piece.base - word.base) / size
    if word.size < 0.92 * piece.size and 0.15 < drop < 0.6:  # a footnote's mark before its text
        word.text = f"^{{{word.text}}}"
    elif abs(drop) > 0.3:
        return False
    elif piece.text == word.text and abs(piece.left - word.left) < 0.1 * size:
        word.bold = True  # printed over itself to look so
        return True
    elif word.text[-1].isdigit() and piece.text[0].isdigit() and abs(word.size - piece.size) > 0.5:
        word.text += " "  # a small spread after its value is no further digit
    elif _is_foreign_digit(word, piece):
        word.text += UNKNOWN
    if len(piece.text) > len(word.text):
        word.font, word.fixed = piece.font, piece.fixed
    if not any(map(str.isalnum, word.text)):
        word.bold = piece.bold
    if piece.size > word.size or word.text[-1] in _ACCENTS:
        word.size, word.base = piece.size, piece.base
    word.text += piece.text
    word.right = max(word.right, piece.right)
    return True


def _is_foreign_digit(word: Word, piece: Word) -> bool:
    """Whether a lone digit of another font touches a number. Symbol fonts code ± and × so."""
    are_digits = word.text[-1].isdigit() and piece.text[0].isdigit()
    is_lone = len(piece.text) == 1 or len(word.text) == 1
    return are_digits and is_lone and word.font != piece.font and word.bold == piece.bold


def _tidy(word: Word) -> Word:
    if not word.text.isascii():
        text = word.text
        if _SURROGATE.search(text):
            text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        text = _ACCENTED.sub(lambda m: m[2].replace("ı", "i") + _ACCENTS[m[1]], text)
        letters = (unicodedata.normalize("NFKC", c) if c >= "\U0001d400" else c for c in text)
        word.text = unicodedata.normalize("NFC", "".join(letters))
    return word
