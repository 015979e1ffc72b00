"""The ways to run the code: from READMEs, shell scripts, targets, notebooks and entry points."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import unquote

from rra.codebase.commands.calls import INSTALLER, MOST_UNROLLED, TARGET_FILES, Calls
from rra.codebase.commands.command import Command
from rra.codebase.commands.readme import readme_commands
from rra.codebase.commands.targets import target_commands
from rra.codebase.dependencies.packaging_files import console_scripts
from rra.codebase.filenames import join
from rra.codebase.languages import NOTEBOOK_SUFFIXES, SCRIPT_SUFFIXES, language_of
from rra.codebase.revision import Revision
from rra.codebase.shell import SHELL_SUFFIXES

__all__ = ["Command", "find_commands"]

_README = re.compile(
    r"(?i)(?:readme|reproduc\w*|usage|experiments?|instructions|running)"
    r"(?:\.(?:md|markdown|rst|txt))?"
)
_NOT_OURS = re.compile(
    r"(?:^|/)(?:\.\w+|tests?|third[_-]?party|vendor|external|node_modules|site-packages)/"
)
_ENTRY = re.compile(r"(?i)main|run|train|experiment|reproduce|eval|bench|simulat|analy|demo")
_LINK = re.compile(r"""(?m)(?:\]\(<?|^\[.+\]: *|href=["']| <)([^()<>"'#\n]+\.(?:md|rst|txt))\b""")
_FOR_DEVELOPERS = re.compile(r"(?i)contribut|change|history|licen[cs]e|develop|requirements")
_NO_SCRIPT = re.compile(r"(?:conftest|conf|__init__)$|test_")
_WORKS = re.compile(r"(?m)^(?:for\b|(?!library|require|source|sys\.path)[\w.:]+\()")
_DEEPEST = 3
_MAY_HOLD_COMMANDS = re.compile(r"(?:^|/)[^./]+$|\.(?:md|rst|txt|ya?ml|toml|smk|nf|pbs|job|bat)$")


def find_commands(
    code: Revision, libraries: tuple[str, ...] = (), unroll: int = MOST_UNROLLED
) -> list[Command]:
    """Each simple command where it stands. What a README says comes first.

    The folders in `libraries` are not searched. Of nested loops that give more than `unroll`
    commands, there is only a sample.
    """
    own = (path for path in code.tree if not path.startswith(libraries))
    paths = sorted(
        (p for p in own if p.count("/") <= _DEEPEST and not _NOT_OURS.search(p)),
        key=lambda path: (path.count("/"), path),
    )
    programs = frozenset(console_scripts(code))
    found: list[Command] = []
    linked = _linked_pages(code, paths)
    for path in paths:
        name = posixpath.basename(path)
        tool = next((tool for tool, names in TARGET_FILES.items() if name in names), None)
        if _README.fullmatch(name) or path in linked:
            found += readme_commands(code.text(path), Calls(code, path, "readme", programs, unroll))
        elif name.endswith(SHELL_SUFFIXES):
            found += _script(code.text(path), Calls(code, path, "script", programs, unroll))
        elif tool:
            found += target_commands(tool, Calls(code, path, "make", programs, unroll))
        elif name.endswith(".qmd") and not (code.is_python(path) or code.is_r(path)):
            continue
        elif name.endswith(NOTEBOOK_SUFFIXES):
            found += _notebook(code.text(path), Calls(code, path, "notebook", programs, unroll))
    found += _entries(code, paths, {command.script for command in found})
    found = found or list(_plain_scripts(code, paths))
    order = ("readme", "script", "make", "notebook", "entry")
    return sorted(found, key=lambda command: order.index(command.origin))


def _linked_pages(code: Revision, paths: list[str]) -> set[str]:
    """The pages that the top README sends a reader to."""
    readmes = (path for path in paths if "/" not in path and _README.fullmatch(path))
    links = (unquote(link) for path in readmes for link in _LINK.findall(code.text(path)))
    pages = (join(re.sub(r"^https://.*?/blob/[^/]+/", "", link).lstrip("/")) for link in links)
    return {page for page in pages if not _FOR_DEVELOPERS.search(page)}


def _script(text: str, reader: Calls) -> list[Command]:
    """A job script always runs whole: its comments are settings too."""
    found, path = reader.read(text), reader.path
    is_job = re.search(r"(?m)^#SBATCH", text)
    if not found or not (is_job or any(each.whole or "$" in each.line for each in found)):
        return found
    # It is run from the top, unless its first command is found only beside it.
    moves = re.search(r"\bcd\s", text)
    folder = reader.home if found[0].workdir == reader.home and not moves else "."
    line = f"{'sbatch' if is_job else 'bash'} {shlex.quote(posixpath.relpath(path, folder))}"
    line += " <arguments>" if re.search(r"\$(?:1|\{1\})", text) else ""
    whole = Command(line, folder, path, 1, "script", path, parts=tuple(found))
    return [replace(each, whole=whole) for each in found]


def _notebook(text: str, reader: Calls) -> Iterator[Command]:
    notebook = Command(reader.path, ".", reader.path, 1, "notebook", reader.path)
    yield notebook
    for line in re.findall(r"(?m)^\s*pass  # (?:!|%run )(.*)", text):
        yield from (replace(each, whole=notebook) for each in reader.read(line))


def _entries(code: Revision, paths: list[str], known: set[str | None]) -> Iterator[Command]:
    """Scripts that nothing mentions, but that are plainly meant to be run."""
    scripts = [path for path in paths if path.endswith(SCRIPT_SUFFIXES) and path.count("/") < 2]
    others = [p for p in paths if _MAY_HOLD_COMMANDS.search(p) or p.endswith(SHELL_SUFFIXES)]
    notes = {path: code.text(path) for path in others[:200]} if set(scripts) - known else {}
    for path in scripts:
        name = posixpath.basename(path)
        if path in known or _NO_SCRIPT.match(name.removesuffix(".py")):
            continue
        if INSTALLER.fullmatch(name):
            continue
        is_guarded = re.search(r"""__name__\s*==\s*["']__main__""", code.text(path))
        language = language_of(path)
        if language and (is_guarded or _ENTRY.search(name) or len(scripts) == 1):
            given = re.compile(rf"{re.escape(name)} +(?:[-$\\{{]|\w+=)")
            where = next((other for other, text in notes.items() if given.search(text)), None)
            doubt = f"{where} gives {name} arguments that were not read" if where else ""
            line = f"{language.interpreter} {shlex.quote(path)}"
            yield Command(line, ".", path, 1, "entry", path, doubt=doubt)


def _plain_scripts(code: Revision, paths: list[str]) -> Iterator[Command]:
    """The last resort: scripts that no other loads, and that make a call at their top level."""
    texts = {p: code.text(p) for p in paths if p.endswith(SCRIPT_SUFFIXES)}
    loading = r"(?m)^\s*(?:from|import) .*|\bsource\(.*"
    loaded = set(re.findall(r"[\w-]+", " ".join(re.findall(loading, "\n".join(texts.values())))))
    for path, text in texts.items():
        stem, language = posixpath.splitext(posixpath.basename(path))[0], language_of(path)
        is_other = stem in loaded or INSTALLER.fullmatch(path) or _NO_SCRIPT.match(stem)
        if language and not is_other and _WORKS.search(text):
            yield Command(
                f"{language.interpreter} {shlex.quote(path)}", ".", path, 1, "entry", path
            )
