"""Gemini CLI."""

import json
import re
from typing import Any

import tomli_w

from rra.agents.clients.client import ASK, LONGEST_CALL, ONLY_RRA, Report, Start
from rra.agents.room import Room
from rra.base.files import read_text, to_json, write_file
from rra.records.usage import RoleUsage

# Its rules match a call as JSON, in which this is the command's end.
_END = r'"\x00'
_FILTERS = (  # that name no file
    r"(?:head|tail|wc) *(?:|-[ncl]) *[-+]?\d*",
    r"""grep (?:|-[inEFvwc]+ )(?:|-[ABC] ?\d+ )(?:'[^']*'|\\"[^"\\]*\\"|\w+)""",
)
_WITH_ERRORS = r" [^<>\x00]* 2>&1(?:| [^<>\x00]*)"  # and no other redirection
# It rewrites a prompt if any `@word` names a subagent, or part of a file's name. With these
# settings and no file on its desk, only a path can do so.
_PATH_AFTER_AT = re.compile(r"""(?<!\\)@(?=["']?[./])""")
_SETTINGS = {
    "context": {"fileFiltering": {"enableRecursiveFileSearch": False}},
    "experimental": {"enableAgents": False},
    "tools": {"shell": {"inactivityTimeout": LONGEST_CALL}},
}


def _policy(commands: list[str]) -> dict[str, Any]:
    allowed = {"decision": "allow", "priority": 200}
    shell = allowed | {"toolName": "run_shell_command"}
    redirected = shell | {"allowRedirection": True, "priority": 300}
    rules = [
        {"toolName": "*", "decision": "deny", "priority": 100, "denyMessage": ONLY_RRA},
        allowed | {"toolName": ["read_file", "write_file", "replace", "list_directory"]},
        shell | {"commandPrefix": commands},
        *(shell | {"commandRegex": each + _END} for each in _FILTERS),
        *(
            redirected | {"commandRegex": re.escape(each) + _WITH_ERRORS + _END}
            for each in commands
        ),
    ]
    return {"rule": rules}


class Gemini:
    provider = "google"
    knows_cost = False

    def start(self, room: Room, dollars: float | None) -> Start:
        policy, prompt = room.root / "policy.toml", room.root / "prompt.md"
        write_file(prompt, _PATH_AFTER_AT.sub(r"\\@", read_text(room.brief)))
        room.brief.unlink()  # it would also distrust the commands, if it read them in a file
        write_file(policy, tomli_w.dumps(_policy(room.commands)))
        write_file(room.desk / ".gemini" / "settings.json", to_json(_SETTINGS))
        arguments = [
            *("--skip-trust", "--approval-mode", "auto_edit", "--policy", str(policy)),
            *("--extensions", "none", "--allowed-mcp-server-names", "none"),
            *("--output-format", "json", "-p", f"{ASK} {ONLY_RRA}"),
        ]
        return Start(arguments, {"GEMINI_CLI_TRUST_WORKSPACE": "true"}, prompt)

    def report(self, role: str, output: str) -> Report:
        """One indented object, after any warnings."""
        starts = [found.start() for found in re.finditer(r'(?m)^\{\n  "session_id"', output)]
        if not starts:
            return Report()
        said, _ = json.JSONDecoder().raw_decode(output, starts[-1])
        usage = [
            RoleUsage(
                role=role,
                model=f"{self.provider}:{model}",
                requests=requests,
                input_tokens=used["tokens"]["input"] + used["tokens"]["tool"],
                output_tokens=used["tokens"]["candidates"] + used["tokens"]["thoughts"],
                cache_read_tokens=used["tokens"]["cached"],
            )
            for model, used in said.get("stats", {}).get("models", {}).items()
            if (requests := used["api"]["totalRequests"] - used["api"]["totalErrors"])
        ]
        return Report(usage, said.get("error", {}).get("message"))
