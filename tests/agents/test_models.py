"""A model plays a role: both real SDKs, against a scripted server on loopback."""

import base64
import itertools
import json
import subprocess
import sys
import time
from dataclasses import replace

import pytest

from rra.agents.backend import Stopped
from rra.agents.models import ModelBackend, ModelSettings, caller, endpoint, turn
from rra.agents.models.allowance import Allowance
from rra.agents.models.prices import Price, price_of
from rra.agents.models.transcript import CLEARED
from rra.base.errors import RraError
from rra.base.progress import Progress
from rra.records.usage import RoleUsage, note_usage, show_usage, usage_in
from tests.support.desk import KEY, PROTOCOLS, ROLES, SUBMIT, Desk, Screen
from tests.support.model_server import ModelServer, Step, call, cut, raw_call, say, status, think


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(caller, "PAUSES", (0.001, 0.001))


@pytest.fixture(params=PROTOCOLS)
def desk(request, tmp_path):
    return Desk(tmp_path, request.param)


@pytest.fixture
def claude(tmp_path):
    return Desk(tmp_path, "anthropic")


def reader(count, size, words=""):
    """Reads so many files and submits. It gives notes when it is asked for them."""
    steps = iter([*(say(words) + call("read", path=f"f{n}", size=size) for n in range(count))])
    return lambda request: next(steps, SUBMIT) if request.tools else say("Notes: f0 holds 7.")


# The loop


def test_a_turn_runs_its_calls_in_order_until_it_is_over(desk):
    first = say("I look.") + call("read", path="a") + call("read", path="b") + call("read")
    assert desk.play([first, SUBMIT + call("read", path="late")]) is None
    assert desk.ran == ["a", "b", ""]
    seen = desk.last
    assert (seen.model, seen.system, seen.brief) == ("m", "Be honest.", "Plan it.")
    assert (seen.tools, seen.replies) == (["read", "submit"], ["a", "b", "(no output)"])
    entries = [json.loads(line) for line in desk.transcript.read_text().splitlines()]
    assert (entries[0]["format"], entries[-1]["text"]) == (1, turn.OVER)
    assert 'planner, step 1: read {"path": "a"}' in desk.screen.activities


def test_the_prefix_and_the_growing_conversation_are_cached(claude):
    claude.play(reader(4, 0))
    body = claude.last.body
    marked = [n for n, m in enumerate(body["messages"]) if "cache_control" in m["content"][-1]]
    assert marked == [0, 6, 8] and "cache_control" in body["system"][0]
    assert {json.dumps([r.body["tools"], r.system, r.messages[0]]) for r in claude.requests} == {
        json.dumps([body["tools"], "Be honest.", body["messages"][0]])
    }


def test_thinking_goes_back_unchanged_and_in_its_place(claude):
    claude.play([think("one ") + call("read") + think("two") + say("so") + call("read"), SUBMIT])
    blocks = claude.last.messages[1]["content"]
    assert [b["type"] for b in blocks] == ["thinking", "tool_use", "thinking", "text", "tool_use"]
    signature = claude.requests[0].signature("one ")
    assert blocks[0] == {"type": "thinking", "thinking": "one ", "signature": signature}


def test_thinking_that_the_server_rejects_is_dropped(desk):
    desk.play([think("hm") + call("read"), status(400, "Invalid `thinking` block"), SUBMIT])
    assert ['"hm"' in json.dumps(r.body) for r in desk.requests] == [False, True, False]


@pytest.mark.parametrize("stop", ["end_turn", "stop_sequence", "a_reason_of_next_year"])
def test_saying_done_earns_a_reminder(desk, stop):
    assert desk.play([say("Done.").but(stop=stop), Step(), say(" "), SUBMIT]) is None
    assert "`submit` or `give_up`" in desk.requests[1].said[-1]


def test_bad_calls_go_back_as_errors(desk):
    bad = call("no such/tool") + raw_call("read", '{"path": ') + raw_call("read", "[1]")
    odd = raw_call("", "{}") + raw_call("read", '{"size": 1e999, "path": "\\ud800"}')
    assert desk.play([bad + odd, SUBMIT]) is None
    assert desk.ran == [] and len(desk.last.replies) == 5
    assert "has no tool" in desk.last.replies[0] and "do not fit read" in desk.last.replies[1]


