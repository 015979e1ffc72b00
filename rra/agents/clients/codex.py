"""OpenAI's Codex."""

import glob
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rra.agents.clients.client import ASK, Report, Start, json_lines
from rra.agents.room import Room
from rra.base.files import read_text
from rra.records.usage import RoleUsage

_SETTINGS = (
    "approval_policy=never",
    "allow_login_shell=false",
    "project_doc_max_bytes=0",
    "web_search=disabled",
    "sandbox_workspace_write.network_access=false",
    "sandbox_workspace_write.exclude_slash_tmp=true",  # the study or the build may lie there
    "sandbox_workspace_write.exclude_tmpdir_env_var=true",
    "agents.enabled=false",  # what a subagent uses is not in this session's count
    *(f"features.{name}=false" for name in ("apps", "plugins", "browser_use", "computer_use")),
)


class Codex:
    provider = "openai"
    knows_cost = False

    def start(self, room: Room, dollars: float | None) -> Start:
        settings = (word for each in _SETTINGS for word in ("-c", each))
        mode = ("--json", "--skip-git-repo-check", "--sandbox", "workspace-write")
        return Start(["exec", *mode, *settings, ASK])

    def report(self, role: str, output: str) -> Report:
        """Its output has only a sum, at the end. Its session's file has each request and model."""
        last = {each.get("type"): each for each in json_lines(output)}
        requests = []
        if "thread.started" in last:
            recorded = _requests(last["thread.started"]["thread_id"])
            requests = [(each["model"], each["usage"]) for each in recorded]
        if not requests and "turn.completed" in last:
            requests = [("unknown", last["turn.completed"]["usage"])]
        error = last["turn.failed"]["error"]["message"] if "turn.failed" in last else None
        return Report([self._usage(role, *each) for each in requests], error)

    def _usage(self, role: str, model: str, used: dict[str, int]) -> RoleUsage:
        read, written = used["cached_input_tokens"], used.get("cache_write_input_tokens", 0)
        return RoleUsage(
            role=role,
            model=f"{self.provider}:{model}",
            requests=1,
            input_tokens=used["input_tokens"] - read - written,
            output_tokens=used["output_tokens"],
            cache_read_tokens=read,
            cache_write_tokens=written,
        )


def _requests(thread: str) -> Iterator[dict[str, Any]]:
    home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    for path in home.glob(f"sessions/*/*/*/rollout-*-{glob.escape(thread)}.jsonl"):
        for line in json_lines(read_text(path)):
            if line.get("type") == "token_usage_record":
                yield line["payload"]
