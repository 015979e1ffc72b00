"""Put the values of variables in place of `{name}`: in commands, selectors and plain text."""

import re
import shlex
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from rra.base.record import each_text
from rra.records.plan import as_text

Values = Mapping[str, Any]

SELECTORS = ("extract", "spread")  # the keys of a task that say where a number is

# The shell's ${name} and a pattern's \{name} are no variables of ours.
_VARIABLE = re.compile(r"(?<![$\\])\{([A-Za-z_][A-Za-z0-9_]*)\}")
_SHELL = re.compile(rf"{_VARIABLE.pattern}|(?<!\S)#[^\n'\"]*|\\|\$\(|<<+|['\"()`\n]")
_PLAIN = ("file", "where", "after", "pick")  # the keys of a selector that hold no pattern


class PlanFault(Exception):
    """Why a plan cannot be expanded. It starts with the place."""


def names_in(data: Any) -> list[str]:
    """The variables that plain data names, but for the seed."""
    found: list[str] = []

    def note(text: str) -> str:
        found.extend(_VARIABLE.findall(text))
        return text

    each_text(data, note, "{")
    return [name for name in dict.fromkeys(found) if name != "seed"]


def filled(data: Any, values: Values, escape: Callable[[str], str] = str) -> Any:
    """Plain data, with these variables replaced in each of its texts."""

    def value(found: re.Match[str]) -> str:
        return escape(as_text(values[found[1]])) if found[1] in values else found[0]

    return each_text(data, lambda text: _VARIABLE.sub(value, text), "{")


def filled_selector(selector: Any, values: Values) -> Any:
    """In a pattern, a value stands for itself: `GCN+` does not match `GCNN`."""
    if not isinstance(selector, dict):
        return selector
    done = {
        key: filled(item, values, re.escape if "pattern" in selector and key not in _PLAIN else str)
        for key, item in selector.items()
    }
    if isinstance(pick := done.get("pick"), str) and re.fullmatch("[0-9]{1,9}", pick):
        done["pick"] = int(pick)
    return done


def filled_parameter(data: Any, values: Values) -> Any:
    """A notebook's parameter that is just one variable gets the type of its value."""
    if isinstance(data, dict):
        return {key: filled_parameter(item, values) for key, item in data.items()}
    if isinstance(data, list):
        return [filled_parameter(item, values) for item in data]
    if isinstance(data, str) and (whole := _VARIABLE.fullmatch(data)) and whole[1] in values:
        value = values[whole[1]]
        return float(value) if isinstance(value, float) else value
    return filled(data, values)


def shell_variables(command: str) -> Iterator[tuple[re.Match[str], str]]:
    """Each `{name}` with the quote that it stands in: `'`, `"`, none, or `?` if that is unsure."""
    opened, is_sure, position = [""], True, 0
    while found := _SHELL.search(command, position):
        token, inner, position = found[0], opened[-1], found.end()
        if found[1]:
            yield found, inner.strip("(") if is_sure else "?"
        elif token[0] == "#":
            is_comment = inner in ("", "(")
            position = (
                (command + "\n").index("\n", found.start()) if is_comment else found.start() + 1
            )
        elif inner == "'":
            opened = opened[:-1] if token == "'" else opened
        elif token == "\\":
            position += 1
        elif (inner, token) in (('"', '"'), ("(", ")")):
            opened.pop()
        elif token == "$(" or (inner != '"' and token in "'\"("):
            is_sure &= not (token == "'" and command[: found.start()].endswith("$"))
            opened.append(token[-1])
        elif token == "`" or (token == "<<" and inner != '"'):
            is_sure = False


def filled_command(command: str, values: Values) -> str:
    """No value is ever read as the shell's own syntax. Raises ValueError where it might be."""
    parts, position = [], 0
    for found, quote in shell_variables(command):
        if found[1] in values:
            start, end = found.span()
            is_word = not (command[start - 1 : start] + command[end : end + 1]).strip()
            parts += [command[position:start], _quoted(as_text(values[found[1]]), quote, is_word)]
            position = end
    return "".join([*parts, command[position:]])


def _quoted(value: str, quote: str, is_word: bool) -> str:
    if not value or shlex.quote(bare := value.replace("{seed}", "0")) == bare:
        return value
    if quote == "?":
        raise ValueError(
            f"{value!r} cannot be quoted safely after a here-document, backticks or $'; "
            "pass it through env"
        )
    if quote == "'":
        return value.replace("'", "'\\''")
    if quote == '"':
        return re.sub(r'[\\"$`]', r"\\\g<0>", value)
    if is_word and re.match(r"--?[A-Za-z]", value):  # options, as in an ablation
        return shlex.join(shlex.split(value))
    return shlex.quote(value)