@pytest.mark.parametrize("id", ["", "functions.read:0"])
def test_missing_and_repeated_ids_are_mended(desk, id):
    twice = (call("read", path="a") + call("read", path="b")).but(call_id=id)
    desk.play([twice, call("read", path="c").but(call_id=id), SUBMIT])
    assert desk.last.replies == ["a", "b", "c"]


def test_a_cut_call_is_not_run_even_if_it_parses(desk):
    cut_short = (call("read", path="a") + raw_call("submit", "")).but(stop="max_tokens")
    desk.play([cut_short, say("On and on").but(stop="max_tokens"), SUBMIT])
    assert desk.ran == ["a"] and turn.CUT_CALL in desk.last.replies[1]
    assert desk.last.said[-1] == turn.TOO_LONG


def test_a_paused_reply_goes_back_as_it_is(claude):
    claude.play([say("So far").but(stop="pause_turn"), call("read"), SUBMIT])
    assert claude.requests[1].messages[-1]["content"] == [{"type": "text", "text": "So far"}]


def test_a_reply_that_broke_its_schema_is_discarded(claude):
    claude.play([call("read", path="a").but(stop="schema_enforcement_failed"), SUBMIT])
    assert claude.ran == [] and claude.last.said == ["Plan it.", turn.INVALID]


def test_a_refusal_ends_the_turn_and_runs_nothing(desk):
    reason = desk.play([(say("I will not.") + call("read")).but(stop="refusal")])
    assert reason == f"{desk.provider}:m refused to go on: I will not." and desk.ran == []


@pytest.mark.parametrize(
    ("steps", "requests", "words"),
    [
        ([say("Done.")], 4, "called no tool"),
        ([call("nothing")], 4, "malformed"),
        ([call("read", path="a")], 5, "repeated"),
        ([call("read", path="a"), call("read", path="b")], 6, "repeated"),
    ],
)
def test_useless_replies_end_the_turn(desk, steps, requests, words):
    cycle = itertools.cycle(steps)
    assert words in desk.play(lambda _: next(cycle))
    assert len(desk.requests) == requests


def test_a_useful_reply_restores_patience(claude):
    idle = [say("Done.")] * 3
    assert claude.play([*idle, call("read", path="a"), *idle, SUBMIT]) is None


def test_a_server_that_wants_the_newer_name_of_the_limit_gets_it(tmp_path):
    desk = Desk(tmp_path, "openai")
    desk.play([status(400, "Use 'max_completion_tokens' instead."), SUBMIT])
    assert "max_tokens" not in desk.last.body and desk.last.body["max_completion_tokens"] > 0


# Long contexts


def test_old_results_are_cleared_before_anything_is_summarised(desk):
    steps = [think("hm") + call("read", path=f"f{n}", size=3000) for n in range(9)]
    assert desk.play([*steps, SUBMIT], window=6000, context=6000) is None
    assert len(desk.requests) == 10
    assert desk.last.replies[0] == CLEARED and desk.last.replies[-1].startswith("f8...")


@pytest.mark.parametrize("context", [4000, None], ids=["told", "learnt"])
def test_a_long_conversation_is_summarised(desk, context):
    assert desk.play(reader(9, 0, "word " * 500), window=4000, context=context) is None
    assert len(desk.ran) == 9
    asked = next(request for request in desk.requests if not request.tools)
    assert "Plan it." in asked.brief and 'read {"path": "f0"' in asked.brief
    assert desk.last.brief.startswith("Plan it.") and "f0 holds 7" in " ".join(desk.last.said)
    assert sum(request.tokens > 4000 for request in desk.requests) == (0 if context else 1)


def test_a_window_that_fills_during_a_reply_is_compacted(claude):
    full = call("read", path="never").but(stop="model_context_window_exceeded")
    claude.play([call("read", path="a", size=9000), full, say(""), SUBMIT])
    assert claude.ran == ["a"] and claude.last.replies == []
    assert 'Call: read {"path": "a"' in claude.last.said[-1]  # no notes came, so the log stands in


@pytest.mark.parametrize(("context", "requests"), [(1000, 0), (None, 1)])
def test_a_brief_that_does_not_fit_ends_the_turn(desk, context, requests):
    reason = desk.play([], window=1000, context=context, brief="word " * 2000)
    assert "no room to work in the context window" in reason and len(desk.requests) == requests


