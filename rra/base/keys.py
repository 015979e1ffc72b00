"""Find keys and tokens by their form, and never by randomness alone: locks are full of hashes."""

import io
import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

from rra.base.secrets import secrets

ALLOWED = "pragma: allowlist secret"  # as detect-secrets spells it
MASK = "[key]"

_Forms = tuple[tuple[str, bytes], ...]

_PRIVATE = "a private key"
# Each starts with plain text, which lets `re` pass quickly over large data files.
_FORMS = (
    ("an Anthropic key", rb"sk-ant-[\w-]{20,}"),
    ("an OpenAI key", rb"sk-(?:(?:proj|svcacct|admin|or-v1)-[\w-]{20,}|[A-Za-z0-9]{32,})"),
    ("a Hugging Face token", rb"hf_[A-Za-z0-9]{30,}(?!\w)"),
    ("a GitHub token", rb"gh[pousr]_[A-Za-z0-9]{30,}"),
    ("a GitHub token", rb"github_pat_\w{40,}"),
    ("a GitLab token", rb"glpat-[\w-]{20,}"),
    ("an AWS access key", rb"A(?:KIA|SIA(?=[A-Z]{0,15}\d))[A-Z0-9]{16}(?!\w)"),
    ("a Google API key", rb"AIza[\w-]{35}(?![\w+/-])"),
    ("a Slack token", rb"xox[abeprs]-\d[\w-]{20,}"),
    ("a Slack webhook", rb"hooks\.slack\.com/services/T\w+/B\w+/\w{20,}"),
    ("a Stripe key", rb"sk_live_\w{20,}"),
    ("a PyPI token", rb"pypi-AgE[\w-]{50,}"),
    ("an npm token", rb"npm_[A-Za-z0-9]{36}(?!\w)"),
    ("a Weights & Biases key", rb"wandb_v1_\w{40,}"),
    ("a JSON web token", rb"eyJ[\w-]{10,2000}\.eyJ[\w-]{10,8000}\.[\w-]{20,}"),
    (_PRIVATE, rb"-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[rn])+[\w+/-]*"),
)
# In lower-cased text: a value that is given a secret's name.
_GIVEN = rb"""\\?["']?\]?[ \t]{0,9}[:= ][ \t]{0,9}\\?["']?([a-z0-9+/_=-]{20,400})(?![\w(.\[/+=-])"""
_NAMED = (
    ("an API key", rb"api[_-]?key" + _GIVEN),
    ("an API key", rb"wandb[. ]login(?:\(key)?" + _GIVEN),
    ("a secret", rb"secret(?:_?(?:access_?)?key)?" + _GIVEN),
    ("a token", rb"token" + _GIVEN),
    ("a token", rb"bearer" + _GIVEN),
    ("a password", rb"passw(?:or)?d" + _GIVEN.replace(b"{20,", b"{12,")),
)
# Strict about its scheme and user, or the random bytes of a checkpoint would hold one.
_IN_URL = re.compile(
    rb"""://(?<=[A-Za-z0-9]://)[^\x00-\x20\x7f-\xff/:@"'\\]{1,100}:"""
    rb"""([^\x00-\x20/@"'\\{}<>$%*\[]{6,200})@[\w-]+"""
)
_STAND_IN = re.compile(
    rb"(?i)x{12}|(?<![a-z])(?:your|my)[_-]|placeholder|^(?:my)?pass\w*$|^secret$"
)
_INSIDE_A_WORD = re.compile(rb"[A-Za-z0-9]\Z")
_ESCAPE = re.compile(rb"(?:\\.|%[0-9A-F]{2}|\[[0-9;]*m)\Z")  # it ends in a letter, and is no word
_SHORT = 2**9  # bytes
# What every key but the user's own has. Most texts lack it, and need no other search.
_SIGN = re.compile(r"(?a)(?<![\w+/=-])[\w+/=-]{12}|://")
_ARMOUR = re.compile(rb"PRIVATE KEY(?: BLOCK)?-----")
_ARMOURED = re.compile(
    rb"(?<!\\)[A-Za-z0-9/][A-Za-z0-9+/=]{39,}"
    rb"|(?:(?<![\w\\/])|(?<=\\n))[A-Za-z0-9/][A-Za-z0-9+/=]{3,39}(?=(?:\W|\\[rn]){1,20}?-----END)"
)
_WIDE = re.compile(rb"\xff\xfe|\xfe\xff|\x00?(?:[\t-~]\x00){8}")  # UTF-16, marked or not
_BLOCK = 2**22
_BEFORE, _AFTER = 2**9, 2**14  # bytes around a key's start that tell whether it is one


@dataclass(frozen=True)
class Key:
    line: int
    kind: str
    value: bytes = field(repr=False)
    is_allowed: bool


