"""Where requests go and with which key. Nothing else knows a secret."""

import base64
import ipaddress
import os
import re
import ssl
from collections import defaultdict
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit

from rra.base.errors import RraError
from rra.base.progress import Progress

HOSTED = {"anthropic": "https://api.anthropic.com", "openai": "https://api.openai.com/v1"}
NO_KEY = "no-key"
SHORTEST_SECRET = 8  # "EMPTY" and "x" are customary stand-ins, and must survive in a model's edit
OUR_HEADERS = (
    *("host", "accept", "connection", "content-", "user-agent"),
    *("anthropic-version", "x-stainless-"),
)


@dataclass
class Habits:
    """What a server's refusals have shown about one of its models."""

    needs_responses: bool = False
    refused_fields: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class Endpoint:
    provider: str
    url: str  # with no user and no password
    key: str = field(repr=False)
    authorization: str = field(repr=False)
    secrets: tuple[str, ...] = field(repr=False)
    habits: dict[str, Habits] = field(default_factory=lambda: defaultdict(Habits))  # by model

    @property
    def is_hosted(self) -> bool:
        return self.url == HOSTED[self.provider]

    @property
    def variable(self) -> str:
        return _variable(self.provider)

    def http_options(self) -> dict[str, Any]:
        """Neither a redirect nor, for loopback, a proxy may carry the key elsewhere."""
        parts = urlsplit(self.url)
        is_plain = parts.scheme == "http" and _is_loopback(parts)
        return {
            "follow_redirects": False,
            "trust_env": not _is_loopback(parts),
            # Loading certificates takes 30 ms, so where none can be needed, none is trusted.
            "verify": ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if is_plain else True,
            "event_hooks": {"request": [self._sign]},
        }

    def _sign(self, request: Any) -> None:
        """Both SDKs add headers from the environment, which can hold other credentials."""
        for name in list(request.headers):
            if not name.startswith(OUR_HEADERS):
                del request.headers[name]
        request.headers["authorization"] = self.authorization

    def scrubbed(self, text: str, shortest: int = SHORTEST_SECRET) -> str:
        for secret in self.secrets:
            text = text.replace(secret, "[hidden]") if len(secret) >= shortest else text
        return text.encode(errors="replace").decode()

    def quoted(self, text: str, longest: int = 300) -> str:
        """A server's words, as one short line that is safe to print."""
        plain = "".join(c if c.isprintable() else " " for c in self.scrubbed(text, 1)[:4000])
        line = " ".join(plain.split())
        return line if len(line) <= longest else line[:longest] + "…"


def find_endpoint(provider: str, base_url: str | None, progress: Progress) -> Endpoint:
    if find_spec(provider) is None:
        extra = ".[openai]" if provider == "openai" else "."
        raise RraError(
            f"--model {provider}:… needs the {provider} package, which is not installed.",
            hint=f'In the checkout of rra, run: pip install "{extra}"',
        )
    parts = _checked(HOSTED[provider] if base_url is None else base_url)
    path = parts.path.rstrip("/")
    path = path.removesuffix("/v1") if provider == "anthropic" else path  # its SDK adds that
    url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}"
    key = _key(provider, is_needed=url == HOSTED[provider])
    secrets = {key}
    if key and parts.scheme == "http" and not _is_loopback(parts):
        progress.warn(
            f"{_variable(provider)} is not sent to {url}, since plain http would expose it. "
            "If the server needs it, use https or a tunnel to localhost."
        )
        key = ""
    authorization = f"Bearer {key or NO_KEY}"
    if parts.username or parts.password:
        user, password = unquote(parts.username or ""), unquote(parts.password or "")
        token = base64.b64encode(f"{user}:{password}".encode()).decode()
        authorization = f"Basic {token}"
        secrets |= {token, password or user, parts.password or ""}
    longest_first = tuple(sorted(filter(None, secrets), key=len, reverse=True))
    return Endpoint(provider, url, key or NO_KEY, authorization, longest_first)


def _variable(provider: str) -> str:
    return f"{provider.upper()}_API_KEY"


def _key(provider: str, *, is_needed: bool) -> str:
    variable = _variable(provider)
    key = os.environ.get(variable, "").strip()
    if is_needed and not key:
        raise RraError(
            f"--model {provider}:… needs a key, and {variable} is not set.",
            hint=f"Set {variable}, or give --base-url for a server that needs no key.",
        )
    if not (key.isascii() and key.isprintable()) or " " in key:
        raise RraError(
            f"{variable} holds a space or another character that no key has.",
            hint="Copy the key again.",
        )
    return key


def _checked(url: str) -> SplitResult:
    """A bad URL is not repeated: where its password lies cannot be known."""
    try:
        parts = urlsplit(url)
        is_sound = parts.scheme in ("http", "https") and parts.port != 0
        host = parts.hostname or ""
        if not (re.fullmatch(r"([a-z0-9_-]{1,63}(\.|$))+", host) and host.strip("0123456789.")):
            ipaddress.ip_address(host)
    except ValueError:
        is_sound = False
    if not is_sound or not url.isprintable() or set(url) & set(" ?#") or "@" in parts.path:
        raise RraError(
            "--base-url is not an http or https address with a host and no query.",
            hint="Write it like http://127.0.0.1:8080/v1, and percent-encode any password.",
        )
    return parts


def _is_loopback(parts: SplitResult) -> bool:
    try:
        return ipaddress.ip_address(parts.hostname or "").is_loopback
    except ValueError:
        return parts.hostname == "localhost"
