"""What a preset's program reports, and --max-cost. The real ones are in test_real_clients.py."""

import json
import sys

import pytest

import rra
from rra.agents.backend import Stopped
from rra.agents.clients import PRESETS
from rra.agents.clients.spending import Spending
from rra.records.usage import RoleUsage, usage_in
from tests.support.desk import Screen
from tests.support.studies import write

USED = RoleUsage(role="planner", model="google:new", requests=2, input_tokens=1_000_000)


def spending(limit, prices=None, screen=None):
    return Spending(PRESETS["gemini"], limit, prices, screen or rra.Progress())


def test_a_model_with_no_price_stops_the_next_turn_until_it_has_one(tmp_path):
    spending(None).pay(tmp_path / "1", [USED])
    assert usage_in(tmp_path)[0].cost is None and spending(None).left(tmp_path / "2") is None
    with pytest.raises(Stopped, match="price of google:new is unknown"):
        spending(5).left(tmp_path / "2")
    write(tmp_path, {"prices.toml": '"google:new" = { input = 3, output = 9 }'})
    assert spending(5, tmp_path / "prices.toml").left(tmp_path / "2") == 2
    with pytest.raises(Stopped, match=r"has spent \$3.00"):
        spending(3, tmp_path / "prices.toml").left(tmp_path / "2")


def test_many_short_requests_are_not_priced_as_one_long_one(tmp_path):
    listed = USED.model_copy(update={"model": "google:gemini-3.1-pro-preview"})
    spending(None).pay(tmp_path / "1", [listed.model_copy(update={"requests": 100})])
    spending(None).pay(tmp_path / "2", [listed.model_copy(update={"role": "reviewer"})])
    short, long = (each.cost for each in usage_in(tmp_path))
    assert 0 < short < long


def test_a_turn_with_no_report_is_named_and_stops_nothing(tmp_path):
    lost, screen = RoleUsage(role="planner", model="google:unknown", requests=0), Screen()
    spending(None).pay(tmp_path / "1", [lost])
    assert spending(5, screen=screen).left(tmp_path / "2") == 5
    assert "does not count a turn of the planner" in screen.warnings[0]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"agent": "external", "max_cost": 1}, "--max-cost needs --model"),
        ({"agent": "sleep 1", "prices": "prices.toml"}, "--prices needs --model"),
    ],
)
def test_only_a_preset_has_a_cost(project, options, words):
    with pytest.raises(rra.RraError, match=words):
        project.standard().build(**options)


@pytest.fixture
def stand_in(project, monkeypatch):
    """Our script under a preset's name, and alone on the PATH."""

    def install(name, body):
        write(project.root, {f"bin/{name}": f"#!{sys.executable}\n{body}"})
        (project.root / "bin" / name).chmod(0o755)
        monkeypatch.setenv("PATH", str(project.root / "bin"))

    return install


@pytest.mark.slow
def test_an_answer_counts_though_the_report_has_another_form(project, stand_in):
    answer = json.dumps({"summary": "Fine.", "findings": []})
    report = json.dumps({"type": "result", "modelUsage": {"a": None}})
    stand_in("claude", f"open('answer.json', 'w').write({answer!r}); print({report!r})")
    results = project.standard().build(agent="claude", plan_only=True, max_cost=1)
    assert results.stopped is None
    assert [(each.model, each.cost) for each in results.usage] == [("anthropic:unknown", None)]


@pytest.mark.slow
def test_at_the_step_limit_it_is_told_to_end_and_its_report_is_kept(project, stand_in):
    used = {"input_tokens": 9, "cached_input_tokens": 2, "output_tokens": 1}
    calls = "while not subprocess.call(['rra', 'tool', '.', 'list_files']): pass"
    report = json.dumps({"type": "turn.completed", "usage": used})
    stand_in("codex", f"import subprocess\n{calls}\nprint({report!r})")
    results = project.standard().build(agent="codex", plan_only=True, max_steps=1)
    assert results.stopped == "step-limit" and results.usage[0].input_tokens == 7
