"""Any text as LaTeX that shows it, in any font encoding and with no package."""

import re
import unicodedata
from functools import cache
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from rra.artifact.rendering import FILTERS, one_line
from rra.base import shipped


class Tex(str):
    """LaTeX already. A template escapes every other value."""


def _pairs(table: str) -> dict[str, str]:
    return {pair[0]: pair[1:] for pair in table.split()}


_MATH = _pairs(
    r"±\pm ∓\mp −- ×\times ÷\div ·\cdot ⋅\cdot •\bullet →\rightarrow ←\leftarrow ↑\uparrow "
    r"↓\downarrow ↔\leftrightarrow ⇒\Rightarrow ≤\leq ≥\geq ≠\neq ≈\approx ∼\sim ∞\infty ∈\in "
    r"√\surd ∑\sum ∂\partial ∇\nabla ∗* †\dagger ‡\ddagger °^\circ ²^2 ³^3 ¹^1 ℓ\ell µ\mu "
    r"α\alpha β\beta γ\gamma δ\delta ε\varepsilon ϵ\epsilon ζ\zeta η\eta θ\theta ι\iota κ\kappa "
    r"λ\lambda μ\mu ν\nu ξ\xi π\pi ρ\rho σ\sigma τ\tau υ\upsilon φ\varphi ϕ\phi χ\chi ψ\psi "
    r"ω\omega Γ\Gamma Δ\Delta Θ\Theta Λ\Lambda Ξ\Xi Π\Pi Σ\Sigma Φ\Phi Ψ\Psi Ω\Omega"
)
_CHARACTERS = (
    {c: rf"\ensuremath{{{math}}}" for c, math in _MATH.items()}
    | {c: rf"\{c}" for c in "#%&_{}"}
    | {c: f"{{{c}}}" for c in "[]*`"}  # a command before them, or a ligature, would take them
    | {c: rf"\textup{{\ttfamily\char{ord(c)}}}" for c in '\\^~"$'}  # no other font has them
    | _pairs(
        r"<\textless{} >\textgreater{} |\textbar{} –\textendash{} —\textemdash{} …\dots{} "
        r"‘{`} ’{'} “{``} ”{''} ß\ss{} æ\ae{} Æ\AE{} œ\oe{} Œ\OE{} ø\o{} Ø\O{} ł\l{} Ł\L{} ı\i{}"
    )
)
_IN_CODE = {c: rf"\char{ord(c)}{{}}" for c in '\\{}_^~"$<>|'} | {"'": r"\textquotesingle{}"}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)
_LONGEST = 1500  # TeX reads lines of limited length


@cache
def _character(character: str) -> str:
    if character in _CHARACTERS or character.isascii():
        return _CHARACTERS.get(character, character)
    parts = unicodedata.normalize("NFD", character)
    letter, marks = parts[0], parts[1:]
    if letter.isascii() and letter.isalpha() and (accent := _ACCENTS.get(marks)):
        return f"\\{accent}{{{letter}}}"
    return f"{{[U+{ord(character):04X}]}}"


def _escaped(text: object, own: dict[str, str]) -> str:
    """Names and paths have no spaces, so they get places at which a line may end."""
    line = unicodedata.normalize("NFC", one_line(text))
    line = line if len(line) <= _LONGEST else f"{line[:_LONGEST]}…"
    words = []
    for word in line.split(" "):
        is_long = sum(1 if c < "\u0400" else 8 for c in word) > 14
        pieces = re.findall(r"[^-/=\u0400-\U0010ffff]{1,20}[-/=]?|.", word) if is_long else [word]
        escaped = ("".join(own.get(c) or _character(c) for c in piece) for piece in pieces)
        words.append(r"\allowbreak{}".join(escaped))
    return re.sub(r"([-,'])(?=\1)", r"\1{}", " ".join(words))


def tex(value: object) -> Tex:
    return value if isinstance(value, Tex) else Tex(_escaped(value, {}))


def typewriter(value: object) -> Tex:
    return Tex(rf"\texttt{{{_escaped(value, _IN_CODE)}}}")


def number(shown: str) -> Tex:
    """Numbers as Python writes them, with a true minus sign and powers of ten."""
    escaped = re.sub(
        r"(?<=\d)e([-+]\d+)", lambda e: rf"\ensuremath{{{{}}\times10^{{{int(e[1])}}}}}", shown
    )
    return Tex(
        re.sub(r"(?<![^ ])-", r"\\ensuremath{-}", escaped).replace(" ± ", r"~\ensuremath{\pm}~")
    )


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(shipped.templates() / "exports"),
        block_start_string="<%",
        block_end_string="%>",
        variable_start_string="<<",
        variable_end_string=">>",
        comment_start_string="<#",
        comment_end_string="#>",
        undefined=StrictUndefined,
        finalize=tex,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= FILTERS | {"tt": typewriter, "number": number}
    return environment


def render(template: str, **context: Any) -> bytes:
    return _environment().get_template(template).render(context).encode()
