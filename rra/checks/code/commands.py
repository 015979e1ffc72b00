"""Documented commands against the parsers that they call, and flags that do not do their job."""

import ast
import posixpath
import re
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import islice

from rra.checks.code.context import CheckContext, DocumentedCommand
from rra.codebase.filenames import join
from rra.codebase.parameters import Interface
from rra.codebase.python.module import Module
from rra.codebase.python.nodes import argument, string
from rra.records.checked import finding
from rra.records.results import Finding, Severity

_SCRIPT = re.compile(r"(?:^|\s)(?:\./)?([\w./-]+\.(?:py|sh|R))(?=\s|$)")
_STAND_IN = re.compile(
    r"(?i:my_?|your_?|some_?|foo|xxx|(?:script|file|name)(?:_?name)?\.)|[A-Z_]+\."
)
_CORRECT = "Commit it, or correct the command."
_CLONE = re.compile(r"git clone[^\n]*?[/:]([\w.-]+?)(?:\.git)?/?(?:\s|`|$)")


def stale_commands(context: CheckContext) -> Iterator[Finding]:
    for each in context.invocations:
        if each.origin == "entry" or each.experiment.notebook:
            continue
        interfaces = context.interfaces(each)
        if each.script is None and not interfaces:
            yield from _absent_script(context, each)
        # A shell script's own lines are commands too, and are reported where they stand.
        for interface in (interface for interface in interfaces if interface.editable):
            severity: Severity = "error" if each.is_documented or interface.swallows else "warning"
            wrong = _wrong_arguments(each, interface, is_whole=not _is_in_a_sentence(context, each))
            for message, fix in islice(wrong, 1):
                yield finding("stale-command", severity, each.path, each.line, message, fix)
            yield from _false_is_true(each, interface)
            yield from _unread_flags(context, each, interface)
            yield from _absent_configs(context, each, interface)


def _is_in_a_sentence(context: CheckContext, each: DocumentedCommand) -> bool:
    """There, `python x.py` names the script, and need not be the whole command."""
    if each.origin != "readme":
        return False
    line = "".join(context.code.text(each.path).split("\n")[(each.line or 1) - 1 : each.line])
    return bool(re.search(r"`|<code>", line) and re.search(r"\w", re.sub(r"`+[^`]*`+", "", line)))


def _absent_script(context: CheckContext, each: DocumentedCommand) -> Iterator[Finding]:
    named = _SCRIPT.search(each.experiment.line)
    if not named or each.has_blanks or named[1].startswith(("/", "..")):
        return
    path, name = named[1], posixpath.basename(named[1])
    same_name = [other for other in context.code.tree if posixpath.basename(other) == name]
    is_there = any(f"/{other}".endswith(f"/{path}") for other in same_name)
    if is_there or _STAND_IN.match(name) or _may_come_later(context, each, name):
        return
    alike = [other for other in context.paths if other.endswith(posixpath.splitext(name)[1])]
    near = same_name or get_close_matches(path, alike[:2000], 1)
    message = f"This runs {path}, which is not in the repository."
    fix = f"Did you mean {near[0]}?" if near else _CORRECT
    severity: Severity = "error" if each.is_documented else "warning"
    yield finding("stale-command", severity, each.path, each.line, message, fix)


def _may_come_later(context: CheckContext, each: DocumentedCommand, name: str) -> bool:
    """The script may be added by the plan, downloaded, or part of another repository."""
    if each.origin == "plan":
        added = (
            (f"{file.path} {file.source} {file.patch}" for file in context.plan.file)
            if context.plan
            else ()
        )
        return bool(each.experiment.needs) or any(
            name in text or ".patch" in text for text in added
        )
    text = context.code.text(each.path)
    cloned = {clone.lower() for clone in _CLONE.findall(text)}
    if len(cloned) > (each.origin == "readme") or context.submodules:
        return True
    if re.search(rf"(?:://\S*/|>\s*){re.escape(name)}", text):
        return True
    moves = re.findall(
        r"(?m)^\W*(?:cd|pushd) +([^\s`;]+)", "\n".join(text.split("\n")[: each.line])
    )
    folder = moves[-1].rstrip("/") if moves else "."
    is_top = folder.lower() in (*context.view.names, *cloned)
    return not is_top and not context.exists(posixpath.join(posixpath.dirname(each.path), folder))


