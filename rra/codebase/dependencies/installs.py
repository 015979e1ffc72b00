"""Install commands: those of a Dockerfile, a Singularity recipe, a set-up script or a README."""

import json
import posixpath
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace

from rra.base.requirements import name_of
from rra.codebase.dependencies.lists import conda_spec, declare
from rra.codebase.filenames import join
from rra.codebase.revision import Revision
from rra.codebase.shell import steps_of
from rra.records.survey import Declaration

SCRIPTS = (
    r"(?i)(?:[\w.-]*\.)?(?:Dockerfile|Containerfile|Singularity|Apptainer)(?:[._-][\w.-]*)?"
    r"|[\w.-]+\.def|postBuild|(?:[\w.-]*[_-])?(?:setup|install|env|environment)(?:[_-][\w.-]*)?\.sh"
)
ALL_EXTRAS = "*"

_COMMAND = re.compile(
    r"(?:^|[ /])(pip[\d.]*|conda|mamba|micromamba|uv|poetry|pdm|pixi|pipenv)"
    r"(?: -\S+| env)* (install|create|update|sync)(?= |$)"
)
_LOCKS = {"uv": "uv.lock", "poetry": "poetry.lock", "pdm": "pdm.lock", "pixi": "pixi.lock"}
_LOCKS |= {"pipenv": "Pipfile.lock"}
_WITH_A_VALUE = re.compile(
    r"-[cfinptCEG]|--(?:(?:extra-|default-)?index(?:-url|-strategy)?|find-links|trusted-host|name"
    r"|channel|prefix|target|python(?:-version)?|constraint|(?:no|only)-binary|cache-dir|platform"
    r"|(?:default-)?timeout|retries|root(?:-user-action)?|upgrade-strategy|use-\w+|progress-bar"
    r"|config-settings|\w+-option|extras?|group|with|torch-backend|solver|src|proxy)"
)
_INSTALLERS = {"pip", "wheel", "uv", "poetry", "pdm", "pipenv", "virtualenv", "conda", "mamba"}
_IMAGES = {"python": "python", "pytorch/pytorch": "torch", "tensorflow/tensorflow": "tensorflow"}


@dataclass
class Installs:
    pip: dict[str, str] = field(default_factory=dict)  # by name, like the next
    conda: dict[str, str] = field(default_factory=dict)
    files: list[str] = field(default_factory=list)  # lists, locks and scripts, as they are written
    extras: list[str] = field(default_factory=list)  # of the code's own package


def installs(commands: list[str]) -> Installs:
    """Each text is parsed apart. Of two versions of one package, the later stands."""
    found = Installs()
    for step in (step for text in commands for step in steps_of(text)):
        words = [word.text for word in step.words]
        if command := _COMMAND.search(line := " ".join(words)):
            _take(command[1], words[len(line[: command.end()].split(" ")) :], found)
        else:
            found.files += [word for word in words[:2] if word.endswith(".sh")]
    return found


def _take(tool: str, arguments: list[str], found: Installs) -> None:
    is_pip = tool.startswith("pip") and tool not in _LOCKS
    words = [
        part
        for word in arguments
        for part in (word.split("=", 1) if word.startswith("--") else [word])
    ]
    found.files += [_LOCKS[tool]] if tool in _LOCKS else []
    for before, word in zip(["", *words], words, strict=False):
        if before in ("-r", "--requirement", "--file") or (before == "-f" and not is_pip):
            found.files.append(word)
        elif before in ("--extra", "--extras", "-E", "--group", "-G", "--with"):
            found.extras += re.split("[, ]", word)
        elif word == "--all-extras":
            found.extras.append(ALL_EXTRAS)
        elif own := re.fullmatch(r"\.[\w./-]*\[(.+)\]", word):
            found.extras += own[1].replace(" ", "").split(",")
        elif _WITH_A_VALUE.fullmatch(before) or tool in _LOCKS or not word[:1].isalpha():
            continue
        elif "://" in word and is_pip:
            found.pip[word] = word
        elif re.search(r"[/$]|\.(?:txt|whl|gz|zip|ya?ml)$", word) or name_of(word) in _INSTALLERS:
            continue
        elif is_pip:
            found.pip[name_of(word)] = word
        else:
            found.conda[name_of(conda_spec(word))] = conda_spec(word)


def as_shell(code: Revision, path: str) -> str:
    text = code.text(path).replace("\r", "")
    if section := re.search(r"(?ms)^%post\b[^\n]*(.*?)(?=^%[a-z]|\Z)", text):
        return section[1]
    if path.endswith((".sh", "postBuild")):
        return text
    joined = re.sub(r"\\[ \t]*\n\s*", " ", re.sub(r"(?m)^[ \t]*#.*\n", "", text))
    return "\n".join(map(_instruction, joined.split("\n")))


def _instruction(line: str) -> str:
    """A Dockerfile's. The lines of a here-document stay as they are."""
    if run := re.match(r"(?i)\s*RUN\s+(?:--\S+\s+)*(?:<<\S+\s*$)?(.*)", line):
        with suppress(ValueError, TypeError):
            return " ".join(f"'{word}'" for word in json.loads(run[1]))
        return run[1]
    if setting := re.match(r"\s*(?:ARG|ENV)\s+(\w+)[= ](.*)", line):
        return f"{setting[1]}={setting[2]}"
    return "" if re.match(r"\s*[A-Z]+\s", line) else line


def read_script(code: Revision, path: str) -> Declaration:
    """A base image's tag gives the version of what the image is named for."""
    found, text = installs([as_shell(code, path)]), code.text(path)
    for name, value in re.findall(r"(?m)^ARG\s+(\w+)=[\"']?([\w./:-]+)", text):
        text = text.replace(f"${{{name}}}", value).replace(f"${name}", value)
    images = re.findall(
        r"(?im)^FROM:?\s+(?:--\S+\s+)*(?:docker\.io/)?(?:library/)?([\w/]+):(\d+\.\d+(?:\.\d+)?)",
        text,
    )
    given = [
        f"{_IMAGES[image]}=={version}"
        for image, version in images
        if image in _IMAGES and _IMAGES[image] not in found.pip
    ]
    base = declare(path, given)
    declared = declare(path, found.pip.values(), found.conda.values())
    return replace(
        declared,
        constraints=base.requirements,
        python=declared.python or base.python,
        optional=tuple(("", line) for line in declared.requirements),
    )


def named_files(code: Revision, path: str, found: Installs) -> list[str]:
    """In an image, or after a `cd`, a file has another path: then its name must be unique."""
    paths = []
    for name in found.files:
        near = [
            each for each in (join(posixpath.dirname(path), name), join(name)) if each in code.tree
        ]
        if not near and name not in _LOCKS.values():
            near = [p for p in code.tree if posixpath.basename(p) == posixpath.basename(name)]
            near = near if len(near) == 1 else []
        paths += near[:1]
    return list(dict.fromkeys(paths))
