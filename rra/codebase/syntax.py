"""Python source of any age, and the code in a notebook."""

import ast
import json
import re
import warnings

_ONLY_IN_2 = re.compile(
    r"""^\s*(?:print\s+[^\s(=,]|exec\s+["'\w]|except\s+[\w.]+\s*,\s*\w+\s*:|raise\s+\w+\s*,)""",
    re.MULTILINE,
)
_NAMES_OF_2 = re.compile(
    r"(?<![\w.])(xrange|raw_input|execfile|unichr)\(|^import (cPickle|urllib2|cStringIO)\b",
    re.MULTILINE,
)


def parse(text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):
        return None


def is_python_2(text: str) -> bool:
    """By its syntax, or by names that it uses and does not bind for itself."""
    if parse(text) is None:
        return bool(_ONLY_IN_2.search(text))
    code = re.sub(r"#.*", "", text)
    if re.search(r"^from (?:past|six|builtins|future)\S* import \*", code, re.MULTILINE):
        return False
    names = {"".join(groups) for groups in _NAMES_OF_2.findall(code)}
    binds = r"\b{0}\s*=|\bas {0}\b|\bdef {0}\b|^\s*from .* import .*\b{0}\b|version_info"
    return any(not re.search(binds.format(name), code, re.MULTILINE) for name in names)


def notebook_code(text: str) -> str:
    """The code cells in order. IPython's own lines become `pass  # line`."""
    try:
        document = json.loads(text)
        cells = document.get("cells") or document["worksheets"][0]["cells"]
        sources = [
            "".join(cell.get("source") or cell.get("input") or "")
            for cell in cells
            if cell["cell_type"] == "code"
        ]
    except (ValueError, KeyError, IndexError, TypeError, AttributeError, RecursionError):
        return ""
    foreign = re.compile(r"\s*%%(?!time|capture|prun)")
    sources = [
        re.sub(r"(?m)^", "# ", source) if foreign.match(source) else source for source in sources
    ]
    return re.sub(r"(?m)^([ \t]*)([%!](?![ =]).*|! .*)", r"\1pass  # \2", "\n".join(sources))


def after_preamble(text: str) -> str | None:
    """The first line of code that may have a statement put before it."""
    tree, lines = parse(text), text.split("\n")
    for node in tree.body if tree else ():
        is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        if not is_docstring and getattr(node, "module", None) != "__future__":
            first = min([node.lineno, *(d.lineno for d in getattr(node, "decorator_list", ()))])
            return lines[first - 1]
    plain = r"(?:import|from)\s+(?!__future__)"
    return next((line for line in lines if re.match(plain, line)), None)
