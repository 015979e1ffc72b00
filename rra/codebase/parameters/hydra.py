"""Hydra's config, composed from its defaults lists and the groups that a command picks."""

import ast
import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from rra.codebase.filenames import join
from rra.codebase.parameters.configs import read_config
from rra.codebase.parameters.parameter import Parameter
from rra.codebase.python.nodes import dotted, keywords
from rra.codebase.python.program import Program
from rra.codebase.revision import Revision
from rra.codebase.shell import Word

_DEEPEST = 6


def read_hydra(
    code: Revision, program: Program, words: Sequence[Word]
) -> dict[str, Parameter] | None:
    """None if the program is not Hydra's. A group is a key whose choices are its files."""
    calls = program.calls if "hydra" in program.names else ()
    mains = [(path, call) for path, call in calls if dotted(call.func) == "hydra.main"]
    if not mains:
        return None
    path, call = mains[0]
    nodes: dict[str, ast.expr] = dict(zip(("config_path", "config_name"), call.args, strict=False))
    given = {key: program.literal(path, node) for key, node in (nodes | keywords(call)).items()}
    line = " ".join(word.text for word in words)
    for key, short in (("path", "cp"), ("name", "cn")):
        if found := re.search(rf"(?:--config-{key}|-{short})[= ](\S+)", line):
            given[f"config_{key}"] = found[1]
    root = join(posixpath.dirname(path), str(given.get("config_path") or "."))
    name = str(given.get("config_name"))
    if root.endswith((".yaml", ".yml")):  # before 1.0, the path named the file
        root, name = posixpath.split(root)
    picked = dict(re.findall(r"(?:^| )\+?([\w/]+)=(\S+)", line))
    composer = _Composer(code, root, picked)
    for _ in range(2):  # a later file may override the group that an earlier one picked
        keys = composer.compose(name, "", 0)
        for group, option in picked.items():
            if group not in keys and code.has_folder(join(root, group)):
                keys |= composer.group(group, option, Parameter(group, path=path), 0)
    return {key: replace(each, kind="override") for key, each in keys.items()}


class _Composer:
    def __init__(self, code: Revision, root: str, picked: Mapping[str, str]) -> None:
        self.code, self.root, self.picked = code, root, picked
        self.overrides: dict[str, str] = {}
        self.options: dict[str, str] = {}

    def _option(self, reference: re.Match[str]) -> str:
        """In a defaults list, `${model}` is the option that that group has."""
        return self.options.get(reference[1], reference[0])

    def compose(self, name: str, package: str, depth: int) -> dict[str, Parameter]:
        paths = [join(self.root, name + end) for end in ("", ".yaml", ".yml")]
        path = next((each for each in paths if each in self.code.tree), None)
        if path is None or depth > _DEEPEST:
            return {}
        header = re.search(r"(?m)^#\s*@package\s+(\S+)", self.code.text(path))
        if header and header[1] != "_group_":
            package = "" if header[1] == "_global_" else header[1]
        keys = read_config(self.code, path)
        listed = keys.pop("defaults", None)
        prefix = f"{package}." if package else ""
        own = {prefix + key: replace(each, name=prefix + key) for key, each in keys.items()}
        if not listed or not isinstance(listed.default, list):
            return own
        here = posixpath.dirname(name)
        composed: dict[str, Parameter] = {}
        for item in listed.default + ([] if "_self_" in listed.default else ["_self_"]):
            if item == "_self_":
                composed |= own
            elif isinstance(item, str):
                inner = posixpath.dirname(item.lstrip("/")).replace("/", ".")
                target = join(here, item).lstrip("/")
                composed |= self.compose(target, (prefix + inner).strip("."), depth + 1)
            for key, option in item.items() if isinstance(item, dict) else ():
                group = join(here, key.rpartition(" ")[2]).lstrip("/")
                if key.startswith("override "):
                    self.overrides[group] = str(option)
                else:
                    composed |= self.group(group, option, listed, depth)
        return composed

    def group(self, name: str, option: object, at: Parameter, depth: int) -> dict[str, Parameter]:
        name, _, package = name.partition("@")
        option = self.overrides.get(name, option)
        folder = join(self.root, name) + "/"
        files = [p.removeprefix(folder) for p in self.code.tree if p.startswith(folder)]
        choices = tuple(sorted(posixpath.splitext(file)[0] for file in files))
        option = re.sub(r"\$\{(?:defaults\.\d+\.)?([\w/]+)\}", self._option, str(option))
        self.options[name] = self.picked.get(name, option)
        chosen = f"{name}/{self.options[name]}"
        keys = self.compose(chosen, package or name.replace("/", "."), depth + 1)
        return {name: replace(at, name=name, default=option, choices=choices), **keys}
