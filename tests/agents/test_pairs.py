"""KEY=VALUE arguments of `rra tool`."""

import pytest

from rra.agents.pairs import arguments_for, as_pairs
from rra.agents.tools import Tool, ToolError
from rra.base.record import Record


class Place(Record):
    path: str


class Asked(Record):
    tasks: str = ""
    names: tuple[str, ...] = ()
    seeds: list[int] | None = None
    place: Place | None = None
    places: list[Place] = []


TOOL = Tool("any", "", Asked, str)


@pytest.mark.parametrize(
    ("key", "text", "value"),
    [
        ("tasks", "[0.5]", "[0.5]"),
        ("names", "a,b", ["a", "b"]),
        ("names", "7", ["7"]),
        ("names", "['a,b']", ["a,b"]),
        ("seeds", "[1, 2]", [1, 2]),
        ("seeds", "null", None),
        ("place", '{"path": "a"}', {"path": "a"}),
        ("place", "{ path = 2024-01-02 }", {"path": "2024-01-02"}),
        ("places", "[{ path = 'a' }]", [{"path": "a"}]),
        ("unknown", "[1]", "[1]"),
    ],
)
def test_the_schema_says_what_a_text_is(key, text, value):
    assert arguments_for(TOOL, as_pairs({key: text})) == {key: value}
    assert arguments_for(TOOL, {key: text}) == {key: text}


@pytest.mark.parametrize("key", ["place", "places"])
def test_a_text_that_is_no_table_is_refused_by_name(key):
    with pytest.raises(ToolError, match=f"{key} must be JSON"):
        arguments_for(TOOL, as_pairs({key: "path = a"}))
