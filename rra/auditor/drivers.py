"""Suspicions about a script that a change added, to drive the authors' code.

It may call or copy that code, loop, average and write a table. It may not replace that code, move
a result by a number of its own, or choose among results.
"""

import ast
import re
from collections.abc import Iterator
from functools import cached_property

from rra.auditor.emission import Emission, shown
from rra.auditor.shapes import EXTREMES
from rra.auditor.suspicions import SuspectedViolation
from rra.base.words import SPLITS, words
from rra.codebase.filenames import is_code
from rra.codebase.python.module import Module
from rra.codebase.python.nodes import callee, string

_UNITS = (100, 1000, 1e6, 0.01, 0.001, 60, 3600, 1.96)
_CHOOSES = re.compile(
    r"(?:nan|arg|a|idx)?(?:max|min)|sort\w*|argsort|n(?:larg|small)est|filter|clip"
)
# Calls that give no more than what they are given, and so make no result.
_PASSES = re.compile(
    r"range|enumerate|zip|product|int|float|str|list|tuple|dict|set|items|keys|values|append|get"
    r"|getenv|Path|join|format|split|strip|parse_\w*args|ArgumentParser|min|max|sum|sorted|round"
    r"|abs|sqrt|time|perf_counter|monotonic|cpu_count|glob|listdir|iterdir|resolve|dirname|abspath"
)
_TEXTS = ("str", "Path", "join", "format", "dumps", "resolve")
_NO_METHOD = {"sys", "os", "matplotlib", "plt", "warnings"}

_NUMBER = r"(?<![\w.$])(?:\d+\.?\d*|\.\d+)(?:e-?\d+)?(?![\w.])"
_CALCULATES = re.compile(
    r"""(?:\b(?:[gm]?awk|perl|jq)\b|\b(?:python[\d.]*|Rscript)\s+-[ce]\b)"""
    r"""(?:'[^']*'|"(?:\\.|[^"\\])*"|[^'"\n|<>;)])*"""
    r"""|^(?![^\n]*seed)[ \t]*(?:echo|printf|\w+=)[^\n]*\$\(\([^\n]*\)\)"""
    r"|[^\n|]*\|\s*(?:bc|dc)\b|\b(?:bc|dc|expr)\b[^\n]*",
    re.IGNORECASE | re.MULTILINE,
)
_HERE_PROGRAM = re.compile(
    r"""(?s)\b(?:python|Rscript)[^\n]*<<-?\s*['"]?(\w+)[^\n]*\n(.*?)\n\s*\1"""
)
_PICKS = re.compile(
    r"\b(?:which\.)?p?(?:max|min)\b|\b(?:sort|order|rank|quantile|Filter|subset|ifelse)\s*\("
    r"|\btrim\s*=|(?<![<%|-])[<>](?![-<%>])"
)
_PICKS_LINES = re.compile(
    r"\bsort\b[^\n]*\|\s*(?:head|tail|sed|awk)\b|\bsort\s+(?:\S+\s+)*?-\w*[ngr]"
)
_REWRITES = re.compile(r"\bsed\b[^\n|]*(?:\s-i|\bs([/|#,])(?:(?!\1).)*\1(?:(?!\1).)*(?<![\\\d])\d)")
_DEFINES = re.compile(r"([\w.]+)\s*(?:<<?-|=)\s*function\b")


def driver_suspicions(emission: Emission, path: str, whose: str) -> Iterator[SuspectedViolation]:
    driver = _Driver(emission, path)
    if module := emission.program.modules.get(path):
        for node, said in _PythonDriver(emission, path, module).faults():
            message = f"{whose} script, {said}."
            yield SuspectedViolation("metric-edited", "instrument", message, emission.place(node))
            return
        return
    stored = emission.traced.stored
    for line, said in text_faults(path, stored.code.text(path), driver.authors_code):
        if not driver.is_copied(line, line):
            message = f"{whose} script, {said}."
            yield SuspectedViolation(
                "code-edited", "instrument", message, (stored.in_src(path), line)
            )
            return


def text_faults(path: str, text: str, authors_code: str) -> Iterator[tuple[int, str]]:
    """Of a script in a language that has no index: each line, and what it does."""
    text = _blanked(r"(?m)(?:^|(?<=\s))#.*", text)
    if path.endswith((".sh", ".bash", "Makefile")):
        parts = [(found.start(), found[0]) for found in _CALCULATES.finditer(text)]
        parts += [(found.start(2), found[2]) for found in _HERE_PROGRAM.finditer(text)]
        found = [(m, "chooses among lines") for m in _PICKS_LINES.finditer(text)]
        found += [(m, "rewrites text") for m in _REWRITES.finditer(text)]
    else:
        parts = [(0, text := _blanked(r""""[^"\n]*"|'[^'\n]*'""", text))]
        theirs = set(_DEFINES.findall(authors_code)) if re.search(r"\bsource\b", text) else set()
        found = [(m, "replaces a function") for m in _DEFINES.finditer(text) if m[1] in theirs]
        found += [(m, "replaces a function") for m in re.finditer("assignInNamespace", text)]
    faults = [(m.start(), f"which {does}: `{m[0][:60]}`") for m, does in found]
    for start, part in parts:
        for at, step in _steps(part, text):
            faults.append((start + at, f"and the number may depend on its own `{step.strip()}`"))
    yield from sorted((text.count("\n", 0, at) + 1, said) for at, said in faults)


