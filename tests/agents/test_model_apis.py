"""What is particular to each API: which one is spoken, what goes back, and how it says no."""

import json

import pytest

from rra.agents.models import caller, endpoint, turn
from rra.agents.models.transcript import CLEARED
from rra.base.errors import RraError
from tests.support.desk import KEY, SUBMIT, Desk
from tests.support.model_server import ModelServer, call, say, status, stream, think

SIGNED = {"extra_content": {"google": {"thought_signature": "c2ln"}}}
READ = {"type": "function_call", "id": "fc", "call_id": "c", "name": "read", "arguments": "{}"}


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(caller, "PAUSES", (0.001,))


@pytest.fixture
def gpt(tmp_path):
    return Desk(tmp_path, "responses")


@pytest.fixture
def chat(tmp_path):
    return Desk(tmp_path, "openai")


def ended(state, *items, **more):
    return stream({"type": f"response.{state}", "response": {"output": list(items), **more}})


def deltas(*pieces):
    choices = [*({"delta": each} for each in pieces), {"delta": {}, "finish_reason": "stop"}]
    return stream(*({"choices": [{"index": 0} | each]} for each in choices))


def reading(path, size=0, **own):
    function = {"name": "read", "arguments": json.dumps({"path": path, "size": size})}
    return {"tool_calls": [{"index": 0, "id": path, "function": function, **own}]}


# Which API


