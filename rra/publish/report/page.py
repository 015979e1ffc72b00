"""Render a self-contained page, in which untrusted text is escaped and keys are masked."""

import base64
import hashlib
import io
import re
from functools import cache, lru_cache, partial
from itertools import islice
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from rra.artifact.compiled import Compiled
from rra.artifact.rendering import FILTERS
from rra.base import shipped
from rra.base.keys import mask_keys
from rra.base.secrets import secrets
from rra.records import usage

OPENING = b"<!doctype html>\n<!-- rra report "

_COLOUR_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
# Controls, halves of a character, and what makes text read in another order than it runs.
_UNSEEN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")


def _visible(own: tuple[str, ...], value: Any) -> Any:
    if isinstance(value, str) and not isinstance(value, Markup):
        return _visible_text(own, value)
    return "" if value is None else value


@lru_cache(maxsize=1024)  # most texts of a task's entry come again in the next
def _visible_text(own: tuple[str, ...], value: str) -> str:
    if not value.isprintable():
        value = _UNSEEN.sub("\ufffd", _COLOUR_CODE.sub("", value).replace("\r", ""))
    return mask_keys(value, own)


def _ended(text: str) -> str:
    return f"{text}." if text and not text.rstrip().endswith((".", "?", "!", "”")) else text


@cache
def _environment(own: tuple[str, ...]) -> Environment:
    """`own` are the user's secrets."""
    environment = Environment(
        loader=FileSystemLoader(shipped.templates() / "pages"),
        bytecode_cache=Compiled(__file__),
        undefined=StrictUndefined,
        autoescape=True,
        finalize=partial(_visible, own),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= FILTERS
    environment.filters |= {
        "ended": _ended,
        "masked": partial(_visible, own),  # before a text is cut: a part of a key is not recognised
        "cost": usage.show_cost,
        "total_cost": usage.total_cost,
    }
    return environment


def _script() -> str:
    return (shipped.templates() / "pages" / "report.js").read_text("utf-8")


def policy() -> str:
    """A page loads nothing, and runs only its own script."""
    allowed = base64.b64encode(hashlib.sha256(_script().encode()).digest()).decode()
    return (
        "default-src 'none'; img-src data:; style-src 'unsafe-inline'; "
        f"script-src 'sha256-{allowed}'; base-uri 'none'; form-action 'none'"
    )


def page(template: str, stamp: str = "", **context: Any) -> bytes:
    """`stamp` tells a later build whether the page is current."""
    folder = shipped.templates() / "pages"
    style = "".join((folder / name).read_text("utf-8") for name in ("base.css", "report.css"))
    assets = {"style": Markup(style), "script": Markup(_script()), "policy": Markup(policy())}
    pieces = _environment(tuple(secrets())).get_template(template).generate(context | assets)
    whole = io.BytesIO()  # a list of all the pieces would take several times the page's memory
    whole.write(OPENING + f"{stamp} -->\n".encode())
    while some := list(islice(pieces, 4096)):
        whole.write("".join(some).encode(errors="replace"))
    whole.write(b"\n")
    whole.write(_checksum(whole.getvalue()))
    return whole.getvalue()


def body_of(content: bytes) -> bytes:
    """All that follows the stamp."""
    return content.partition(b"-->")[2]


def _checksum(content: bytes) -> bytes:
    return f"<!-- sha256 {hashlib.sha256(body_of(content)).hexdigest()} -->\n".encode()


def is_unedited(content: bytes) -> bool:
    end = len(content) - len(_checksum(b""))
    return content[end:] == _checksum(content[:end])
