"""A scripted model on loopback. It speaks Messages, Chat Completions and Responses.

    with ModelServer([call("read", path="a.py"), status(429), call("submit")]) as server:
        ...  # --model anthropic:any (or openai:any) --base-url {server.url}
    assert server.requests[-1].replies == ["the text of a.py"]

The script is a list of steps, or a function from a request to a step. `a + b` is one reply with
both parts. A request that the real API would refuse gets a 400, and fails the test at exit; so
does a script that runs out or raises.
"""

import base64
import hashlib
import io
import json
import re
import threading
import traceback
from contextlib import suppress
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

IDENTIFIER = re.compile(r"[A-Za-z0-9_-]{1,64}")
ROUTES = {
    "/v1/messages": "anthropic",
    "/v1/chat/completions": "openai",
    "/v1/responses": "responses",
}
IMAGE_TYPES = {"anthropic": "image", "openai": "image_url", "responses": "input_image"}
FINISH = {
    "end_turn": "stop",
    "stop_sequence": "stop",
    "tool_use": "tool_calls",
    "max_tokens": "length",
    "refusal": "content_filter",
}


@dataclass(frozen=True)
class Step:
    parts: tuple = ()  # ("text", text), ("thinking", text) or ("call", name, JSON text)
    stop: str | None = None  # by Anthropic's names; by default end_turn or tool_use
    usage: tuple | None = None  # input, output, cache read, cache write; () reports none
    fault: str | None = None  # how the stream breaks off
    status: int = 200
    message: str = ""
    headers: dict = field(default_factory=dict)
    call_id: str | None = None
    events: tuple = ()  # sent as they are, in place of all else

    def __add__(self, other):
        return replace(other, parts=self.parts + other.parts)

    def but(self, **changes):
        return replace(self, **changes)


def say(text):
    return Step((("text", text),))


def think(text):
    return Step((("thinking", text),))


def call(name, /, **arguments):
    return raw_call(name, json.dumps(arguments))


def raw_call(name, text):
    return Step((("call", name, text),))


def status(code, message="scripted fault", retry_after=0):
    """Unless `retry_after` is None, the client is told how long to wait: by default, not at all."""
    headers = {} if retry_after is None else {"retry-after": str(retry_after)}
    return Step(status=code, message=message, headers=headers)


def stream(*events):
    return Step(events=events)


def cut(how="cut"):
    """A stream that breaks off: cut, early-end, stall, pings (for ever), error or garbage."""
    return say("The reply begins well and").but(fault=how)


def _text(content):
    if isinstance(content, list):
        return "\n".join(block["text"] for block in content if "text" in block)
    return content or ""


def _blocks(message):
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _unmarked(node):
    if isinstance(node, dict):
        return {key: _unmarked(value) for key, value in node.items() if key != "cache_control"}
    return [_unmarked(each) for each in node] if isinstance(node, list) else node


def _image_blocks(node):
    if isinstance(node, dict) and node.get("type") in IMAGE_TYPES.values():
        return [node]
    inner = node.get("content", node.get("output")) if isinstance(node, dict) else node
    return [b for each in inner for b in _image_blocks(each)] if isinstance(inner, list) else []


def _image_parts(block):
    """Its media type and its base64."""
    if block["type"] == "image":
        assert block["source"]["type"] == "base64"
        return block["source"]["media_type"], block["source"]["data"]
    url = block["image_url"] if block["type"] == "input_image" else block["image_url"]["url"]
    return re.fullmatch(r"data:([^;]+);base64,(.*)", url).groups()


def _opened(block):
    from PIL import Image

    return Image.open(io.BytesIO(base64.b64decode(_image_parts(block)[1], validate=True)))


