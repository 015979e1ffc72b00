"""A served folder, a study whose output is hostile, and events written by hand."""

import json
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

from rra.base.untrusted import UntrustedFolder
from rra.publish.watch.server import Server
from tests.support.studies import plan_for

HOSTILE = "<script>window.hit=1</script><img src=x onerror=hit=1> {{ 7*7 }} $(id) =SUM(1)"
STUDY = {
    "run.py": f"""
        import os, sys, time
        print({HOSTILE!r}, flush=True)
        while not os.path.exists(sys.argv[1]):
            time.sleep(0.02)
        hits = [n % 16 < 13 for n in range(160)]
        print("value:", sum(hits) / len(hits))
    """,
}


def study(gate="/"):
    """Its run waits until the path `gate` exists."""
    plan = plan_for(f"python run.py {gate} '<b>{{{{ 1 }}}}'", task="reported = 0.81")
    return STUDY | {"rra.toml": plan.replace('id = "value"', f"id = {json.dumps(HOSTILE)}")}


def events_in(out):
    return [json.loads(line) for line in (out / "record/events.jsonl").read_text().splitlines()]


def append(out, *events, name="events.jsonl"):
    (out / "record").mkdir(parents=True, exist_ok=True)
    common = {"format": 1} | ({"time": datetime.now(UTC).isoformat()} if "event" in name else {})
    with (out / "record" / name).open("a") as file:
        file.writelines(json.dumps(common | event) + "\n" for event in events)


def launched(name, **more):
    keys = {"id": name, "kind": "scored", "experiment": "main", "index": 0, "command": "true"}
    return {"event": "run"} | keys | more


def until(find, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := find()):
        assert time.monotonic() < deadline, "it never came"
        time.sleep(0.03)
    return found


class Client:
    def __init__(self, url):
        self.url, self.port, self.top = url, urlsplit(url).port, urlsplit(url).path.rstrip("/")

    def request(self, path, method="GET", hosts=("127.0.0.1",)):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=30)
        try:
            connection.putrequest(method, self.top + path, skip_host=True)
            for host in hosts:
                connection.putheader("Host", host)
            connection.endheaders()
            answer = connection.getresponse()
            return answer.status, answer.headers, answer.read()
        finally:
            connection.close()

    def ask(self, what, **keys):
        status, _, body = self.request(f"/api/{what}?{urlencode(keys)}")
        assert status == 200
        return json.loads(body)

    def items(self, kind):
        return [item for item in self.ask("events")["items"] if item["event"] == kind]

    def logs(self, run):
        return {log["name"]: log["text"] for log in self.ask("log", run=run)}


@contextmanager
def served(folder, port=0):
    with Server(UntrustedFolder(folder), port) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.005,))
        thread.start()
        try:
            yield Client(server.url)
        finally:
            server.shutdown()
            thread.join()
