"""interface.txt is what users' programs may rely on. A line may be added, and never taken away.

`python tests/project/test_interface.py` adds the new ones.
"""

import inspect
from pathlib import Path

import click
from pydantic import BaseModel

import rra
from rra.cli.main import cli

PROMISED = Path(__file__).with_name("interface.txt")


def commands():
    for name, command in cli.commands.items():
        yield f"rra {name}"
        places = [each for each in command.params if isinstance(each, click.Argument)]
        for each in command.params:
            told = each.to_info_dict()
            kind = "flag" if told.get("is_flag") else f"default {told['default']!r}"
            kind = "required" if each.required else kind
            kind += ", repeatable" * (each.multiple or each.nargs == -1)
            for word in [f"argument {places.index(each) + 1}"] if each in places else each.opts:
                yield f"rra {name} {word}: {kind}"
                yield from (f"rra {name} {word} {c}" for c in told["type"].get("choices", ()))


def parameters(name, function):
    for place, each in enumerate(inspect.signature(function).parameters.values(), 1):
        default = "" if each.default is each.empty else f"={each.default!r}"
        where = "keyword" if each.kind is each.KEYWORD_ONLY else f"position {place}"
        yield f"{name}({each.name}{default}): {where}"


def names():
    for name in rra.__all__:
        yield f"rra.{name}"
        value = getattr(rra, name)
        if inspect.isfunction(value):
            yield from parameters(f"rra.{name}", value)
        elif issubclass(value, BaseModel):
            yield from (f"rra.{name}.{field}" for field in value.model_fields)
        else:
            for method, function in vars(value).items():
                if inspect.isfunction(function) and (method == "__init__" or method[0] != "_"):
                    yield from parameters(f"rra.{name}.{method}", function)


def test_every_promise_is_kept():
    kept = {*commands(), *names()}
    kept |= {line.replace(": default None", ": required") for line in kept}  # it may still be given
    assert set(PROMISED.read_text().splitlines()) - kept == set()


def test_nothing_is_public_by_accident():
    assert {*commands(), *names()} - set(PROMISED.read_text().splitlines()) == set()


if __name__ == "__main__":
    lines = {*PROMISED.read_text().splitlines(), *commands(), *names()}
    PROMISED.write_text("".join(f"{line}\n" for line in sorted(lines)))