@dataclass(frozen=True)
class Request:
    protocol: str  # one of ROUTES
    headers: dict
    body: dict

    @property
    def model(self):
        return self.body["model"]

    @property
    def messages(self):
        if self.protocol == "responses":
            roles = {"function_call_output": "tool"}
            items = self.body["input"]
            return [{"role": roles.get(each.get("type"), "assistant")} | each for each in items]
        return [each for each in self.body["messages"] if each["role"] != "system"]

    @property
    def system(self):
        if self.protocol == "responses":
            return self.body.get("instructions", "")
        first = self.body["messages"][0]
        return _text(first["content"] if first["role"] == "system" else self.body.get("system"))

    @property
    def said(self):
        """Each text from the user's side that is no tool result."""
        users = (each for each in self.messages if each["role"] == "user")
        return [b["text"] for each in users for b in _blocks(each) if b["type"] == "text"]

    @property
    def brief(self):
        return self.said[0]

    @property
    def tools(self):
        return [tool.get("function", tool)["name"] for tool in self.body.get("tools", [])]

    @property
    def replies(self):
        if self.protocol != "anthropic":
            key = "content" if self.protocol == "openai" else "output"
            return [_text(each[key]) for each in self.messages if each["role"] == "tool"]
        blocks = (block for each in self.messages for block in _blocks(each))
        return [_text(block["content"]) for block in blocks if block["type"] == "tool_result"]

    @property
    def images(self):
        return [_opened(block) for block in _image_blocks(self.messages)]

    @property
    def longest(self):
        return self.body["max_output_tokens" if self.protocol == "responses" else "max_tokens"]

    @property
    def tokens(self):
        """An image costs by its pixels, not by its bytes."""
        encoded = sum(len(_image_parts(block)[1]) for block in _image_blocks(self.messages))
        pixels = sum(image.width * image.height for image in self.images)
        return (len(json.dumps(_unmarked(self.body))) - encoded) // 4 + pixels // 750

    def signature(self, thinking, before=None):
        """As in the newest models, it binds a thought to the model and to all that came before."""
        prefix = [self.model, self.system, self.body.get("tools"), self.messages[:before], thinking]
        return hashlib.sha256(json.dumps(_unmarked(prefix), sort_keys=True).encode()).hexdigest()


def _anthropic_faults(request):
    body, open_calls, used = request.body, [], set()
    if body.get("max_tokens", 0) < 1:
        yield "max_tokens: must be at least 1"
    if json.dumps(body).count('"cache_control": {') > 4:
        yield "A maximum of 4 blocks with cache_control may be provided"
    if "system" in body and not request.system.strip():
        yield "system: text content blocks must be non-empty"
    for index, message in enumerate(body["messages"]):
        blocks, at = _blocks(message), f"messages.{index}"
        if message["role"] != ("user", "assistant")[index % 2]:
            yield f"{at}: roles must alternate, starting with user"
        if not blocks or any(b["type"] == "text" and not b["text"].strip() for b in blocks):
            yield f"{at}: text content blocks must be non-empty"
        answered = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        leading = [block.get("tool_use_id") for block in blocks[: len(answered)]]
        if sorted(answered) != sorted(open_calls) or leading != answered:
            yield f"{at}: each tool_use needs one tool_result at the start of the next message"
        open_calls = [block["id"] for block in blocks if block["type"] == "tool_use"]
        for block in blocks:
            if block["type"] == "tool_use":
                if block["id"] in used or not IDENTIFIER.fullmatch(block["id"]):
                    yield f"{at}: tool_use ids must be unique and match the pattern"
                if not isinstance(block["input"], dict) or not block["name"]:
                    yield f"{at}: tool_use needs a name, and an object as its input"
                used.add(block["id"])
            elif block["type"] == "tool_result" and not block["content"]:
                yield f"{at}: content cannot be empty"
        thoughts = (block for block in blocks if block["type"] == "thinking")
        if any(b["signature"] != request.signature(b["thinking"], index) for b in thoughts):
            yield f"{at}: Invalid `signature` in `thinking` block"
    if open_calls:
        yield "tool_use ids were found without tool_result blocks"


