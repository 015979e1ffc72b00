"""The one reader of pip's lists and conda's YAML: each entry as it was written, with its line."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from rra.codebase.filenames import join
from rra.codebase.revision import Revision

_PIP_LIST = re.compile(
    r"(?i)(?:^|[/_.-])(?:requ?ire?ments?|reqs|constraints)(?:[/_.-][^/]*)?\.(?:txt|in)$"
)


@dataclass(frozen=True)
class ListEntry:
    path: str
    line: int
    text: str
    for_conda: bool = False


class Unreadable(ValueError):
    def __init__(self, why: str, line: int | None) -> None:
        super().__init__(why)
        self.line = line


def is_conda_yaml(code: Revision, path: str) -> bool:
    """Helm charts, CI set-ups and others have `dependencies` too, but not with these."""
    text = code.text(path) if path.endswith((".yml", ".yaml")) else ""
    is_named = re.search(r"(?i)env|conda", path) or re.search(
        r"(?m)^channels:|- *(?:python|pip)\b", text
    )
    return bool(is_named and re.search(r"(?m)^dependencies:", text))


def is_pip_list(path: str) -> bool:
    return bool(_PIP_LIST.search(path))


def included(entry: ListEntry) -> str | None:
    """The file that a line such as `-r base.txt` includes."""
    found = re.fullmatch(r"(?:-r|--requirement)[\s=]*(?:file:)?(.+)", entry.text)
    return join(posixpath.dirname(entry.path), found[1]) if found else None


def entries(code: Revision, path: str, *, is_yaml: bool = False) -> list[ListEntry]:
    """With those of the files that it includes, each file once. Raises Unreadable."""
    found, seen = [], {path}
    pending = list(_of_file(code, path, is_yaml))[::-1]
    while pending:
        found.append(entry := pending.pop())
        if (other := included(entry)) and other in code.tree and other not in seen:
            seen.add(other)
            pending += list(_of_file(code, other, False))[::-1]
    return found


def _of_file(code: Revision, path: str, is_yaml: bool) -> Iterator[ListEntry]:
    if is_yaml or is_conda_yaml(code, path):
        return _of_yaml(code, path)
    return _of_list(code.text(path), path)


def _bare(line: str) -> str:
    """Without its comment and hashes."""
    return re.sub(r"(^|\s)#.*|\s--hash[= ]\S+", "", line).replace("\xa0", " ").strip()


def _of_list(text: str, path: str) -> Iterator[ListEntry]:
    number = 1
    for joined in re.split(r"(?<!\\)\n", text):
        if line := _bare(joined.replace("\\\n", " ")):
            yield ListEntry(path, number, line)
        number += joined.count("\n") + 1


def _of_yaml(code: Revision, path: str) -> Iterator[ListEntry]:
    import yaml

    def items(node: Any, key: str) -> list[Any]:
        pairs = node.value if isinstance(node, yaml.MappingNode) else ()
        lists = (v for k, v in pairs if k.value == key and isinstance(v, yaml.SequenceNode))
        return [item for each in lists for item in each.value]

    try:
        document = yaml.compose(code.text(path), yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        why = getattr(error, "problem", None) or getattr(error, "reason", "it is nested too deep")
        raise Unreadable(str(why), mark.line + 1 if mark else None) from None
    for item in items(document, "dependencies"):
        for node in (item, *items(item, "pip")):
            if isinstance(node, yaml.ScalarNode) and _bare(node.value):
                yield ListEntry(path, node.start_mark.line + 1, _bare(node.value), node is item)