def _wrong_arguments(
    each: DocumentedCommand, interface: Interface, *, is_whole: bool
) -> Iterator[tuple[str, str]]:
    """What is wrong, and its fix."""
    script = interface.script
    if unknown := interface.unknown():
        flags = list(dict.fromkeys(p.spelling for p in interface.parameters if p.flags))
        near = get_close_matches(unknown[0], flags, 1)
        then = "ignores it silently, and runs with its default" if interface.swallows else "stops"
        known = ", ".join([*flags[:8], "…"] if flags[8:] else flags) or "none"
        fix = f"Did you mean {near[0]}?" if near else f"Correct the command. Its flags: {known}."
        yield f"{script} does not take {', '.join(unknown[:5])}, so it {then}.", fix
    # Which positional takes what follows a bare `--` differs between versions of argparse.
    if each.has_blanks or " -- " in interface.command:
        return
    if is_whole and (lacking := ", ".join(p.spelling for p in interface.missing())):
        yield f"{script} requires {lacking}, which this command does not give.", "Add it."
    for parameter, text in interface.rejected():
        choices = ", ".join(map(str, parameter.choices[:10]))
        yield f"{script} does not take {text} for {parameter.spelling}.", f"Use one of: {choices}."


def _unread_flags(
    context: CheckContext, each: DocumentedCommand, interface: Interface
) -> Iterator[Finding]:
    """Flags for a script that has no parser at all."""
    words = interface.invocation.words if interface.invocation else ()
    flags = [word.text for word in words if re.match("--[a-z]", word.text)]
    if not flags or interface.declared.libraries or "torchrun" in interface.command:
        return
    listens = re.compile(r"argv|argparse|optparse|getopt|fileinput|\bexec\b|__import__")
    if context.is_plain(each) and not any(listens.search(m.text) for m in context.loaded(each)):
        message = f"{interface.script} never reads its command line, so {flags[0]} has no effect."
        fix = "Give the script that flag, or say which line to edit."
        yield finding("stale-command", "error", each.path, each.line, message, fix)


def _absent_configs(
    context: CheckContext, each: DocumentedCommand, interface: Interface
) -> Iterator[Finding]:
    """Only in a folder that is shipped: elsewhere an earlier step may make the file."""
    given = re.findall(
        r"\s--?(?:config|cfg)[\w-]*[= ]+(?:\./)?([\w./-]+/[\w.-]+\.\w+)\s", f"{interface.command} "
    )
    start = interface.invocation.folder if interface.invocation else "."
    for name in () if each.has_blanks else given:
        path = join(start, name)
        folder, suffix = posixpath.dirname(path), posixpath.splitext(path)[1]
        beside = [
            p for p in context.code.tree if posixpath.dirname(p) == folder and p.endswith(suffix)
        ]
        if beside and not context.exists(path) and not _STAND_IN.match(posixpath.basename(path)):
            message = f"This names the config {name}, which is not in the repository."
            fix = f"Did you mean {get_close_matches(path, beside, 1, 0)[0]}?"
            yield finding("stale-command", "warning", each.path, each.line, message, fix)


def absent_modules(context: CheckContext) -> Iterator[Finding]:
    """`python -m own.module`. Where `own` is not the code's, it may be an installed package."""
    for path in (*context.readmes, *context.scripts):
        for number, line in context.lines(path):
            named = re.search(r"\bpython[\d.]* +-m +(\w+)((?:\.\w+)+)(?=[\s`]|$)", line)
            if not named or f"{named[1]}/__init__.py" not in context.code.tree:
                continue
            stem = (named[1] + named[2]).replace(".", "/")
            if not context.exists(stem) and not context.exists(f"{stem}.py"):
                severity: Severity = "error" if path in context.readmes else "warning"
                message = f"This runs {stem}.py, which is not in the repository."
                yield finding("stale-command", severity, path, number, message, _CORRECT)


def _false_is_true(each: DocumentedCommand, interface: Interface) -> Iterator[Finding]:
    for parameter in interface.parameters:
        if (parameter.type, parameter.kind) != ("bool", "option"):
            continue
        flags = "|".join(map(re.escape, parameter.flags))
        given = re.search(
            rf"""\s({flags})[= ]+["']?((?i:false|0|no?|off|f))\b""", interface.command
        )
        if given and interface.value(parameter) is True:
            message = f"{given[1]} {given[2]} turns it on: it has type=bool, and any word is true."
            fix = f"Fix the flag in {parameter.path}, and run this again."
            yield finding("bool-flag", "error", each.path, each.line, message, fix)


def bool_flags(module: Module) -> Iterator[Finding]:
    """Found in the tree, since a parser that no documented command calls has the fault too."""
    for call in module.calls(r".*\.add_argument"):
        kind = argument(call, None, "type")
        if isinstance(kind, ast.Name) and module.name(kind) == "bool" and not module.value(kind):
            name = max((string(each) or "" for each in call.args), key=len, default="")
            message = f"With type=bool, `{name} False` means True, as any word does."
            fix = "Use action=argparse.BooleanOptionalAction, or action='store_true'."
            yield module.finding(call, "bool-flag", "warning", message, fix)
