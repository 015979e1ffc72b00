"""A scripted model for the real coding clients, each in the protocol of its maker.

The script is a function from a `Talk` to the next action: ("shell", command), ("look", path),
("write", path, text), or None, which ends the turn. Every reply reports the tokens in `USED`.
"""

import json
import re
import threading
import traceback
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

USED = {"input": 1000, "cached": 400, "output": 100, "thought": 20}  # none is part of another


class Refusal(Exception):
    """A script raises it to have the request refused, with this message."""


@dataclass
class Talk:
    """One request, whatever its protocol."""

    said: str  # by the user's side, apart from the results of tools
    results: list  # the text of each
    body: dict


def _text(node):
    if isinstance(node, dict):
        keys = ("text", "content", "parts", "output", "response", "error")
        return _text([node[key] for key in keys if key in node])
    return "\n".join(map(_text, node)) if isinstance(node, list) else str(node or "")


def _anthropic(body, script):
    users = [each["content"] for each in body["messages"] if each["role"] != "assistant"]
    blocks = [b for each in users for b in ([{"text": each}] if isinstance(each, str) else each)]
    results = [_text(block) for block in blocks if "tool_use_id" in block]
    said = _text([block for block in blocks if "tool_use_id" not in block])
    match script(Talk(said, results, body)):
        case "shell", command:
            name, given = "Bash", {"command": command}
        case "write", path, text:
            name, given = "Write", {"file_path": path, "content": text}
        case "look", path:
            name, given = "Read", {"file_path": path}
        case None:
            name = None
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
    if name:
        block = {"type": "tool_use", "id": f"toolu_{uuid4().hex}", "name": name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(given)}
    usage = {"input_tokens": USED["input"], "cache_read_input_tokens": USED["cached"]}
    message = {"id": f"msg_{uuid4().hex}", "type": "message", "role": "assistant", "content": []}
    message |= {"model": body["model"], "usage": usage | {"output_tokens": 1}}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "tool_use" if name else "end_turn"},
            "usage": {"output_tokens": USED["output"] + USED["thought"]},
        },
        {"type": "message_stop"},
    ]


# Codex's one tool takes JavaScript, and gives a long command back unfinished.
_RUN = """// @exec: {"yield_time_ms": 600000}
let r = await tools.exec_command({cmd: %s, yield_time_ms: 30000}); text(r.output);
while (r.session_id) { r = await tools.write_stdin({session_id: r.session_id}); text(r.output); }"""


def _openai(body, script):
    items = body["input"]
    results = [_text(each) for each in items if each.get("type", "").endswith("call_output")]
    said = _text([each for each in items if each.get("role") == "user"])
    match script(Talk(said, results, body)):
        case "shell", command:
            code = _RUN % json.dumps(command)
        case "write", path, text:
            added = "".join(f"+{line}\n" for line in text.splitlines())
            patch = f"*** Begin Patch\n*** Add File: {path}\n{added}*** End Patch\n"
            code = f"text(await tools.apply_patch({json.dumps(patch)}));"
        case "look", path:
            code = f"image(await tools.view_image({{path: {json.dumps(path)}}}));"
        case None:
            code = None
    words = [{"type": "output_text", "text": "Done."}]
    item = {"type": "message", "role": "assistant", "content": words}
    if code:
        item = {"type": "custom_tool_call", "call_id": uuid4().hex, "name": "exec", "input": code}
    usage = {
        "input_tokens": USED["input"] + USED["cached"],
        "input_tokens_details": {"cached_tokens": USED["cached"]},
        "output_tokens": USED["output"] + USED["thought"],
        "output_tokens_details": {"reasoning_tokens": USED["thought"]},
        "total_tokens": sum(USED.values()),
    }
    response = {"id": f"resp_{uuid4().hex}"}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response | {"usage": usage}},
    ]


def _google(body, script):
    parts = [part for each in body["contents"] if each["role"] == "user" for part in each["parts"]]
    results = [_text(part["functionResponse"]) for part in parts if "functionResponse" in part]
    match script(Talk(_text(parts), results, body)):
        case "shell", command:
            part = {"functionCall": {"name": "run_shell_command", "args": {"command": command}}}
        case "write", path, text:
            given = {"file_path": path, "content": text}
            part = {"functionCall": {"name": "write_file", "args": given}}
        case "look", path:
            part = {"functionCall": {"name": "read_file", "args": {"file_path": path}}}
        case None:
            part = {"text": "Done."}
    usage = {
        "promptTokenCount": USED["input"] + USED["cached"],
        "cachedContentTokenCount": USED["cached"],
        "candidatesTokenCount": USED["output"],
        "thoughtsTokenCount": USED["thought"],
        "totalTokenCount": sum(USED.values()),
    }
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return [{"candidates": [candidate], "usageMetadata": usage}]


_ROUTES = {
    r"/v1/messages": _anthropic,
    r"/v1/responses": _openai,
    r"/v1beta/models/.+:streamGenerateContent": _google,
}


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def _refuse(self, message):
        self.send_response(400)
        self.send_header("content-type", "application/json")
        self.end_headers()
        error = {"type": "invalid_request_error", "code": 400, "message": message}
        self.wfile.write(json.dumps({"type": "error", "error": error}).encode())

    def do_POST(self):
        data = self.rfile.read(int(self.headers.get("content-length", 0)))
        path = self.path.partition("?")[0]
        speak = next((each for route, each in _ROUTES.items() if re.fullmatch(route, path)), None)
        if not speak:
            return self.send_error(404)
        try:
            events = speak(json.loads(data), self.server.script)
        except Refusal as refusal:
            return self._refuse(str(refusal))
        except Exception:
            self.server.faults.append(traceback.format_exc())
            return self._refuse("The script failed.")
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in events:
            head = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{head}data: {json.dumps(event)}\n\n".encode())
        return None


@contextmanager
def client_server(script):
    """Gives its address. A script that raises fails the test at exit."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as http:
        http.script, http.faults = script, []
        threading.Thread(target=http.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{http.server_port}"
        finally:
            http.shutdown()
    assert not http.faults, http.faults[0]
