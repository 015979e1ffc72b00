"""Formulas in Markdown. Short ones become plain text; displayed ones stay LaTeX."""

import re

from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

IN_PROSE = "in_prose"  # a key of the parser's environment; a table's cell must be plain
_INLINE = re.compile(
    r"\$\$(.+?)\$\$|\$`(.+?)`\$|\$(?!\s)([^$]+?)(?<![\s\\])\$(?!\d)|\$( ?\\[^$]+?)\$|\\\((.+?)\\\)",
    re.DOTALL,
)
_DISPLAY = re.compile(
    r"(?:\$\$((?:(?!\$\$).)+)\$\$|\\\[\s(.+?)\s\\\])[ \t.,]*(?:\([\w.]+\)|\{#[^{}]*\})?\s*",
    re.DOTALL,
)
_MOST_LINES = 100


def _is_plain_enough(formula: str) -> bool:
    from rra.paper.latex.plain import formula_text
    from rra.paper.latex.source import states_values

    return "\\begin" not in formula and states_values(formula_text(formula)[0])


def inline_formula(state: StateInline, silent: bool) -> bool:
    """Formulas are taken whole, before their `_` and `*` can be read as emphasis."""
    found = state.src[state.pos] in "$\\" and _INLINE.match(state.src, state.pos, state.posMax)
    if not found:
        return False
    if not silent:
        from rra.paper.latex.plain import formula_text

        formula = found[found.lastindex or 0]
        text, is_bold = formula_text(formula)
        text += "\n" * formula.count("\n")
        is_laid_out = found[1] or "\\begin" in formula
        if is_laid_out and state.env.get(IN_PROSE) and not _is_plain_enough(formula):
            text = found[0]
        state.push("html_inline", "", 0).content = "<b>" if is_bold else ""
        state.push("text", "", 0).content = text
        state.push("html_inline", "", 0).content = "</b>" if is_bold else ""
    state.pos = found.end()
    return True


def displayed_formula(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Taken as a block, before a line of it such as `+ b` or `=` can be read as Markdown."""
    opening = state.src[state.bMarks[start] + state.tShift[start] : state.eMarks[start]][:2]
    if opening not in ("$$", "\\[") or state.is_code_block(start):
        return False
    closing = "$$" if opening == "$$" else "\\]"
    lines: list[str] = []
    for at in range(start, min(end, start + _MOST_LINES)):
        lines.append(state.src[state.bMarks[at] + state.tShift[at] : state.eMarks[at]].rstrip())
        if not lines[-1] or closing in (lines[-1][2:] if at == start else lines[-1]):
            break
    found = _DISPLAY.fullmatch("\n".join(lines))
    formula = found and (found[1] or found[2])
    if not formula or not formula.strip() or (found and found[1] and _is_plain_enough(formula)):
        return False
    if not silent:
        state.line = start + len(lines)
        token = state.push("formula", "", 0)
        token.content, token.map = "\n".join(lines), [start, state.line]
    return True
