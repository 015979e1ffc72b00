"""Flags that are declared by calls: argparse, optparse, and absl or TensorFlow's flags."""

import ast
import re
from dataclasses import replace

from rra.codebase.parameters.parameter import Parameter, ParserFacts
from rra.codebase.python.literals import UNKNOWN, typed
from rra.codebase.python.nodes import assignments, callee, dotted, keywords
from rra.codebase.python.program import Program

_STORED: dict[object, object] = {"store_true": True, "store_false": False}
_SWITCHES = ("store_true", "store_false", "store_const", "append_const", "count", "version", "help")
_ABSL_TYPES = {"integer": "int", "string": "str", "boolean": "bool", "enum": "str"}
_GROUPS = ("add_argument_group", "add_mutually_exclusive_group", "add_option_group", "OptionGroup")


def read_parsers(program: Program, declared: ParserFacts) -> None:
    made = {  # the call that made each variable's value → that variable
        value: (unit.path, name)
        for unit in program.units
        if unit.attributes & {"add_parser", *_GROUPS} or "arser" in " ".join(unit.names)
        for node in unit.parents
        for name, value in assignments(node)
    }
    subcommands: dict[tuple[str, str], str | None] = {}
    defaults: list[tuple[str, ast.keyword, str | None]] = []
    for path, call in program.calls:
        name = callee(call)
        owner = subcommands.get((path, dotted(call.func).rpartition(".")[0]))
        if name in ("add_argument", "add_option") and not _is_browser(program, call):
            if parameter := _argument(program, path, call):
                declared.parameters.append(replace(parameter, subcommand=owner))
            else:
                declared.complete = False
        elif name.startswith("DEFINE_"):
            _define(program, path, call, declared)
        elif name in ("ArgumentParser", "OptionParser"):
            _parser(program, path, call, declared)
            subcommands[made.get(call, ("", ""))] = None
        elif name == "add_parser":
            title = program.literal(path, call.args[0]) if call.args else UNKNOWN
            declared.complete &= isinstance(title, str) and "aliases" not in keywords(call)
            declared.subcommands.append(str(title))
            subcommands[made.get(call, ("", ""))] = str(title)
        elif name in _GROUPS:
            subcommands[made.get(call, ("", ""))] = owner
        elif name == "set_defaults":
            defaults += [(path, each, owner) for each in call.keywords if each.arg]
        elif re.fullmatch(r"parse(_known)?(_intermixed)?_args", name):
            declared.swallows |= "known" in name
            given = call.args[0] if call.args else keywords(call).get("args")
            declared.ignores_argv |= isinstance(program.literal(path, given), list | str)
    for path, keyword, owner in defaults:
        value = program.literal(path, keyword.value)
        declared.parameters = [
            replace(each, default=value, path=path, line=keyword.value.lineno)
            if each.name == keyword.arg and owner in (None, each.subcommand)
            else each
            for each in declared.parameters
        ]
    if {"argparse", "optparse"} & set(declared.libraries):
        declared.complete &= not _leaves_the_code(program)
    elif any(each.flags for each in declared.parameters) and "absl" not in declared.libraries:
        declared.libraries.append("argparse")  # a subclass, or a library's own parser
        declared.complete = False


def _is_browser(program: Program, call: ast.Call) -> bool:
    """Selenium's options have a method of the same name."""
    return not call.keywords and "webdriver" in program.source


def _parser(program: Program, path: str, call: ast.Call, declared: ParserFacts) -> None:
    options = keywords(call)
    if program.literal(path, options.get("add_help")) is not False or not declared.libraries:
        declared.libraries.append("argparse" if callee(call) == "ArgumentParser" else "optparse")
    declared.prefixes &= program.literal(path, options.get("allow_abbrev")) is not False
    first = dotted(call.func).partition(".")[0]
    origin = program.modules[path].imported.get(first, "argparse")
    unusual = options.keys() & {"fromfile_prefix_chars", "prefix_chars", "option_list"}
    declared.complete &= origin.startswith(("argparse", "optparse")) and not unusual