def test_openai_itself_is_asked_through_responses_alone(gpt, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with ModelServer([call("read"), SUBMIT], responses=True) as server:
        monkeypatch.setitem(endpoint.HOSTED, "openai", server.url)
        assert gpt.player(None).play(gpt.assignment()) is None
    assert (len(server.requests), server.turned_away) == (2, 0)


def test_another_server_says_once_that_it_wants_responses(gpt, chat):
    for desk, turned_away in ((gpt, 1), (chat, 0)):
        assert desk.play([call("read"), SUBMIT], folder=f"{turned_away}-planner") is None
        assert desk.server.turned_away == turned_away


def test_with_no_route_both_are_tried_and_the_first_answer_is_shown(chat):
    with pytest.raises(RraError, match="no model of that name"):
        chat.play([status(404, "no model of that name")])
    assert chat.server.turned_away == 1


def test_a_turn_goes_on_through_the_other_api(gpt):
    for name in "abc":
        gpt.stop([think(f"of {name}") + call("read", path=name).but(call_id=name)], max_steps=1)
        gpt.responses = not gpt.responses
    assert gpt.play([SUBMIT]) is None and gpt.last.replies == ["a", "b", "c"]
    assert [f"of {name}" in json.dumps(gpt.last.body) for name in "abc"] == [False, True, False]


# Responses


def test_reasoning_goes_back_in_its_place_and_fits_the_sdks_types(gpt):
    from openai.types.responses import response_input_item_param as types
    from pydantic import TypeAdapter

    gpt.play([think("one") + say("So.") + think("two") + call("read"), SUBMIT])
    items = gpt.last.body["input"]
    expected = [
        *(types.EasyInputMessageParam, types.ResponseReasoningItemParam),
        *(types.ResponseOutputMessageParam, types.ResponseReasoningItemParam),
        *(types.ResponseFunctionToolCallParam, types.FunctionCallOutput),
    ]
    for item, kind in zip(items, expected, strict=True):
        assert TypeAdapter(kind).validate_python(item).keys() == item.keys()
    assert items[2]["phase"] == "commentary"
    assert gpt.last.body["include"] == ["reasoning.encrypted_content"]


def test_reasoning_that_the_api_would_refuse_stays_behind(gpt):
    only_an_id = ended("completed", {"type": "reasoning", "id": "rs", "summary": []}, READ)
    cut_off = (say("So.") + think("and then")).but(stop="max_tokens")
    assert gpt.play([only_an_id, cut_off, SUBMIT]) is None
    kinds = [each.get("type") for each in gpt.last.body["input"]]
    assert kinds == [None, "function_call", "function_call_output", "message", None]
    assert "id" not in gpt.last.body["input"][1]


def test_reasoning_of_another_account_is_dropped(gpt):
    refusal = status(400, "The encrypted content could not be verified.")
    assert gpt.play([think("hm") + call("read", path="a"), refusal, SUBMIT]) is None
    assert gpt.last.replies == ["a"] and "reasoning" not in json.dumps(gpt.last.messages)


def test_a_model_that_does_not_reason_is_not_asked_for_it_again(gpt):
    gpt.play([status(400, "Encrypted content is not supported here."), call("read"), SUBMIT])
    assert ["include" in each.body for each in gpt.requests] == [True, False, False]


def test_the_last_call_of_an_incomplete_answer_is_not_run(gpt):
    gpt.play([ended("incomplete", READ, incomplete_details={"reason": "max_messages"}), SUBMIT])
    assert gpt.ran == [] and turn.CUT_CALL in gpt.last.replies[0]


def failures(code):
    error = {"code": code, "message": "No."}
    events = ({"type": "error"} | error, {"type": "error", "error": error})
    return [ended("failed", READ, error=error), *map(stream, events)]


@pytest.mark.parametrize("form", range(3))
def test_a_failure_in_the_stream_is_read_by_its_code(gpt, form):
    assert gpt.play([failures("server_error")[form], SUBMIT]) is None
    assert gpt.play([failures("bio_policy")[form]]).endswith("go on (bio_policy): No.")
    for code in ("insufficient_quota", "invalid_prompt"):
        with pytest.raises(RraError, match=f"refused the request.*{code}"):
            gpt.play([failures(code)[form]])
    assert gpt.ran == []


def test_a_refusal_in_a_message_ends_the_turn(gpt):
    refusal = {"type": "message", "content": [{"type": "refusal", "refusal": "Not that."}]}
    assert gpt.play([ended("completed", refusal, READ)]).endswith("go on: Not that.")
    assert gpt.ran == []


# Chat Completions


def test_a_servers_own_fields_go_back_whole(chat):
    thought = {"type": "reasoning.text", "index": 0}
    sealed = {"type": "reasoning.encrypted", "index": 0, "data": "eA"}
    pieces = [thought | {"text": "ha"}] * 2 + [thought | {"signature": "cw"}, sealed]
    streamed = ({"reasoning_details": [each], "channel": "one", "audio": None} for each in pieces)
    late = {"tool_calls": [{"index": 0} | SIGNED]}
    chat.play([deltas(*streamed, reading("a"), late), call("read"), SUBMIT])
    said, plain = chat.last.messages[1], chat.last.messages[3]
    assert said["reasoning_details"] == [thought | {"text": "haha", "signature": "cw"}, sealed]
    assert said["channel"] == "one" and "audio" not in said
    assert said["tool_calls"][0].items() >= SIGNED.items()
    assert set(plain) == {"role", "content", "tool_calls"}
    assert set(plain["tool_calls"][0]) == {"id", "type", "function"}


def test_a_calls_signature_outlasts_a_clearing_and_a_resume_but_not_its_model(chat):
    chat.stop([deltas(reading(f"f{n}", 3000, **SIGNED)) for n in range(3)], max_steps=3)
    chat.stop([call("read")], context=3000, max_steps=1)
    assert chat.last.replies[0] == CLEARED and json.dumps(chat.last.body).count("c2ln") == 3
    chat.play([SUBMIT], models=("openai:other",))
    assert "c2ln" not in json.dumps(chat.last.body)


def test_a_server_that_refuses_its_own_field_no_longer_gets_it(chat):
    first = deltas({"reasoning": "hm"}, reading("a", **SIGNED))
    refusal = status(400, "property 'reasoning' is unsupported")
    assert chat.play([first, refusal, deltas({"reasoning": "hm"}, reading("b")), SUBMIT]) is None
    assert ['"hm"' in json.dumps(each.body) for each in chat.requests] == [0, 1, 0, 0]
    assert "c2ln" in json.dumps(chat.last.body)


def test_calls_that_lack_a_signature_give_way_to_a_summary(chat):
    missing = status(400, "A function call lacks its thought_signature.")
    assert chat.play([call("read", path="a"), missing, say("I read a."), SUBMIT]) is None
    assert chat.last.replies == [] and "I read a." in chat.last.brief
    with pytest.raises(RraError, match="thought_signature"):
        chat.play(lambda seen: missing if seen.replies else call("read"), folder="2-planner")
    assert len(chat.requests) < 15


# Messages


@pytest.mark.parametrize(
    ("details", "shown"),
    [
        ({"category": "cyber", "explanation": "It is\nmalware"}, " (cyber: It is malware)."),
        ({"category": "frontier_llm", "explanation": None}, " (frontier_llm)."),
        (None, "."),
    ],
)
def test_the_stated_grounds_of_a_refusal_are_shown(tmp_path, details, shown):
    delta = {"stop_reason": "refusal", "stop_details": details}
    reason = Desk(tmp_path, "anthropic").play([stream({"type": "message_delta", "delta": delta})])
    assert reason == f"anthropic:m refused to go on{shown}"
