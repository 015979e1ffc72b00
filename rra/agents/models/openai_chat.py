"""The Chat Completions API, as local servers, gateways and other makers speak it."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

import openai

from rra.agents.models.endpoint import Habits
from rra.agents.models.transcript import Call, Message, Note, Result, Said, Stop
from rra.agents.models.wire import Fault, Meter, Request, fault_of, function_of

STOPS: dict[str, Stop] = {"length": "cut", "content_filter": "refused"}
# A field of a message or a call that is not among these is the server's own, and goes back to it.
STANDARD = ("role", "content", "refusal", "tool_calls", "index", "id", "type", "function")
PROSE = ("content", "refusal", "reasoning", "reasoning_content", "text", "summary", "thinking")


def ask(client: Any, habits: Habits, request: Request, longest: int, meter: Meter) -> Said:
    """Some servers refuse `max_tokens`, or a field that they wrote themselves, and name it."""
    refused = set(habits.refused_fields)
    while True:
        try:
            reply = _send(client, request, longest, meter, refused)
        except Fault as fault:
            words = set(re.findall(r"\w+", fault.words))
            named = words & _returned_fields(request)
            named |= {"max_tokens"} if "max_completion_tokens" in words else set()
            if fault.status not in (400, 422) or fault.is_too_long or named <= refused:
                raise
            refused |= named
        else:
            habits.refused_fields |= refused  # only now is it known that they were the cause
            return reply


def _send(client: Any, request: Request, longest: int, meter: Meter, refused: set[str]) -> Said:
    body: dict[str, Any] = {
        "messages": _messages(request, refused),
        # OpenAI's models refuse the older name, and some servers ignore the newer.
        "max_completion_tokens" if "max_tokens" in refused else "max_tokens": longest,
        "stream_options": {"include_usage": True},
    }
    if request.tools:
        body["tools"] = [{"type": "function", "function": tool} for tool in request.tools]
    try:
        with client.chat.completions.create(model=request.name, stream=True, **body) as stream:
            chunks = (chunk.to_dict(warnings=False) for chunk in stream)
            return _read(chunks, request.model, meter)
    except openai.APIError as error:
        raise fault_of(error) from None


def _messages(request: Request, refused: set[str]) -> list[dict[str, Any]]:
    messages = [{"role": "system", "content": request.system}] if request.system.strip() else []
    for new in _with_images(request, refused):
        if messages and new["role"] == messages[-1]["role"] != "tool":
            # Many chat templates insist that roles alternate.
            new["content"] = _joined(messages.pop()["content"], new["content"])
        messages.append(new)
    return messages


def _joined(before: Any, text: str) -> Any:
    if isinstance(before, list):
        return [*before, {"type": "text", "text": text}]
    return f"{before}\n\n{text}"


def _with_images(request: Request, refused: set[str]) -> Iterator[dict[str, Any]]:
    """Only a user's message may hold images, and none may stand between a reply's results."""
    everything = (Note(text=request.brief), *request.messages)
    for _, run in groupby(everything, key=type):
        parts: list[dict[str, Any]] = []
        for message in run:
            yield _message(message, request.model, refused)
            parts += _images(message, request) if isinstance(message, Result) else ()
        if parts:
            yield {"role": "user", "content": parts}


def _images(result: Result, request: Request) -> Iterator[dict[str, Any]]:
    for at, image in enumerate(result.images, 1):
        yield {"type": "text", "text": f"Image {at} of the result of call {result.call}:"}
        yield {"type": "image_url", "image_url": {"url": image.url(request.folder)}}


def _message(message: Message, model: str, refused: set[str]) -> dict[str, Any]:
    if isinstance(message, Note):
        return {"role": "user", "content": message.text}
    if isinstance(message, Result):
        text = f"Error: {message.text}" if message.failed else message.text
        return {"role": "tool", "tool_call_id": message.call, "content": text}
    own, *of_calls = (
        {key: value for key, value in fields.items() if key not in refused}
        for fields in _returned(message, model)
    )
    calls = [
        {"id": call.id, "type": "function", "function": function_of(call)} | fields
        for call, fields in zip(message.calls, of_calls, strict=True)
    ]
    said = {"role": "assistant", "content": message.text} | own
    return said | ({"tool_calls": calls} if calls else {})


def _returned(said: Said, model: str) -> list[dict[str, Any]]:
    """The server's own fields: those of the message, then those of each call."""
    # With a type, it is what the same model said through the Responses API.
    own = next((each for each in said.native if "type" not in each), {})
    everything = (own, *(call.native for call in said.calls))
    return [fields if said.model == model else {} for fields in everything]


def _returned_fields(request: Request) -> set[str]:
    replies = (each for each in request.messages if isinstance(each, Said))
    return {key for said in replies for fields in _returned(said, request.model) for key in fields}


def _read(chunks: Iterable[dict[str, Any]], model: str, meter: Meter) -> Said:
    message: dict[str, Any] = {}
    calls: dict[object, dict[str, Any]] = {}
    reason, place = None, None
    for chunk in chunks:
        meter.has_begun = True
        usage = chunk.get("usage") or {}
        meter.count_inclusive(
            usage.get("prompt_tokens"),
            usage.get("completion_tokens"),
            usage.get("prompt_tokens_details"),
        )
        for choice in chunk.get("choices") or ():
            reason = choice.get("finish_reason") or reason
            delta = choice.get("delta") or {}
            meter.characters += sum(len(delta.get(key) or "") for key in PROSE)
            for piece in delta.pop("tool_calls", None) or ():
                # Some servers number no call, and tell them apart only by their ids.
                place = piece["index"] if "index" in piece else piece.get("id") or place
                meter.characters += _add_to_call(calls.setdefault(place, {}), piece)
            _add(message, delta)
    if not reason:
        raise Fault("the reply broke off")
    return Said(
        model=model,
        stop="refused" if "refusal" in message else STOPS.get(reason, "done"),
        reason=reason,
        text=message.get("refusal") or message.get("content", ""),
        calls=tuple(Call(**call) for call in calls.values()),
        native=(own,) if (own := _own(message)) else (),
    )


def _own(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if key not in STANDARD}


def _add_to_call(call: dict[str, Any], piece: dict[str, Any]) -> int:
    """Returns the characters that the arguments grew by."""
    function = piece.get("function") or {}
    call["id"] = call.get("id") or piece.get("id") or ""
    call["name"] = call.get("name") or function.get("name") or ""
    text = function.get("arguments") or ""
    text = text if isinstance(text, str) else json.dumps(text)
    call["arguments"] = call.get("arguments", "") + text
    _add(call.setdefault("native", {}), _own(piece))
    return len(text)


def _add(whole: dict[str, Any], piece: dict[str, Any]) -> None:
    """Join a streamed piece. Texts come in parts, but labels and signatures may be repeated."""
    for key, new in piece.items():
        old = whole.get(key)
        if isinstance(old, str) and isinstance(new, str):
            whole[key] = old + new if key in PROSE or new != old else old
        elif isinstance(old, dict) and isinstance(new, dict):
            _add(old, new)
        elif isinstance(old, list) and isinstance(new, list):
            for entry in new:
                if old and _continues(old[-1], entry):
                    _add(old[-1], entry)
                else:
                    old.append(entry)
        elif new not in (None, "", [], {}):
            whole[key] = new


def _continues(last: Any, entry: Any) -> bool:
    """The pieces of a list's entry share an index."""
    if not (isinstance(last, dict) and isinstance(entry, dict) and "index" in entry):
        return False
    return all(entry.get(key) in (None, last.get(key)) for key in ("index", "type", "id"))
