"""The presets of --agent with the real programs, which talk to a scripted model."""

import json
import re
import subprocess
import sys

import pytest

import rra
from rra.agents.clients import PRESETS
from rra.agents.clients.client import LONGEST_CALL
from tests.support import ROOT
from tests.support.client_play import AT_WORDS, MODELS, PLANTED
from tests.support.client_server import USED

pytestmark = [pytest.mark.server, pytest.mark.parametrize("client", PRESETS)]
PRICE = (USED["input"] * 2 + USED["cached"] * 0.1 + (USED["output"] + USED["thought"]) * 10) / 1e6


@pytest.fixture
def play(clients, client, tmp_path):
    def scene(name):
        module = ["-m", "tests.support.client_play", name, client, tmp_path]
        done = subprocess.run(
            ["/usr/bin/unshare", "--map-root-user", "--net", sys.executable, *module],
            env={"RRA_TEST_CLIENTS": clients},
            cwd=ROOT,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return scene


def tools_of(request):
    """Codex lists its own in the first message, and some inside another's description."""
    offered = json.dumps(request.get("tools") or request["input"][0])
    named = re.findall(r'(?:"name": "|### `)(\w+)', offered)
    return {*named, *(tool.get("type", next(iter(tool))) for tool in request.get("tools", ()))}


def test_the_walk_through_within_a_limit_of_cost(play, client, tmp_path):
    played = play("bandits")
    paused, results, turns = played["paused"], played["results"], played["turns"]
    assert paused["stopped"] == "cost-limit"
    # Claude stops within a request of the limit, and the others within a turn.
    spent = sum(each["cost"] for each in paused["usage"])
    assert 0.01 <= spent < 0.01 + PRICE * (1 if client == "claude" else 3)

    assert results["stopped"] is None
    assert {task["id"]: task["status"] for task in results["tasks"]} == {
        "greedy-close": "reproduced",
        "greedy-clinic": "blocked",
        "ucb-close": "reproduced",
        "ucb-clinic": "blocked",
    }
    assert rra.validate(tmp_path / "out" / "artifact").findings == ()

    requests = sum(turn["requests"] for turn in turns)
    expected = {
        "requests": 1,
        "input_tokens": USED["input"],
        "cache_read_tokens": USED["cached"],
        "output_tokens": USED["output"] + USED["thought"],
        "cost": PRICE,
    }
    for key, each in expected.items():
        assert sum(usage[key] for usage in results["usage"]) == pytest.approx(each * requests), key
    model = f"{PRESETS[client].provider}:{MODELS[client]}"
    assert {usage["model"] for usage in results["usage"]} == {model}

    for turn in turns:
        tools = tools_of(turn["request"])
        assert tools & {"Bash", "exec_command", "run_shell_command"}
        assert not [name for name in tools if re.search("(?i)web|google|browse|fetch|url", name)]
        assert "record_edits" not in turn["brief"]


def test_what_the_agent_gets_and_what_it_may_do(play, client, tmp_path):
    [turn] = [each for each in play("manners")["turns"] if each["role"].startswith("Reader")]
    piped, with_errors, *_, last = turn["results"]
    request = json.dumps(turn["request"])
    assert AT_WORDS in turn["brief"] and PLANTED not in request
    assert turn["brief"].count("# Your role") == 1
    assert not re.search("referenced files|system_note|inactivityTimeout", turn["brief"])
    assert "The value is 3" in piped and "The value is 3" in with_errors
    assert "iVBORw0KGgo" in request  # how a PNG file starts, in base64
    assert not (tmp_path / "outside").exists() and turn["programs"] == ["rra"]
    assert "Your turn is over" in last
    if client == "claude":
        assert f"default {LONGEST_CALL * 1000}" in request


def test_the_reason_of_a_failure_is_shown(play):
    results = play("refused")["results"]
    assert results["stopped"] == "agent-failed" and results["usage"] == []
    assert "There is no credit left." in results["findings"][0]["message"]
