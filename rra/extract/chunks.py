"""The code of a Quarto document, apart from its prose."""

from __future__ import annotations

import re
from typing import NamedTuple

_FENCE = re.compile(r"([ \t]*)(`{3,}|~{3,})[ \t]*([^`]*)")
_DRAWN = ("ojs", "mermaid", "dot")  # by Quarto itself, whichever engine runs the rest


class Chunk(NamedTuple):
    language: str
    first: int  # the line of its first line of code, from 1
    source: str


def chunks_of(text: str) -> list[Chunk]:
    """Those that are run. A block that only shows code, or has `eval: false`, is prose."""
    found, lines = [], text.replace("\r\n", "\n").split("\n")
    opening, start = None, 0
    for number, line in enumerate(lines):
        fence = _FENCE.fullmatch(line)
        if fence and not opening:
            opening, start = fence, number + 1
        elif fence and opening and fence[2].startswith(opening[2]) and not fence[3].strip():
            header = re.fullmatch(r"\{(\w+)([ ,].*)?\}\s*", opening[3])
            source = re.sub(rf"(?m)^{opening[1]}", "", "\n".join(lines[start:number]))
            options = "\n".join(re.findall(r"(?m)^# ?\|(.*)", source))
            if header and opening[2][0] == "`" and header[1] not in _DRAWN:
                off = r"(?im)(?:^|,)\s*eval *[:=] *(?:false|f)\b"
                if not re.search(off, f"{header[2] or ''}\n{options}"):
                    found.append(Chunk(header[1].lower(), start + 1, source))
            opening = None
    return found


def language_in(text: str) -> str:
    """As Quarto chooses: R if any chunk is R, else that of the first. Empty if it has no code."""
    languages = [chunk.language for chunk in chunks_of(text)]
    return "r" if "r" in languages else "".join(languages[:1])