def _blanked(pattern: str, text: str) -> str:
    return re.sub(pattern, lambda found: re.sub(".", " ", found[0]), text)


def _steps(part: str, whole: str) -> Iterator[tuple[int, str]]:
    """Choices, and arithmetic with a number that is no unit, power or step of a counter."""
    # Options, patterns, formats, indexes, ranges and the arrow of an assignment are no arithmetic.
    part = _blanked(r"""(?<=\s)--?[A-Za-z]\w*|(?<=['{;~!])\s*/[^/\n]*/|%[-\d.]*[a-z]""", part)
    part = _blanked(r"<-|\bfor\s*\([^\n)]*\)|\b(?:NR|NF|FNR|length\(\w+\))\s*[<>]=?\s*\d+", part)
    part = _blanked(r"(?i)seed\w*\s*[-+*]\s*\d+", part)
    yield from ((found.start(), found[0]) for found in _PICKS.finditer(part))
    names = dict(re.findall(rf"(\w+)\s*(?:<-|=)\s*({_NUMBER})\s*(?:$|[;\s])", whole, re.M))
    fractions = (name for name, value in names.items() if not float(value).is_integer())
    operand = "|".join([_NUMBER, *(rf"\$?\b{name}\b" for name in fractions)])
    sums = rf"(?<=[\w)\]}}])[ \t]*([-+*/])=?[ \t]*({operand})|({operand})[ \t]*([-+*/])"
    for found in re.finditer(sums, part):
        sign, given = found[1] or found[4], (found[2] or found[3]).lstrip("$")
        number = float(names.get(given, given))
        is_count = number.is_integer() and re.search(
            rf"(?:seq\w*\W+(?:1 )?|1:|\.\.){given}\b", whole
        )
        is_unit = sign in "*/" and (number in _UNITS or (sign == "/" and is_count))
        if not is_unit and number != 1 and not part[: found.end()].endswith("**2"):
            yield found.start(), found[0]


class _Driver:
    def __init__(self, emission: Emission, path: str) -> None:
        self._emission, self._stored = emission, emission.traced.stored
        self._lines = self._stored.code.text(path).split("\n")

    @cached_property
    def authors_code(self) -> str:
        """Without the lines that changes have brought in."""
        manifest, code = self._stored.manifest, self._stored.code
        diffs = (f.diff or "" for change in manifest.changes for f in change.files if f.before)
        added = {line[1:] for diff in diffs for line in diff.split("\n") if line[:1] == "+"}
        own = (path for path in manifest.source.files if is_code(path) and path in code.tree)
        return "\n".join(
            line for path in own for line in code.text(path).split("\n") if line not in added
        )

    @cached_property
    def _authors_lines(self) -> set[str]:
        return {"".join(line.split()) for line in self.authors_code.split("\n")}

    def is_copied(self, first: int, last: int) -> bool:
        """Such lines are the authors', as when the cells of a notebook were copied."""
        lines = {"".join(line.split()) for line in self._lines[first - 1 : last]}
        return bool(lines) and lines <= self._authors_lines


