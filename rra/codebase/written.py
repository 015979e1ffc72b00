"""The paths that a repository's code writes, as far as they can be read off that code."""

import ast
import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from rra.codebase.filenames import is_code
from rra.codebase.python.access import ANY, TOP, accesses, path_of
from rra.codebase.python.module import Module, read_module
from rra.codebase.python.nodes import callee, names_in
from rra.codebase.revision import Revision

_SAVES = re.compile(r"(?i)(?:^|_)(?:save|dump|write|store|export)")
_MAY_WRITE = re.compile(r"""(?i)save|dump|write|store|export|\.to_|["'][wax][bt+]*["']|Handler""")
_DOWNLOADS = re.compile(
    r"(?i)https?://|urlopen|urlretrieve|\brequests\b|download|\b(?:wget|curl)\b"
)
_WRITING_LINE = re.compile(
    r"""(?i)(?:save|write|sink|export|serialize|ofstream)[\w.]*\s*\(|\bcat\(.*\bfile\s*=|^\s*save\s"""
    r"""|open\s*\(.*["'][wa]b?\+?["']"""
)
_QUOTED = re.compile(r"""["']([^"'\n]{1,200})["']""")
_TARGET = re.compile(
    r"""(?:(?<![-=<>])>>?|\btee(?: -a)?|\s-o|--out[\w-]*[ =])\s*["']?([^\s"';&|]+)"""
)
_VARIABLE = re.compile(r"\$\{[^}]*\}|\$\([^)]*\)|\$\w+|%[-\d.]*[a-z]|\{[^{}]*\}")


@dataclass(frozen=True)
class Written:
    """One path that some code writes."""

    parts: tuple[str, ...]  # its last steps, with ANY for what only a run would tell
    is_placed: bool  # whether the folder above them is known to be where the code runs
    writer: str

    @property
    def is_vague(self) -> bool:
        """Whether its folder or its name is unknown, so that it could fit input data by chance."""
        has_name = posixpath.splitext(self.parts[-1])[0].strip(f"{ANY}_-.")
        return not has_name or (len(self.parts) == 1 and not self.is_placed)

    def pattern(self) -> str:
        steps = ("[^/]*".join(map(re.escape, re.split(f"{ANY}+", part))) for part in self.parts)
        is_bare = self.is_placed and len(self.parts) == 1
        beside = re.escape(posixpath.join(posixpath.dirname(self.writer), ""))
        # NumPy and MATLAB add their own ending.
        ending = "" if "." in self.parts[-1] else r"(?:\.\w+)?"
        return (f"(?:{beside})?" if is_bare else "(?:.*/)?") + "/".join(steps) + ending


def written_paths(code: Revision, writers: Iterable[str]) -> list[Written]:
    """Without downloads, which are data, and without paths of which too little is known."""
    found: list[Written] = []
    for path in filter(is_code, writers):
        texts = _in_python(code, path) if code.is_python(path) else _in_text(code, path)
        found += filter(None, (_written(text, path) for text in texts))
    return list(dict.fromkeys(found))


def _written(text: str, writer: str) -> Written | None:
    steps = [step for step in text.split("/") if step not in ("", ".")]
    unknown = [n for n, step in enumerate(steps[:-1]) if step in (ANY, TOP, "..")]
    parts = steps[unknown[-1] + 1 :] if unknown else steps
    if not parts:
        return None
    stem = posixpath.splitext(parts[-1])[0]
    if not re.search(r"[^\W_]", "".join([*parts[:-1], stem])):
        return None
    is_placed = ANY not in steps[: len(steps) - len(parts)] and not parts[0].startswith(ANY)
    return Written(tuple(parts), is_placed, writer)


def _in_python(code: Revision, path: str) -> Iterator[str]:
    if not _MAY_WRITE.search(code.text(path)):
        return
    module = read_module(code, path)
    writes = [(access.call, access.path) for access in accesses(module) if access.writes]
    for call in module.all(ast.Call):
        if _SAVES.search(callee(call)) and callee(call) not in ("write", "writerow", "dumps"):
            given = (
                path_of(module, each) for each in (*call.args, *(k.value for k in call.keywords))
            )
            writes += [(call, text) for text in given if re.fullmatch(r"\S+\.\w{1,12}", text)]
    for call, text in writes:
        if not _DOWNLOADS.search(_around(module, call)):
            yield text


def _around(module: Module, call: ast.Call) -> str:
    """Its statement and what that statement's names hold, with the name of its function."""
    statement = module.statement(call)
    names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
    values = (names_in(module.value(name)) for name in names)
    return " ".join(
        [module.path, getattr(module.scope(call), "name", ""), names_in(statement), *values]
    )


def _in_text(code: Revision, path: str) -> Iterator[str]:
    is_shell = path.endswith((".sh", ".bash", "akefile"))
    for line in re.split("[\n;]", code.text(path)):
        if len(line) > 2000 or _DOWNLOADS.search(line):
            continue
        if is_shell:
            yield from (_VARIABLE.sub(ANY, target) for target in _TARGET.findall(line))
        elif call := _WRITING_LINE.search(line):
            texts = [_VARIABLE.sub(ANY, text) for text in _QUOTED.findall(line, call.start())]
            if re.search(r"\bpaste0\(", line):
                texts = [ANY.join(texts)]
            elif re.search(r"\b(?:file\.path|fullfile|joinpath|here)\(", line):
                texts = [f"{ANY}/{text}" for text in texts]
            yield from (text for text in texts if re.fullmatch(r"\S+\.\w{1,12}", text))