def _leaves_the_code(program: Program) -> bool:
    """Whether a parser is handed to, or taken from, a function that cannot be read."""
    own = {"print", "OptionGroup", "add_option_group"}
    own |= {node.name for node in program.all(ast.FunctionDef)}
    own |= {node.name for node in program.all(ast.ClassDef)}
    receivers = {
        dotted(call.func).rpartition(".")[0]
        for _, call in program.calls
        if callee(call) in ("add_argument", "add_option", "parse_args", "parse_known_args")
    } - {"", "self"}
    for _, call in program.calls:
        arguments = [*call.args, *(each.value for each in call.keywords)]
        if callee(call) not in own and receivers & set(map(dotted, arguments)):
            return True
        for parent in getattr(keywords(call).get("parents"), "elts", ()):
            if callee(parent) not in own and dotted(parent) not in receivers:
                return True
    return False


def _argument(program: Program, path: str, call: ast.Call) -> Parameter | None:
    names = [program.literal(path, each) for each in call.args]
    if not names or not all(isinstance(name, str) and name for name in names):
        return None
    nodes = keywords(call)
    given = {key: program.literal(path, node) for key, node in nodes.items()}
    flags = tuple(str(name) for name in names if str(name).startswith("-"))
    longest = next((flag for flag in flags if flag.startswith("--")), str(names[0]))
    name = given.get("dest") or longest.lstrip("-").replace("-", "_")
    action, nargs = given.get("action"), given.get("nargs")
    two_way = dotted(nodes.get("action")).endswith("BooleanOptionalAction")
    kind = given["type"] if isinstance(given.get("type"), str) else dotted(nodes.get("type"))
    default = given.get("default", not _STORED[action] if action in list(_STORED) else None)
    if any(each.arg is None for each in call.keywords) and "default" not in given:
        default = UNKNOWN
    if isinstance(default, str) and kind in ("int", "float"):
        default = typed(default)
    choices = given.get("choices")
    is_switch = two_way or action in _SWITCHES or nargs == 0
    if "nargs" in given and not isinstance(nargs, int | str):
        nargs = "..."
    return Parameter(
        name=name if isinstance(name, str) else longest.lstrip("-"),
        flags=flags,
        kind="switch" if is_switch else "option" if flags else "positional",
        default=default,
        choices=tuple(choices) if isinstance(choices, list | tuple | dict) else (),
        required=given.get("required") is True or not (flags or nargs in ("?", "*", "...")),
        type=str(kind).rpartition(".")[2] or ("function" if "type" in given else None),
        help=text if isinstance(text := given.get("help"), str) else "",
        path=path,
        line=nodes.get("default", call).lineno,
        overwritten=not is_switch and action not in (None, "store"),
        nargs=nargs if isinstance(nargs, int | str) else None,
        const=_STORED.get(str(action), given.get("const", True if two_way else UNKNOWN)),
        negations=tuple(f"--no-{flag[2:]}" for flag in flags if two_way and flag[:2] == "--"),
    )


def _define(program: Program, path: str, call: ast.Call, declared: ParserFacts) -> None:
    if "absl" not in declared.libraries:
        declared.libraries.append("absl")
    declared.prefixes = False
    declared.swallows |= bool(
        re.search(r"\b(?:tf|v1)\.(?:app\.)?flags\b", program.modules[path].text)
    )
    kind = callee(call).removeprefix("DEFINE_")
    order = ["name", "default", *(["enum_values"] if kind == "enum" else []), "help"]
    nodes = dict(zip(order, call.args, strict=False)) | keywords(call)
    given = {key: program.literal(path, node) for key, node in nodes.items()}
    name, choices = given.get("name"), given.get("enum_values")
    declared.complete &= isinstance(name, str) and not kind.startswith(("config", "alias"))
    if not isinstance(name, str):
        return
    kind = _ABSL_TYPES.get(kind, kind)
    marked = re.findall(r"mark_flags?_as_required\(([^()]*)\)", program.source)
    short = given.get("short_name")
    declared.parameters.append(
        Parameter(
            name=name,
            flags=(f"--{name}", f"-{name}", *([f"-{short}"] if short else [])),
            kind="switch" if kind == "bool" else "option",
            default=given.get("default"),
            choices=tuple(choices) if isinstance(choices, list | tuple) else (),
            required=given.get("required") is True or name in re.findall(r"\w+", str(marked)),
            type=None if kind == "bool" else kind,
            help=text if isinstance(text := given.get("help"), str) else "",
            path=path,
            line=nodes.get("default", call).lineno,
            negations=(f"--no{name}",) if kind == "bool" else (),
        )
    )
