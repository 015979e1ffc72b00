"""Config files as dotted keys, each with its line: YAML, JSON, TOML and INI."""

import configparser
import json
import posixpath
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

from rra.codebase.filenames import join
from rra.codebase.parameters.parameter import Parameter
from rra.codebase.python.literals import UNKNOWN, typed
from rra.codebase.revision import Revision

SUFFIXES = (".yaml", ".yml", ".json", ".toml", ".ini", ".cfg")

Entry = tuple[str, object, int]

_LARGEST = 100_000  # characters; anything longer is data
_MOST_KEYS = 5_000  # YAML's aliases can multiply a small file
_DEEPEST = 8
_BASES = ("_base_", "base", "base_config", "extends", "inherit", "inherit_from", "include")
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)[eE][-+]?\d+")


def read_config(code: Revision, path: str, depth: int = 0) -> dict[str, Parameter]:
    """A file's keys over those of the files that it extends. Empty if it cannot be read."""
    own = {
        key: Parameter(name=key, kind="config", default=value, path=path, line=line)
        for key, value, line in _entries(code.text(path), posixpath.splitext(path)[1])
    }
    inherited: dict[str, Parameter] = {}
    for key in own:
        named = own[key].default
        if key.lower() in (*_BASES, "defaults") and depth < _DEEPEST:
            for name in named[:_DEEPEST] if isinstance(named, list) else [named]:
                places = [join(posixpath.dirname(path), str(name)), join(str(name))]
                base = next((p for p in places if p in code.tree and p.endswith(SUFFIXES)), path)
                inherited |= read_config(code, base, depth + 3) if base != path else {}
    return inherited | own


def interpolated(keys: dict[str, Parameter]) -> dict[str, Parameter]:
    """OmegaConf's `${other.key}` takes that key's value."""

    def value(parameter: Parameter, depth: int) -> object:
        text = parameter.default
        if not isinstance(text, str) or "${" not in text:
            return text
        other = keys.get(text[2:-1])
        return value(other, depth + 1) if other and depth < _DEEPEST else UNKNOWN

    return {key: replace(each, default=value(each, 0)) for key, each in keys.items()}


@lru_cache(maxsize=512)
def _entries(text: str, suffix: str) -> tuple[Entry, ...]:
    if len(text) > _LARGEST:
        return ()
    with suppress(ValueError, RecursionError, configparser.Error):
        if suffix in (".yaml", ".yml"):
            return _yaml(text)
        if suffix == ".json":
            return tuple(_located(json.loads(text), text))
        if suffix == ".toml":
            return tuple(_located(tomllib.loads(text), text))
        parser = configparser.RawConfigParser(inline_comment_prefixes=("#", ";"))
        parser.read_string(text)
        sections = {
            name: {k: typed(v.strip("\"'")) for k, v in parser[name].items()} for name in parser
        }
        return tuple(_located(sections, text))
    return ()


def _located(document: Any, text: str, prefix: str = "", start: int = 0) -> Iterator[Entry]:
    """These parsers keep no lines, so each key is looked for after its parent."""
    for key, value in document.items() if isinstance(document, dict) else ():
        pattern = rf"""(?im)(?:^|[{{,.\[])[ \t]*["']?({re.escape(key)})["']?[ \t]*[:=\].]"""
        found = re.compile(pattern).search(text, max(start - 2, 0))
        at = found.start(1) if found else start
        if isinstance(value, dict):
            yield from _located(value, text, f"{prefix}{key}.", at)
        else:
            yield f"{prefix}{key}", value, text.count("\n", 0, at) + 1


def _yaml(text: str) -> tuple[Entry, ...]:
    import yaml

    loader = yaml.SafeLoader("")
    budget = iter(range(_MOST_KEYS))

    def plain(node: Any) -> object:
        if next(budget, None) is None:
            raise ValueError
        if isinstance(node, yaml.SequenceNode):
            return [plain(item) for item in node.value]
        if isinstance(node, yaml.MappingNode):
            return {str(key.value): plain(value) for key, value in node.value}
        if not node.style and _NUMBER.fullmatch(node.value):
            return float(node.value)  # YAML 1.1 takes 1e-3 for a string, and people do not
        is_plain = node.tag.rpartition(":")[2] in ("str", "int", "float", "bool", "null")
        return loader.construct_object(node) if is_plain else UNKNOWN

    def walk(node: Any, prefix: str) -> Iterator[Entry]:
        loader.flatten_mapping(node)
        for key, value in node.value:
            if isinstance(value, yaml.MappingNode) and next(budget, None) is not None:
                yield from walk(value, f"{prefix}{key.value}.")
            else:
                yield f"{prefix}{key.value}", plain(value), key.start_mark.line + 1

    with suppress(yaml.YAMLError, KeyError):
        root = next(yaml.compose_all(text, yaml.SafeLoader), None)
        if isinstance(root, yaml.MappingNode):
            return tuple(walk(root, ""))
    return ()