def _openai_faults(request):
    open_calls = []
    for index, message in enumerate(request.messages):
        at, calls = f"messages[{index}]", message.get("tool_calls")
        if message["role"] == "tool":
            if message["tool_call_id"] in open_calls:
                open_calls.remove(message["tool_call_id"])
            else:
                yield f"{at}: a tool message must answer a preceding tool call"
        elif open_calls:
            yield f"{at}: each tool call must be followed by a tool message"
        elif index and message["role"] == request.messages[index - 1]["role"]:
            yield f"{at}: roles must alternate"  # the chat templates of many local models insist
        if calls == [] or not (calls or _text(message.get("content")).strip()):
            yield f"{at}: content or tool_calls must be non-empty"
        for each in calls or []:
            open_calls.append(each["id"])
            try:
                json.loads(each["function"]["arguments"])
            except ValueError:
                yield f"{at}: the arguments are not JSON"
            if not each["id"] or not IDENTIFIER.fullmatch(each["function"]["name"]):
                yield f"{at}: a tool call needs an id, and a name that matches the pattern"
    if open_calls or request.messages[-1]["role"] == "assistant":
        yield "the last message must be from the user or answer the last tool call"


def _responses_faults(request):
    body, items, open_calls = request.body, request.messages, []
    if body.get("store") is not False or "previous_response_id" in body:
        yield "nothing may be stored on this server"
    if any(tool.get("strict") is not False for tool in body.get("tools", ())):
        yield "tools: a strict schema must require all of its properties"
    for index, item in enumerate(items):
        at, kind = f"input[{index}]", item.get("type")
        if kind == "function_call":
            open_calls.append(item["call_id"])
            if not item["call_id"] or not IDENTIFIER.fullmatch(item["name"]):
                yield f"{at}: a call needs an id, and a name that matches the pattern"
        elif kind == "function_call_output":
            open_calls.remove(item["call_id"])
        elif kind == "reasoning":
            if item.get("encrypted_content") != request.signature(item["summary"][0]["text"], 0):
                yield f"{at}: the encrypted content could not be verified"
            if not any("id" in each for each in items[index + 1 : index + 2]):
                yield f"{at}: 'reasoning' was provided without its required following item"
    if open_calls:
        yield "no tool output was found for a function call"


def _image_faults(request):
    blocks = _image_blocks(request.messages)
    if len(blocks) > 100:
        yield "too many images"
    role = "tool" if request.protocol == "responses" else "user"
    if any(_image_blocks(each) for each in request.messages if each["role"] not in ("user", role)):
        yield "images are not allowed in messages with that role"
    for block in blocks:
        if block["type"] != IMAGE_TYPES[request.protocol]:
            yield f"{block['type']} is not a type of content"
        (media_type, data), image = _image_parts(block), _opened(block)
        if image.format not in ("PNG", "JPEG", "GIF", "WEBP"):
            yield "unsupported image format"
        if media_type != image.get_format_mimetype():
            yield f"the image does not match the media type {media_type}"
        if len(data) > 5 * 2**20 or max(image.size) > (2000 if len(blocks) > 20 else 8000):
            yield "the image is too large"


def _faults(request):
    yield from _image_faults(request)
    if not request.body.get("stream"):
        yield "this server only streams"
    if request.body.get("tools") == [] or not all(map(IDENTIFIER.fullmatch, request.tools)):
        yield "tools: must be non-empty, with names that match the pattern"
    own = {"anthropic": _anthropic_faults, "openai": _openai_faults, "responses": _responses_faults}
    yield from own[request.protocol](request)


