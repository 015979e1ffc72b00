"""What every `Selector` must do. A new one needs only its sample here."""

import pytest

from rra.extract import NoValue, read_task
from rra.extract.formats import SELECTORS, selector_for

# The file's name, what the plan says to find, the file's head, and one entry of it.
SAMPLES = {
    ("pattern", "*"): ("out.txt", r"acc: (\S+)", "start\n", "acc: %s\n"),
    ("key", "*"): ("out.jsonl", "test.acc", "", '{"test": {"acc": %s}}\n'),
    ("key", "*.listing"): ("out.listing", "test/acc", "", '{"test": {"acc": %s}}\n'),
    ("column", "*.listing"): ("out.listing", "acc", "", '{"acc": [%s]}\n'),
    ("column", "*"): ("out.csv", "acc", "model,acc\n", "ours,%s\n"),
}


@pytest.fixture(params=SELECTORS, ids=" ".join)
def read(request, tmp_path):
    name, wanted, head, entry = SAMPLES[request.param]
    spec, path = {request.param[0]: wanted, "file": name}, tmp_path / "files" / name
    assert selector_for(path, spec) is SELECTORS[request.param]
    path.parent.mkdir()

    def read(*values, encoding="utf-8", **more):
        path.write_text(head + "".join(entry % value for value in values), encoding)
        return read_task(tmp_path, spec | more)

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_value_comes_with_its_place_and_a_quote(read, encoding):
    found = read("0.910", encoding=encoding)
    assert (found.value, found.token) == (0.91, "0.910")
    assert found.locator and "0.910" in found.quote and "\n" not in found.quote


def test_matches_come_in_order(read):
    assert [read(5, 6, 7, pick=pick).value for pick in ("first", 2, "last")] == [5, 6, 7]


@pytest.mark.parametrize(
    ("values", "more", "code"),
    [
        ((), {}, "no-match"),
        ((5, 6), {}, "ambiguous-match"),
        ((5, "NaN"), {"pick": "last"}, "non-finite"),
    ],
)
def test_no_value_is_guessed(read, values, more, code):
    with pytest.raises(NoValue) as refused:
        read(*values, **more)
    assert refused.value.code == code