def test_a_server_that_always_says_too_long_is_not_asked_for_ever(claude):
    steps = iter([call("read", path="a", size=500)])
    reason = claude.play(lambda _: next(steps, status(400, "prompt is too long")))
    assert "no room" in reason and len(claude.requests) < 12


# Faults


@pytest.mark.parametrize(
    "fault",
    [status(429), status(529), status(500, retry_after=None)]
    + [cut(how) for how in ("cut", "early-end", "error", "garbage")],
    ids=lambda step: step.fault or str(step.status),
)
def test_a_passing_fault_is_retried(desk, fault):
    assert desk.play([fault, SUBMIT]) is None
    assert desk.requests[0].body == desk.requests[1].body


def test_a_stalled_stream_is_retried(desk, monkeypatch):
    monkeypatch.setattr(caller, "LONGEST_SILENCE", 0.2)
    steps = iter([cut("stall")])
    assert desk.play(lambda _: next(steps, SUBMIT)) is None and len(desk.requests) >= 2


def test_an_outage_stops_the_turn_after_our_own_retries(desk):
    stopped = desk.stop(lambda _: status(529, "Overloaded"))
    assert stopped.code == "model-unavailable" and "status 529: Overloaded" in stopped.message
    assert len(desk.requests) == 3 and usage_in(desk.root) == ()


def test_a_server_that_has_gone_stops_the_turn(desk):
    with ModelServer([]) as server:
        player = desk.player(server.url)
    with pytest.raises(Stopped, match="not available") as caught:
        player.play(desk.assignment())
    assert "--base-url" in caught.value.hint


@pytest.mark.parametrize("wait", [86400, "Fri, 01 Jan 2100 00:00:00 GMT"])
def test_a_huge_retry_after_is_not_obeyed(desk, wait):
    stopped = desk.stop([status(429, retry_after=wait)])
    assert stopped.code == "model-unavailable" and "asks for a wait" in stopped.message


@pytest.mark.parametrize(
    ("fault", "hint"),
    [
        (status(401), "_API_KEY"),
        (status(403), "_API_KEY"),
        (status(404), "--model"),
        (status(429, "insufficient_quota"), "credit"),
        (status(307).but(headers={"location": "/v1/elsewhere"}), "--base-url"),
    ],
)
def test_what_only_the_user_can_mend_is_an_error(desk, fault, hint):
    with pytest.raises(RraError, match=f"status {fault.status}") as caught:
        desk.play([call("read", path="a"), fault])
    assert hint in caught.value.hint
    assert desk.play([SUBMIT]) is None and desk.last.replies == ["a"]


# Money and limits


def test_tokens_and_cost_are_recorded_and_shown(desk):
    steps = [call("read").but(usage=(100, 20, 0, 2000)), SUBMIT.but(usage=(50, 10, 2000, 0))]
    desk.play(steps, prices=desk.priced())
    assert list(desk.usage.model_dump().values())[2:] == [2, 150, 30, 2000, 2000, 0.0315]
    assert desk.screen.events == [
        f"planner, {desk.provider}:m: 2 requests, 4,150 tokens in (2,000 from the cache), "
        "30 out, $0.03"
    ]


@pytest.mark.parametrize("step", [cut(), say("Uncounted words.").but(usage=())])
def test_a_cut_or_uncounted_reply_is_not_free(desk, step):
    desk.stop([step, status(429, retry_after=9999)], prices=desk.priced())
    assert desk.usage.input_tokens > 50 and desk.usage.output_tokens > 3 and desk.usage.cost > 0


def test_the_cost_limit_holds_over_turns_and_calls(desk):
    limit = {"prices": desk.priced(), "max_cost": 1.0}
    desk.play([SUBMIT.but(usage=(100, 5000, 0, 0))], folder="0-planner", **limit)
    stopped = desk.stop([call("read", path="a").but(usage=(100, 4000, 0, 0))], **limit)
    assert stopped.code == "cost-limit" and "$0.90" in stopped.message
    assert 4000 < desk.last.longest < 5000  # what the remaining $0.50 pays for
    assert desk.stop([], **limit).code == "cost-limit"
    assert desk.play([SUBMIT], **limit | {"max_cost": 2.0}) is None and desk.ran == ["a"]


