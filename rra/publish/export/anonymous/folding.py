"""Text with each accented or escaped letter as a plain one, and the way back to its places."""

import html
import re
import unicodedata
from bisect import bisect_right
from functools import lru_cache
from urllib.parse import unquote

_WHOLE = {"ß": "ss", "æ": "ae", "œ": "oe", "Æ": "Ae", "Œ": "Oe", "þ": "th", "Þ": "Th", "aa": "a"}
_WHOLE |= {"AA": "A", "\xad": ""} | dict(
    zip("øØłŁđĐðı\u2019\u2010\u2011", "oOlLdDdi'--", strict=True)
)
_LETTER = r"(?:\\[ij]\b|[A-Za-z])"
_ACCENT = rf"""\\{{1,2}}(?:\\?['`^"~=.]\{{{_LETTER}\}}|[cvuHkrdb](?:\{{{_LETTER}\}}| {_LETTER}))"""
# Before a word, a backslash and a quote are more often a quote within a string.
_ACCENT += rf"""|(?<=[A-Za-z{{])\\{{1,3}}['`^"~=.]{_LETTER}"""
_SIGN = r"\\{1,2}(?:ss|aa|AA|ae|AE|oe|OE|[oOlLi])"
_SPELT = re.compile(
    r"(?=[^\x00-$'-\[\]-z|-\x7f])"  # most characters begin none of these
    r"(?:[\xa0\xad\xc0-\u024f\u0300-\u036f\u1e00-\u1eff\u2010\u2011\u2019\ufb00-\ufb04]"
    r"|\\{1,2}(?:u[0-9a-fA-F]{4}|U000[0-9a-fA-F]{5})|(?:\\{1,2}x[0-9a-fA-F]{2})+"
    r"|(?:%[0-9a-fA-F]{2}){2,}|%[2-7][0-9a-fA-F]|(?<=\w)%[C-F][0-9A-F]|&#?\w{2,8};"
    rf"|\{{(?:{_ACCENT}|{_SIGN})\}}|{_ACCENT}|{_SIGN}(?:\{{\}}| |(?![A-Za-z])))"
)


@lru_cache(maxsize=2**14)
def _plain(spelt: str) -> str:
    bare = spelt.replace("\\", "")
    if spelt[0] == "&":
        said = html.unescape(spelt)
    elif spelt[0] == "%" or re.fullmatch(r"(x[0-9a-fA-F]{2})+", bare):
        quoted = bare.replace("x", "%")
        said = unquote(quoted, "latin-1") if "\ufffd" in unquote(quoted) else unquote(quoted)
    elif re.fullmatch(r"[uU][0-9a-fA-F]{4,8}", bare):
        said = chr(int(bare[1:], 16))
    elif "\\" in spelt:
        letters = re.sub("[^A-Za-z]", "", spelt)
        said = letters if re.fullmatch(rf"\{{?{_SIGN}(\{{\}}|[}} ])?", spelt) else letters[-1]
    else:
        said = spelt
    said = "".join(_WHOLE.get(each, each) for each in _WHOLE.get(said, said))
    return "".join(
        re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", each))
        if each < "\u0400" or "\u1e00" <= each <= "\u1eff" or "\ufb00" <= each <= "\ufb04"
        else each
        for each in said
    )


def fold(text: str) -> str:
    return _SPELT.sub(lambda found: _plain(found[0]), text)


class Places:
    """From a place in `fold(text)` to that in the text."""

    def __init__(self, text: str) -> None:
        self._ends, self._shifts = [0], [0]
        for found in _SPELT.finditer(text):
            self._shifts.append(self._shifts[-1] + len(found[0]) - len(_plain(found[0])))
            self._ends.append(found.end() - self._shifts[-1])

    def __getitem__(self, place: int) -> int:
        return place + self._shifts[bisect_right(self._ends, place) - 1]