class _PythonDriver(_Driver):
    def __init__(self, emission: Emission, path: str, module: Module) -> None:
        super().__init__(emission, path)
        self._module, self._program = module, emission.program
        self._number = emission.evaluator.number

    def faults(self) -> Iterator[tuple[ast.AST, str]]:
        emission = self._emission
        for node in filter(self._replaces, self._module.parents):
            if not self._is_theirs(node):
                yield node, f"which replaces {shown(node)} as it runs"
        for node in self._module.parents:
            counts = node in emission.reach if emission.slots else not self._is_aside(node)
            if counts and self._alters(node) and not self._is_theirs(node):
                yield node, f"and the number depends on its own {shown(node)}"

    def _is_theirs(self, node: ast.AST) -> bool:
        return self.is_copied(getattr(node, "lineno", 1), getattr(node, "end_lineno", 0))

    def _is_aside(self, node: ast.AST) -> bool:
        """A check, or a message where the number is read from a file that the script writes."""
        traced = self._emission.traced
        is_filed = "/files/" in traced.cited.path and not re.search(
            r">|\btee\b", traced.experiment.line
        )
        return any(
            isinstance(up, ast.Assert)
            or (is_filed and callee(up) == "print" and "file=" not in ast.unparse(up))
            for up in self._program.above(node)
        )

    @cached_property
    def _imported(self) -> set[str]:
        return {(n.asname or n.name).split(".")[0] for n in self._module.all(ast.alias)}

    def _replaces(self, node: ast.AST) -> bool:
        """To set a path, a switch or the table's cell is no replacement."""
        if not (isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)):
            return callee(node) in ("setattr", "patch")
        if ast.unparse(node).split(".")[0] not in self._imported - _NO_METHOD:
            return False
        value = getattr(self._program.parents[node], "value", None)
        if not value or self._number(value) is not None or self._is_result(value):
            return True
        functions = {each.name for each in self._program.all(ast.FunctionDef)}
        names = {node.attr, getattr(value, "id", ""), getattr(value, "attr", "")}
        is_split = not SPLITS.isdisjoint(words(string(value) or ""))
        return isinstance(value, ast.Lambda) or is_split or not functions.isdisjoint(names)

    def _is_result(self, start: ast.AST) -> bool:
        """Whether it comes from the authors' code or a file, and not only from settings."""
        seen, pending = set[ast.AST](), [start]
        while pending:
            if (node := pending.pop()) in seen or callee(node) == "len":
                continue
            seen.add(node)
            sources = [each.node for each in self._program.sources(node)]
            is_own = sources and all(each in self._module.parents for each in sources)
            if isinstance(node, ast.Call) and not is_own and not _PASSES.fullmatch(callee(node)):
                return True
            pending += [*ast.iter_child_nodes(node), *sources]
        return False

    def _is_text(self, node: ast.AST) -> bool:
        """Or a path, or a list that is written out."""
        if isinstance(node, ast.BinOp) and (self._is_text(node.left) or self._is_text(node.right)):
            return True
        return callee(node) in _TEXTS or any(
            isinstance(each, ast.JoinedStr | ast.List | ast.Tuple)
            or (string(each) is not None and self._number(node) is None)
            for each in self._program.origins([node])
        )

    def _is_count(self, node: ast.AST) -> bool:
        """The number of runs, its root, or for a deviation one less."""
        ranges = [each for each in self._module.all(ast.Call) if callee(each) == "range"]
        if any(ast.dump(node) == ast.dump(arg) for each in ranges for arg in each.args):
            return True
        for each in self._program.origins([node]):
            match each:
                case ast.Call(args=[inner]) if callee(each) == "sqrt":
                    return self._is_count(inner)
                case ast.BinOp(left=inner, op=ast.Pow()):
                    return self._is_count(inner)
                case ast.BinOp(left=inner, op=ast.Sub(), right=ast.Constant(value=1)):
                    quotient = ast.walk(self._program.parents[node])
                    return any(isinstance(n, ast.Pow) for n in quotient) and self._is_count(inner)
                case ast.AugAssign(op=ast.Add(), value=ast.Constant(value=1)):
                    return True
            if callee(each) == "len":
                return True
        return False

    def _alters(self, node: ast.AST) -> bool:
        match node:
            case ast.AugAssign(op=ast.Add(), value=term) if self._is_result(term):
                return False  # a sum that is being made
            case ast.BinOp(left=left, op=sign, right=right) | ast.AugAssign(left, sign, right):
                if self._is_text(left) or self._is_text(right):
                    return False
                is_of_result = self._is_result(left) or self._is_result(right)
                return is_of_result and not self._is_summary(node, left, sign, right)
            case ast.Compare(left=left, ops=[test, *_], comparators=others):
                sides = [left, *others]
                is_lookup = isinstance(test, ast.Is | ast.IsNot | ast.In | ast.NotIn)
                is_status = "returncode" in ast.unparse(node)
                if is_lookup or is_status or any(map(self._is_text, sides)):
                    return False
                return any(map(self._is_result, sides))
            case ast.Subscript(value=whole, slice=ast.Slice() as cut):
                return ast.unparse(cut) not in (":", "1:") and self._is_result(whole)
            case ast.Call() if _CHOOSES.fullmatch(name := callee(node)):
                traced, first = self._emission.traced, next(iter(node.args), node)
                is_by_name = callee(first) in ("items", "keys") and not node.keywords
                is_asked = name in ("max", "min") and EXTREMES & {*words(traced.identity)}
                given = [*node.args, getattr(node.func, "value", node.func)]
                return not is_by_name and not is_asked and any(map(self._is_result, given))
        return False

    def _is_summary(self, node: ast.AST, left: ast.AST, sign: ast.operator, right: ast.AST) -> bool:
        """A step of a mean or a deviation, a unit, or a complement."""
        numbers = self._number(left), self._number(right)
        match sign:
            case ast.Mult():
                return any(number in _UNITS for number in numbers)
            case ast.Div():
                return numbers[1] in _UNITS or self._is_count(right)
            case ast.Pow():
                return numbers[1] in (2, 0.5)
            case ast.Sub():
                is_squared = isinstance(getattr(self._program.parents[node], "op", None), ast.Pow)
                return numbers[0] in (1, 100) or (is_squared and numbers == (None, None))
        return False