def test_a_reply_cut_by_the_cost_limit_is_not_held_against_the_model(claude):
    stopped = claude.stop([SUBMIT.but(stop="max_tokens")], prices=claude.priced(), max_cost=0.2)
    assert stopped.code == "cost-limit" and not claude.is_over


def test_the_cost_limit_says_what_it_cannot_count(claude):
    claude.play([SUBMIT], folder="0-planner")
    claude.play([SUBMIT], prices=claude.priced(), max_cost=5)
    assert "does not count" in claude.screen.warnings[0] and claude.usage.cost is None


def test_the_step_limit_is_granted_again(desk):
    script = reader(3, 0)
    assert desk.stop(script, max_steps=2).code == "step-limit"
    assert desk.play(script, max_steps=2) is None and desk.ran == ["f0", "f1", "f2"]


def test_the_time_limit_ends_a_stream_of_pings_and_holds_over_turns(desk):
    desk.play([SUBMIT], folder="0-planner")  # the import of the SDK is not what is timed
    began = time.monotonic()
    with ModelServer([cut("pings")]) as server:
        player = desk.player(server.url, max_time=0.3)
        for folder in ("1-planner", "2-planner"):
            with pytest.raises(Stopped) as caught:
                player.play(desk.assignment(folder))
            assert caught.value.code == "time-limit"
    assert len(server.requests) <= 1 and time.monotonic() - began < 5


def test_usage_is_summed_by_role_and_model(tmp_path):
    one = RoleUsage(role="planner", model="openai:a", requests=1, input_tokens=5, cost=0.002)
    note_usage(tmp_path / "1", one)
    with (tmp_path / "1" / "usage.jsonl").open("a") as file:
        file.write('{"format": 1, "role": "pla')
    assert usage_in(tmp_path) == (one,)
    note_usage(tmp_path / "1", one)
    note_usage(tmp_path / "2", one)
    note_usage(tmp_path / "3", one.model_copy(update={"role": "reviewer", "cost": None}))
    assert [show_usage(each) for each in usage_in(tmp_path)] == [
        "planner, openai:a: 3 requests, 15 tokens in, 0 out, $0.006",
        "reviewer, openai:a: 1 request, 5 tokens in, 0 out, cost unknown",
    ]
    assert usage_in(tmp_path / "absent") == ()


def test_a_price_matches_by_name_or_dated_name():
    def price(model, own=None, is_hosted=True):
        found = price_of(model, own or {}, is_hosted=is_hosted)
        return found and found.output

    assert price("anthropic:claude-haiku-4-5-20251001") == price("anthropic:claude-haiku-4-5") == 5
    assert price("openai:gpt-5-2025-08-07") == 10
    assert price("openai:gpt-5-pro") > 10 and price("openai:gpt-5", is_hosted=False) is None
    for unknown in ("openai:gpt-99", "anthropic:claude-haiku-4-5-max", "anthropic:gpt-5"):
        assert price(unknown) is None
    assert price("openai:text-embedding-3-small") is None
    assert price("openai:gpt-5", {"openai:gpt-5": Price(input=1, output=2)}) == 2


