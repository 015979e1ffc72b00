"""Tools that list, search and read the code."""

import json
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatch
from typing import Any

from pydantic import Field

from rra.agents.paper_tools import any_of
from rra.agents.tools import LONGEST_REPLY, Tool, ToolError
from rra.base.files import decode
from rra.base.record import Record, Text
from rra.base.units import counted
from rra.codebase.revision import Revision
from rra.records.planchecks import suggestion

_TELLING = re.compile(r"(?i)\.(?:py|r|rmd|ipynb|sh|ya?ml|toml)$|readme|makefile|requirements")
_MOST_LISTED = 150
_MOST_HITS = 80
_LONGEST_LINE = 400


class ListFiles(Record):
    path: str = Field(default=".", description="A folder, or a glob such as *.py.")


class SearchCode(Record):
    text: Text = Field(description="Plain text in any case. Separate alternatives with |.")
    path: str = Field(default=".", description="A file, a folder, or a glob such as *.py.")


class ReadFile(Record):
    path: Text = Field(description="As list_files shows it.")
    start: int = Field(default=1, ge=1, description="The first line.")
    end: int | None = Field(default=None, ge=1, description="The last line.")
    prose: bool = Field(default=False, description="Of a notebook: its text, in place of its code.")


def _under(code: Revision, path: str) -> list[str]:
    path = posixpath.normpath(path or ".")
    found = sorted(
        each
        for each in code.tree
        if path in (".", each) or each.startswith(f"{path}/") or fnmatch(each, path)
    )
    if not found:
        raise ToolError(f"The code has nothing at {path!r}. Paths start at the top of the code.")
    return found


def listing(paths: Sequence[str], most: int = _MOST_LISTED) -> str:
    """Where there are too many, code and what lies near the top are named, and the rest counted."""
    ranked = sorted(paths, key=lambda path: (not _TELLING.search(path), path.count("/"), path))
    named = ranked if len(paths) <= most else [p for p in ranked[:most] if _TELLING.search(p)]
    named = named or ranked[:most]
    rest = Counter("/".join(path.split("/")[:-1][:2]) or "." for path in ranked[len(named) :])
    lines = [f"{folder}/… {counted(n, 'more file')}" for folder, n in rest.most_common(15)]
    return "\n".join(
        [*sorted([*named, *lines]), *(["… and other folders"] if len(rest) > 15 else [])]
    )


def _search(code: Revision, asked: SearchCode) -> str:
    pattern = any_of(asked.text)
    hits = [
        f"{path}:{number}: {line.strip()[:200]}"
        for path in _under(code, asked.path)
        if _is_text(code, path) and pattern.search(text := code.text(path))
        for number, line in enumerate(text.split("\n"), 1)
        if pattern.search(line)
    ]
    more = f"\n[{len(hits) - _MOST_HITS} more; give a path.]" if len(hits) > _MOST_HITS else ""
    return "\n".join(hits[:_MOST_HITS]) + more or "No line has that text."


def _is_text(code: Revision, path: str) -> bool:
    if path in code.altered:
        return True
    if (code.raw / path).is_symlink():
        return False
    with (code.raw / path).open("rb") as file:
        head = file.read(2000)
    return head.startswith((b"\xff\xfe", b"\xfe\xff")) or (
        b"\0" not in head and head[:4] != b"%PDF"
    )


def numbered(text: str, start: int, end: int | None = None) -> str:
    lines = text.removesuffix("\n").split("\n")
    if start > len(lines):
        raise ToolError(f"It has only {counted(len(lines), 'line')}.")
    shown, size = [], 0
    for number, line in enumerate(lines[start - 1 : end], start):
        shown.append(f"{number}\t{line[:_LONGEST_LINE]}{'…' if len(line) > _LONGEST_LINE else ''}")
        if (size := size + len(shown[-1]) + 1) > LONGEST_REPLY - 2 * _LONGEST_LINE:
            return "\n".join([*shown, f"[Of {len(lines)} lines; go on with start={number + 1}.]"])
    return "\n".join(shown)


def existing(code: Revision, path: str) -> str:
    path = posixpath.normpath(path)
    if path not in code.tree:
        like = [p for p in code.tree if posixpath.basename(p) == posixpath.basename(path)]
        advice = f"did you mean {like[0]!r}?" if like else suggestion(path, code.tree)
        raise ToolError(
            f"The code has no file {path!r}; "
            + (advice if advice.endswith("?") else "list_files shows what it has.")
        )
    return path


def _read(code: Revision, asked: ReadFile) -> str:
    path = existing(code, asked.path)
    if not _is_text(code, path) or not (text := code.text(path)):
        return f"{path} is empty, binary, a link, or too large to read as code."
    if asked.prose and path.endswith(".ipynb"):
        return numbered(_prose(code.read(path) or b""), asked.start, asked.end)
    remark = "[The notebook's code. prose=true gives its text; stored outputs are not shown.]\n"
    return (remark if path.endswith(".ipynb") else "") + numbered(text, asked.start, asked.end)


def _prose(notebook: bytes) -> str:
    try:
        cells = json.loads(decode(notebook))["cells"]
        return "\n\n".join("".join(c["source"]) for c in cells if c["cell_type"] == "markdown")
    except (ValueError, KeyError, TypeError):
        raise ToolError("Its text cannot be read.") from None


def code_tools(code: Callable[[], Revision]) -> Iterator[Tool[Any]]:
    yield Tool(
        "list_files",
        "List the files of the code.",
        ListFiles,
        lambda asked: listing(_under(code(), asked.path)),
    )
    yield Tool("search_code", "Find lines in the code.", SearchCode, lambda a: _search(code(), a))
    yield Tool("read_file", "Read a file, with line numbers.", ReadFile, lambda a: _read(code(), a))