def _halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def _anthropic_events(request, step, ids):
    """The events of the reply's content, and those that end it."""
    fresh, output, read, written = step.usage or (0, 0, 0, 0)
    usage = {"input_tokens": fresh, "output_tokens": min(output, 1)}
    usage |= {"cache_read_input_tokens": read, "cache_creation_input_tokens": written}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": request.model}
    events = [
        {"type": "message_start", "message": message | {"content": [], "usage": usage}},
        {"type": "ping"},
    ]
    for index, (kind, *rest) in enumerate(step.parts):
        if kind == "call":
            block = {"type": "tool_use", "id": next(ids), "name": rest[0], "input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": p} for p in _halves(rest[1])]
        else:
            block = {"type": kind, kind: ""}
            deltas = [{"type": f"{kind}_delta", kind: piece} for piece in _halves(rest[0])]
        if kind == "thinking":
            deltas.append({"type": "signature_delta", "signature": request.signature(rest[0])})
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        events += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
        events.append({"type": "content_block_stop", "index": index})
    end = {"delta": {"stop_reason": step.stop}, "usage": {"output_tokens": output}}
    return events, [{"type": "message_delta"} | end, {"type": "message_stop"}]


def _openai_events(request, step, ids):
    base = {"id": "c1", "object": "chat.completion.chunk", "created": 1, "model": request.model}

    def chunk(delta, finish=None):
        return base | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    events, index = [chunk({"role": "assistant", "content": ""})], 0
    for kind, *rest in step.parts:
        if kind == "call":
            opening = {"id": next(ids), "type": "function", "function": {"name": rest[0]}}
            pieces = [opening, *({"function": {"arguments": p}} for p in _halves(rest[1]))]
            events += [chunk({"tool_calls": [{"index": index} | piece]}) for piece in pieces]
            index += 1
        else:
            key = "content" if kind == "text" else "reasoning_content"
            events += [chunk({key: piece}) for piece in _halves(rest[0])]
    end = [chunk({}, FINISH.get(step.stop, step.stop))]
    if step.usage and request.body.get("stream_options", {}).get("include_usage"):
        fresh, output, read, written = step.usage
        usage = {"prompt_tokens": fresh + read + written, "completion_tokens": output}
        usage["prompt_tokens_details"] = {"cached_tokens": read, "cache_write_tokens": written}
        end.append(base | {"choices": [], "usage": usage})
    return events, [*end, "[DONE]"]


def _output_item(request, part, ids):
    kind, *rest = part
    if kind == "call":
        call = {"call_id": next(ids), "name": rest[0], "arguments": rest[1]}
        return {"type": "function_call", "status": "completed"} | call
    if kind == "thinking":
        sealed = {"encrypted_content": request.signature(rest[0], 0)}
        summary = [{"type": "summary_text", "text": rest[0]}]
        return {"type": "reasoning", "summary": summary} | sealed
    text = {"type": "output_text", "text": rest[0], "annotations": []}
    said = {"role": "assistant", "status": "completed", "phase": "commentary", "content": [text]}
    return {"type": "message"} | said


def _responses_events(request, step, ids):
    response = {"id": "resp_1", "object": "response", "model": request.model, "output": []}
    events, items = [{"type": "response.created", "response": response}], []
    streamed = {"call": "function_call_arguments", "thinking": "reasoning_summary_text"}
    for index, part in enumerate(step.parts):
        item, at = _output_item(request, part, ids), {"output_index": index}
        items.append(item | {"id": f"item_{len(request.messages)}_{index}"})
        name = f"response.{streamed.get(part[0], 'output_text')}.delta"
        events += [{"type": name, "delta": piece} | at for piece in _halves(part[-1])]
        events.append({"type": "response.output_item.done", "item": items[-1]} | at)
    reason = {"max_tokens": "max_output_tokens", "refusal": "content_filter"}.get(step.stop)
    state = "incomplete" if reason else "completed"
    end = {"status": state, "output": items, "incomplete_details": reason and {"reason": reason}}
    if step.usage:
        fresh, output, read, written = step.usage
        details = {"input_tokens_details": {"cached_tokens": read, "cache_write_tokens": written}}
        end["usage"] = {"input_tokens": fresh + read + written, "output_tokens": output} | details
    return events, [{"type": f"response.{state}", "response": response | end}]


