"""OpenAI's Responses API. The server stores nothing, so each request holds the conversation."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import openai

from rra.agents.models.endpoint import Habits
from rra.agents.models.transcript import Call, Message, Note, Result, Said, Stop
from rra.agents.models.wire import Fault, Meter, Request, fault_of, function_of

Item = dict[str, Any]

ENDS = ("response.completed", "response.incomplete", "response.failed")
LASTING = re.compile("invalid|unsupported|image|mismatch|not_found")  # in an error's code


def ask(client: Any, habits: Habits, request: Request, longest: int, meter: Meter) -> Said:
    body: dict[str, Any] = {"input": list(_input(request)), "max_output_tokens": longest}
    if request.system.strip():
        body["instructions"] = request.system
    if request.tools:  # a strict schema can have no optional argument
        body["tools"] = [{"type": "function", "strict": False} | tool for tool in request.tools]
    if "include" not in habits.refused_fields:
        try:
            return _send(client, request, meter, include=["reasoning.encrypted_content"], **body)
        except Fault as fault:  # as a model that does not reason may answer
            if not re.search(r"(?i)encrypted.content\W+is not supported", fault.words):
                raise
        habits.refused_fields.add("include")
    return _send(client, request, meter, **body)


def _send(client: Any, request: Request, meter: Meter, **body: Any) -> Said:
    try:
        create = client.responses.create
        with create(model=request.name, stream=True, store=False, **body) as stream:
            events = (event.to_dict(warnings=False) for event in stream)
            return _read(events, request.model, meter)
    except openai.APIError as error:
        is_in_stream = not isinstance(error, openai.APIStatusError)
        if isinstance(error.body, dict) and (is_in_stream or _is_policy(str(error.code))):
            return _failure(error.body, request.model)
        raise fault_of(error) from None


def _input(request: Request) -> Iterator[Item]:
    for message in (Note(text=request.brief), *request.messages):
        yield from _items(message, request)


def _items(message: Message, request: Request) -> list[Item]:
    if isinstance(message, Note):
        return [{"role": "user", "content": message.text}]
    if isinstance(message, Result):
        output = _output(message, request)
        return [{"type": "function_call_output", "call_id": message.call, "output": output}]
    calls = ({"type": "function_call", "call_id": c.id} | function_of(c) for c in message.calls)
    # With no type, it is what the same model said through Chat Completions.
    if message.model == request.model and message.native and "type" in message.native[0]:
        return [i | next(calls) if i["type"] == "function_call" else i for i in message.native]
    text = [{"role": "assistant", "content": message.text}] if message.text.strip() else []
    return [*text, *calls]


def _output(result: Result, request: Request) -> str | list[Item]:
    text = f"Error: {result.text}" if result.failed else result.text
    urls = (image.url(request.folder) for image in result.images)
    images = [{"type": "input_image", "image_url": url, "detail": "auto"} for url in urls]
    return [{"type": "input_text", "text": text}, *images] if images else text


def _read(events: Iterable[dict[str, Any]], model: str, meter: Meter) -> Said:
    items, response = [], None
    for event in events:
        meter.has_begun = True
        kind = event.get("type") or ""
        if kind.endswith(".delta"):
            meter.characters += len(event.get("delta") or "")
        elif kind == "response.output_item.done":
            items.append(event["item"])
        elif kind == "error":
            return _failure(event, model)
        elif kind in ENDS:
            response = event["response"] | {"status": kind.removeprefix("response.")}
            usage = response.get("usage") or {}
            meter.count_inclusive(
                usage.get("input_tokens"),
                usage.get("output_tokens"),
                usage.get("input_tokens_details"),
            )
    if response is None:
        raise Fault("the reply broke off")
    if response["status"] == "failed":
        return _failure(response.get("error") or {}, model)
    # Some servers give the items only as they end, and some only with the whole.
    return _said(max(items, response.get("output") or [], key=len), response, model)


def _said(items: list[Item], response: dict[str, Any], model: str) -> Said:
    messages = (item for item in items if item["type"] == "message")
    parts = [part for message in messages for part in message.get("content") or ()]
    refusals = [part["refusal"] for part in parts if part["type"] == "refusal"]
    texts = [part["text"] for part in parts if part["type"] == "output_text"]
    reason = (response.get("incomplete_details") or {}).get("reason") or response["status"]
    stop: Stop = "done" if reason == "completed" else "cut"
    calls = (
        Call(
            id=i.get("call_id") or "", name=i.get("name") or "", arguments=i.get("arguments") or ""
        )
        for i in items
        if i["type"] == "function_call"
    )
    return Said(
        model=model,
        stop="refused" if refusals or reason == "content_filter" else stop,
        reason=reason,
        text="\n".join(refusals or texts),
        calls=tuple(calls),
        native=_native(items),
    )


def _native(items: list[Item]) -> tuple[Item, ...]:
    """The API refuses reasoning that is a bare id or comes last, and ids that lack theirs."""
    thoughts = [item for item in items if item["type"] == "reasoning"]
    if not all(item.get("encrypted_content") or item.get("content") for item in thoughts):
        return ()
    kept = [item for item in items if item["type"] in ("reasoning", "message", "function_call")]
    while kept and kept[-1]["type"] == "reasoning":
        kept.pop()
    saved_with_calls = ("call_id", "name", "arguments")
    return tuple(
        {
            key: value
            for key, value in item.items()
            if not (key in saved_with_calls or value is None)
        }
        for item in kept
    )


def _is_policy(code: str) -> bool:
    return "policy" in code and "image" not in code


def _failure(error: dict[str, Any], model: str) -> Said:
    """A refusal by policy is a reply. Other errors get the status that they stand for."""
    code, words = str(error.get("code") or ""), str(error.get("message") or "the response failed")
    if _is_policy(code):
        return Said(model=model, stop="refused", reason=code, grounds=code, text=words)
    status = 429 if code == "insufficient_quota" else 400 if LASTING.search(code) else None
    raise Fault(f"{words} ({code})" if code else words, status)