def keys_in(read: Callable[[int], bytes], own: Sequence[str] = ()) -> Iterator[Key]:
    """`read` is a stream's, and `own` are the user's secrets. Only a block is held at a time."""
    block = read(_BLOCK)
    is_wide, window, line, done = bool(_WIDE.match(block)), b"", 1, 0
    while block:
        window += block.replace(b"\0", b"") if is_wide else block
        block = read(_BLOCK)
        sure = len(window) - _AFTER if block else len(window)
        for start, end, kind in sorted(_spans(window, own), key=lambda span: span[0]):
            if done <= start < sure:
                line += window.count(b"\n", done, start)
                rest = window[start : start + _AFTER].partition(b"\n")[0]
                yield Key(line, kind, window[start:end], ALLOWED.encode() in rest)
                line, done = line + window.count(b"\n", start, end), end
        if sure > done:
            line, done = line + window.count(b"\n", done, sure), sure
        dropped = max(sure - _BEFORE, 0)
        window, done = window[dropped:], done - dropped


def keys_in_text(text: str, own: Sequence[str]) -> list[Key]:
    if not _may_hold_one(text, own):
        return []
    return list(keys_in(io.BytesIO(_encoded(text)).read, own))


def mask_keys(text: str, own: Sequence[str] | None = None) -> str:
    """With `[key]` for each key, allowed or not. Mask a text before it is cut or escaped.

    `own` are the user's secrets, from a caller with many texts. By default they are looked up.
    """
    own = secrets() if own is None else own
    if not _may_hold_one(text, own):
        return text
    data = _encoded(text)
    spans = [(start, end) for start, end, kind in _spans(data, own) if kind != _PRIVATE]
    pieces, done = [], 0
    for start, end in sorted([*spans, *_private_lines(data)]):
        if start >= done:
            pieces += [data[done:start], MASK.encode()]
        done = max(done, end)
    if not pieces:
        return text
    return b"".join([*pieces, data[done:]]).decode(errors="surrogatepass")


def mask_json(document: str) -> str:
    """Each text in it is masked alone, so that it stays JSON."""
    own = secrets()
    if mask_keys(document, own) == document:
        return document

    def masked(found: re.Match[str]) -> str:
        text = json.loads(found[0])
        return found[0] if (new := mask_keys(text, own)) == text else json.dumps(new)

    return re.sub(r'"(?>(?:[^"\\]++|\\.)*)"', masked, document)


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _may_hold_one(text: str, own: Sequence[str]) -> bool:
    return bool(_SIGN.search(text)) or any(form in text for each in own for form in _spelt(each))


def _spelt(secret: str) -> set[str]:
    """As it is, and as a manifest would have it."""
    return {secret, json.dumps(secret)[1:-1]}


@cache
def _compiled(forms: _Forms) -> list[tuple[str, re.Pattern[bytes]]]:
    return [(kind, re.compile(form)) for kind, form in forms]


@cache
def _any_of(forms: _Forms) -> re.Pattern[bytes]:
    return re.compile(b"|".join(form for _, form in forms))


def _worth_trying(forms: _Forms, block: bytes) -> list[tuple[str, re.Pattern[bytes]]]:
    """In a short text, one search for them all is quicker than one for each."""
    return _compiled(forms) if len(block) > _SHORT or _any_of(forms).search(block) else []


def _spans(block: bytes, own: Sequence[str]) -> Iterator[tuple[int, int, str]]:
    for kind, form in _worth_trying(_FORMS, block):
        for found in form.finditer(block):
            before = block[max(found.start() - 20, 0) : found.start()]
            is_start = not _INSIDE_A_WORD.search(before) or _ESCAPE.search(before)
            if (is_start or kind == _PRIVATE) and not _STAND_IN.search(found[0]):
                yield *found.span(), kind
    lowered = block.lower()
    for kind, form in _worth_trying(_NAMED, lowered):
        for found in form.finditer(lowered):
            if _looks_drawn(block[slice(*found.span(1))]):
                yield *found.span(1), kind
    for found in _IN_URL.finditer(block):
        if not _STAND_IN.search(found[1]):
            yield *found.span(1), "a password in a URL"
    for spelling in (form for each in own for form in _spelt(each)):
        for found in re.finditer(re.escape(_encoded(spelling)), block):
            yield *found.span(), "a secret of your environment"


def _private_lines(data: bytes) -> Iterator[tuple[int, int]]:
    """The body of a private key, of which a diff or a log's tail may show only one end."""
    done = 0
    for armour in _ARMOUR.finditer(data):
        is_end = b"-----END" in data[max(armour.start() - 30, 0) : armour.start()]
        start = max(armour.start() - _AFTER, done) if is_end else armour.end()
        done = armour.end()
        end = done if is_end else done + _AFTER
        if not is_end and (closing := _ARMOUR.search(data, done, end)):
            end = closing.start()
        for found in _ARMOURED.finditer(data, start, end):
            if not re.fullmatch(rb"[0-9a-f]+", found[0]):  # a hash that stands near
                yield found.span()


def _looks_drawn(value: bytes) -> bool:
    """Not a name such as bert_base_uncased_v2, in which digits and letters seldom alternate."""
    turns = len(re.findall(rb"[A-Za-z]\d|\d[A-Za-z]", value))
    return turns >= max(len(value) / 16, 2) and len(set(value)) >= 9 and not _is_words(value)


def _is_words(value: bytes) -> bool:
    return bool(_STAND_IN.search(value)) or len(re.findall(rb"[_/-][a-z]{3,}(?![^_/-])", value)) > 1