EVENTS = {"anthropic": _anthropic_events, "openai": _openai_events, "responses": _responses_events}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        self.close_connection = True
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(ROUTES.get(self.path.partition("?")[0]), headers, body)
        step = self.server.owner.answer(request) if request.protocol else status(404, self.path)
        with suppress(ConnectionError):  # a client may hang up
            (self._stream if step.status == 200 else self._refuse)(request, step)

    def _begin(self, code, headers):
        self.send_response(code)
        for name, value in (headers | {"connection": "close"}).items():
            self.send_header(name, value)
        self.end_headers()

    def _refuse(self, request, step):
        kind = "invalid_request_error" if step.status < 500 else "api_error"
        data = json.dumps({"type": "error", "error": {"type": kind, "message": step.message}})
        headers = {"content-type": "application/json", "content-length": str(len(data))}
        self._begin(step.status, headers | step.headers)
        self.wfile.write(data.encode())

    def _send(self, request, event):
        name = event["type"] if isinstance(event, dict) and "type" in event else "message_delta"
        head = f"event: {name}\n" if request.protocol != "openai" else ""
        self._chunk(f"{head}data: {event if isinstance(event, str) else json.dumps(event)}\n\n")

    def _chunk(self, text):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(text.encode()), text.encode()))

    def _stream(self, request, step):
        owner = self.server.owner
        calls = any(part[0] == "call" for part in step.parts)
        step = step.but(stop=step.stop or ("tool_use" if calls else "end_turn"))
        if step.usage is None:
            step = step.but(usage=(request.tokens, len(str(step.parts)) // 4, 0, 0))
        own = (f"toolu_{len(owner.requests)}_{index}" for index in range(len(step.parts)))
        ids = own if step.call_id is None else (step.call_id for _ in own)
        events, end = EVENTS[request.protocol](request, step, ids)
        if step.events:
            events, end = list(step.events), []
        self._begin(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
        error = {"type": "overloaded_error", "message": step.message or "Overloaded"}
        endings = {None: end, "error": [{"type": "error", "error": error}], "garbage": ["{not"]}
        for event in events + endings.get(step.fault, []):
            self._send(request, event)
        while step.fault in ("stall", "pings") and not owner.closing.wait(0.02):
            if step.fault == "pings":
                self._chunk(": ping\n\n")
        if step.fault != "cut":
            self._chunk("")


class ModelServer:
    """`url` serves both providers. Over `window` tokens a request is refused as too long.

    It has one of OpenAI's APIs. A request to the other is only counted, in `turned_away`.
    """

    def __init__(self, script, window=None, responses=False):
        self.script = script if callable(script) else list(script)
        self.window, self.responses, self.turned_away = window, responses, 0
        self.requests, self.faults = [], []
        self.closing = threading.Event()

    def __enter__(self):
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.owner, self._http.daemon_threads = self, False
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"
        self._thread = threading.Thread(target=self._http.serve_forever, args=(0.005,))
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._http.shutdown()
        self._http.server_close()
        self._thread.join()
        assert not self.faults, "\n".join(self.faults)

    def answer(self, request):
        if request.protocol == ("openai" if self.responses else "responses"):
            self.turned_away += 1
            return status(400, "Tools need /v1/responses.") if self.responses else status(404)
        self.requests.append(request)
        try:
            if fault := next(_faults(request), None):
                self.faults.append(fault)
                return status(400, fault)
            if self.window and request.tokens > self.window:
                words = {
                    "anthropic": "prompt is too long: {1} tokens > {0} maximum",
                    "openai": "This model's maximum context length is {0} tokens. You sent {1}.",
                    "responses": "Your input exceeds the context window of this model.",
                }
                return status(400, words[request.protocol].format(self.window, request.tokens))
            assert self.script, f"the script ran out; the last replies: {request.replies[-2:]}"
            return self.script(request) if callable(self.script) else self.script.pop(0)
        except Exception:
            self.faults.append(traceback.format_exc())
            return status(400, "the test's script failed")