def test_a_long_request_is_charged_and_limited_at_its_higher_rate(tmp_path):
    from genai_prices import Usage, calc_price

    price = price_of("openai:gpt-6-astra", {}, is_hosted=True)
    [start] = price.above
    allowance = Allowance(ModelSettings(max_cost=100), price, tmp_path / "1", 0)
    near, far = (allowance.longest_reply(sent, 10**9) for sent in (start - 1, start // 2))
    assert near < far * price.output / price.above[start].output
    for sent in (start, start + 1):
        tokens = {"output_tokens": 50, "cache_read_tokens": 900}
        usage = RoleUsage(role="a", model="b", requests=1, input_tokens=sent - 900, **tokens)
        allowance.pay(usage)
        listed = calc_price(Usage(input_tokens=sent, **tokens), "gpt-6-astra", provider_id="openai")
        assert allowance.paid[-1].cost == pytest.approx(float(listed.total_price))


def test_a_cost_limit_is_refused_for_a_hosted_model_with_no_price(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    ModelBackend(ModelSettings(("openai:gpt-6-astra",), max_cost=5), ROLES, Progress())
    with pytest.raises(RraError, match="price of openai:gpt-99 is unknown"):
        ModelBackend(ModelSettings(("openai:gpt-99",), max_cost=5), ROLES, Progress())


# Resuming


@pytest.mark.parametrize("error", [KeyboardInterrupt(), RraError("No disk.")])
def test_a_turn_that_a_tool_broke_goes_on_with_the_other_provider(desk, error):
    def fail_on_b():
        if desk.ran[-1] == "b":
            raise error

    desk.on_read = fail_on_b
    calls = call("read", path="a") + call("read", path="b") + call("read", path="c")
    with pytest.raises(type(error)):
        desk.play([think("hm") + calls])
    with desk.transcript.open("a") as file:
        file.write('{"kind": "result", "call": "to')
    desk.provider = {"anthropic": "openai", "openai": "anthropic"}[desk.provider]
    assert desk.play([SUBMIT], brief="Plan it, please.") is None
    assert desk.ran == ["a", "b"] and desk.last.brief == "Plan it."
    assert [turn.INTERRUPTED in text for text in desk.last.replies] == [False, True, True]
    assert '"hm"' not in json.dumps(desk.last.body)
    assert [each.requests for each in usage_in(desk.root)] == [1, 1]


def test_a_kill_after_any_line_leaves_a_turn_that_goes_on(desk):
    desk.play([think("hm") + call("read"), say("Done."), status(413), say("Notes."), SUBMIT])
    lines = desk.transcript.read_text().splitlines(keepends=True)
    assert '"summary"' in "".join(lines)
    for count in range(len(lines)):
        desk.transcript.write_text("".join(lines[:count]))
        assert desk.play([SUBMIT]) is None and desk.last.messages[-1]["role"] != "assistant"


def test_a_resumed_turn_sends_what_it_would_have_sent(desk):
    desk.stop([think("hm") + call("read", path="é"), status(429, retry_after=9999)])
    before = desk.last.messages
    desk.play([SUBMIT])
    assert desk.last.messages == before


@pytest.mark.parametrize(("line", "words"), [('{"format": 9}', "format 9"), ("[]", "not a trans")])
def test_a_foreign_transcript_is_refused(claude, line, words):
    claude.transcript.parent.mkdir()
    claude.transcript.write_text(line + "\n")
    with pytest.raises(RraError, match=words):
        claude.play([])


# Keys


def test_only_the_named_providers_key_is_sent(desk, monkeypatch):
    prefix = desk.provider.upper()
    monkeypatch.setenv(
        "OPENAI_API_KEY" if prefix == "ANTHROPIC" else "ANTHROPIC_API_KEY", "a stray"
    )
    for name in ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_PROFILE", "OPENAI_ORG_ID", "OPENAI_ADMIN_KEY"):
        monkeypatch.setenv(name, "stray")
    monkeypatch.setenv(f"{prefix}_CUSTOM_HEADERS", "Authorization: stray\nX-Token: stray")
    with ModelServer([]) as other:
        monkeypatch.setenv(f"{prefix}_BASE_URL", other.url)
        monkeypatch.setenv("http_proxy", other.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        desk.play([SUBMIT])
        assert desk.last.headers["authorization"] == "Bearer no-key"
        monkeypatch.setenv(f"{prefix}_API_KEY", f"{KEY}\n")
        desk.play([SUBMIT])
    assert desk.last.headers["authorization"] == f"Bearer {KEY}"
    assert "stray" not in json.dumps(desk.last.headers) and other.requests == []


def test_no_secret_is_kept_or_shown_when_a_server_echoes_it(desk, monkeypatch):
    monkeypatch.setenv(f"{desk.provider.upper()}_API_KEY", KEY)
    token = base64.b64encode(b"me:open/sesame").decode()
    echo = f"{KEY} open/sesame open%2Fsesame {token} \x1b[2J"
    steps = [
        think(echo) + say(echo) + call("read", path=echo),
        status(500, echo),
        status(401, echo),
    ]
    with ModelServer(steps) as server, pytest.raises(RraError) as caught:
        desk.player(server.url.replace("//", "//me:open%2Fsesame@")).play(desk.assignment())
    assert server.requests[0].headers["authorization"] == f"Basic {token}"
    shown = " ".join([caught.value.message, *desk.screen.activities, *desk.screen.events])
    everything = shown + desk.transcript.read_text() + "".join(desk.ran)
    assert "[hidden]" in caught.value.message and "\x1b" not in shown
    assert [secret for secret in (KEY, "sesame", token) if secret in everything] == []
    assert caught.value.__context__ is None


def test_a_key_is_not_sent_over_plain_http_to_another_machine(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    screen = Screen()
    urls = ("http://gpu.invalid/v1", "https://gpu.invalid/v1", "http://[::1]/", "http://localhost")
    found = [endpoint.find_endpoint("openai", url, screen) for url in urls]  # none is contacted
    assert [KEY in each.authorization for each in found] == [False, True, True, True]
    assert len(screen.warnings) == 1 and KEY not in repr(found)


# Settings


def test_each_role_has_its_own_model_or_the_default(claude):
    models = ("openai:org/small:q4=k", "reviewer=openai:large")
    with ModelServer([SUBMIT, SUBMIT]) as server:
        player = claude.player(server.url, models=models)
        for role in ROLES:
            player.play(claude.assignment(role, role=role))
        partial = claude.player(server.url, models=models[1:])
    assert [request.model for request in server.requests] == ["org/small:q4=k", "large"]
    assert [partial.name(role) for role in ROLES] == [None, "openai:large"]


LOCAL = ModelSettings(("openai:gpt-5",), "http://127.0.0.1:8080/v1")


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"models": ("gpt-5",)}, "PROVIDER:NAME"),
        ({"models": ("openai:",)}, "PROVIDER:NAME"),
        ({"models": ("antropic:m",)}, "did you mean 'anthropic'"),
        ({"models": ("planer=openai:m",)}, "did you mean 'planner'"),
        ({"models": ("openai:a", "openai:b")}, "both openai:a and openai:b"),
        ({"models": ("http://me:sesame@localhost",)}, "was given a URL"),
        ({"models": ("openai:a", "planner=anthropic:b")}, "anthropic and openai"),
        ({"models": ()}, "names none"),
        ({"base_url": None}, "OPENAI_API_KEY is not set"),
        ({"base_url": "localhost:8080"}, "--base-url"),
        ({"base_url": "http://me:sesame@localhost:port"}, "--base-url"),
        ({"base_url": "http://me:1/sesame@localhost"}, "--base-url"),
        ({"base_url": "http://localhost/?key=sesame"}, "--base-url"),
        ({"base_url": "http://127.0.0.999/v1"}, "--base-url"),
        ({"max_cost": 5}, "price of openai:gpt-5 is unknown at --base-url"),
        ({"max_cost": float("nan")}, "--max-cost cannot be nan"),
        ({"max_steps": 0}, "--max-steps"),
        ({"max_time": -1}, "--max-time"),
        ({"context": 8}, "--context"),
    ],
)
def test_bad_settings_are_refused(changes, words):
    with pytest.raises(RraError, match=words) as caught:
        ModelBackend(replace(LOCAL, **changes), ROLES, Progress())
    assert caught.value.hint and "sesame" not in caught.value.message


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (None, "cannot read"),
        ("[openai:m]", "is not TOML"),
        ("[m]\ninput = 1\noutput = 1", "PROVIDER:NAME"),
        ('["openai:m"]\ninput = 1', "output: Field required"),
        ('["openai:m"]\ninput = -1\noutput = 1', "input: Input should be greater"),
        ('"openai:m" = 3', "valid dictionary"),
    ],
)
def test_a_bad_prices_file_is_refused(tmp_path, text, words):
    if text:
        (tmp_path / "p.toml").write_text(text)
    with pytest.raises(RraError, match=words):
        ModelBackend(replace(LOCAL, prices=tmp_path / "p.toml"), ROLES, Progress())


def test_a_missing_extra_or_a_mangled_key_is_named(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-dummy…")
    with pytest.raises(RraError, match="OPENAI_API_KEY holds"):
        ModelBackend(LOCAL, ROLES, Progress())
    monkeypatch.setitem(sys.modules, "openai", None)
    with pytest.raises(RraError, match="not installed") as caught:
        ModelBackend(LOCAL, ROLES, Progress())
    assert "[openai]" in caught.value.hint


def test_no_sdk_is_imported_until_a_model_is_asked():
    code = (
        "import sys; from rra.agents.models import *;"
        "ModelBackend(ModelSettings(('anthropic:m',), 'http://127.0.0.1:8080'), ['a'], None);"
        "print({'anthropic', 'openai', 'httpx2', 'genai_prices'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
