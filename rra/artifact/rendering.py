"""Templates, with the filters that keep untrusted text plain in scripts and pages."""

import re
import shlex
from collections.abc import Callable
from functools import cache
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from rra.artifact.compiled import Compiled
from rra.base import shipped, units
from rra.base.keys import mask_keys
from rra.base.secrets import secrets
from rra.records import display, table_display


def one_line(text: object) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\x7f]", " ", str(text)).split())


def plain(text: object) -> str:
    """Markdown that shows the text as it is."""
    escaped = re.sub(r"[\\`*\[\]|~]|(?<!\w)_|_(?!\w)|^#|^[-+](?= )", r"\\\g<0>", one_line(text))
    return re.sub(r"&(?=#?\w+;)", "&amp;", escaped).replace("<", "&lt;")


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def code(text: object) -> str:
    line = one_line(text)
    ticks = _ticks(line, 1)
    return f"{ticks} {line} {ticks}" if "`" in line else f"`{line}`"


def cell(text: object) -> str:
    """Code inside a table."""
    return code(text).replace("|", "\\|")


def block(text: str, language: str = "") -> str:
    ticks, body = _ticks(text, 3), text.replace("\r", "").rstrip("\n")
    return f"{ticks}{language}\n{body}\n{ticks}"


def sentence(text: str) -> str:
    return plain(text) + ("" if text.rstrip().endswith((".", "?", "!", "…")) else ".")


def cause(reason: str) -> str:
    """A reason without its advice, which is for the person who builds and not for a reader."""
    return reason.partition(" — ")[0].removeprefix("data error: ")


def shorten(text: str, words: int) -> str:
    """Text with few spaces, such as Chinese or a path, is limited by its length too."""
    whole = one_line(text)
    start = " ".join(whole.split()[:words])[: words * 12]
    return whole if start == whole else f"{start.rstrip('.,;:')}…"


def brief(text: str, words: int) -> str:
    """Shortened to whole sentences, unless that would leave less than half."""
    start = shorten(text, words)
    sentences = re.match(r".*[.?!](?= [A-Z])", start) if start != one_line(text) else None
    return sentences[0] if sentences and 2 * len(sentences[0]) >= len(start) else start


# Those that every template has, whether it makes Markdown, HTML, LaTeX or a script.
FILTERS: dict[str, Callable[..., Any]] = {
    "cause": cause,
    "shell": shlex.quote,
    "counted": units.counted,
    "listed": units.listed,
    "label": display.show_label,
    "status": display.show_status,
    "shared_doubts": table_display.shared_doubts,
    "remarks": table_display.plain_remarks,
    "duration": units.show_duration,
    "size": units.show_size,
    "headline": display.headline,
    "rerun_headline": display.rerun_headline,
    "measured": display.show_measured,
    "standard_error": display.show_standard_error,
    "each_value": display.show_values,
    "interval": display.show_interval,
    "conclusion": display.show_conclusion,
    "like": display.show_value,
}


def _masking(show: Callable[..., str], own: tuple[str, ...]) -> Callable[..., str]:
    """A key is masked first, since a backslash in it would hide its end."""
    return lambda text, *more: show(mask_keys(str(text), own), *more)


@cache
def _environment(own: tuple[str, ...] | None = None) -> Environment:
    """With `own`, the user's secrets, it masks keys."""
    environment = Environment(
        loader=FileSystemLoader(shipped.templates()),
        bytecode_cache=Compiled(__file__),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    for show in (one_line, plain, code, cell, block, sentence, shorten, brief):
        environment.filters[show.__name__] = show if own is None else _masking(show, own)
    environment.filters |= FILTERS
    return environment


def render(template: str, **context: Any) -> bytes:
    return _environment().get_template(template).render(context).encode()


def render_page(template: str, **context: Any) -> bytes:
    """For people to read, so with every key masked. A script must stay exact."""
    own = tuple(secrets())
    return mask_keys(_environment(own).get_template(template).render(context), own).encode()
