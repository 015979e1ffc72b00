"""The files that a module opens, as far as their paths can be read off the code."""

import ast
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass

from rra.codebase.python.module import Module
from rra.codebase.python.nodes import argument, callee, names_in, string

ANY = "\0"  # stands for a part of a path that only a run would tell
TOP = "\1"  # the top of the code, in a path that was made from __file__

_READS = (
    r"numpy\.(?:load|loadtxt|genfromtxt|fromfile)|(?:pandas|polars|networkx)\.read_(?!sql|html|clip)\w+"
    r"|(?:torch|joblib)\.load|.*\.(?:loadmat|imread|load_npz)|(?:PIL\.)?Image\.open"
    r"|os\.(?:listdir|scandir|chdir)|omegaconf\.OmegaConf\.load"
)
_WRITES = (
    r"numpy\.save\w*|.*\.(?:savefig|savemat|imwrite|imsave|save_npz|FileHandler)"
    r"|.*\.to_(?:csv|json|pickle|parquet|excel|hdf|latex|feather)"
)
_WRITES_SECOND = r"torch\.save|joblib\.dump|torchvision\.utils\.save_image"
_OPENS = r"(?:io\.|codecs\.|gzip\.|bz2\.)?open|h5py\.File"
_KEYWORDS = ("file", "fname", "filename", "f", "path", "filepath_or_buffer", "path_or_buf")
_SAME = ("str", "Path", "abspath", "realpath", "normpath", "expanduser", "fspath")


@dataclass(frozen=True)
class Access:
    call: ast.Call
    path: str
    writes: bool


def accesses(module: Module) -> Iterator[Access]:
    for pattern, position, writes in (
        (_READS, 0, False),
        (_WRITES, 0, True),
        (_WRITES_SECOND, 1, True),
    ):
        for call in module.calls(pattern):
            yield Access(call, path_of(module, argument(call, position, *_KEYWORDS)), writes)
    for call in module.calls(_OPENS):
        mode = argument(call, 1, "mode")
        if mode is None or string(mode):
            writes = bool(re.search("[wax]", string(mode) or ""))
            yield Access(call, path_of(module, argument(call, 0, *_KEYWORDS)), writes)
    for call in module.calls(r".*\.(?:(?:read|write)_(?:text|bytes)|open)"):
        if isinstance(call.func, ast.Attribute):
            mode_text = string(argument(call, 0, "mode")) or "" if callee(call) == "open" else ""
            writes = callee(call).startswith("write") or bool(
                re.fullmatch(r"[wax][bt+]*", mode_text)
            )
            yield Access(call, path_of(module, call.func.value), writes)


def path_of(module: Module, node: ast.expr | None, depth: int = 12) -> str:
    """The text of an expression, with ANY for what is unknown."""

    def of(part: ast.expr | None) -> str:
        return path_of(module, part, depth - 1)

    match node if depth else None:
        case ast.Constant(value=str() as text):
            return text
        case ast.Name(id="__file__"):
            return f"{TOP}/{module.path}"
        case ast.Attribute(attr="parent", value=inner):
            return _folder(of(inner))
        case ast.Name() | ast.Attribute() as variable:
            return of(module.value(variable))[:1000]
        case ast.JoinedStr(values=parts):
            return "".join(of(p.value if isinstance(p, ast.FormattedValue) else p) for p in parts)
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            return of(left) + of(right)
        case ast.BinOp(left=left, op=ast.Div(), right=right):
            return posixpath.join(of(left), of(right))
        case ast.BinOp(left=left, op=ast.Mod()):
            return re.sub(r"%(?:\(\w+\))?[-\d.]*\w", ANY, of(left))
        case ast.Call(func=ast.Attribute(attr="format", value=inner)):
            return re.sub(r"\{[^{}]*\}", ANY, of(inner))
        case ast.Call(func=ast.Attribute(attr="resolve" | "absolute", value=inner)):
            return of(inner)
        case ast.Call(func=func, args=[first, *rest]) as call:
            if module.name(func).endswith("path.join") or callee(call) in _SAME:
                return posixpath.join(of(first), *map(of, rest))
            if callee(call) == "dirname":
                return _folder(of(first))
    return ANY


def _folder(path: str) -> str:
    is_known = "/" in path and ANY not in posixpath.basename(path)
    return posixpath.dirname(path) if is_known else ANY


def is_checked(module: Module, node: ast.AST) -> bool:
    """Whether the code asks first if something exists, or catches the failure."""
    return any(
        isinstance(branch, ast.Try | ast.ExceptHandler)
        or re.search(r"(?i)exist|is_?file|is_?dir", names_in(getattr(branch, "test", None)))
        for branch in module.conditions(node)
    )


def shown(path: str) -> str:
    path = re.sub(f"{ANY}+", "*", path)
    return posixpath.normpath(path[2:] or ".") if path.startswith(TOP) else path
