"""A toy role for a model to play, against the scripted server."""

import pytest

from rra.agents.backend import Assignment, Stopped
from rra.agents.models import ModelBackend, ModelSettings
from rra.agents.tools import Tool, Toolbox
from rra.base.progress import Progress
from rra.base.record import Record
from rra.records.usage import usage_in
from tests.support.model_server import ModelServer, call

ROLES = ("planner", "reviewer")
KEY = "sk-dummy-0123456789"
PROTOCOLS = ("anthropic", "openai", "responses")
SUBMIT = call("submit")


class Arguments(Record):
    path: str = ""
    size: int = 0


class Screen(Progress):
    def __init__(self):
        self.activities, self.events, self.warnings = [], [], []
        self.activity, self.event = self.activities.append, self.events.append
        self.warn = self.warnings.append


class Desk:
    """A toy role, and what became of it."""

    def __init__(self, root, protocol):
        self.root, self.screen, self.responses = root, Screen(), protocol == "responses"
        self.provider = "openai" if self.responses else protocol
        self.ran, self.requests, self.is_over, self.on_read = [], [], False, lambda: None

    def _read(self, arguments):
        self.ran.append(arguments.path)
        self.on_read()
        return arguments.path + "." * arguments.size

    def _submit(self, _):
        self.is_over = True
        return "Accepted."

    def assignment(self, folder="1-planner", brief="Plan it.", role="planner"):
        self.is_over = False
        read = Tool("read", "Read a file.", Arguments, self._read)
        tools = Toolbox([read, Tool("submit", "Hand in.", Arguments, self._submit)])
        return Assignment(
            role, "Be honest.", brief, tools, self.root / folder, lambda: self.is_over
        )

    def player(self, url, **settings):
        settings = {"models": (f"{self.provider}:m",), "base_url": url} | settings
        return ModelBackend(ModelSettings(**settings), ROLES, self.screen)

    def play(self, script, *, window=None, folder="1-planner", brief="Plan it.", **settings):
        with ModelServer(script, window, self.responses) as server:
            self.requests, self.server = server.requests, server
            return self.player(server.url, **settings).play(self.assignment(folder, brief))

    def stop(self, script, **settings):
        with pytest.raises(Stopped) as caught:
            self.play(script, **settings)
        return caught.value

    def priced(self):
        path = self.root / "prices.toml"
        rates = "input = 10\noutput = 100\ncache_read = 1\ncache_write = 12.5\n"
        path.write_text(f'["{self.provider}:m"]\n{rates}')
        return path

    @property
    def last(self):
        return self.requests[-1]

    @property
    def transcript(self):
        return self.root / "1-planner" / "transcript.jsonl"

    @property
    def usage(self):
        [usage] = usage_in(self.root)
        return usage
