"""Anthropic's Messages API, through its SDK."""

import json
from collections.abc import Iterable
from typing import Any

import anthropic

from rra.agents.models.endpoint import Endpoint
from rra.agents.models.transcript import Call, Message, Note, Result, Said, Stop
from rra.agents.models.wire import (
    Backend,
    Fault,
    Meter,
    Request,
    arguments_of,
    fault_of,
    identifier,
)

Block = dict[str, Any]

CACHED = {"cache_control": {"type": "ephemeral"}}
STOPS: dict[str, Stop] = {
    "max_tokens": "cut",
    "pause_turn": "paused",
    "refusal": "refused",
    "model_context_window_exceeded": "full",
    "schema_enforcement_failed": "invalid",
}


def _connect(endpoint: Endpoint, silence: float) -> anthropic.Anthropic:
    return anthropic.Anthropic(
        api_key=endpoint.key,
        base_url=endpoint.url,
        max_retries=0,
        timeout=anthropic.Timeout(silence, connect=min(silence, 15)),
        open_telemetry=False,
        http_client=anthropic.DefaultHttpxClient(**endpoint.http_options()),
    )


def _ask(client: Any, endpoint: Endpoint, request: Request, longest: int, meter: Meter) -> Said:
    body: dict[str, Any] = {"messages": _messages(request)}
    if request.system.strip():
        body["system"] = [{"type": "text", "text": request.system} | CACHED]
    if request.tools:
        body["tools"] = [
            {"name": t["name"], "description": t["description"], "input_schema": t["parameters"]}
            for t in request.tools
        ]
    try:
        create = client.messages.create
        with create(model=request.name, max_tokens=longest, stream=True, **body) as stream:
            events = (event.to_dict(warnings=False) for event in stream)
            return _read(events, request.model, meter)
    except anthropic.APIError as error:
        raise fault_of(error) from None


def _messages(request: Request) -> list[dict[str, Any]]:
    brief = {"type": "text", "text": request.brief}
    messages: list[dict[str, Any]] = [{"role": "user", "content": [brief]}]
    for message in request.messages:
        role = "assistant" if isinstance(message, Said) else "user"
        if messages[-1]["role"] != role:
            messages.append({"role": role, "content": []})
        messages[-1]["content"] += _blocks(message, request)
    if request.tools:  # a request without them is for a summary, and is never continued
        # The cache looks back only 20 blocks, so the end of the last request is marked as well.
        ends = [each["content"][-1] for each in messages if each["role"] == "user"]
        for block in (brief, *ends[-2:]):
            block |= CACHED
    return messages


def _blocks(message: Message, request: Request) -> list[Block]:
    if isinstance(message, Note):
        return [{"type": "text", "text": message.text}]
    if isinstance(message, Result):
        result = {"type": "tool_result", "tool_use_id": identifier(message.call)}
        return [result | {"content": _content(message, request), "is_error": message.failed}]
    calls = (
        {"type": "tool_use", "id": identifier(c.id), "name": identifier(c.name)}
        | {"input": arguments_of(c)}
        for c in message.calls
    )
    if message.native and message.model == request.model:
        return [next(calls) if b["type"] == "tool_use" else dict(b) for b in message.native]
    return [*([{"type": "text", "text": message.text}] if message.text.strip() else []), *calls]


def _content(result: Result, request: Request) -> str | list[Block]:
    sources = (
        {"type": "base64", "media_type": each.media_type, "data": each.encoded(request.folder)}
        for each in result.images
    )
    images = [{"type": "image", "source": source} for source in sources]
    return [{"type": "text", "text": result.text}, *images] if images else result.text


def _read(events: Iterable[dict[str, Any]], model: str, meter: Meter) -> Said:
    """The SDK's own accumulator completes cut JSON, and a cut call must never look whole."""
    blocks: dict[int, Block] = {}
    reason, grounds = None, ""
    for event in events:
        meter.has_begun = True
        usage = event.get("usage") or (event.get("message") or {}).get("usage") or {}
        meter.count(
            input_tokens=usage.get("input_tokens"),
            output_tokens=usage.get("output_tokens"),
            cache_read_tokens=usage.get("cache_read_input_tokens"),
            cache_write_tokens=usage.get("cache_creation_input_tokens"),
        )
        if event["type"] == "content_block_start":
            blocks[event["index"]] = event["content_block"]
        elif event["type"] == "content_block_delta":
            block = blocks[event["index"]]
            for key in ("text", "thinking", "signature", "partial_json"):
                if piece := event["delta"].get(key):
                    block[key] = (block.get(key) or "") + piece
                    meter.characters += 0 if key == "signature" else len(piece)
        elif event["type"] == "message_delta":
            reason = event["delta"].get("stop_reason") or reason
            details = event["delta"].get("stop_details") or {}
            stated = (details.get("category"), details.get("explanation"))
            grounds = ": ".join(filter(None, stated)) or grounds
    if not reason:
        raise Fault("the reply broke off")
    return _said(list(blocks.values()), model, reason, grounds)


def _said(blocks: list[Block], model: str, reason: str, grounds: str) -> Said:
    calls, native = [], []
    for block in blocks:
        if block["type"] == "tool_use":
            arguments = block.get("partial_json") or json.dumps(block.get("input") or {})
            id, name = block.get("id") or "", block.get("name") or ""
            calls.append(Call(id=id, name=name, arguments=arguments))
            native.append({"type": "tool_use"})  # its place among the thoughts
        elif block["type"] == "text" and block.get("text", "").strip():
            native.append({"type": "text", "text": block["text"]})
        elif block["type"] == "redacted_thinking" or block.get("signature"):
            native.append(block)
    has_thought = any("thinking" in block["type"] for block in native)
    return Said(
        model=model,
        stop=STOPS.get(reason, "done"),
        reason=reason,
        grounds=grounds,
        text="\n".join(block["text"] for block in native if block["type"] == "text"),
        calls=tuple(calls),
        native=tuple(native) if has_thought else (),
    )


BACKEND = Backend(_connect, _ask, longest_reply=32_000)
