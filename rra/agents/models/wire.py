"""What the back ends share: a request, a reply that is arriving, and the kinds of fault."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from rra.agents.models.endpoint import Endpoint
from rra.agents.models.images import PIXELS_A_TOKEN, Image
from rra.agents.models.transcript import Call, Message, Result, Said
from rra.base.rate_limit import retry_after

CHARACTERS_A_TOKEN = 3.5  # until a server has counted
TOO_LONG = re.compile(
    r"prompt is too long|context[ _](length|size|window|limit)|maximum (prompt|model) length"
    r"|input is too long|too many (input )?tokens",
    re.IGNORECASE,
)

THINKING = re.compile(
    r"thinking|thought.signature|reasoning_(content|details)|'reasoning'|encrypted.content"
)


@dataclass(frozen=True)
class Request:
    model: str  # PROVIDER:NAME
    system: str
    brief: str
    messages: Sequence[Message] = ()
    tools: Sequence[dict[str, Any]] = ()  # each with name, description and parameters
    folder: Path = Path()  # of the images

    @property
    def name(self) -> str:
        return self.model.partition(":")[2]

    @property
    def images(self) -> list[Image]:
        results = (each for each in self.messages if isinstance(each, Result))
        return [image for each in results for image in each.images]

    @property
    def size(self) -> int:
        """In characters. An image counts as the text that would cost as much."""
        pictured = sum(image.pixels for image in self.images) / PIXELS_A_TOKEN * CHARACTERS_A_TOKEN
        fixed = len(self.system) + len(self.brief) + len(json.dumps(self.tools))
        return fixed + int(pictured) + sum(map(_size, self.messages))


def _size(message: Message) -> int:
    calls = message.calls if isinstance(message, Said) else ()
    return 40 + len(message.text) + sum(60 + len(call.arguments) for call in calls)


@dataclass
class Meter:
    """Filled as the stream arrives, so that one that breaks off is still paid for."""

    has_begun: bool = False
    characters: int = 0
    tokens: dict[str, int] = field(default_factory=dict)  # by the names in RoleUsage

    def count(self, **tokens: object) -> None:
        self.tokens |= {k: v for k, v in tokens.items() if isinstance(v, int) and v >= 0}

    def count_inclusive(self, sent: Any, received: Any, details: Any) -> None:
        """In OpenAI's APIs the count of the input includes the cache's tokens."""
        if sent:
            keys = ("cached_tokens", "cache_write_tokens")
            read, written = ((details or {}).get(key) or 0 for key in keys)
            self.count(
                input_tokens=max(sent - read - written, 0),
                output_tokens=received,
                cache_read_tokens=read,
                cache_write_tokens=written,
            )

    @property
    def sent(self) -> int:
        return sum(count for name, count in self.tokens.items() if name != "output_tokens")


@dataclass(frozen=True)
class Backend:
    connect: Callable[[Endpoint, float], Any]  # the SDK's client, given seconds of silence allowed
    ask: Callable[[Any, Endpoint, Request, int, Meter], Said]  # at most so many tokens; or Fault
    longest_reply: int  # tokens that all current models of the provider can write


class Fault(Exception):
    """A request failed. `words` are the server's, and may hold a secret."""

    def __init__(self, words: str, status: int | None = None, wait: float | None = None) -> None:
        super().__init__()
        self.words, self.status, self.wait = words, status, wait

    @property
    def is_too_long(self) -> bool:
        return self.status == 413 or (self.status != 429 and bool(TOO_LONG.search(self.words)))

    @property
    def is_about_thinking(self) -> bool:
        return self.status == 400 and bool(THINKING.search(self.words))

    @property
    def may_be_about_images(self) -> bool:
        """Servers word this in many ways, and some give it the status of a passing fault."""
        if self.status in (400, 413, 415, 422):
            return not (TOO_LONG.search(self.words) or self.is_about_thinking)
        is_named = re.search(r"(?i)image|\bvision|multi-?modal", self.words)
        return bool(is_named) and self.status in (None, 404, 500, 501)

    @property
    def may_pass(self) -> bool:
        if self.status == 429:
            return "insufficient_quota" not in self.words
        return self.status is None or self.status in (408, 409) or self.status >= 500


def fault_of(error: Exception) -> Fault:
    """The errors of both SDKs have one shape. One that came inside a stream has status 200."""
    body = getattr(error, "body", None)
    inner = body.get("error", body) if isinstance(body, dict) else body
    if isinstance(inner, dict):
        code = inner.get("code")
        inner = f"{inner.get('message') or inner}" + (f" ({code})" if isinstance(code, str) else "")
    words = str(inner or str(error.__cause__ or "") or error)
    response = getattr(error, "response", None)
    if response is None or response.status_code == 200:
        return Fault(words)
    return Fault(words, response.status_code, retry_after(response.headers.get("retry-after")))


def arguments_of(call: Call) -> dict[str, Any]:
    """Servers refuse a history with broken JSON in it. The call's result says what was wrong."""
    try:
        arguments = from_json(call.arguments, allow_inf_nan=False)
        json.dumps(arguments, allow_nan=False)
    except ValueError:
        return {}
    return arguments if isinstance(arguments, dict) else {}


def function_of(call: Call) -> dict[str, Any]:
    """As both of OpenAI's APIs take a call back."""
    arguments = json.dumps(arguments_of(call), ensure_ascii=False)
    return {"name": identifier(call.name), "arguments": arguments}


def identifier(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", text)[:64] or "unnamed"
